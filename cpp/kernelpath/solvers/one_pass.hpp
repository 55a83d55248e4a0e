// One pass of stochastic approximation (Dieuleveut and Bach):
//
//   a_i = gamma_i (y_i - sum_{j<i} a_j K_ij),   gamma_i = step i^-decay
//
// The last iterate has the coefficients a_i, and the mean of theta_0 .. theta_n has
// a_i (n + 1 - i) / (n + 1), for i = 1 .. n.
#pragma once

#include "kernelpath/gram/operator.hpp"

namespace kernelpath {

Matrix one_pass(const Gram& K, const MatrixView& Y, double step, double decay, bool average);

}  // namespace kernelpath
