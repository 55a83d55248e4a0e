// Moves a helper between processors, where Linux would be too slow to. Elsewhere it does nothing.
//
// Beside a busy process, Linux wakes a helper on its caller's processor, where it gains nothing. On
// another it can be preempted inside a task, and the caller's then idles for some milliseconds. A
// move narrows the helper's affinity and restores it at once, so the user's own limits stand.
#pragma once

#include <mutex>

#include "kernelpath/runtime/os.hpp"

namespace kernelpath {

class Placement {
 public:
  // The helper calls this first.
  void attach() { thread_ = os::current_thread(); }

  // The helper calls this to get off a processor, if it is there.
  void leave(int processor) {
    if (processor == os::current_processor()) move(processor, false);
  }

  // A thread that is about to sleep gives the helper its processor, if the helper has none.
  bool lend_processor() { return os::is_stalled(thread_) && move(os::current_processor(), true); }

 private:
  // Two moves at once could restore each other's narrow sets.
  bool move(int processor, bool onto) {
    const std::unique_lock lock(moving_, std::try_to_lock);
    return lock && os::move_thread(thread_, processor, onto);
  }

  os::Thread thread_{};
  std::mutex moving_;
};

}  // namespace kernelpath
