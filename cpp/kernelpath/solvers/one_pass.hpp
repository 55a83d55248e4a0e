// One pass of stochastic approximation and of its variants, for rows i = 1 .. n.
#pragma once

#include <vector>

#include "kernelpath/gram/submatrices.hpp"

namespace kernelpath {

// Dieuleveut and Bach:
//
//   a_i = gamma_i (y_i - sum_{j<i} a_j K_ij),   gamma_i = step i^-decay
//
// The last iterate has the coefficients a_i, and the mean of theta_0 .. theta_n has
// a_i (n + 1 - i) / (n + 1).
Matrix one_pass(const Gram& K, const MatrixView& Y, double step, double decay, bool average);

// The same recursion on rows drawn with replacement: update t adds gamma_t (y_i - K_i c) to c_i.
// draw() gives the rows of the next pass. Returns the model after each wanted number of passes.
std::vector<Matrix> sampled_passes(const Submatrices& K, const MatrixView& Y, double step,
                                   double decay, bool average, const std::vector<Index>& wanted,
                                   const std::function<Submatrices::Indices()>& draw);

// A falling ridge: after its residual is taken, row i multiplies the earlier coefficients by
// 1 - 1 / (n0 + i), and gamma_i = step (1 + i / n0)^-decay with n0 = 4^(1 / decay).
Matrix shrinking_pass(const Gram& K, const MatrixView& Y, double step, double decay);

// The weighted mean of the accelerated recursion, with b = step and a = b / (2 dimension):
//
//   e_i = y_i - (1 / i) sum_{j<i} j (b + a (i - j)) e_j K_ij
//   c_i = e_i i q (2b + a (q + 1)) / ((n + 1) (n + 2)),   q = n + 1 - i
Matrix accelerated_pass(const Gram& K, const MatrixView& Y, double step, double dimension);

}  // namespace kernelpath
