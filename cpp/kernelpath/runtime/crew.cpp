#include "kernelpath/runtime/crew.hpp"

#include <system_error>
#include <thread>

#if defined(_OPENMP)
#include <omp.h>
#endif

#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

using Clock = std::chrono::steady_clock;

// It does not yield, which would give a busy neighbour a whole time slice.
template <class Condition>
bool spin_until(Condition holds) {
  for (const auto end = Clock::now() + tuning::kSpin; !holds();) {
    if (Clock::now() > end) return false;
#if defined(__SSE2__)
    _mm_pause();
#endif
  }
  return true;
}

}  // namespace

template <class Condition>
bool Crew::Bell::sleep(Condition holds, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  return rung_.wait_for(lock, patience, holds);
}

void Crew::Bell::ring() {
  // After this the waiter has either yet to test its condition, or is asleep.
  {
    const std::lock_guard lock(mutex_);
  }
  rung_.notify_one();
}

std::shared_ptr<Crew> Crew::hire(int threads) {
  const std::shared_ptr<Crew> crew(new Crew(threads));
  try {
#if defined(_OPENMP)
    std::thread([crew, threads] {
#pragma omp parallel num_threads(threads)
      crew->serve(omp_get_thread_num());
    }).detach();
#else
    for (int thread = 1; thread < threads; ++thread)
      std::thread(&Crew::serve, crew, thread).detach();
#endif
  } catch (const std::system_error&) {
    // The process may have no more threads, so the caller does their share.
  }
  return crew;
}

void Crew::dismiss() {
  dismissed_ = true;
  for (int thread = 0; thread < threads(); ++thread) call(thread);
}

void Crew::call(int thread) {
  seats_[thread].called = true;
  seats_[thread].bell.ring();
}

// The host has seat 0 and sleeps in it, so OMP_PLACES leaves the first place to the caller.
void Crew::serve(int thread) {
  Seat& seat = seats_[thread];
  seat.placement.attach();
  const auto is_called = [&] { return seat.called.load(); };
  while (!dismissed_) {
    if (!spin_until(is_called) && !seat.bell.sleep(is_called, std::chrono::hours(1))) continue;
    seat.called = false;
    seat.placement.leave(callers_processor_);
    // Counted before it looks, so `withdraw` either sees this helper or has hidden the work.
    ++inside_;
    seat.working = true;
    if (const Work* work = work_; work && 0 < thread && thread < wanted_) (*work)(thread);
    seat.working = false;
    if (--inside_ == 0) emptied_.ring();
  }
}

void Crew::offer(const Work& work, int threads) {
  callers_processor_ = os::current_processor();
  wanted_ = threads;
  work_ = &work;
  for (int thread = 1; thread < threads; ++thread) call(thread);
}

bool Crew::withdraw(std::chrono::milliseconds patience) {
  work_ = nullptr;
  const auto is_empty = [&] { return inside_ == 0; };
  if (spin_until(is_empty)) return true;
  for (const auto end = Clock::now() + patience; Clock::now() < end;) {
    for (Seat& seat : seats_) {
      if (seat.working && seat.placement.lend_processor()) break;
    }
    if (emptied_.sleep(is_empty, tuning::kStallCheck)) return true;
  }
  return false;
}

}  // namespace kernelpath
