// The built-in kernels' names and traits.
#include "bindings.hpp"
#include "kernelpath/kernels/registry.hpp"

namespace kernelpath::bindings {

void bind_kernels(py::module_& module) {
  py::class_<KernelTraits>(module, "KernelTraits", py::module_local())
      .def(py::init())
      .def_readonly("has_width", &KernelTraits::has_width)
      .def_readonly("holds_constant", &KernelTraits::holds_constant)
      .def_readonly("is_linear", &KernelTraits::is_linear)
      .def_readonly("is_periodic", &KernelTraits::is_periodic)
      .def_readonly("needs_amounts", &KernelTraits::needs_amounts)
      .def_readonly("suits_bits", &KernelTraits::suits_bits)
      .def_readonly("suits_gpu", &KernelTraits::suits_gpu)
      .def_readonly("gamma_power", &KernelTraits::gamma_power)
      .def_readonly("lowest_degree", &KernelTraits::lowest_degree)
      .def_readonly("highest_degree", &KernelTraits::highest_degree)
      .def_readonly("feature_cost", &KernelTraits::feature_cost)
      .def_readonly("profile_cost", &KernelTraits::profile_cost)
      .def_readonly("frequencies", &KernelTraits::frequencies)
      .def_readonly("freedom", &KernelTraits::freedom);
  module.def("kernel_traits", [](std::string name, int degree, double coef0) {
    return Kernels::traits({std::move(name), {}, degree, coef0});
  });
  module.attr("kernel_names") = Kernels::names();
}

}  // namespace kernelpath::bindings
