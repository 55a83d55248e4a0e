// Times the Gram product and the solvers without Python, and checks each against a direct sum.
//
//   harness [n [d,d,... [columns,columns,... [kernel [seconds]]]]]
#include <cstdio>
#include <random>

#include "kernelpath/gram/kernel_tiles.hpp"
#include "kernelpath/gram/stored_tiles.hpp"
#include "kernelpath/gram/tiled_gram.hpp"
#include "solvers.hpp"

namespace {

using namespace kernelpath;
using namespace kernelpath::harness;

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
  double seconds;  // spent on each measurement
};

// Prints the tables of one precision, and returns how many results were wrong.
template <class T>
int report(const Settings& settings, double bandwidth) {
  // Rounding is largest in one pass, where it grows with n: about 40 epsilons at n = 4,000.
  constexpr double kTolerance = sizeof(T) == 4 ? 1e-4 : 1e-11;
  int mismatches = 0;
  const auto end_line = [&](double error) {
    const bool agrees = error <= kTolerance;
    mismatches += !agrees;
    std::printf(" %8.0e%s\n", error, agrees ? "" : "  MISMATCH");
  };

  const double gemm = gemm_rate<T>(settings.seconds), entries = 0.5 * settings.n * settings.n;
  std::printf("\nfloat%zu: GEMM %.0f GFLOP/s\n", 8 * sizeof(T), gemm / 1e9);
  std::printf("%-7s %5s %8s %9s %11s %8s %13s %8s\n", "storage", "d", "columns", "ms", "entries/s",
              "of GEMM", "of bandwidth", "error");

  // Entries count one triangle. Only multiply-adds count as operations: the profile is extra.
  const auto products = [&](const SharedTiles<T>& tiles, const DirectRows& direct, Index d) {
    const TiledGram<T> K(tiles);
    const bool cached = tiles->layout.stored;
    for (const Index k : settings.columns) {
      Matrix V = Matrix::Random(settings.n, k), product;
      const double rate = entries / best_seconds(settings.seconds, [&] { product = K.apply(V); });
      const double bytes = sizeof(T) * (cached ? 1.0 : double(d) / tiles->layout.strip_height);
      std::printf("%-7s %5td %8td %9.1f %11.2e %7.0f%% %12.0f%%", cached ? "cached" : "free", d, k,
                  1e3 * entries / rate, rate, 100 * rate * (2 * d + 4 * k) / gemm,
                  100 * rate * bytes / bandwidth);
      end_line(relative_error(direct.of(product), direct.times(V)));
    }
  };

  std::vector<Measured> solvers;
  std::mt19937 generator(0);
  std::normal_distribution<T> normal;
  for (const Index d : settings.widths) {
    const RowMatrix<T> X =
        RowMatrix<T>::NullaryExpr(settings.n, d, [&] { return normal(generator); });
    const Points<T> points(X.data(), settings.n, d);
    const auto tiles =
        kernel_tiles(points, points, true, {settings.kernel, Vector::Constant(d, 1.0 / d)});
    const DirectRows direct(settings.kernel, X.template cast<double>());
    products(tiles, direct, d);
    if (d == settings.widths.back()) products(cached_tiles(*tiles), direct, 0);
    if (solvers.empty()) solvers = Solvers(TiledGram<T>(tiles), direct, settings.seconds).measure();
  }

  std::printf("\nsolvers at d = %td: %td iterations, or one pass\n%-12s %9s %8s\n",
              settings.widths[0], Solvers::kIterations, "solver", "ms", "error");
  for (const Measured& solver : solvers) {
    std::printf("%-12s %9.1f", solver.name.c_str(), 1e3 * solver.seconds);
    end_line(solver.error);
  }
  return mismatches;
}

}  // namespace

int main(int count, char** arguments) try {
  const auto argument = [&](int i, const char* fallback) {
    return std::string(i < count ? arguments[i] : fallback);
  };
  const Settings settings{parse_list(argument(1, "20480"))[0], parse_list(argument(2, "8,32,128")),
                          parse_list(argument(3, "1,6")), argument(4, "rbf"),
                          std::stod(argument(5, "0.7"))};
  const double bandwidth = read_bandwidth(settings.seconds);
  std::printf("%s, %d threads, %s, n = %td, memory %.1f GB/s\n", kInstructionSet, max_threads(),
              settings.kernel.c_str(), settings.n, bandwidth / 1e9);
  int mismatches = report<float>(settings, bandwidth);
  mismatches += report<double>(settings, bandwidth);
  if (mismatches > 0) std::fprintf(stderr, "%d results differ from the direct sum\n", mismatches);
  return mismatches > 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: harness [n [d,d,... [columns,... [kernel [seconds]]]]]\n",
               error.what());
  return 1;
}
