// k(x, z) = x.z / (|x|^2 + |z|^2 - x.z), which is 1 between two rows of zeros.
//
// With q the shorter length over the longer, that is u q / (1 + q^2 - u q), and nothing overflows.
#pragma once

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

struct Tanimoto {
  static constexpr const char* kName = "tanimoto";
  static constexpr Form kForm = Form::angle;

  static KernelTraits traits(const KernelParameters&) {
    return {.holds_constant = true, .suits_bits = true, .profile_cost = 2};
  }

  explicit Tanimoto(const KernelParameters&) {}
  static double scale(double) { return 1; }

  template <class T>
  KP_INLINE Pack<T> profile(Pack<T> u, Pack<T> x_length, Pack<T> z_length) const {
    const Pack<T> longer = max(x_length, z_length);
    const Pack<T> q = min(x_length, z_length) / max(longer, std::numeric_limits<T>::min());
    return u * q / ((q - u) * q + T(1)) + (T(1) - sign(longer));
  }

  template <class T>
  KP_INLINE AngleSlopes<T> slopes(Pack<T> u, Pack<T> x_length, Pack<T> z_length) const {
    const Pack<T> longer = max(max(x_length, z_length), std::numeric_limits<T>::min());
    const Pack<T> q = min(x_length, z_length) / longer, below = (q - u) * q + T(1);
    const Pack<T> common = z_length / longer / longer / (below * below);
    return {common * (q * q + T(1)), common * (q * q - T(1)) * u * sign(x_length - z_length)};
  }
};

}  // namespace kernelpath
