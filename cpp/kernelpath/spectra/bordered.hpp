// A symmetric matrix that is diagonal but for a few last rows and columns,
//
//   M = [ diag(values)  border ]
//       [ border'       corner ]
//
// so that products and shifted solves take time linear in its size.
#pragma once

#include <Eigen/Cholesky>
#include <vector>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

// The eigenvalues, in no order, and the eigenvectors of a small symmetric matrix.
std::pair<Vector, Matrix> decomposed(const Matrix& H);

struct Bordered {
  Vector values;
  Matrix border, corner;

  Index size() const { return values.size() + corner.rows(); }
  Matrix times(const MatrixView& X) const;

  // The top eigenvalue, and its vector. It must lie near the last of `values`.
  std::pair<double, Vector> top() const;
};

// Bases in which any smooth function of M, applied to one vector, is found from a few columns.
class RationalKrylov {
 public:
  // M is borrowed, and must be positive semi-definite. The shifts should span its relevant range.
  RationalKrylov(const Bordered& M, const Vector& shifts);

  // Orthonormal columns that span (M + shift)^-j b for each shift and j <= depth, in order of j.
  Matrix basis(const Vector& b, Index depth) const;

  Index shifts() const { return std::ssize(inverses_); }

 private:
  struct Inverse {
    Vector diagonal;           // 1 / (values + shift)
    Eigen::LLT<Matrix> schur;  // corner + shift - border' diagonal border
  };
  Vector solve(const Inverse& inverse, const VectorView& v) const;

  const Bordered& M_;
  std::vector<Inverse> inverses_;
};

}  // namespace kernelpath
