// Filters, the spectra that they are evaluated on, and Lanczos.
#include "bindings.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/solvers/divergence.hpp"
#include "kernelpath/spectra/dense.hpp"
#include "kernelpath/spectra/moments.hpp"
#include "kernelpath/spectra/ritz.hpp"
#include "kernelpath/spectra/top_eigenvalue.hpp"

namespace kernelpath::bindings {
namespace {

using ByColumn = const Doubles<py::array::f_style>&;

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
                    std::vector<Index>, Centring>())
      .def_property_readonly("running", &Lanczos::running)
      .def_property_readonly("size", &Lanczos::size)
      .def_property_readonly("width", &Lanczos::width);
  py::class_<TopEigenvalue, Lanczos, std::shared_ptr<TopEigenvalue>>(module, "TopEigenvalue",
                                                                     py::module_local())
      .def(py::init<const Operator&, const VectorView&, Centring>())
      .def_property_readonly("upper_bound", &TopEigenvalue::upper_bound);
  module.attr("top_margin") = TopEigenvalue::kMargin;
  module.def("advance", &Lanczos::advance, ReleaseGil());
  module.def("ritz_spectra", ritz_spectra, ReleaseGil());
}

void bind_moments(py::module_& module) {
  using py::arg;
  py::class_<Moments>(module, "Moments", py::module_local())
      .def(py::init([](const Doubles<py::array::c_style>& sums, Index size) {
             return Moments(borrowed<Points<double>>(sums), size);
           }),
           arg("sums").noconvert(), arg("size"), py::keep_alive<1, 2>())
      .def("square", &Moments::square);
  py::class_<MomentSpectrum, Spectrum>(module, "MomentSpectrum", py::module_local())
      .def(py::init([](const Vector& values, ByColumn vectors, ByColumn L, const Moments& training,
                       Vector offset, bool centred, std::optional<Moments> held_out,
                       const Operator* features) {
             return MomentSpectrum(values, borrowed<Borrowed>(vectors), borrowed<Borrowed>(L),
                                   training, offset, centred, held_out, features);
           }),
           arg("values"), arg("vectors").noconvert(), arg("L").noconvert(), arg("training"),
           arg("offset"), arg("centred"), arg("held_out"), arg("held_out_features"),
           py::keep_alive<1, 3>(), py::keep_alive<1, 4>(), py::keep_alive<1, 8>(),
           py::keep_alive<1, 9>())
      .def("held_out_error", &MomentSpectrum::held_out_error, ReleaseGil());
}

void bind_dense(py::module_& module) {
  using py::arg;
  py::class_<DenseSpectrum, Spectrum>(module, "DenseSpectrum", py::module_local())
      .def(py::init([](const Vector& values, Matrix targets, Vector outside, Vector means,
                       ByColumn to_coefficients, ByColumn to_held_out) {
             return DenseSpectrum(values, std::move(targets), outside, means,
                                  borrowed<Borrowed>(to_coefficients),
                                  borrowed<Borrowed>(to_held_out));
           }),
           arg("values"), arg("targets"), arg("outside"), arg("means"),
           arg("to_coefficients").noconvert(), arg("to_held_out").noconvert(),
           py::keep_alive<1, 6>(), py::keep_alive<1, 7>())
      .def("squared_errors", &DenseSpectrum::squared_errors, ReleaseGil());
  py::class_<LeaveOneOut>(module, "LeaveOneOut", py::module_local())
      .def(py::init([](const Spectrum& spectrum, ByColumn U, Vector p, Matrix Y, bool intercept,
                       bool free) {
             const Intercept kind = free        ? Intercept::free
                                    : intercept ? Intercept::mean
                                                : Intercept::none;
             return LeaveOneOut(spectrum, borrowed<Borrowed>(U), p, std::move(Y), kind);
           }),
           arg("spectrum"), arg("U").noconvert(), arg("p"), arg("Y"), arg("intercept"), arg("free"),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("squared_errors", &LeaveOneOut::squared_errors, ReleaseGil())
      .def("predictions", &LeaveOneOut::predictions, ReleaseGil());
  module.def("require_nearly_definite", require_nearly_definite);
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
      .def("shifts", &Spectrum::shifts)
      .def("coefficients", &Spectrum::coefficients, ReleaseGil())
      .def("held_out", &Spectrum::held_out, ReleaseGil())
      .def("held_out_path", &Spectrum::held_out_path, ReleaseGil());
  module.def(
      "evaluate",
      py::overload_cast<const Spectrum&, const std::vector<std::pair<Filter, Vector>>&>(evaluate),
      ReleaseGil());
  bind_lanczos(module);
  bind_moments(module);
  bind_dense(module);
}

}  // namespace kernelpath::bindings
