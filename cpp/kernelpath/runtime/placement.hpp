// Moves a helper between processors, where Linux would be too slow to. Elsewhere it does nothing.
//
// Beside a busy process, Linux wakes a helper on its caller's processor, where it gains nothing. On
// another it can be preempted inside a task, and the caller's then idles for some milliseconds. A
// move narrows the helper's affinity and restores it at once, so the user's own limits stand.
#pragma once

#include <pthread.h>

#include <mutex>

namespace kernelpath {

// The calling thread's processor, or -1 if that is unknown.
int current_processor();

class Placement {
 public:
  // The helper calls this first.
  void attach() { thread_ = pthread_self(); }

  // The helper calls this to get off a processor, if it is there.
  void leave(int processor);

  // A thread that is about to sleep gives the helper its processor, if the helper has none.
  bool lend_processor();

 private:
  bool move(int processor, bool onto);

  pthread_t thread_{};
  std::mutex moving_;
};

}  // namespace kernelpath
