// The losses that a kernel's widths are learned on, and the warps of the features.
#include "bindings.hpp"
#include "kernelpath/widths/block_loss.hpp"
#include "kernelpath/widths/likelihood.hpp"
#include "kernelpath/widths/warp.hpp"

namespace kernelpath::bindings {

void bind_widths(py::module_& module) {
  using Rows = RowMatrix<double>;
  using Table = Doubles<py::array::c_style>;
  constexpr auto table_points = borrowed<Points<double>, py::array::c_style>;
  py::class_<RowBlock>(module, "RowBlock", py::module_local())
      .def(py::init<Rows, Rows, Rows, Vector, std::vector<LeftOut>>());
  py::class_<BlockErrors>(module, "BlockErrors", py::module_local())
      .def_readonly("losses", &BlockErrors::losses)
      .def_readonly("by_points", &BlockErrors::by_points)
      .def_readonly("by_log_alpha", &BlockErrors::by_log_alpha);
  py::class_<BlockLoss>(module, "BlockLoss", py::module_local())
      .def(py::init<std::vector<RowBlock>>())
      .def("losses", &BlockLoss::losses, ReleaseGil())
      .def("__call__", [](BlockLoss& loss, const Table& X, std::string name, int degree,
                          double coef0, double alpha, bool with_gradient) {
        const Points<double> points = table_points(X);
        const WithoutGil released;
        return loss({std::move(name), {}, degree, coef0}, points, alpha, with_gradient);
      });
  py::class_<Likelihood>(module, "Likelihood", py::module_local())
      .def(py::init([](std::string name, int degree, double coef0, const Rows& Y, Vector weights) {
        return std::make_unique<Likelihood>(KernelParameters{std::move(name), {}, degree, coef0}, Y,
                                            std::move(weights));
      }))
      .def("__call__", [](Likelihood& likelihood, const Table& X, double alpha) {
        const Points<double> points = table_points(X);
        const WithoutGil released;
        auto [value, by_points, by_log_alpha] = likelihood(points, alpha);
        return std::tuple(value, std::move(by_points), by_log_alpha);
      });
  module.def("warped",
             [](const Table& positions, const std::vector<Index>& pieces, const Rows& rises) {
               return warped(table_points(positions), pieces, rises);
             });
  module.def("by_rises",
             [](const Table& positions, const std::vector<Index>& pieces, const Table& by_points) {
               return by_rises(table_points(positions), pieces, table_points(by_points));
             });
}

}  // namespace kernelpath::bindings
