// The periodic spline kernel of order m = degree, summed over the features:
//   k(x, z) = sum_k (-1)^(m-1) B_2m(frac(x_k - z_k)) / (2m)!
#pragma once

#include <vector>

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

struct Spline {
  static constexpr const char* kName = "spline";
  static constexpr Form kForm = Form::differences;

  // B_2m is even about 1/2, so the term is a polynomial in w = (frac(d) - 1/2)^2. Order m + 1 is
  // minus the second antiderivative of order m, shifted to mean zero. Order 0 is -1.
  std::vector<double> coefficients{-1.0};

  static KernelTraits traits(const KernelParameters&) {
    return {.is_periodic = true, .lowest_degree = 1, .highest_degree = 20, .feature_cost = 3};
  }

  explicit Spline(const KernelParameters& given) {
    for (int order = 1; order <= given.degree; ++order) {
      coefficients.insert(coefficients.begin(), 0.0);
      for (int j = 1; j <= order; ++j) {
        coefficients[j] /= -2.0 * j * (2 * j - 1);
        coefficients[0] -= coefficients[j] * std::pow(0.25, j) / (2 * j + 1);
      }
    }
  }
  static double scale(double) { return 1; }

  template <class T>
  KP_INLINE Pack<T> term(Pack<T> difference, T) const {
    const Pack<T> from_half = abs(reduced(difference)) - T(0.5);
    const Pack<T> w = from_half * from_half;
    Pack<T> sum = T(coefficients.back());
    for (auto j = std::ssize(coefficients) - 2; j >= 0; --j) sum = sum * w + T(coefficients[j]);
    return sum;
  }

  template <class T>
  KP_INLINE Pack<T> profile(Pack<T> u) const {
    return u;
  }

  template <class T>
  KP_INLINE Pack<T> term_slope(Pack<T> difference, T) const {
    const Pack<T> r = reduced(difference), from_half = abs(r) - T(0.5), w = from_half * from_half;
    Pack<T> sum = T(0);
    for (auto j = std::ssize(coefficients) - 1; j > 0; --j) sum = sum * w + T(j * coefficients[j]);
    return sum * from_half * sign(r) * T(2);
  }

  template <class T>
  KP_INLINE Pack<T> slope(Pack<T>) const {
    return T(1);
  }

 private:
  // To [-1/2, 1/2]. A second reduction covers differences too large for one to be exact.
  template <class T>
  static KP_INLINE Pack<T> reduced(Pack<T> difference) {
    difference = difference - nearest_integer(difference);
    return difference - nearest_integer(difference);
  }
};

}  // namespace kernelpath
