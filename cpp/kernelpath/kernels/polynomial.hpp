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
    return raised(u + T(coef0), degree);
  }

  template <class T>
  KP_INLINE Pack<T> slope(Pack<T> u) const {
    return raised(u + T(coef0), std::max(degree - 1, 0)) * T(degree);
  }

 private:
  template <class T>
  static KP_INLINE Pack<T> raised(Pack<T> square, int exponent) {
    Pack<T> power = T(1);
    for (int bits = exponent;; square = square * square) {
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

  template <class T>
  KP_INLINE Pack<T> slope(Pack<T>) const {
    return T(1);
  }
};

}  // namespace kernelpath
