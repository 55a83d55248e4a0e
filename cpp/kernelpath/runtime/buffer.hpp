// Uninitialised memory, aligned for vectors.
//
// Large buffers are mapped, on huge pages: a first touch of 4 KB pages costs several times more
// than computing the entries that fill them.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#include "kernelpath/runtime/os.hpp"
#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

// The least stride of an odd number of cache lines, which keeps rows out of each other's cache
// sets.
template <class T>
constexpr Index odd_lines(Index length) {
  constexpr Index kLine = 64 / sizeof(T);
  return (ceil_div(length, kLine) | 1) * kLine;
}

struct ReleaseMemory {
  std::size_t mapped_bytes = 0;
  void operator()(void* memory) const {
    mapped_bytes ? os::unmap_pages(memory, mapped_bytes) : std::free(memory);
  }
};

template <class T>
class Buffer {
 public:
  Buffer() = default;

  // A buffer that may stay nearly empty keeps small pages, of which only those in use take memory.
  explicit Buffer(Index size, bool will_fill = true) : size_(size) {
    constexpr Index kCacheLine = 64, kHugePage = 2 << 20;
    const Index bytes = size * Index(sizeof(T));
    if (bytes < 2 * kHugePage) {
      // glibc's aligned_alloc does not reuse its own freed blocks, and the heap would grow.
      memory_.reset(std::malloc(bytes + kCacheLine - 1));
      if (!memory_) throw std::bad_alloc();
      align(kCacheLine);
      return;
    }
    const std::size_t mapped = bytes + kHugePage;
    void* const start = os::map_pages(mapped);
    if (!start) throw std::bad_alloc();
    memory_ = {start, ReleaseMemory{mapped}};
    align(kHugePage);
    if (will_fill) os::prefer_huge_pages(data_, bytes);
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  T& operator[](Index i) { return data_[i]; }
  const T& operator[](Index i) const { return data_[i]; }
  Index size() const { return size_; }
  void zero() { std::fill_n(data_, size_, T(0)); }

 private:
  void align(Index bytes) {
    data_ = reinterpret_cast<T*>(round_up(reinterpret_cast<std::intptr_t>(memory_.get()), bytes));
  }

  std::unique_ptr<void, ReleaseMemory> memory_;
  T* data_ = nullptr;
  Index size_ = 0;
};

}  // namespace kernelpath
