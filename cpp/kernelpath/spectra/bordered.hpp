// A symmetric matrix that is a band but for a few last rows and columns,
//
//   M = [ band     border ]
//       [ border'  corner ]
//
// so that products and shifted solves take time linear in its size.
#pragma once

#include <vector>

#include "kernelpath/algebra/band.hpp"

namespace kernelpath {

// The eigenvalues, in no order, and the eigenvectors of a small symmetric matrix.
std::pair<Vector, Matrix> decomposed(const Matrix& H);

struct Bordered {
  Band band;
  Matrix border, corner;

  Index size() const { return band.size() + corner.rows(); }
  Matrix times(const MatrixView& X) const;

  // The top eigenvalue, and its vector, which must be near `guess` padded with zeros.
  std::pair<double, Vector> top(const Vector& guess) const;
};

// Bases in which any smooth function of M, applied to one vector, is found from a few columns.
class RationalKrylov {
 public:
  // M is borrowed, and must be positive semi-definite. Its border may grow. The functions are those
  // of filters up to the effective time `longest`.
  RationalKrylov(const Bordered& M, double top, double longest);

  double longest() const { return longest_; }

  // For each column b, orthonormal columns that span (M + shift)^-j b for j <= depth, in order of
  // j. The shifts are those that ridge needs from the effective time `shortest` on.
  std::vector<Matrix> bases(const Matrix& B, double shortest, Index depth);

 private:
  void follow_border();
  void solve(RowMatrix<double>& X) const;  // in the layout of ShiftedBand

  const Bordered& M_;
  const double longest_;
  const Vector shifts_;
  const ShiftedBand band_;

  // For each shift, the Cholesky factor of corner + shift - border' (band + shift)^-1 border.
  std::vector<RowMatrix<double>> schur_;
};

}  // namespace kernelpath
