// The built-in kernels.
#pragma once

#include <vector>

#include "kernelpath/kernels/chi2.hpp"
#include "kernelpath/kernels/cosine.hpp"
#include "kernelpath/kernels/laplacian.hpp"
#include "kernelpath/kernels/matern.hpp"
#include "kernelpath/kernels/polynomial.hpp"
#include "kernelpath/kernels/rbf.hpp"
#include "kernelpath/kernels/spline.hpp"
#include "kernelpath/kernels/tanimoto.hpp"

namespace kernelpath {

template <class Kernel>
KernelTraits traits_of(const KernelParameters& given) {
  KernelTraits traits = Kernel::traits(given);
  traits.suits_gpu = Kernel::kForm != Form::pairs && Kernel::kForm != Form::angle;
  if (traits.has_width) traits.gamma_power = 2 / std::log2(Kernel::scale(4) / Kernel::scale(1));
  return traits;
}

template <class... Kernel>
struct KernelList {
  static std::vector<std::string> names() { return {Kernel::kName...}; }

  static KernelTraits traits(const KernelParameters& given) {
    KernelTraits found;
    const bool known =
        ((given.name == Kernel::kName && (found = traits_of<Kernel>(given), true)) || ...);
    if (!known) fail("kernel '", given.name, "' is unknown");
    return found;
  }

  // Calls use(kernel) with the kernel that the parameters name.
  template <class Use>
  static void visit(const KernelParameters& given, Use use) {
    const bool known = ((given.name == Kernel::kName && (use(Kernel(given)), true)) || ...);
    if (!known) fail("kernel '", given.name, "' is unknown");
  }
};

using Kernels = KernelList<Rbf, Laplacian, Polynomial, Linear, Matern<1>, Matern<3>, Matern<5>,
                           Spline, Tanimoto, Cosine, ChiSquared>;

}  // namespace kernelpath
