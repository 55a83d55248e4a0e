// Randomly pivoted Cholesky.
#include "kernelpath/spectra/landmarks.hpp"

#include "bindings.hpp"

namespace kernelpath::bindings {

void bind_landmarks(py::module_& module) {
  py::class_<Landmarks>(module, "Landmarks", py::module_local())
      .def(py::init<const Submatrices&, Vector, Vector, Index, double>(), py::keep_alive<1, 2>())
      .def("grow", &Landmarks::grow, ReleaseGil())
      .def_property_readonly("pivots", &Landmarks::pivots)
      // A read-only view, which stays valid as the factor grows.
      .def_property_readonly("factor", &Landmarks::factor)
      .def_property_readonly("unexplained", &Landmarks::unexplained, py::return_value_policy::copy);
}

}  // namespace kernelpath::bindings
