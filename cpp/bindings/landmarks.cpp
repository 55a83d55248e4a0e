// The landmarks' factor, and the solvers that rest on it: subspaces, Newton's and ridge's.
#include "kernelpath/spectra/landmarks.hpp"

#include <span>

#include "bindings.hpp"
#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/spectra/newton.hpp"
#include "kernelpath/spectra/preconditioned.hpp"
#include "kernelpath/spectra/subspace_spectrum.hpp"

namespace kernelpath::bindings {
namespace {

// A factor that a Python object holds, with methods of the same names.
class PythonFactor final : public Factor {
 public:
  PythonFactor(Index rows, py::object held) : rows_(rows), held_(std::move(held)) {}
  Index rows() const override { return rows_; }
  Index rank() const override { return rank_; }

  Vector append(const Indices& pivots, const Matrix& known, const Matrix& L) override {
    const Matrix explained = call(rows_, 1, "append", pivots, known, L);
    rank_ += pivots.size();
    return explained;
  }
  Matrix at(const Indices& some) const override { return call(some.size(), rank_, "at", some); }
  Matrix times(const Indices& some, const Matrix& A) const override {
    return call(some.size(), A.cols(), "times", some, A);
  }
  Matrix transposed_times(const Matrix& V) const override {
    return call(rank_, V.cols(), "transposed_times", V);
  }
  Matrix moments(const Indices& some, const Vector& w) const override {
    return call(rank_, rank_, "moments", some, w);
  }

 private:
  // The arguments are lent for the call.
  template <class... Arguments>
  Matrix call(Index rows, Index cols, const char* name, const Arguments&... arguments) const {
    Matrix result = with_gil([&] {
      const auto lent = py::return_value_policy::reference;
      return call_python(held_.attr(name), py::cast(arguments, lent)...).template cast<Matrix>();
    });
    if (result.rows() != rows || result.cols() != cols) fail(name, " gave the wrong shape");
    return result;
  }

  const Index rows_;
  Index rank_ = 0;
  py::object held_;
};

void bind_reduction(py::module_& module) {
  using ByColumn = Doubles<py::array::f_style>;
  py::class_<Reduction, std::shared_ptr<Reduction>>(module, "Reduction", py::module_local())
      .def(py::init<const Vector&, Matrix>())
      .def("to_band", &Reduction::to_band, ReleaseGil())
      .def("from_band", &Reduction::from_band, ReleaseGil())
      .def("band_times", [](const Reduction& A, const Matrix& X) { return A.band().times(X); })
      .def(
          "counts_above",
          [](const Reduction& A, const Vector& levels) { return A.band().counts_above(levels); },
          ReleaseGil());
  module.def("reduced_sums",
             [](const std::vector<ByColumn>& arrays, const Matrix& shares, const Matrix& means) {
               std::vector<Borrowed> parts;
               for (const ByColumn& array : arrays) parts.push_back(borrowed<Borrowed>(array));
               const WithoutGil released;
               return Reduction::of_sums(parts, shares, means);
             });
}

void bind_newton(py::module_& module) {
  py::class_<Newton>(module, "Newton", py::module_local())
      .def(py::init([](const Operator& K, const Factor& F, const Loss& loss, const Matrix& Y,
                       const Matrix& P, const Matrix& C, const Vector& intercepts, bool free) {
             const WithoutGil released;
             return std::make_unique<Newton>(K, F, loss, Y, P, C, intercepts, free);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def_property_readonly("running", &Newton::running)
      .def("aim", &Newton::aim, ReleaseGil())
      .def("advance", &Newton::advance, ReleaseGil())
      .def("coefficients", &Newton::coefficients)
      .def("predictions", &Newton::predictions)
      .def("intercepts", &Newton::intercepts)
      .def("training_loss", &Newton::training_loss)
      .def("errors", &Newton::errors);
}

void bind_preconditioned(py::module_& module) {
  py::class_<Preconditioned>(module, "Preconditioned", py::module_local())
      .def(py::init([](const Factor& F, const Vector& p, const Matrix& Y, double lambda) {
             const WithoutGil released;
             return std::make_unique<Preconditioned>(F, p, Y, lambda);
           }),
           py::keep_alive<1, 2>())
      .def("advance", &Preconditioned::advance, ReleaseGil())
      .def("restart", &Preconditioned::restart, ReleaseGil())
      .def("residuals", &Preconditioned::residuals)
      .def("coefficients", &Preconditioned::coefficients);
}

void bind_subspace(py::module_& module) {
  py::class_<Directions>(module, "Directions", py::module_local())
      .def(py::init([](const std::vector<Directions>& parts) {
        if (parts.empty()) fail("expected some directions");
        Directions all = parts[0];
        for (const Directions& part : std::span(parts).subspan(1)) {
          append_columns(all.targets, part.targets);
          append_columns(all.features, part.features);
        }
        return all;
      }));
  py::class_<Subspace::Top>(module, "Top", py::module_local())
      .def_readonly("value", &Subspace::Top::value)
      .def_readonly("doubt", &Subspace::Top::doubt)
      .def_readonly("direction", &Subspace::Top::direction);
  py::class_<Subspace, std::shared_ptr<Subspace>>(module, "Subspace", py::module_local())
      .def(py::init([](const Factor& F, const Vector& p, const Matrix& Y, Factor::Indices held_out,
                       bool centred, std::shared_ptr<Reduction> reduced, const Matrix& sums,
                       double trace, double rounding) {
             if (!reduced) fail("expected the reduced moments");
             const WithoutGil released;
             return std::make_shared<Subspace>(F, p, Y, std::move(held_out), centred,
                                               std::move(reduced), sums, trace, rounding);
           }),
           py::keep_alive<1, 2>())
      .def("inherit", &Subspace::inherit, ReleaseGil())
      .def("top", &Subspace::top, ReleaseGil())
      .def_property_readonly("corrections", &Subspace::corrections)
      .def_property_readonly("remainder", &Subspace::remainder)
      .def_property_readonly("defect", &Subspace::defect);
  module.def("new_parts", &Subspace::new_parts, ReleaseGil());
  module.def("correct", &Subspace::correct, ReleaseGil());

  py::class_<SubspaceSpectrum, Spectrum>(module, "SubspaceSpectrum", py::module_local())
      .def("predictions", &SubspaceSpectrum::predictions, ReleaseGil())
      .def("needs", &SubspaceSpectrum::needs, ReleaseGil())
      .def("greatest", &SubspaceSpectrum::greatest, ReleaseGil())
      .def("directions", &SubspaceSpectrum::directions)
      .def("basis_error", &SubspaceSpectrum::basis_error, ReleaseGil());
  module.def("subspace_spectra", &SubspaceSpectrum::of, ReleaseGil());
}

}  // namespace

void bind_landmarks(py::module_& module) {
  py::class_<Factor>(module, "Factor", py::module_local())
      .def_property_readonly("rank", &Factor::rank)
      .def("at", &Factor::at, ReleaseGil())
      .def("times", &Factor::times, ReleaseGil())
      .def("transposed_times", &Factor::transposed_times, ReleaseGil())
      .def("moments", &Factor::moments, ReleaseGil());
  py::class_<PythonFactor, Factor>(module, "PythonFactor", py::module_local())
      .def(py::init<Index, py::object>());
  module.def("host_factor", host_factor, py::keep_alive<0, 1>());

  py::class_<Landmarks>(module, "Landmarks", py::module_local())
      .def(py::init<const Submatrices&, Factor&, Vector, Vector, double>(), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>())
      .def("grow",
           [](Landmarks& landmarks, Index count, const py::function& uniform) {
             const WithoutGil released;
             landmarks.grow(count, callback<Vector>(uniform));
           })
      .def_property_readonly("pivots", &Landmarks::pivots)
      .def_property_readonly("unexplained", &Landmarks::unexplained, py::return_value_policy::copy);
  module.def("product", product, ReleaseGil());
  bind_reduction(module);
  bind_newton(module);
  bind_preconditioned(module);
  bind_subspace(module);
}

}  // namespace kernelpath::bindings
