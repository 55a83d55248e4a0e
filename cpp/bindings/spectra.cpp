// Filters, the spectra that they are evaluated on, and Lanczos.
#include "bindings.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/spectra/moments.hpp"
#include "kernelpath/spectra/ritz.hpp"
#include "kernelpath/spectra/top_eigenvalue.hpp"

namespace kernelpath::bindings {
namespace {

template <int Order>
using Doubles = py::array_t<double, Order>;

// The array is borrowed, so its argument must be bound with noconvert().
template <class Map, int Order>
Map borrowed(const Doubles<Order>& array) {
  if (array.ndim() != 2) fail("expected a matrix");
  return {array.data(), array.shape(0), array.shape(1)};
}

std::vector<std::unique_ptr<Spectrum>> ritz_spectra(
    const std::vector<std::shared_ptr<Lanczos>>& processes, const std::vector<double>& tops,
    bool radau) {
  std::vector<std::unique_ptr<Spectrum>> spectra(processes.size());
  double work = 0;
  for (const auto& process : processes) work += 1000.0 * process->size() * process->size();
  parallel_for(std::ssize(processes), threads_for(work), [&](Index j, int) {
    spectra[j] = std::make_unique<RitzSpectrum>(processes[j], tops.at(j),
                                                radau ? Quadrature::radau : Quadrature::gauss);
  });
  return spectra;
}

void bind_lanczos(py::module_& module) {
  py::class_<Lanczos, std::shared_ptr<Lanczos>>(module, "Lanczos", py::module_local())
      .def(py::init<const Operator&, const VectorView&, const MatrixView&, const MatrixView&,
                    std::vector<Index>>())
      .def_property_readonly("running", &Lanczos::running)
      .def_property_readonly("size", &Lanczos::size)
      .def_property_readonly("width", &Lanczos::width);
  py::class_<TopEigenvalue, Lanczos, std::shared_ptr<TopEigenvalue>>(module, "TopEigenvalue",
                                                                     py::module_local())
      .def(py::init<const Operator&, const VectorView&>())
      .def_property_readonly("upper_bound", &TopEigenvalue::upper_bound);
  module.attr("top_margin") = TopEigenvalue::kMargin;
  module.def("advance", &Lanczos::advance, ReleaseGil());
  module.def("ritz_spectra", ritz_spectra, ReleaseGil());
}

void bind_moments(py::module_& module) {
  using py::arg;
  using ByColumn = const Doubles<py::array::f_style>&;
  py::class_<Moments>(module, "Moments", py::module_local())
      .def(py::init([](const Doubles<py::array::c_style>& sums, Index size) {
             return Moments(borrowed<Points<double>>(sums), size);
           }),
           arg("sums").noconvert(), arg("size"), py::keep_alive<1, 2>())
      .def("square", &Moments::square);
  py::class_<MomentSpectrum, Spectrum>(module, "MomentSpectrum", py::module_local())
      .def(py::init([](const Vector& values, ByColumn vectors, ByColumn L, const Moments& training,
                       Vector offset, std::optional<Moments> held_out, const Operator* features) {
             using Map = MomentSpectrum::Borrowed;
             return MomentSpectrum(values, borrowed<Map>(vectors), borrowed<Map>(L), training,
                                   offset, held_out, features);
           }),
           arg("values"), arg("vectors").noconvert(), arg("L").noconvert(), arg("training"),
           arg("offset"), arg("held_out"), arg("held_out_features"), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 7>(), py::keep_alive<1, 8>())
      .def("held_out_error", &MomentSpectrum::held_out_error, ReleaseGil());
}

}  // namespace

void bind_spectra(py::module_& module) {
  py::class_<Filter>(module, "Filter", py::module_local())
      .def(py::init())
      .def(py::init<std::shared_ptr<Schedule>, double>())
      .def("values", &Filter::values, ReleaseGil());
  py::class_<PathSummary>(module, "PathSummary", py::module_local())
      .def_readonly("gains", &PathSummary::gains)
      .def_readonly("training_error", &PathSummary::training_error)
      .def_readonly("solver_error", &PathSummary::solver_error)
      .def_readonly("degrees_of_freedom", &PathSummary::degrees_of_freedom);
  py::class_<Spectrum>(module, "Spectrum", py::module_local())
      .def_property_readonly("values", &Spectrum::values, py::return_value_policy::copy)
      .def_property_readonly("density", &Spectrum::density, py::return_value_policy::copy)
      .def_property_readonly("rounding", &Spectrum::rounding)
      .def_property_readonly("target_count", [](const Spectrum& s) { return s.targets().cols(); })
      .def("coordinates", &Spectrum::coordinates, ReleaseGil())
      .def("coefficients", &Spectrum::coefficients, ReleaseGil())
      .def("held_out", &Spectrum::held_out, ReleaseGil());
  module.def("evaluate", evaluate, ReleaseGil());
  bind_lanczos(module);
  bind_moments(module);
}

}  // namespace kernelpath::bindings
