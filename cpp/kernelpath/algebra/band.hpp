// A symmetric, positive semi-definite band matrix B, and solves with B + shift.
#pragma once

#include "kernelpath/runtime/buffer.hpp"

namespace kernelpath {

class Band {
 public:
  // Entry (j, d) of `diagonals` is B(j + d, j).
  explicit Band(const Matrix& diagonals = Matrix(0, 1));

  Index size() const { return rows_.rows() - 1; }
  Index width() const { return width_; }
  double below(Index j, Index d) const { return rows_(j, kPanel + width_ + d); }  // B(j + d, j)
  Matrix times(const MatrixView& X) const;

  // How many eigenvalues are above each level.
  Eigen::VectorX<Index> counts_above(const Vector& levels) const;

  Vector top_vector() const;

 private:
  static constexpr Index kPanel = 16;

  Index width_;
  RowMatrix<double>
      rows_;  // each is kPanel zeros and its 2 width + 1 entries; the last is all zeros
};

// B + shift = L D L' for several shifts, with a lane of the vectors for each.
class ShiftedBand {
 public:
  ShiftedBand(const Band& B, const Vector& shifts);

  // The shifts, with the last repeated to fill the last vector.
  Index lanes() const { return lanes_; }

  // Column c lanes() + i of X is multiplied by (B + shift i)^-1.
  void solve(Eigen::Ref<RowMatrix<double>> X) const;

  Eigen::VectorX<Index> negative_pivots() const;

 private:
  // Where column j of L starts, with 1 / D_j in place of its 1, for the vector of this lane.
  Index start(Index lane, Index j) const;

  Index size_, width_, lanes_;
  Buffer<double> factors_;
};

}  // namespace kernelpath
