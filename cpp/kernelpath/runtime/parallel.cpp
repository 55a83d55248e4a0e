#include "kernelpath/runtime/parallel.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <memory>
#include <thread>
#include <utility>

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

// A thread's crew, which leaves with it. A forked child has none of the helpers to tell.
thread_local std::shared_ptr<Crew>* hired = nullptr;
void dismiss(void* own) {
  const std::unique_ptr<std::shared_ptr<Crew>> crew(static_cast<std::shared_ptr<Crew>*>(own));
  if (crew && !forked) (*crew)->dismiss();
}

[[maybe_unused]] const bool fork_hook = os::call_after_fork([] { forked = true; });

#if !defined(_OPENMP)
int first_thread_count() {
  const char* const setting = std::getenv("OMP_NUM_THREADS");
  const int count = setting ? std::atoi(setting) : 0;
  return count > 0 ? count : std::max(int(std::thread::hardware_concurrency()), 1);
}
const int default_threads = first_thread_count();
thread_local int chosen_threads = 0;
#endif

void run_in_team(Index tasks, int threads, const std::function<void(Index, int)>& body) {
  if (!hired || (*hired)->threads() < threads) {
    dismiss(std::exchange(hired, new std::shared_ptr<Crew>(Crew::hire(max_threads()))));
    os::call_at_thread_end(dismiss, hired);
  }
  const std::shared_ptr<Crew> crew = *hired;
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

#if defined(_OPENMP)
bool has_openmp() { return true; }
int wanted_threads() { return omp_get_max_threads(); }
void set_wanted_threads(int count) { omp_set_num_threads(std::max(count, 1)); }
#else
bool has_openmp() { return false; }
int wanted_threads() { return chosen_threads ? chosen_threads : default_threads; }
void set_wanted_threads(int count) { chosen_threads = std::max(count, 1); }
#endif

int max_threads() {
  return forked || current_team ? 1 : std::min(wanted_threads(), thread_cap.load());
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
