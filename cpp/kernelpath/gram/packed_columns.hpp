// Right-hand sides in the operator's precision, by panel and then by column, padded with zeros.
// Each column is scaled by a power of two to a largest entry near 1, so float32 cannot overflow.
#pragma once

#include <cmath>

#include "kernelpath/gram/tile_source.hpp"
#include "kernelpath/runtime/buffer.hpp"

namespace kernelpath {

template <class T>
class PackedColumns {
 public:
  static constexpr Index kWidth = kPanelWidth<T>;

  explicit PackedColumns(const MatrixView& V)
      : count_(V.cols()), unscale_(count_), values_(round_up(V.rows(), kWidth) * count_) {
    for (Index c = 0; c < count_; ++c) {
      int exponent = 0;
      std::frexp(V.rows() > 0 ? V.col(c).cwiseAbs().maxCoeff() : 0.0, &exponent);
      unscale_[c] = std::ldexp(1.0, std::clamp(exponent, -1000, 1000));
      const double scale = 1 / unscale_[c];
      for (Index p = 0; p < ceil_div(V.rows(), kWidth); ++p) {
        const Range rows = piece({0, V.rows()}, kWidth, p);
        const double* from = V.col(c).data() + rows.begin;
        T* to = &values_[(p * count_ + c) * kWidth];
        for (Index i = 0; i < rows.size(); ++i) to[i] = T(from[i] * scale);
        std::fill(to + rows.size(), to + kWidth, T(0));
      }
    }
  }

  Index count() const { return count_; }
  const T* panel(Index p) const { return &values_[p * count_ * kWidth]; }
  T at(Index i, Index c) const { return panel(i / kWidth)[c * kWidth + i % kWidth]; }
  double unscale(Index c) const { return unscale_[c]; }

 private:
  Index count_;
  Vector unscale_;
  Buffer<T> values_;
};

}  // namespace kernelpath
