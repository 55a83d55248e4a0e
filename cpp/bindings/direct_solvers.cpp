// Schedules, losses, scores and the solvers that work on K itself.
#include "bindings.hpp"
#include "kernelpath/solvers/conjugate_gradient.hpp"
#include "kernelpath/solvers/recursion.hpp"
#include "kernelpath/solvers/schedules/registry.hpp"
#include "kernelpath/solvers/scores.hpp"

namespace kernelpath::bindings {

void bind_direct_solvers(py::module_& module) {
  py::class_<Schedule, std::shared_ptr<Schedule>>(module, "Schedule", py::module_local())
      .def(py::init(&Schedules::make))
      .def_property_readonly("is_constant", &Schedule::is_constant)
      .def_property_readonly("overshoot", &Schedule::overshoot)
      .def("time", py::vectorize(&Schedule::time));
  module.attr("schedule_names") = Schedules::names();

  py::class_<Loss>(module, "Loss", py::module_local())
      .def("residual", &Loss::residual)
      .def("value", &Loss::value);
  py::class_<SquaredLoss, Loss>(module, "SquaredLoss", py::module_local()).def(py::init());
  py::class_<HuberLoss, Loss>(module, "HuberLoss", py::module_local()).def(py::init<Vector>());
  py::class_<LogisticLoss, Loss>(module, "LogisticLoss", py::module_local()).def(py::init());
  py::class_<PoissonLoss, Loss>(module, "PoissonLoss", py::module_local()).def(py::init());
  py::class_<MultinomialLoss, Loss>(module, "MultinomialLoss", py::module_local())
      .def(py::init<Index>());
  module.def("summed_misses", summed_misses, ReleaseGil());
  module.def("margins", margins, ReleaseGil());

  py::class_<Recursion>(module, "Recursion", py::module_local())
      .def(py::init<const Operator&, const Schedule&, const Loss&, Matrix, Matrix, Vector, Vector,
                    double>(),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def("advance", &Recursion::advance, ReleaseGil())
      .def_property_readonly("iteration", &Recursion::iteration)
      .def("coefficients", &Recursion::coefficients, py::return_value_policy::copy)
      .def("predictions", &Recursion::predictions, py::return_value_policy::copy)
      .def("intercepts", &Recursion::intercepts, py::return_value_policy::copy)
      .def("training_loss", &Recursion::training_loss);

  py::class_<RidgeSolution>(module, "RidgeSolution", py::module_local())
      .def_readonly("coefficients", &RidgeSolution::coefficients)
      .def_readonly("fitted", &RidgeSolution::fitted)
      .def_readonly("shifts", &RidgeSolution::shifts)
      .def_readonly("residuals", &RidgeSolution::residuals)
      .def_readonly("products", &RidgeSolution::products);
  module.def("solve_ridge", solve_ridge, ReleaseGil());
}

}  // namespace kernelpath::bindings
