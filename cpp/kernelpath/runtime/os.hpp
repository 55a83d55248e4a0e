// All that the core asks of the operating system, beyond standard C++.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernelpath::os {

// Fresh pages, or null. `prefer_huge_pages` is only a hint.
void* map_pages(std::size_t bytes);
void unmap_pages(void* start, std::size_t bytes);
void prefer_huge_pages(void* start, std::size_t bytes);

// Where processes can fork, each child calls this first.
bool call_after_fork(void (*in_child)());

// When this thread ends, unless with its process, `last` gets the value that the thread gave most
// recently. It must always be the same function. A thread_local with a destructor would do, but in
// a MinGW DLL it leads to deadlocks.
void call_at_thread_end(void (*last)(void*), void* value);

// Only Linux answers the rest. Elsewhere the processor is -1, and no thread stalls or moves.
using Thread = std::uintptr_t;
Thread current_thread();
int current_processor();

// Whether the thread is waiting for a processor.
bool is_stalled(Thread thread);

// Moves the thread onto a processor, or off it, and then restores the set that it may use.
bool move_thread(Thread thread, int processor, bool onto);

}  // namespace kernelpath::os
