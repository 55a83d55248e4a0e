// k(x, z) = (gamma x.z + coef0)^degree, and the linear kernel x.z
#pragma once

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

struct Polynomial {
  static constexpr const char* kName = "poly";
  static constexpr Form kForm = Form::inner_product;
  int degree;
  double coef0;

  static KernelTraits traits(const KernelParameters& given) {
    return {.has_width = true, .holds_constant = given.coef0 != 0 || given.degree == 0};
  }

  explicit Polynomial(const KernelParameters& given) : degree(given.degree), coef0(given.coef0) {}
  static double scale(double gamma) { return std::sqrt(gamma); }

  template <class T>
  KP_INLINE Pack<T> profile(Pack<T> u) const {
    Pack<T> square = u + T(coef0), power = T(1);
    for (int bits = degree;; square = square * square) {
      if (bits & 1) power = power * square;
      if ((bits >>= 1) <= 0) return power;
    }
  }
};

struct Linear {
  static constexpr const char* kName = "linear";
  static constexpr Form kForm = Form::inner_product;

  static KernelTraits traits(const KernelParameters&) { return {.is_linear = true}; }

  explicit Linear(const KernelParameters&) {}
  static double scale(double) { return 1; }

  template <class T>
  KP_INLINE Pack<T> profile(Pack<T> u) const {
    return u;
  }
};

}  // namespace kernelpath
