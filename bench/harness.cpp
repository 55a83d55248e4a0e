// Times the Gram product without Python, beside this machine's GEMM rate and memory bandwidth.
//
//   harness [n [d,d,... [columns,columns,... [kernel]]]]
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

#include "kernelpath/gram/kernel_tiles.hpp"
#include "kernelpath/gram/stored_tiles.hpp"
#include "kernelpath/gram/tiled_gram.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace {

using namespace kernelpath;

template <class Work>
double best_seconds(Work work) {
  constexpr int kRepeats = 5;
  constexpr double kSeconds = 0.7;
  double best = std::numeric_limits<double>::infinity(), total = 0;
  for (int repeat = 0; repeat < kRepeats || total < kSeconds; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
    total += elapsed.count();
  }
  return best;
}

// Floating-point operations a second, with one Eigen GEMM on each thread.
template <class T>
double gemm_rate() {
  constexpr Index kSize = 480;
  const int threads = max_threads();
  const Eigen::MatrixX<T> A = Eigen::MatrixX<T>::Random(kSize, kSize);
  std::vector<Eigen::MatrixX<T>> products(threads, A);
  const double seconds = best_seconds([&] {
    parallel_for(threads, threads, [&](Index task, int) { products[task].noalias() = A * A; });
  });
  return 2.0 * kSize * kSize * kSize * threads / seconds;
}

// Bytes a second, summing 1 GB as eight streams a thread.
double read_bandwidth() {
  constexpr Index kStreams = 8;
  const int threads = max_threads();
  const Index length = round_up((Index(1) << 27) / (threads * kStreams), Pack<double>::kSize);
  Buffer<double> values(length * threads * kStreams);
  values.zero();
  const double seconds = best_seconds([&] {
    parallel_for(threads, threads, [&](Index task, int) {
      double* const share = &values[task * kStreams * length];
      Pack<double> sum = 0.0;
      for (Index i = 0; i < length; i += Pack<double>::kSize) {
        for (Index s = 0; s < kStreams; ++s) sum = sum + Pack<double>::load(share + s * length + i);
      }
      sum.store(share);
    });
  });
  return values.size() * sizeof(double) / seconds;
}

std::vector<Index> parse_list(const std::string& text) {
  std::vector<Index> numbers;
  std::istringstream stream(text);
  for (std::string item; std::getline(stream, item, ',');) numbers.push_back(std::stol(item));
  if (numbers.empty() || *std::min_element(numbers.begin(), numbers.end()) < 1) {
    fail("expected positive numbers, not '", text, "'");
  }
  return numbers;
}

struct Settings {
  Index n;
  std::vector<Index> widths, columns;
  std::string kernel;
};

template <class T>
void report(const Settings& settings, double bandwidth) {
  const double gemm = gemm_rate<T>(), entries = 0.5 * settings.n * settings.n;
  std::printf("\nfloat%zu: GEMM %.0f GFLOP/s\n", 8 * sizeof(T), gemm / 1e9);
  std::printf("%-7s %5s %8s %9s %11s %8s %13s\n", "storage", "d", "columns", "ms", "entries/s",
              "of GEMM", "of bandwidth");

  // Entries count one triangle. Only multiply-adds count as operations: the profile is extra.
  const auto time = [&](const SharedTiles<T>& tiles, Index d) {
    const TiledGram<T> K(tiles);
    const bool cached = tiles->layout.stored;
    for (const Index k : settings.columns) {
      const Matrix V = Matrix::Random(settings.n, k);
      const double rate = entries / best_seconds([&] { K.apply(V); });
      const double bytes = sizeof(T) * (cached ? 1.0 : double(d) / tiles->layout.strip_height);
      std::printf("%-7s %5td %8td %9.1f %11.2e %7.0f%% %12.0f%%\n", cached ? "cached" : "free", d,
                  k, 1e3 * entries / rate, rate, 100 * rate * (2 * d + 4 * k) / gemm,
                  100 * rate * bytes / bandwidth);
    }
  };

  std::mt19937 generator(0);
  std::normal_distribution<T> normal;
  for (const Index d : settings.widths) {
    const RowMatrix<T> X =
        RowMatrix<T>::NullaryExpr(settings.n, d, [&] { return normal(generator); });
    const Points<T> points(X.data(), settings.n, d);
    const auto tiles =
        kernel_tiles(points, points, true, {settings.kernel, Vector::Constant(d, 1.0 / d)});
    time(tiles, d);
    if (d == settings.widths.back()) time(cached_tiles(*tiles), 0);
  }
}

}  // namespace

int main(int count, char** arguments) try {
  const auto argument = [&](int i, const char* fallback) {
    return std::string(i < count ? arguments[i] : fallback);
  };
  const Settings settings{parse_list(argument(1, "20480"))[0], parse_list(argument(2, "8,32,128")),
                          parse_list(argument(3, "1,6")), argument(4, "rbf")};
  const double bandwidth = read_bandwidth();
  std::printf("%s, %d threads, %s, n = %td, memory %.1f GB/s\n", kInstructionSet, max_threads(),
              settings.kernel.c_str(), settings.n, bandwidth / 1e9);
  report<float>(settings, bandwidth);
  report<double>(settings, bandwidth);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: harness [n [d,d,... [columns,... [kernel]]]]\n", error.what());
  return 1;
}
