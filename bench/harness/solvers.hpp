// Each solver's time on one target, and its distance from its defining equation.
#pragma once

#include "direct.hpp"
#include "kernelpath/solvers/one_pass.hpp"
#include "kernelpath/solvers/recursion.hpp"
#include "kernelpath/solvers/schedules/registry.hpp"
#include "kernelpath/spectra/ritz.hpp"
#include "meters.hpp"

namespace kernelpath::harness {

struct Measured {
  std::string name;
  double seconds, error;
};

class Solvers {
 public:
  static constexpr Index kIterations = 8;

  Solvers(const Gram& K, const DirectRows& direct, double budget)
      : K_(K),
        direct_(direct),
        budget_(budget),
        y_(Matrix::Random(K.rows(), 1)),
        p_(Vector::Constant(K.rows(), 1.0 / double(K.rows()))),
        step_(1 / K.diagonal().maxCoeff()) {}

  std::vector<Measured> measure() const {
    std::vector<Measured> all;
    for (const auto& [name, parameter] : Schedules::names()) all.push_back(recursion(name));
    all.push_back(lanczos());
    all.push_back(pass());
    return all;
  }

 private:
  // A stable momentum, and a valid nu and beta.
  static constexpr double kParameter = 0.9;

  Measured recursion(const std::string& name) const {
    const auto schedule = Schedules::make(name, kParameter);
    const SquaredLoss loss;
    Matrix C(K_.rows(), kIterations);
    const double seconds = best_seconds(budget_, [&] {
      Recursion run(K_, *schedule, loss, y_, p_, Vector::Zero(1), Vector::Constant(1, step_));
      for (Index t = 0; t < kIterations; ++t) {
        run.advance(1);
        C.col(t) = run.coefficients();
      }
    });
    return {name, seconds, recursion_error(*schedule, C)};
  }

  // The replay is exact for as many iterations as there were products.
  Measured lanczos() const {
    const auto schedule = Schedules::make(NuMethod::kName, kParameter);
    const Vector positions = Vector::LinSpaced(kIterations, 1, kIterations);
    const Picks picks = Eigen::VectorX<Index>::LinSpaced(kIterations, 0, kIterations - 1);
    Matrix C;
    const double seconds = best_seconds(budget_, [&] {
      const auto process =
          std::make_shared<Lanczos>(K_, p_, y_, Matrix(K_.rows(), 0), std::vector<Index>());
      for (Index t = 0; t < kIterations; ++t) Lanczos::advance(K_, {process.get()});
      const RitzSpectrum spectrum(process, 1 / step_, Quadrature::gauss);
      const PathSummary path = evaluate(spectrum, Filter(schedule, step_), positions);
      C = spectrum.coefficients(spectrum.coordinates(path.gains, picks));
    });
    return {"lanczos", seconds, recursion_error(*schedule, C)};
  }

  // a_i = step (y_i - sum_{j<i} a_j K_ij)
  Measured pass() const {
    Matrix a;
    const double seconds = best_seconds(budget_, [&] { a = one_pass(K_, y_, step_, 0, false); });
    const Matrix expected = step_ * (direct_.of(y_) - direct_.times(a, true));
    return {"one_pass", seconds, relative_error(direct_.of(a), expected)};
  }

  // The columns of C are c_1, c_2, ..., and each move must be the one that schedule.hpp defines.
  double recursion_error(const Schedule& schedule, const Matrix& C) const {
    Matrix moves(direct_.K.rows(), C.cols()), expected = moves;
    Matrix c = Matrix::Zero(C.rows(), 1), v = c;
    for (Index t = 0; t < C.cols(); ++t) {
      const Move move = schedule.at(double(t + 1));
      const Matrix residual = direct_.of(y_) - direct_.times(c + move.look_ahead * v);
      expected.col(t) = move.momentum * direct_.of(v) + step_ * move.gain * p_[0] * residual;
      v = C.col(t) - c;
      c = C.col(t);
      moves.col(t) = direct_.of(v);
    }
    return relative_error(moves, expected);
  }

  const Gram& K_;
  const DirectRows& direct_;
  const double budget_;
  const Matrix y_;
  const Vector p_;
  const double step_;
};

}  // namespace kernelpath::harness
