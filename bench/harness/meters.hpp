// Timing, and this machine's GEMM rate and memory bandwidth.
#pragma once

#include <chrono>
#include <vector>

#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/simd.hpp"

namespace kernelpath::harness {

// The best of at least five runs that fill `seconds`, or a single run if that is 0.
inline double best_seconds(double seconds, const std::function<void()>& work) {
  const int repeats = seconds > 0 ? 5 : 1;
  double best = std::numeric_limits<double>::infinity(), total = 0;
  for (int repeat = 0; repeat < repeats || total < seconds; ++repeat) {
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
double gemm_rate(double budget) {
  constexpr Index kSize = 480;
  const int threads = max_threads();
  const Eigen::MatrixX<T> A = Eigen::MatrixX<T>::Random(kSize, kSize);
  std::vector<Eigen::MatrixX<T>> products(threads, A);
  const double seconds = best_seconds(budget, [&] {
    parallel_for(threads, threads, [&](Index task, int) { products[task].noalias() = A * A; });
  });
  return 2.0 * kSize * kSize * kSize * threads / seconds;
}

// Bytes a second, summing 1 GB as eight streams a thread.
inline double read_bandwidth(double budget) {
  constexpr Index kStreams = 8;
  const int threads = max_threads();
  const Index length = round_up((Index(1) << 27) / (threads * kStreams), Pack<double>::kSize);
  Buffer<double> values(length * threads * kStreams);
  values.zero();
  const double seconds = best_seconds(budget, [&] {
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

}  // namespace kernelpath::harness
