// One pass over a user's Gram matrix, for the faults that show in single entries.
#pragma once

#include <cmath>

#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {

// Throws unless K_ij = K_ji, K_ii >= 0 and |K_ij| <= sqrt(K_ii K_jj), to within rounding.
// The tolerance admits a matrix that was computed in float32 and widened afterwards, and the bound
// one that was stored in float16 or to two digits.
template <class T>
void require_symmetric_and_bounded(Points<T> K, const std::string& name) {
  constexpr double kTolerance = 1e-4, kCoarse = 0.01;
  constexpr Index kBlock = 64;
  if (K.rows() != K.cols()) fail(name, " must be square");
  const Vector roots = K.diagonal().template cast<double>().cwiseAbs().cwiseSqrt();
  const double largest = roots.cwiseAbs2().maxCoeff();
  const double floor = std::numeric_limits<float>::epsilon() * largest;

  const auto check = [&](Index i, Index j) {
    const double lower = K(i, j), upper = K(j, i), bound = roots[i] * roots[j];
    if (std::abs(lower - upper) > kTolerance * std::max(bound, std::abs(lower)) + floor) {
      fail(name, " is not symmetric: entry (", i, ", ", j, ") is ", lower, " but entry (", j, ", ",
           i, ") is ", upper);
    }
    if (i == j && lower < -floor) {
      fail(name, " is not positive semi-definite: diagonal entry ", i, " is ", lower);
    }
    if (std::abs(lower) > bound + kCoarse * largest) {
      fail(name, " is not positive semi-definite (it is indefinite): entry (", i, ", ", j, ") is ",
           lower, ", beyond the geometric mean ", bound,
           " of its two diagonal entries, so it has an eigenvalue of ",
           (K(i, i) + K(j, j)) / 2 - std::hypot((K(i, i) - K(j, j)) / 2, lower),
           " or less. Check the kernel, or set the matrix's negative eigenvalues to zero");
    }
  };
  parallel_for(ceil_div(K.rows(), kBlock), threads_for(20.0 * K.size()), [&](Index b, int) {
    const Range rows = piece({0, K.rows()}, kBlock, b);
    for (Index first = 0; first < rows.end; first += kBlock) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index j = first; j < std::min(first + kBlock, i + 1); ++j) check(i, j);
      }
    }
  });
}

}  // namespace kernelpath
