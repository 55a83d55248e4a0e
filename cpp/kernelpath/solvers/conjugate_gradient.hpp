// Ridge in O(n) memory, for when there is no Lanczos basis to replay it on.
#pragma once

#include "kernelpath/gram/operator.hpp"

namespace kernelpath {

struct RidgeSolution {
  Matrix coefficients;  // n x k
  Matrix fitted;        // K c + shifts, for all the rows of K
  Vector shifts;        // what a free intercept gains
  Vector residuals;     // the norms that `tolerances` bound
  Index products = 0;
};

// For each column solves (S K S + lambda) x = S y with S = diag(sqrt(p)), and returns c = S x.
// It ends when every residual is within its tolerance, or at max_products. If `centred`, K is
// centred on each column's weights, as y must already be.
RidgeSolution solve_ridge(const Operator& K, const Matrix& Y, const Matrix& P,
                          const Vector& lambdas, const Vector& tolerances, Index max_products,
                          bool centred);

}  // namespace kernelpath
