// Threads, Ctrl-C and what this build is.
#include "bindings.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/simd.hpp"

namespace kernelpath::bindings {
namespace {

void raise_pending_signals() {
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
}

}  // namespace

void bind_runtime(py::module_& module) {
  set_interrupt_check(raise_pending_signals);
  module.def("max_threads", max_threads);
  module.def("wanted_threads", wanted_threads);
  module.def("set_wanted_threads", set_wanted_threads);
  module.def("set_thread_cap", set_thread_cap);
  module.attr("instruction_set") = kInstructionSet;
  module.attr("register_bytes") = kRegisterBytes;
  module.attr("has_openmp") = has_openmp();
#if defined(__clang__)
  module.attr("compiler") = "Clang " __clang_version__;
#else
  module.attr("compiler") = "GCC " __VERSION__;
#endif
  module.attr("eigen_version") =
      py::str("{}.{}.{}").format(EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
}

}  // namespace kernelpath::bindings
