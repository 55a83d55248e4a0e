// The second moments of a block of rows, which is nearly all the work of a sketched fit.
//
// BLAS calls this syrk. It is here so that a pass over the rows uses one pool of threads, flushes
// denormals, and weights and joins the columns while it packs them.
#pragma once

#include <functional>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

// Adds the lower triangle of sum_i weights_i a_i a_i' to `sums`. `write_row(i, to)` gives a_i.
void add_outer_products(Eigen::Ref<RowMatrix<double>> sums, const VectorView& weights,
                        const std::function<void(Index, double*)>& write_row);

}  // namespace kernelpath
