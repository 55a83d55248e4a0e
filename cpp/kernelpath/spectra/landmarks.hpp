// Randomly pivoted Cholesky: K ~ F F', exactly so on the pivots' rows and columns.
//
// Each pivot is drawn in proportion to share_i (K - F F')_ii. Proposals are drawn many at a time,
// and thinned by rejection to the law of drawing them one by one, so that F grows by matrix
// products.
#pragma once

#include <vector>

#include "kernelpath/spectra/factor.hpp"

namespace kernelpath {

class Landmarks {
 public:
  using Indices = Submatrices::Indices;
  using Uniform = std::function<Vector(Index count)>;  // independent draws from [0, 1)

  // F starts empty, and K and F are borrowed. Only the first rows, which have a diagonal entry and
  // a share, can be pivots. A row cannot once all but the share `dependent` of its K_ii is
  // explained, and that share must be well above the rounding of K's entries.
  Landmarks(const Submatrices& K, Factor& F, Vector diagonal, Vector shares, double dependent);

  // Adds pivots until there are `count`, or they explain every row.
  void grow(Index count, const Uniform& uniform);

  Index rank() const { return std::ssize(pivots_); }

  // F's rows at these, in order, are a lower triangle to rounding.
  Indices pivots() const { return Eigen::Map<const Indices>(pivots_.data(), rank()); }

  // The diagonal of K - F F'.
  const Vector& unexplained() const { return unexplained_; }

 private:
  Vector cumulative_odds() const;

  const Submatrices& K_;
  Factor& F_;
  const Vector diagonal_, shares_;
  const double dependent_;
  Vector unexplained_;
  std::vector<Index> pivots_;
};

}  // namespace kernelpath
