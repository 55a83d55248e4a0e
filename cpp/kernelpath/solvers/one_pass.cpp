#include "kernelpath/solvers/one_pass.hpp"

#include <cmath>

#include "kernelpath/solvers/divergence.hpp"

namespace kernelpath {
namespace {

Vector largest_targets(const Gram& K, const MatrixView& Y) {
  if (Y.rows() != K.rows()) fail("y has ", Y.rows(), " rows, but K has ", K.rows());
  return Y.cwiseAbs().colwise().maxCoeff();
}

// Turns residuals into coefficients. An update with gamma_i K_ii <= 2 is non-expansive. Once one
// was not, a residual far beyond every target means divergence.
class GuardedStep {
 public:
  GuardedStep(const Vector& largest, double step) : limits_(kRunaway * largest), step_(step) {}

  void operator()(Vector& a, double gamma, double diagonal, double iteration) {
    if (expanded_ && !(a.array().abs() <= limits_.array()).all()) fail_diverged(step_, iteration);
    expanded_ |= gamma * diagonal > 2;
    a *= gamma;
    if (!a.allFinite()) expanded_ ? fail_diverged(step_, iteration) : fail_indefinite();
  }

 private:
  Vector limits_;
  double step_;
  bool expanded_ = false;
};

}  // namespace

Matrix resumed_pass(const Gram& K, const MatrixView& R, const Vector& largest, double step,
                    double decay, Index done) {
  if (R.rows() != K.rows() || R.cols() != largest.size()) fail("the residuals do not match K");
  const Vector diagonal = K.diagonal();
  GuardedStep take_step(largest, step);
  Matrix A(R.rows(), R.cols());
  K.sweep_forward(0, A, [&](Index row, const Vector& predictions, Vector& a) {
    const double i = double(done + row + 1);
    a = R.row(row).transpose() - predictions;
    take_step(a, decay == 0 ? step : step * std::pow(i, -decay), diagonal[row], i);
  });
  return A;
}

Matrix one_pass(const Gram& K, const MatrixView& Y, double step, double decay, bool average) {
  const Index n = K.rows();
  Matrix A = resumed_pass(K, Y, largest_targets(K, Y), step, decay, 0);
  if (average) A.array().colwise() *= Eigen::ArrayXd::LinSpaced(n, n, 1) / double(n + 1);
  return A;
}

// The shrinking factors telescope: after row i, a_j has become a_j s_j / s_i with s_i = 1 + i / n0.
// So the sweep stores a_j s_j, and never touches it again.
Matrix shrinking_pass(const Gram& K, const MatrixView& Y, double step, double decay) {
  GuardedStep take_step(largest_targets(K, Y), step);
  const Vector diagonal = K.diagonal();
  const double inverse_n0 = decay == 0 ? 0 : std::pow(4, -1 / decay);
  const auto s = [&](Index i) { return 1 + double(i) * inverse_n0; };
  Matrix W(Y.rows(), Y.cols());
  K.sweep_forward(0, W, [&](Index row, const Vector& sums, Vector& a) {
    const Index i = row + 1;
    a = Y.row(row).transpose() - sums / s(i - 1);
    take_step(a, step * std::pow(s(i), -decay), diagonal[row], double(i));
    a *= s(i);
  });
  return W / s(Y.rows());
}

// The weight j (b + a (i - j)) is linear in i, so two columns a target carry the sum: j e_j and
// j^2 e_j.
Matrix accelerated_pass(const Gram& K, const MatrixView& Y, double step, double dimension) {
  const Index n = Y.rows(), k = Y.cols();
  const double b = step, a = step / (2 * dimension);
  // Momentum can overshoot on one row, so the test of divergence is on the root mean square.
  const Vector limits = kRunaway * std::sqrt(double(n)) * largest_targets(K, Y);
  Vector e(k), norms = Vector::Zero(k);
  Matrix W(n, 2 * k);
  K.sweep_forward(0, W, [&](Index row, const Vector& sums, Vector& w) {
    const double i = double(row + 1);
    e = Y.row(row).transpose() - ((b + a * i) * sums.head(k) - a * sums.tail(k)) / i;
    norms = norms.binaryExpr(e, [](double norm, double next) { return std::hypot(norm, next); });
    w << i * e, i * i * e;
    if (!(norms.array() <= limits.array()).all() || !w.allFinite()) {
      fail("the accelerated recursion diverged by row ", i, ": lower step=", step,
           ", or raise dimension=", dimension);
    }
  });
  const Eigen::ArrayXd q = Eigen::ArrayXd::LinSpaced(n, n, 1);
  return W.leftCols(k).array().colwise() * (q * (2 * b + a * (q + 1)) / ((n + 1.0) * (n + 2.0)));
}

}  // namespace kernelpath
