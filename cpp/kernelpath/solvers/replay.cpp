#include "kernelpath/solvers/replay.hpp"

#include <Eigen/Cholesky>

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/solvers/divergence.hpp"
#include "kernelpath/solvers/filters.hpp"

namespace kernelpath {
namespace {

// A bordered matrix is singular by construction. An eigenvalue further below zero than this share
// of the top one means that T was singular too, and that rounding made up the border.
constexpr double kBorderRounding = 1e-12;

// The size of A on the directions that come next, judged by the last ones.
double local_scale(const BlockTridiagonal& T) {
  return std::max(T.diagonal.back().diagonal().maxCoeff(), T.below.back().cwiseAbs().maxCoeff());
}

// Where the error function is sampled: two points an octave, from the top of the spectrum to well
// below 1 / time, under which the filter is flat.
Vector sample_points(double top, double longest_time) {
  const double octaves = std::log2(64 * std::max(top * longest_time, 1.0));
  const auto count = Index(2 * octaves);
  return top * (Eigen::ArrayXd::LinSpaced(count, 0.01, octaves) * -std::log(2.0)).exp();
}

double longest_time(const Schedule* schedule, double step, const Vector& positions) {
  const double last = positions.size() > 0 ? positions.maxCoeff() : 0;
  return step * (schedule ? schedule->time(last) : last);
}

}  // namespace

Replay::Replay(const Lanczos& process, double top, Quadrature quadrature)
    : size_(process.size()), top_(top) {
  const Index targets = process.targets(), columns = process.start().cols();
  if (size_ == 0) {
    if (process.running()) fail("a replay needs at least one product");
    start_.resize(0, targets);
    return;
  }
  BlockTridiagonal T = process.T();
  const Matrix B = T.below.back();
  bordered_ = quadrature == Quadrature::radau && B.rows() > 0 && border(T);
  eigen_ = BandEigen(T);
  if (bordered_ && nodes().minCoeff() < -kBorderRounding * top_) {
    bordered_ = false;
    T = process.T();
    eigen_ = BandEigen(T);
  }
  top_ = std::max(top_, nodes().maxCoeff());
  if (is_indefinite(nodes().minCoeff(), top_)) fail_indefinite();

  // Only the first and last block rows of Z are needed.
  const Index last_width = T.diagonal.back().rows();
  Matrix ends = Matrix::Zero(nodes().size(), columns + last_width);
  ends.topLeftCorner(process.start().rows(), columns) = process.start();
  ends.bottomRightCorner(last_width, last_width).setIdentity();
  ends = eigen_.to_eigenbasis(ends);
  start_ = ends.leftCols(targets);
  density_ = ends.middleCols(targets, columns - targets).rowwise().squaredNorm() /
             double(std::max<Index>(columns - targets, 1));
  leak_ = ends.rightCols(last_width);
  if (bordered_) {
    leak_ *= std::sqrt(local_scale(process.T()));
  } else {
    leak_ = leak_ * B.transpose();
  }
}

// Block Cholesky: the pivots are S_j = T_jj - B_{j-1} S_{j-1}^-1 B_{j-1}', and the border is the
// block whose pivot would be 0. False if rounding has made T singular; Gauss is as good by then.
bool Replay::border(BlockTridiagonal& T) {
  const Index blocks = std::ssize(T.diagonal);
  std::vector<Matrix> gains;  // S_j^-1 B_j'
  Matrix explained = Matrix::Zero(T.diagonal[0].rows(), T.diagonal[0].rows());
  for (Index j = 0; j < blocks; ++j) {
    const Eigen::LLT<Matrix> pivot(T.diagonal[j] - explained);
    if (pivot.info() != Eigen::Success) return false;
    gains.push_back(pivot.solve(T.below[j].transpose()));
    explained = T.below[j] * gains.back();
  }
  constexpr double kPlausible = 4;
  if (!(explained.diagonal().maxCoeff() <= kPlausible * local_scale(T))) return false;

  fold_.resize(size_, explained.cols());
  Matrix block = -Matrix::Identity(explained.cols(), explained.cols());
  for (Index j = blocks - 1, end = size_; j >= 0; end -= gains[j--].rows()) {
    block = -(gains[j] * block);
    fold_.middleRows(end - block.rows(), block.rows()) = block;
  }
  T.diagonal.push_back((explained + explained.transpose()) / 2);
  return true;
}

// Rounding makes some Ritz values negative, and there every filter grows without bound.
Vector Replay::safe_nodes(double longest_time) const {
  return nodes().cwiseMax(-0.25 / longest_time);
}

Matrix Replay::coordinates(const Schedule* schedule, double step, const Vector& positions) const {
  const Index targets = start_.cols();
  const Vector theta = safe_nodes(longest_time(schedule, step, positions));
  const Matrix g = step * filter_values(schedule, step * theta, positions);
  Matrix X(theta.size(), positions.size() * targets);
  for (Index j = 0; j < positions.size(); ++j) {
    X.middleCols(j * targets, targets) = g.col(j).asDiagonal() * start_;
  }
  X = eigen_.from_eigenbasis(X);
  if (!bordered_) return X;
  return X.topRows(size_) + fold_ * X.bottomRows(fold_.cols());
}

PathSummary Replay::summary(const Schedule* schedule, double step, const Vector& positions) const {
  const Index m = nodes().size(), count = positions.size(), targets = start_.cols();
  PathSummary path{Matrix::Zero(count, targets), Matrix::Zero(count, targets), Vector::Zero(count)};
  if (m == 0 || count == 0) return path;

  const double time = longest_time(schedule, step, positions);
  const Vector theta = safe_nodes(time);
  // Past 1 / step a filter may be unstable, and only Ritz values show that A reaches there.
  const Vector x = sample_points(std::min(top_, std::max(theta.maxCoeff(), 1 / step)), time);
  Vector both(m + x.size());
  both << theta, x;
  const Matrix values = step * filter_values(schedule, step * both, positions);
  const Matrix squares = start_.cwiseAbs2();
  const Vector initial = squares.colwise().sum();

  const double work = 20.0 * count * x.size() * m * targets;
  parallel_for(count, threads_for(work), [&](Index j, int) {
    const Vector g = values.col(j).head(m), fitted = theta.cwiseProduct(g);
    const Vector training = squares.transpose() * (1 - fitted.array()).square().matrix();
    path.training_error.row(j) = training;
    path.degrees_of_freedom[j] = density_.dot(fitted);
    path.solver_error.row(j) = solver_error(theta, g, x, values.col(j).tail(x.size()));
  });
  for (Index j = 0; schedule && j < count; ++j) {
    for (Index c = 0; c < targets; ++c) {
      if (has_diverged(*schedule, path.training_error(j, c), initial[c])) {
        fail_diverged(step, positions[j]);
      }
    }
  }
  return path;
}

// Gauss: the coefficients are off by D_g(A) Q B, and the predictions by A times that. The first is
// counted too, divided by the largest g, so that one tolerance serves both.
// Radau: with h(x) = x g(x), the predictions are off by D_h(A) A^(1/2) u, where |u|^2 is at most
// the next diagonal block of T.
Vector Replay::solver_error(const Vector& theta, const Vector& g, const Vector& x,
                            const Vector& g_at_x) const {
  const Eigen::ArrayXd f = bordered_ ? Vector(theta.cwiseProduct(g)) : g;
  const double largest_g = std::max(g.maxCoeff(), g_at_x.maxCoeff());
  Vector errors = Vector::Zero(start_.cols());
  if (leak_.cols() == 0 || largest_g == 0) return errors;

  Matrix differences(theta.size(), x.size());
  for (Index i = 0; i < x.size(); ++i) {
    const double f_at_x = bordered_ ? x[i] * g_at_x[i] : g_at_x[i];
    const double weight = bordered_ ? std::sqrt(x[i]) : std::max(x[i], 1 / largest_g);
    const Eigen::ArrayXd gaps = x[i] - theta.array();
    differences.col(i) = (gaps == 0).select(0, weight * (f_at_x - f) / gaps);
  }
  for (Index c = 0; c < start_.cols(); ++c) {
    const Matrix couplings = start_.col(c).asDiagonal() * leak_;
    errors[c] = (couplings.transpose() * differences).colwise().norm().maxCoeff();
  }
  return errors;
}

}  // namespace kernelpath
