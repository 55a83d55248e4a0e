// What a kernel is: k(x, z) = profile(u), where u is a sum over the features.
//
// A kernel is a struct that is built from KernelParameters and has
//   kName       its name in Python
//   kForm       how u is summed
//   traits(p)   its KernelTraits, given the parameters
//   scale(g)    the factor s_k of a feature whose gamma is g
//   term(d, s)  a feature's share of u, from d = x_k - z_k (not for inner products)
//   profile(u)  the entry
// and is listed in registry.hpp. Its widths can be learned if it also has
//   slope(u)          d profile / d u, or 0 at a cusp
//   term_slope(d, s)  d term / d d, unless it is an inner product or has SquaredDifferences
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
};

struct SquaredDifferences {
  template <class T>
  static KP_INLINE Pack<T> term(Pack<T> difference, T scale) {
    const Pack<T> scaled = difference * scale;
    return -(scaled * scaled);
  }
};

template <class Kernel>
concept HasSlope = requires(const Kernel& kernel, Pack<double> u) { kernel.slope(u); };

}  // namespace kernelpath
