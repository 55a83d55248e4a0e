// k(x, z) = x.z / (|x| |z|), which is 0 at a row of zeros.
#pragma once

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

struct Cosine {
  static constexpr const char* kName = "cosine";
  static constexpr Form kForm = Form::angle;

  static KernelTraits traits(const KernelParameters&) { return {.suits_bits = true}; }

  explicit Cosine(const KernelParameters&) {}
  static double scale(double) { return 1; }

  template <class T>
  KP_INLINE Pack<T> profile(Pack<T> u, Pack<T>, Pack<T>) const {
    return u;
  }

  template <class T>
  KP_INLINE AngleSlopes<T> slopes(Pack<T>, Pack<T> x_length, Pack<T>) const {
    return {sign(x_length) / max(x_length, std::numeric_limits<T>::min()), T(0)};
  }
};

}  // namespace kernelpath
