// k(x, z) = exp(-gamma sum_k (x_k - z_k)^2 / (x_k + z_k)), for histograms. A term 0 / 0 is 0.
#pragma once

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

struct ChiSquared : Exponential {
  static constexpr const char* kName = "chi2";
  static constexpr Form kForm = Form::pairs;

  static KernelTraits traits(const KernelParameters&) {
    return {.has_width = true,
            .holds_constant = true,
            .needs_amounts = true,
            .suits_bits = true,
            .feature_cost = 16};
  }

  explicit ChiSquared(const KernelParameters&) {}
  static double scale(double gamma) { return gamma * std::numbers::log2e; }

  template <class T>
  KP_INLINE Pack<T> term(Pack<T> x, Pack<T> z, T scale) const {
    return (x - z) * contrast(x, z) * -scale;
  }

  // At x = z = 0 it is the slope towards positive x.
  template <class T>
  KP_INLINE Pack<T> term_slope(Pack<T> x, Pack<T> z, T scale) const {
    const Pack<T> r = contrast(x, z) + (T(1) - sign(x + z));
    return r * (r - T(2)) * scale;
  }

 private:
  // (x - z) / (x + z). Halving keeps the sum finite.
  template <class T>
  static KP_INLINE Pack<T> contrast(Pack<T> x, Pack<T> z) {
    x = x * T(0.5), z = z * T(0.5);
    return (x - z) / max(x + z, std::numeric_limits<T>::min());
  }
};

}  // namespace kernelpath
