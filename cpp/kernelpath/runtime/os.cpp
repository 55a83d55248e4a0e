#include "kernelpath/runtime/os.hpp"

#include <cstdlib>
#include <ctime>

#if defined(_WIN32)
#include <windows.h>
extern "C" __declspec(dllimport) BOOLEAN RtlDllShutdownInProgress();
#else
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#endif

namespace kernelpath::os {

#if defined(_WIN32)  // its heap maps large blocks itself
void* map_pages(std::size_t bytes) { return std::malloc(bytes); }
void unmap_pages(void* start, std::size_t) { std::free(start); }
bool call_after_fork(void (*)()) { return false; }

// Windows ends a process by killing its other threads, with any locks that they hold.
void call_at_thread_end(void (*last)(void*), void* value) {
  static const auto function = last;
  static const DWORD key = FlsAlloc([](void* own) {
    if (!RtlDllShutdownInProgress()) function(own);
  });
  FlsSetValue(key, value);
}
#else
void* map_pages(std::size_t bytes) {
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}
void unmap_pages(void* start, std::size_t bytes) { munmap(start, bytes); }
bool call_after_fork(void (*in_child)()) { return pthread_atfork(nullptr, nullptr, in_child) == 0; }

void call_at_thread_end(void (*last)(void*), void* value) {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, last) == 0;
  if (has_key) pthread_setspecific(key, value);
}
#endif

#if defined(__linux__)
void prefer_huge_pages(void* start, std::size_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }
Thread current_thread() { return Thread(pthread_self()); }
int current_processor() { return sched_getcpu(); }

// A thread's processor time stands still while it waits for a processor.
bool is_stalled(Thread thread) {
  clockid_t clock;
  timespec first, second;
  return pthread_getcpuclockid(pthread_t(thread), &clock) == 0 &&
         clock_gettime(clock, &first) == 0 && clock_gettime(clock, &second) == 0 &&
         first.tv_nsec == second.tv_nsec;
}

bool move_thread(Thread thread, int processor, bool onto) {
  cpu_set_t allowed, narrow;
  if (pthread_getaffinity_np(pthread_t(thread), sizeof allowed, &allowed) != 0) return false;
  if (processor < 0 || !CPU_ISSET(processor, &allowed) || CPU_COUNT(&allowed) == 1) return false;
  CPU_ZERO(&narrow);
  CPU_SET(processor, &narrow);
  if (!onto) CPU_XOR(&narrow, &narrow, &allowed);
  return pthread_setaffinity_np(pthread_t(thread), sizeof narrow, &narrow) == 0 &&
         pthread_setaffinity_np(pthread_t(thread), sizeof allowed, &allowed) == 0;
}
#else
void prefer_huge_pages(void*, std::size_t) {}
Thread current_thread() { return 0; }
int current_processor() { return -1; }
bool is_stalled(Thread) { return false; }
bool move_thread(Thread, int, bool) { return false; }
#endif

}  // namespace kernelpath::os
