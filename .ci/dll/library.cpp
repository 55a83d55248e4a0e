// The core's parallel loop in a DLL.
#include <atomic>
#include <thread>

#include "kernelpath/runtime/parallel.hpp"

// Each task waits for all the others, so this returns only if every helper takes one.
extern "C" __declspec(dllexport) int meet() {
  const int threads = kernelpath::max_threads();
  std::atomic<int> arrived{0};
  kernelpath::parallel_for(threads, threads, [&](kernelpath::Index, int) {
    for (++arrived; arrived < threads;) std::this_thread::yield();
  });
  return arrived;
}
