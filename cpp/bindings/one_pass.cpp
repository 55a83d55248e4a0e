// The solvers that visit the rows in order.
#include "kernelpath/solvers/one_pass.hpp"

#include "bindings.hpp"
#include "kernelpath/solvers/stream.hpp"

namespace kernelpath::bindings {
namespace {

// A stream's state crosses to Python as a dict, which is how it is stored.
template <class State, class Visit>
void each_field(State& state, Visit visit) {
  visit("rows", state.rows);
  visit("weight", state.weight);
  visit("scored_weight", state.scored_weight);
  visit("mean_diagonal", state.mean_diagonal);
  visit("largest_size", state.largest_size);
  visit("expanded", state.expanded);
  visit("centre", state.centre);
  visit("spread", state.spread);
  visit("bias", state.bias);
  visit("reach", state.reach);
  visit("losses", state.losses);
  visit("leaders", state.leaders);
  visit("errors", state.errors);
}

py::dict stream_state(const Stream& stream) {
  py::dict fields;
  each_field(stream.state(), [&](const char* name, const auto& value) {
    fields[name] = py::cast(value, py::return_value_policy::copy);
  });
  return fields;
}

void resume_stream(Stream& stream, const py::dict& fields) {
  StreamState state;
  each_field(state, [&]<class T>(const char* name, T& value) { value = fields[name].cast<T>(); });
  stream.resume(std::move(state));
}

// The enumerator whose place in `names` is that of `name`.
template <class Enum>
Enum named(const std::string& name, std::initializer_list<const char*> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail("a stream has no setting called ", name);
  return Enum(found - names.begin());
}

Stream make_stream(Vector steps, Vector shares, const std::string& unit, double decay,
                   double horizon, bool last, bool averaged, bool intercept,
                   const std::string& loss, Index targets, Vector keeps) {
  return Stream({std::move(steps), std::move(shares), std::move(keeps),
                 named<StepUnit>(unit, {"given", "largest", "typical"}), decay, horizon, last,
                 averaged, intercept,
                 named<StreamLoss>(loss, {"squared", "squared_classes", "logistic"}), targets});
}

}  // namespace

void bind_one_pass(py::module_& module) {
  module.def("one_pass", one_pass, ReleaseGil());
  module.def("sampled_passes", [](const Submatrices& K, const MatrixView& Y, double step,
                                  double decay, bool average, const std::vector<Index>& wanted,
                                  const py::function& draw) {
    const WithoutGil released;
    return sampled_passes(K, Y, step, decay, average, wanted, callback<Submatrices::Indices>(draw));
  });
  module.def("shrinking_pass", shrinking_pass, ReleaseGil());
  module.def("accelerated_pass", accelerated_pass, ReleaseGil());

  using py::arg;
  py::class_<Stream>(module, "Stream", py::module_local())
      .def(py::init(&make_stream), arg("steps"), arg("shares"), arg("unit"), arg("decay"),
           arg("horizon"), arg("last"), arg("averaged"), arg("intercept"), arg("loss"),
           arg("targets"), arg("keeps"))
      .def_property_readonly("columns", &Stream::columns)
      .def("state", stream_state)
      .def("resume", resume_stream)
      .def("sweep", &Stream::sweep, ReleaseGil())
      .def("sweep_features", &Stream::sweep_features, ReleaseGil())
      .def("coefficients", &Stream::coefficients)
      .def("intercepts", &Stream::intercepts)
      .def("current_steps", &Stream::current_steps);
}

}  // namespace kernelpath::bindings
