// Substitution and Cholesky on one thread, by halves, so that nearly all of the work is products.
#pragma once

#include "kernelpath/algebra/multiply.hpp"

namespace kernelpath {

// X becomes L^-1 X, or U^-1 X. Only the triangle is read. The rows of X are contiguous.
template <class T>
void solve_lower(Block<const std::type_identity_t<T>> L, Block<T> X);
void solve_upper(Block<const double> U, Block<double> X);

// The upper triangle of A, whose rows are contiguous, becomes U with U'U = A. The rest is spoilt.
// A pivot under `floor` is raised to it, and false is then returned.
bool cholesky(Block<double> A, double floor);

// (U'U)^-1 V, for a triangle from `cholesky`.
Matrix cholesky_solve(Block<const double> U, const MatrixView& V);

}  // namespace kernelpath
