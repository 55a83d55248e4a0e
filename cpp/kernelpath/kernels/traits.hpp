// What the layers above may know of a kernel without knowing its name.
#pragma once

#include <optional>
#include <string_view>

namespace kernelpath {

// The defaults promise nothing, so they also describe a user's function and a stored matrix.
struct KernelTraits {
  bool has_width = false;       // gamma enters the formula
  bool holds_constant = false;  // the kernel can fit a constant function without an intercept
  bool is_linear = false;       // k(x, z) = x.z, so K V = X (Z' V) needs no entries
  bool is_periodic = false;     // with period 1 in each feature
  bool needs_amounts = false;   // no feature may be negative
  bool suits_bits = false;      // its rows are often fingerprints or counts, and mostly zeros
  int lowest_degree = 0;
  int highest_degree = 1000;

  // The registry sets these from the kernel's code. Multiplying a feature by s is the same as
  // multiplying its gamma by s^gamma_power.
  double gamma_power = 0;
  bool suits_gpu = false;  // it has one of the forms that the GPU's programs sum

  // An entry costs feature_cost multiply-adds for each feature, and profile_cost times an exp2.
  double feature_cost = 1;
  double profile_cost = 1;

  // The law of w in k(x, z) = E cos(w.(x - z)), which Fourier features draw from:
  //   "normal"   w_k = sqrt(2 gamma_k) N(0, 1)
  //   "student"  the same, with all the features divided by one sqrt(chi^2(freedom) / freedom)
  //   "cauchy"   w_k = gamma_k Cauchy(0, 1)
  std::optional<std::string_view> frequencies = std::nullopt;
  int freedom = 0;
};

}  // namespace kernelpath
