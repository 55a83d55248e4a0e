// Lanczos, the automatic step, filters and replay.
#include "bindings.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/solvers/filters.hpp"
#include "kernelpath/solvers/replay.hpp"
#include "kernelpath/solvers/top_eigenvalue.hpp"

namespace kernelpath::bindings {
namespace {

std::vector<std::unique_ptr<Replay>> replay_all(const std::vector<Lanczos*>& processes,
                                                const std::vector<double>& tops, bool radau) {
  std::vector<std::unique_ptr<Replay>> replays(processes.size());
  double work = 0;
  for (const Lanczos* process : processes) work += 1000.0 * process->size() * process->size();
  parallel_for(std::ssize(processes), threads_for(work), [&](Index j, int) {
    replays[j] = std::make_unique<Replay>(*processes[j], tops.at(j),
                                          radau ? Quadrature::radau : Quadrature::gauss);
  });
  return replays;
}

}  // namespace

void bind_krylov(py::module_& module) {
  py::class_<Lanczos>(module, "Lanczos", py::module_local())
      .def(py::init<const Operator&, const VectorView&, const MatrixView&, const MatrixView&,
                    std::vector<Index>>())
      .def_property_readonly("running", &Lanczos::running)
      .def_property_readonly("size", &Lanczos::size)
      .def_property_readonly("width", &Lanczos::width)
      .def("coefficients", &Lanczos::coefficients, ReleaseGil())
      .def("held_out_predictions", &Lanczos::held_out_predictions, ReleaseGil());
  py::class_<TopEigenvalue, Lanczos>(module, "TopEigenvalue", py::module_local())
      .def(py::init<const Operator&, const VectorView&>())
      .def_property_readonly("upper_bound", &TopEigenvalue::upper_bound);
  module.attr("top_margin") = TopEigenvalue::kMargin;
  module.def("advance", &Lanczos::advance, ReleaseGil());

  py::class_<PathSummary>(module, "PathSummary", py::module_local())
      .def_readonly("training_error", &PathSummary::training_error)
      .def_readonly("solver_error", &PathSummary::solver_error)
      .def_readonly("degrees_of_freedom", &PathSummary::degrees_of_freedom);
  py::class_<Replay>(module, "Replay", py::module_local())
      .def("summary", &Replay::summary, ReleaseGil())
      .def("coordinates", &Replay::coordinates, ReleaseGil())
      .def_property_readonly("nodes", &Replay::nodes)
      .def_property_readonly("density", &Replay::density);
  module.def("replay_all", replay_all, ReleaseGil());
  module.def("filter_values", filter_values, ReleaseGil());
}

}  // namespace kernelpath::bindings
