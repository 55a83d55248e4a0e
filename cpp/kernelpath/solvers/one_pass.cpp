#include "kernelpath/solvers/one_pass.hpp"

#include <cmath>

#include "kernelpath/runtime/tuning.hpp"
#include "kernelpath/solvers/divergence.hpp"

namespace kernelpath {
namespace {

Vector largest_targets(Index n, const MatrixView& Y) {
  if (Y.rows() != n) fail("y has ", Y.rows(), " rows, but K has ", n);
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

// The a_i after `done` earlier updates, which left the residuals R on these rows.
Matrix resumed_pass(const Gram& K, const MatrixView& R, const Vector& largest, double step,
                    double decay, Index done) {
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

}  // namespace

Matrix one_pass(const Gram& K, const MatrixView& Y, double step, double decay, bool average) {
  const Index n = K.rows();
  Matrix A = resumed_pass(K, Y, largest_targets(K.rows(), Y), step, decay, 0);
  if (average) A.array().colwise() *= Eigen::ArrayXd::LinSpaced(n, n, 1) / double(n + 1);
  return A;
}

// If update t adds a_t, the mean of the T + 1 iterates is c - sum t a_t / (T + 1).
std::vector<Matrix> sampled_passes(const Submatrices& K, const MatrixView& Y, double step,
                                   double decay, bool average, const std::vector<Index>& wanted,
                                   const std::function<Submatrices::Indices()>& draw) {
  const Index n = K.size(), last = wanted.empty() ? 0 : std::ranges::max(wanted);
  const Vector largest = largest_targets(n, Y);
  Matrix c = Matrix::Zero(n, Y.cols()), moments = c;
  std::vector<Matrix> models(wanted.size(), c);
  for (Index pass = 1, done = 0; pass <= last; ++pass) {
    const Submatrices::Indices drawn = draw();
    if (drawn.size() != n || drawn.minCoeff() < 0 || drawn.maxCoeff() >= n) {
      fail("a pass needs ", n, " rows of K");
    }
    for (Index first = 0; first < n; first += tuning::kSampledRows) {
      const Submatrices::Indices rows =
          drawn.segment(first, std::min(tuning::kSampledRows, n - first));
      const Matrix R = Y(rows, Eigen::all) - K.rows(rows)->apply(c);
      const Matrix A = resumed_pass(*K.among(rows), R, largest, step, decay, done);
      for (Index i = 0; i < rows.size(); ++i) {
        c.row(rows[i]) += A.row(i);
        moments.row(rows[i]) += double(++done) * A.row(i);
      }
    }
    for (std::size_t m = 0; m < wanted.size(); ++m) {
      if (wanted[m] == pass) models[m] = average ? Matrix(c - moments / double(done + 1)) : c;
    }
  }
  return models;
}

// The shrinking factors telescope: after row i, a_j has become a_j s_j / s_i with s_i = 1 + i / n0.
// So the sweep stores a_j s_j, and never touches it again.
Matrix shrinking_pass(const Gram& K, const MatrixView& Y, double step, double decay) {
  GuardedStep take_step(largest_targets(K.rows(), Y), step);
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
  const Vector limits = kRunaway * std::sqrt(double(n)) * largest_targets(K.rows(), Y);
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
