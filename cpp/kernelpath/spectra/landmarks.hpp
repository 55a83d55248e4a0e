// Randomly pivoted Cholesky: K ~ F F', exactly so on the pivots' rows and columns.
//
// Each pivot is drawn in proportion to share_i (K - F F')_ii. Proposals are drawn many at a time,
// and thinned by rejection to the law of drawing them one by one, so that F grows by matrix
// products.
#pragma once

#include <vector>

#include "kernelpath/gram/submatrices.hpp"
#include "kernelpath/runtime/buffer.hpp"

namespace kernelpath {

class Landmarks {
 public:
  using Indices = Submatrices::Indices;
  using Uniform = std::function<Vector(Index count)>;  // independent draws from [0, 1)

  // There is room for `capacity` pivots. A row cannot be one once all but the share `dependent` of
  // its K_ii is explained, and that share must be well above the rounding of K's entries.
  Landmarks(const Submatrices& K, Vector diagonal, Vector shares, Index capacity, double dependent);

  // Adds pivots until there are `count`, or the room is used, or they explain every row.
  void grow(Index count, const Uniform& uniform);

  Index rank() const { return std::ssize(pivots_); }
  Indices pivots() const { return Eigen::Map<const Indices>(pivots_.data(), rank()); }

  // F, with a column for each pivot. Its pivots' rows, in order, are a lower triangle to rounding.
  Eigen::Map<const Matrix> factor() const { return {storage_.data(), K_.size(), rank()}; }

  // The diagonal of K - F F'.
  const Vector& unexplained() const { return unexplained_; }

 private:
  Vector cumulative_odds() const;
  Matrix unexplained_among(const Indices& rows, Matrix& known) const;
  void append(const Indices& rows, const Matrix& known, const Matrix& L);

  const Submatrices& K_;
  const Vector diagonal_, shares_;
  const Index capacity_;
  const double dependent_;
  Buffer<double> storage_;
  Vector unexplained_;
  std::vector<Index> pivots_;
};

}  // namespace kernelpath
