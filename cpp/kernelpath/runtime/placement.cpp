#include "kernelpath/runtime/placement.hpp"

#include <sched.h>

#include <ctime>

namespace kernelpath {

#if defined(__linux__)
namespace {

// A thread's processor time stands still while it waits for a processor.
bool is_stalled(pthread_t thread) {
  clockid_t clock;
  timespec first, second;
  return pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &first) == 0 &&
         clock_gettime(clock, &second) == 0 && first.tv_nsec == second.tv_nsec;
}

}  // namespace

int current_processor() { return sched_getcpu(); }

void Placement::leave(int processor) {
  if (processor == current_processor()) move(processor, false);
}

bool Placement::lend_processor() { return is_stalled(thread_) && move(current_processor(), true); }

bool Placement::move(int processor, bool onto) {
  // Two moves at once could restore each other's narrow sets.
  const std::unique_lock lock(moving_, std::try_to_lock);
  cpu_set_t allowed, narrow;
  if (!lock || pthread_getaffinity_np(thread_, sizeof allowed, &allowed) != 0) return false;
  if (processor < 0 || !CPU_ISSET(processor, &allowed) || CPU_COUNT(&allowed) == 1) return false;
  CPU_ZERO(&narrow);
  CPU_SET(processor, &narrow);
  if (!onto) CPU_XOR(&narrow, &narrow, &allowed);
  return pthread_setaffinity_np(thread_, sizeof narrow, &narrow) == 0 &&
         pthread_setaffinity_np(thread_, sizeof allowed, &allowed) == 0;
}
#else
int current_processor() { return -1; }
void Placement::leave(int) {}
bool Placement::lend_processor() { return false; }
#endif

}  // namespace kernelpath
