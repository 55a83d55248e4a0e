// Uninitialised memory, aligned for vectors. Large buffers ask for huge pages, because a first
// touch of 4 KB pages costs several times more than computing the entries that fill them.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

template <class T>
class Buffer {
 public:
  Buffer() = default;

  explicit Buffer(Index size) : size_(size) {
    constexpr Index kCacheLine = 64, kHugePage = 2 << 20;
    const Index bytes = std::max<Index>(size * Index(sizeof(T)), 1);
    const Index alignment = bytes >= 2 * kHugePage ? kHugePage : kCacheLine;
    data_.reset(static_cast<T*>(std::aligned_alloc(alignment, round_up(bytes, alignment))));
    if (!data_) throw std::bad_alloc();
#if defined(MADV_HUGEPAGE)
    if (alignment == kHugePage) madvise(data_.get(), bytes, MADV_HUGEPAGE);
#endif
  }

  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  Index size() const { return size_; }
  void zero() { std::fill_n(data(), size_, T(0)); }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };
  std::unique_ptr<T[], Free> data_;
  Index size_ = 0;
};

}  // namespace kernelpath
