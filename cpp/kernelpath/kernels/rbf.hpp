// k(x, z) = exp(-gamma |x - z|^2)
#pragma once

#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

struct Rbf : SquaredDifferences, Exponential {
  static constexpr const char* kName = "rbf";
  static constexpr Form kForm = Form::squared_distance;

  static KernelTraits traits(const KernelParameters&) {
    return {.has_width = true, .holds_constant = true, .frequencies = "normal"};
  }

  explicit Rbf(const KernelParameters&) {}
  static double scale(double gamma) { return std::sqrt(gamma * std::numbers::log2e); }
};

}  // namespace kernelpath
