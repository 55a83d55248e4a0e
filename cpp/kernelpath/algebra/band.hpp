// A symmetric, positive semi-definite band matrix B, and solves with B + shift.
#pragma once

#include "kernelpath/runtime/buffer.hpp"

namespace kernelpath {

struct Band {
  Matrix diagonals;  // entry (j, d) is B(j + d, j), and zero past the end

  Index size() const { return diagonals.rows(); }
  Index width() const { return diagonals.cols() - 1; }
  Matrix times(const MatrixView& X) const;

  // How many eigenvalues are above each level.
  Eigen::VectorX<Index> counts_above(const Vector& levels) const;

  Vector top_vector() const;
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
