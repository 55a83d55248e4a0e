#include "kernelpath/solvers/one_pass.hpp"

#include <cmath>

#include "kernelpath/solvers/divergence.hpp"

namespace kernelpath {

Matrix one_pass(const Gram& K, const MatrixView& Y, double step, double decay, bool average) {
  const Index n = K.rows();
  if (Y.rows() != n) fail("y has ", Y.rows(), " rows, but K has ", n);

  // An update with gamma_i K_ii <= 2 is non-expansive. Once one was not, a residual far beyond
  // every target means divergence.
  constexpr double kRunaway = 10;
  const Vector limits = kRunaway * Y.cwiseAbs().colwise().maxCoeff();
  const Vector diagonal = K.diagonal();
  bool expanded = false;

  Matrix A(n, Y.cols());
  K.sweep_forward(0, A, [&](Index i, const Vector& predictions, Vector& a) {
    const double gamma = decay == 0 ? step : step * std::pow(double(i + 1), -decay);
    a = Y.row(i).transpose() - predictions;
    if (expanded && !(a.array().abs() <= limits.array()).all()) fail_diverged(step, double(i + 1));
    expanded |= gamma * diagonal[i] > 2;
    a *= gamma;
    if (!a.allFinite()) expanded ? fail_diverged(step, double(i + 1)) : fail_indefinite();
  });
  if (average) A.array().colwise() *= Eigen::ArrayXd::LinSpaced(n, n, 1) / double(n + 1);
  return A;
}

}  // namespace kernelpath
