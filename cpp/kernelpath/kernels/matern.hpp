// Matern kernels of smoothness Halves / 2. With q = sqrt(2 Halves gamma) |x - z|, they are
// exp(-q) times 1, 1 + q, and 1 + q + q^2 / 3.
#pragma once

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

template <int Halves>
struct Matern : SquaredDifferences {
  static constexpr const char* kName = Halves == 1   ? "matern12"
                                       : Halves == 3 ? "matern32"
                                                     : "matern52";
  // exp(-q) has a cusp at 0, where an error e in q^2 would become sqrt(e).
  static constexpr Form kForm = Halves == 1 ? Form::differences : Form::squared_distance;

  static KernelTraits traits(const KernelParameters&) {
    return {.has_width = true,
            .holds_constant = true,
            .feature_cost = kForm == Form::differences ? 3 : 1,
            .profile_cost = 2,
            .frequencies = "student",
            .freedom = Halves};
  }

  explicit Matern(const KernelParameters&) {}
  static double scale(double gamma) { return std::sqrt(2 * Halves * gamma); }

  template <class T>
  KP_INLINE Pack<T> profile(Pack<T> u) const {
    const Pack<T> q_squared = bounded(-u);
    const Pack<T> q = sqrt(q_squared);
    const Pack<T> decay = exp2(q * -std::numbers::log2e_v<T>);
    if constexpr (Halves == 1) return decay;
    if constexpr (Halves == 3) return decay * q + decay;
    return decay * (q_squared * T(1.0 / 3) + q) + decay;
  }

  template <class T>
  KP_INLINE Pack<T> slope(Pack<T> u) const {
    const Pack<T> q_squared = bounded(-u);
    const Pack<T> q = sqrt(q_squared);
    const Pack<T> half_decay = exp2(q * -std::numbers::log2e_v<T>) * T(0.5);
    if constexpr (Halves == 1) {
      return half_decay * q / max(q_squared, std::numeric_limits<T>::min());
    }
    if constexpr (Halves == 3) return half_decay;
    return (half_decay * q + half_decay) * T(1.0 / 3);
  }

 private:
  template <class T>
  static KP_INLINE Pack<T> bounded(Pack<T> q_squared) {
    constexpr T kBeyondUnderflow = 1e6;  // keeps infinity * 0 out
    return min(max(q_squared, T(0)), kBeyondUnderflow);
  }
};

}  // namespace kernelpath
