// k(x, z) = exp(-gamma |x - z|_1)
#pragma once

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

struct Laplacian : Exponential {
  static constexpr const char* kName = "laplacian";
  static constexpr Form kForm = Form::differences;

  static KernelTraits traits(const KernelParameters&) {
    return {.has_width = true, .holds_constant = true, .feature_cost = 3, .frequencies = "cauchy"};
  }

  explicit Laplacian(const KernelParameters&) {}
  static double scale(double gamma) { return gamma * std::numbers::log2e; }

  template <class T>
  KP_INLINE Pack<T> term(Pack<T> difference, T scale) const {
    return abs(difference) * -scale;
  }

  template <class T>
  KP_INLINE Pack<T> term_slope(Pack<T> difference, T scale) const {
    return sign(difference) * -scale;
  }
};

}  // namespace kernelpath
