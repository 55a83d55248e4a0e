// The threads that help one calling thread, and how they wait.
//
// A parallel region for each loop would end in a barrier, at which every thread spins until the
// last has been given a processor. So the helpers stay in one lasting region, which a thread of its
// own opens, and the caller offers them work that it can also finish alone. That thread is new, so
// it never meets the dead team that libgomp keeps for a thread which came through a fork. Without
// OpenMP the helpers are plain threads.
//
// Nobody waits for a helper to end. Windows runs a thread's destructors under the loader's lock,
// which an ending helper needs too. So the helpers share in owning their crew.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "kernelpath/runtime/placement.hpp"

namespace kernelpath {

class Crew {
 public:
  using Work = std::function<void(int thread)>;

  // `threads` counts the caller, which is thread 0.
  static std::shared_ptr<Crew> hire(int threads);
  void dismiss();
  int threads() const { return int(seats_.size()); }

  // Helpers 1 to threads - 1 may each call work(thread), late, again or never. It must not throw.
  void offer(const Work& work, int threads);

  // Lets no more helpers in, and waits up to `patience` for those inside. True once all have left.
  bool withdraw(std::chrono::milliseconds patience);

 private:
  // One thread sleeps here for a condition, and whoever makes that true rings.
  class Bell {
   public:
    template <class Condition>
    bool sleep(Condition holds, std::chrono::milliseconds patience);
    void ring();

   private:
    std::mutex mutex_;
    std::condition_variable rung_;
  };

  // Each helper has its own, so that a loop on few threads leaves the others asleep.
  struct alignas(64) Seat {
    std::atomic<bool> called{false}, working{false};
    Bell bell;
    Placement placement;
  };

  explicit Crew(int threads) : seats_(threads) {}
  void serve(int thread);
  void call(int thread);

  std::vector<Seat> seats_;
  std::atomic<const Work*> work_{nullptr};
  std::atomic<int> wanted_{0}, inside_{0}, callers_processor_{-1};
  std::atomic<bool> dismissed_{false};
  Bell emptied_;
};

}  // namespace kernelpath
