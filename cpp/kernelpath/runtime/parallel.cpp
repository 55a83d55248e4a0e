#include "kernelpath/runtime/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>

#if defined(_OPENMP)
#include <omp.h>
#endif

#include "kernelpath/runtime/crew.hpp"
#include "kernelpath/runtime/os.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);

std::atomic<int> thread_cap{std::numeric_limits<int>::max()};
std::atomic<void (*)()> interrupt_check{nullptr};
std::atomic<bool> forked{false};

// What the threads of one loop share.
struct Team {
  std::atomic<Index> next_task{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;

  template <class Action>
  void keeping_first_error(Action action) {
    try {
      action();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};
struct Cancelled {};

thread_local Team* current_team = nullptr;
thread_local bool is_helper = false;
thread_local Clock::time_point last_poll;
thread_local std::unique_ptr<Crew> crew;

// A child has none of the crew's threads, so it must never wait for them to end.
[[maybe_unused]] const bool fork_hook = os::call_after_fork([] {
  forked = true;
  static_cast<void>(crew.release());
});

void run_in_team(Index tasks, int threads, const std::function<void(Index, int)>& body) {
  if (!crew || crew->threads() < threads) crew = std::make_unique<Crew>(max_threads());
  Team team;
  const Crew::Work take_tasks = [&](int thread) {
    const ScopedFlushToZero flush(true);
    current_team = &team;
    is_helper = thread != 0;
    team.keeping_first_error([&] {
      for (Index task; (task = team.next_task++) < tasks;) {
        checkpoint();
        body(task, thread);
      }
    });
  };
  crew->offer(take_tasks, threads);
  take_tasks(0);
  // The caller alone can see an interrupt, so it keeps looking until the helpers finish.
  while (!crew->withdraw(kPollInterval)) team.keeping_first_error(checkpoint);
  current_team = nullptr;
  if (team.error) std::rethrow_exception(team.error);
}

}  // namespace

bool has_openmp() {
#if defined(_OPENMP)
  return true;
#else
  return false;
#endif
}

int max_threads() {
#if defined(_OPENMP)
  if (!forked && !current_team) return std::min(omp_get_max_threads(), thread_cap.load());
#endif
  return 1;
}

void set_thread_cap(int cap) { thread_cap = std::max(cap, 1); }

int threads_for(double work) {
  return int(std::clamp(work / tuning::kWorkPerThread, 1.0, double(max_threads())));
}

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void checkpoint() {
  if (current_team && current_team->failed) throw Cancelled{};
  const auto check = interrupt_check.load();
  if (is_helper || !check) return;
  const auto now = Clock::now();
  if (now - last_poll < kPollInterval) return;
  last_poll = now;
  const ScopedFlushToZero plain_arithmetic(false);
  check();
}

void parallel_for(Index tasks, int threads, const std::function<void(Index, int)>& body) {
  threads = int(std::min<Index>({threads, max_threads(), tasks}));
  if (threads > 1) return run_in_team(tasks, threads, body);
  const ScopedFlushToZero flush(true);
  for (Index task = 0; task < tasks; ++task) {
    checkpoint();
    body(task, 0);
  }
}

#if defined(__SSE2__)
ScopedFlushToZero::ScopedFlushToZero(bool flush) : saved_(_mm_getcsr()) {
  constexpr unsigned kFlushBits = 0x8040;  // flush-to-zero and denormals-are-zero
  _mm_setcsr(flush ? saved_ | kFlushBits : saved_ & ~kFlushBits);
}
ScopedFlushToZero::~ScopedFlushToZero() { _mm_setcsr(saved_); }
#else
ScopedFlushToZero::ScopedFlushToZero(bool) {}
ScopedFlushToZero::~ScopedFlushToZero() {}
#endif

}  // namespace kernelpath
