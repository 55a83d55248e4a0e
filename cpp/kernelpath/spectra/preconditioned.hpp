// Ridge at one lambda, by conjugate gradients that the landmarks' factor F preconditions.
//
// With S = diag(sqrt(p)), it solves (S K S + lambda) z = S y for each target, and c = S z. The
// preconditioner is S F F' S + lambda, whose inverse is (I - S F (F' P F + lambda)^-1 F' S) /
// lambda. The residual bounds the error in the predictions, and lambda times that in z.
#pragma once

#include "kernelpath/gram/operator.hpp"
#include "kernelpath/spectra/factor.hpp"

namespace kernelpath {

class Preconditioned {
 public:
  // F is borrowed, and must not grow.
  Preconditioned(const Factor& F, const Vector& p, const Matrix& Y, double lambda);

  // One product. False if K + lambda was not definite along a direction.
  bool advance(const Operator& K);

  // One product, which replaces the residuals by those under this K. It returns K c.
  Matrix restart(const Operator& K);

  Vector residuals() const { return R_.colwise().norm(); }
  Matrix coefficients() const { return S_.asDiagonal() * Z_; }

 private:
  Matrix times(const Operator& K, const Matrix& V) const;  // K S V
  Matrix preconditioned() const;                           // the residuals

  const Factor& F_;
  const Vector S_;
  const Matrix B_;
  const double lambda_;
  RowMatrix<double> triangle_;
  Matrix Z_, R_;
  Matrix D_, AD_;  // the last directions, if there are any since the start, and their images
};

}  // namespace kernelpath
