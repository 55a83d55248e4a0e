// The one parallel loop, and interruption.
#pragma once

#include <functional>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

// The calling thread's own setting, which is OpenMP's where there is OpenMP. It starts at
// OMP_NUM_THREADS, or else at the number of processors.
int wanted_threads();
void set_wanted_threads(int count);

// The threads that a loop may use now: those that are wanted, under the cap, and 1 in a forked
// child (whose siblings want the other processors) or inside another loop.
int max_threads();

// Caps max_threads() for the whole process, for a CPU quota.
void set_thread_cap(int cap);

// The threads worth using for this many scalar operations.
int threads_for(double work);

bool has_openmp();

// Runs body(task, thread) for each task, with thread < threads and denormals flushed to zero.
// Tasks go to whichever thread is free, and the caller may run them all, so results must depend on
// `task` alone. The first exception ends the loop and is rethrown on the caller.
void parallel_for(Index tasks, int threads, const std::function<void(Index, int)>& body);

// Long loops call this often. It throws if the work was interrupted or another thread failed.
void checkpoint();

// `check` throws to interrupt. Only threads that called into the core run it, at most 20 times a
// second.
void set_interrupt_check(void (*check)());

// Sets whether this thread flushes denormals, which x86 handles a hundred times more slowly.
class ScopedFlushToZero {
 public:
  explicit ScopedFlushToZero(bool flush);
  ~ScopedFlushToZero();
  ScopedFlushToZero(const ScopedFlushToZero&) = delete;
  ScopedFlushToZero& operator=(const ScopedFlushToZero&) = delete;

 private:
  [[maybe_unused]] unsigned saved_ = 0;
};

}  // namespace kernelpath
