// |x|, for a point whose squares may overflow or underflow.
#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

// It is 0 below T's normal numbers, so its inverse is finite.
template <class T>
double length_of(std::span<const T> point) {
  const auto x = Eigen::ArrayX<T>::Map(point.data(), std::ssize(point));
  const double largest = point.empty() ? 0 : x.abs().maxCoeff();
  if (largest < std::numeric_limits<T>::min()) return 0;
  const double unit = 1 / std::min(largest, 0x1p1000);
  double squares = 0;
#pragma omp simd reduction(+ : squares)
  for (Index k = 0; k < x.size(); ++k) squares += (x[k] * unit) * (x[k] * unit);
  const double length = std::sqrt(squares) / unit;
  if (length > std::numeric_limits<T>::max() / 8) fail("a row's length overflows: scale X down");
  return length;
}

inline double inverse_or_zero(double length) { return length > 0 ? 1 / length : 0; }

}  // namespace kernelpath
