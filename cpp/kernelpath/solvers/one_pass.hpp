// One pass of stochastic approximation and of its variants, for rows i = 1 .. n.
#pragma once

#include "kernelpath/gram/operator.hpp"

namespace kernelpath {

// Dieuleveut and Bach:
//
//   a_i = gamma_i (y_i - sum_{j<i} a_j K_ij),   gamma_i = step i^-decay
//
// The last iterate has the coefficients a_i, and the mean of theta_0 .. theta_n has
// a_i (n + 1 - i) / (n + 1).
Matrix one_pass(const Gram& K, const MatrixView& Y, double step, double decay, bool average);

// The a_i of the same recursion after `done` earlier updates, which left the residuals R on these
// rows. `largest` holds each target's largest absolute value.
Matrix resumed_pass(const Gram& K, const MatrixView& R, const Vector& largest, double step,
                    double decay, Index done);

// A falling ridge: after its residual is taken, row i multiplies the earlier coefficients by
// 1 - 1 / (n0 + i), and gamma_i = step (1 + i / n0)^-decay with n0 = 4^(1 / decay).
Matrix shrinking_pass(const Gram& K, const MatrixView& Y, double step, double decay);

// The weighted mean of the accelerated recursion, with b = step and a = b / (2 dimension):
//
//   e_i = y_i - (1 / i) sum_{j<i} j (b + a (i - j)) e_j K_ij
//   c_i = e_i i q (2b + a (q + 1)) / ((n + 1) (n + 2)),   q = n + 1 - i
Matrix accelerated_pass(const Gram& K, const MatrixView& Y, double step, double dimension);

}  // namespace kernelpath
