// The innermost product: one strip's tiles times a block of columns.
//
//   rows:    out[i] += sum_j K_ij v[j]
//   mirror:  out[j] += sum_i K_ij v[i]     the same entries, as the other triangle
#pragma once

#include "kernelpath/gram/packed_columns.hpp"

namespace kernelpath {

template <class T>
class TileMultiplier {
 public:
  virtual ~TileMultiplier() = default;

  // A strip that will be mirrored starts on a panel's edge.
  virtual void start(Range rows, bool mirrored) = 0;

  // `mirror`, if given, is this panel's part of an array that is laid out like V.
  virtual void add(const T* tile, Index panel, double* mirror) = 0;

  // Moves the rows' sums to `out`.
  virtual void flush(Eigen::Ref<Matrix> out) = 0;
};

template <std::size_t Bytes>
KP_INLINE void prefetch(const void* start) {
  KP_UNROLLED_FOR (std::size_t offset = 0; offset < Bytes; offset += 64) {
    __builtin_prefetch(static_cast<const char*>(start) + offset, 0, 2);
  }
}

// Fetches the stored tile after this one, evenly over the work on this one, so that memory never
// idles: in address order, or as several streams that are at least a page apart.
template <class T>
class NextTile {
  static constexpr Index kLines = sizeof(Pack<T>) / 64;

 public:
  NextTile(const T* tile, Index height, Index calls, bool in_order = false)
      : start_(reinterpret_cast<const char*>(tile + height * kPanelWidth<T>)),
        stream_bytes_(in_order ? 64 : height * 64),
        step_(ceil_div(height * 64, calls) * (in_order ? kLines : 1)) {}

  void skip(Index calls) { start_ += calls * step_; }

  KP_INLINE void fetch() {
    KP_UNROLLED_FOR (Index s = 0; s < kLines; ++s) {
      prefetch<64>(start_ + s * stream_bytes_);
    }
    start_ += step_;
  }

 private:
  const char* start_;
  Index stream_bytes_, step_;
};

}  // namespace kernelpath
