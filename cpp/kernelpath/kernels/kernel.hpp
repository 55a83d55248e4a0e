// What a kernel is: k(x, z) = profile(u), where u is a sum over the features.
//
// A kernel is a struct that is built from KernelParameters and has
//   kName       its name in Python
//   kForm       how u is summed
//   traits(p)   its KernelTraits, given the parameters
//   scale(g)    the factor s_k of a feature whose gamma is g
//   term(d, s)  a feature's share of u, from d = x_k - z_k (not for inner products)
//   profile(u)  the entry
// and is listed in registry.hpp. Gradients and learned widths rest on its derivatives:
//   slope(u)          d profile / d u, or 0 at a cusp
//   term_slope(d, s)  d term / d x_k
// The last two forms below say what they take in place of these arguments.
#pragma once

#include <cmath>
#include <numbers>

#include "kernelpath/kernels/traits.hpp"
#include "kernelpath/runtime/exp2.hpp"

namespace kernelpath {

struct KernelParameters {
  std::string name;
  Vector gamma;  // one a feature
  int degree = 3;
  double coef0 = 1;
};

enum class Form {
  inner_product,  // u = sum (s x_k)(s z_k)
  differences,    // u = sum term(x_k - z_k, s)
  // Differences with term = -(s d)^2 and a profile that is smooth at u = 0, so that u may be
  // expanded as 2 x.z - |x|^2 - |z|^2 at a third of the cost.
  squared_distance,
  pairs,  // u = sum term(x_k, z_k, s), with term_slope(x_k, z_k, s)
  angle,  // u = x.z / (|x| |z|), with profile(u, |x|, |z|) and slopes(u, |x|, |z|)
};

template <class T>
struct AngleSlopes {
  Pack<T> sideways;  // (d profile / d u) / |x|
  Pack<T> outward;   // d profile / d |x|
};

struct SquaredDifferences {
  template <class T>
  static KP_INLINE Pack<T> term(Pack<T> difference, T scale) {
    const Pack<T> scaled = difference * scale;
    return -(scaled * scaled);
  }

  template <class T>
  static KP_INLINE Pack<T> term_slope(Pack<T> difference, T scale) {
    return difference * scale * (-2 * scale);
  }
};

// profile(u) = 2^u
struct Exponential {
  template <class T>
  KP_INLINE Pack<T> profile(Pack<T> u) const {
    return exp2(u);
  }

  template <class T>
  KP_INLINE Pack<T> slope(Pack<T> u) const {
    return exp2(u) * std::numbers::ln2_v<T>;
  }
};

template <class Kernel, class T>
KP_INLINE Pack<T> term_of(const Kernel& kernel, Pack<T> x, Pack<T> z, T scale) {
  if constexpr (Kernel::kForm == Form::pairs) {
    return kernel.term(x, z, scale);
  } else {
    return kernel.term(x - z, scale);
  }
}

template <class Kernel, class T>
KP_INLINE Pack<T> term_slope_of(const Kernel& kernel, Pack<T> x, Pack<T> z, T scale) {
  if constexpr (Kernel::kForm == Form::pairs) {
    return kernel.term_slope(x, z, scale);
  } else {
    return kernel.term_slope(x - z, scale);
  }
}

}  // namespace kernelpath
