// The gradient of a kernel expansion, in float64.
#pragma once

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

// Row i has sum_j C_jt dk(x_i, z_j) / dx_k, by target t and then by feature k. A kernel with a cusp
// at x = z adds 0 there, which is the mean of its slopes on the two sides.
RowMatrix<double> kernel_gradient(Points<double> X, Points<double> Z, const MatrixView& C,
                                  const KernelParameters& parameters);

}  // namespace kernelpath
