// The solvers that visit the rows in order.
#include "kernelpath/solvers/one_pass.hpp"

#include "bindings.hpp"

namespace kernelpath::bindings {

void bind_one_pass(py::module_& module) {
  module.def("one_pass", one_pass, ReleaseGil());
  module.def("resumed_pass", resumed_pass, ReleaseGil());
  module.def("shrinking_pass", shrinking_pass, ReleaseGil());
  module.def("accelerated_pass", accelerated_pass, ReleaseGil());
}

}  // namespace kernelpath::bindings
