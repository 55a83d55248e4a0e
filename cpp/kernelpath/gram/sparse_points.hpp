// Points in compressed sparse rows. The caller keeps the memory alive.
#pragma once

#include <cstdint>
#include <span>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

template <class T>
class SparsePoints {
 public:
  using Indices = std::span<const std::int64_t>;

  SparsePoints(std::span<const T> values, Indices features, Indices starts, Index width)
      : values_(values), features_(features), starts_(starts), width_(width) {
    if (!is_canonical()) fail("a sparse matrix must have rows, and sorted indices within range");
  }

  Index rows() const { return std::ssize(starts_) - 1; }
  Index cols() const { return width_; }
  Index nonzeros() const { return std::ssize(values_); }

  // Non-zeros are numbered row by row, and within a row by ascending feature.
  Range row(Index i) const { return {starts_[i], starts_[i + 1]}; }
  Index feature(Index p) const { return features_[p]; }
  double value(Index p) const { return values_[p]; }
  std::span<const T> values(Index i) const { return values_.subspan(starts_[i], row(i).size()); }

 private:
  bool is_canonical() const {
    if (rows() < 1 || features_.size() != values_.size()) return false;
    if (starts_.front() != 0 || starts_.back() != nonzeros()) return false;
    if (!std::is_sorted(starts_.begin(), starts_.end())) return false;
    for (Index i = 0; i < rows(); ++i) {
      for (Index p = row(i).begin, previous = -1; p < row(i).end; previous = feature(p++)) {
        if (feature(p) <= previous || feature(p) >= width_) return false;
      }
    }
    return true;
  }

  std::span<const T> values_;
  Indices features_, starts_;
  Index width_;
};

}  // namespace kernelpath
