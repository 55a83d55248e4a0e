#include "kernelpath/spectra/ritz.hpp"

#include <numeric>

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/solvers/divergence.hpp"

namespace kernelpath {
namespace {

// A bordered matrix is singular by construction. An eigenvalue further below zero than this share
// of the top one means that T was singular too, and that rounding made up the border.
constexpr double kBorderRounding = 1e-12;

// Past this many targets, a search measures their errors at this many points.
constexpr Index kScreenedTargets = 3, kPeaks = 6;

// The size of A on the directions that come next, judged by the last ones.
double local_scale(const BlockTridiagonal& T) {
  return std::max(T.diagonal.back().diagonal().maxCoeff(), T.below.back().cwiseAbs().maxCoeff());
}

}  // namespace

RitzSpectrum::RitzSpectrum(std::shared_ptr<const Lanczos> run, double top, Quadrature quadrature)
    : process_(std::move(run)), size_(process_->size()), top_(top) {
  const Lanczos& process = *process_;
  const Index targets = process.targets(), columns = process.start().cols();
  if (size_ == 0) {
    if (process.running()) fail("a replay needs at least one product");
    targets_.resize(0, targets);
    return;
  }
  BlockTridiagonal T = process.T();
  const Matrix B = T.below.back();
  bordered_ = quadrature == Quadrature::radau && B.rows() > 0 && border(T);
  eigen_ = BandEigen(T);
  if (bordered_ && eigen_.values().minCoeff() < -kBorderRounding * top_) {
    bordered_ = false;
    T = process.T();
    eigen_ = BandEigen(T);
  }
  set_values(eigen_.values());
  top_ = std::max(top_, values_.maxCoeff());
  require_nearly_definite(values_.minCoeff(), std::max(top_, process.uncentred_size()));

  // Only the first and last block rows of Z are needed.
  const Index last_width = T.diagonal.back().rows();
  Matrix ends = Matrix::Zero(values_.size(), columns + last_width);
  ends.topLeftCorner(process.start().rows(), columns) = process.start();
  ends.bottomRightCorner(last_width, last_width).setIdentity();
  ends = eigen_.to_eigenbasis(ends);
  targets_ = ends.leftCols(targets);
  mixture_.setZero(values_.size());
  // The weights are irregular, since classes' targets add up to a constant.
  for (Index c = 0; c < targets; ++c) {
    mixture_ += (c % 2 ? -1 : 1) * (2 + std::cos(double(c))) * targets_.col(c).normalized();
  }
  density_ = ends.middleCols(targets, columns - targets).rowwise().squaredNorm() /
             double(std::max<Index>(columns - targets, 1));
  if (process.means().size() > 0) {
    Vector means(values_.size());
    means.head(size_) = process.means();
    if (bordered_) means.tail(fold_.cols()) = inner_products(fold_, process.means());
    means_ = eigen_.to_eigenbasis(means);
  }
  leak_ = ends.rightCols(last_width);
  if (bordered_) {
    leak_ *= std::sqrt(local_scale(process.T()));
  } else {
    leak_ = product(leak_, B.transpose());
  }
}

// Block Cholesky: the pivots are S_j = T_jj - B_{j-1} S_{j-1}^-1 B_{j-1}', and the border is the
// block whose pivot would be 0. False if rounding has made T singular; Gauss is as good by then.
bool RitzSpectrum::border(BlockTridiagonal& T) {
  const Index blocks = std::ssize(T.diagonal);
  std::vector<Matrix> gains;  // S_j^-1 B_j'
  Matrix explained = Matrix::Zero(T.diagonal[0].rows(), T.diagonal[0].rows());
  for (Index j = 0; j < blocks; ++j) {
    RowMatrix<double> pivot = (T.diagonal[j] - explained).transpose();
    if (!cholesky(block_of(pivot), std::numeric_limits<double>::min())) return false;
    gains.push_back(cholesky_solve(block_of(pivot), T.below[j].transpose()));
    explained = product(T.below[j], gains.back());
  }
  constexpr double kPlausible = 4;
  if (!(explained.diagonal().maxCoeff() <= kPlausible * local_scale(T))) return false;

  fold_.resize(size_, explained.cols());
  Matrix block = -Matrix::Identity(explained.cols(), explained.cols());
  for (Index j = blocks - 1, end = size_; j >= 0; end -= gains[j--].rows()) {
    block = -product(gains[j], block);
    fold_.middleRows(end - block.rows(), block.rows()) = block;
  }
  T.diagonal.push_back((explained + explained.transpose()) / 2);
  return true;
}

Matrix RitzSpectrum::in_lanczos_basis(const MatrixView& X) const {
  require_coordinates(X);
  const Matrix rotated = eigen_.from_eigenbasis(X);
  if (!bordered_) return rotated;
  return rotated.topRows(size_) + product(fold_, rotated.bottomRows(fold_.cols()));
}

Matrix RitzSpectrum::coefficients(const MatrixView& X) const {
  return process_->coefficients(in_lanczos_basis(X));
}

Matrix RitzSpectrum::held_out(const MatrixView& X) const {
  return process_->held_out_predictions(in_lanczos_basis(X));
}

// Two points an octave, from the top of the spectrum to well below 1 / time, under which the filter
// is flat. Where the filter may be unstable, only Ritz values show that A reaches there.
Vector RitzSpectrum::error_points(const Filter& filter, double longest_time) const {
  if (leak_.cols() == 0) return {};
  const double top = std::min(top_, std::max(values_.maxCoeff(), filter.stable_range()));
  const double octaves = std::log2(64 * std::max(top * longest_time, 1.0));
  return points_below(top, octaves, Index(2 * octaves));
}

// Gauss: the coefficients are off by D_g(A) Q B, and the predictions by A times that. The first is
// counted too, divided by the largest g, so that one tolerance serves both.
// Radau: with h(x) = x g(x), the predictions are off by D_h(A) A^(1/2) u, where |u|^2 is at most
// the next diagonal block of T.
Vector RitzSpectrum::error(const Vector& theta, const Vector& g, const Vector& x,
                           const Vector& g_at_x) const {
  Vector errors = Vector::Zero(targets_.cols());
  if (leak_.cols() == 0) return errors;
  const Eigen::ArrayXd f = bordered_ ? Vector(theta.cwiseProduct(g)) : g;
  const double largest_g = std::max(g.maxCoeff(), g_at_x.maxCoeff());
  if (largest_g == 0) return errors;

  Matrix differences(theta.size(), x.size());
  for (Index i = 0; i < x.size(); ++i) {
    const double f_at_x = bordered_ ? x[i] * g_at_x[i] : g_at_x[i];
    const double weight = bordered_ ? std::sqrt(x[i]) : std::max(x[i], 1 / largest_g);
    const Eigen::ArrayXd gaps = x[i] - theta.array();
    differences.col(i) = (gaps == 0).select(0, weight * (f_at_x - f) / gaps);
  }
  const auto sizes = [&](const Vector& target) -> Vector {
    return inner_products(target.asDiagonal() * leak_, differences).colwise().norm();
  };
  // A block's targets share one polynomial, and peak at the same few points. A mixture finds those.
  if (bordered_ && targets_.cols() > kScreenedTargets && x.size() > kPeaks) {
    const Vector mixed = sizes(mixture_);
    std::vector<Index> points(x.size());
    std::iota(points.begin(), points.end(), 0);
    if (!mixed.hasNaN()) {
      std::ranges::sort(points, [&](Index a, Index b) { return mixed[a] > mixed[b]; });
      points.resize(kPeaks);
    }
    differences = Matrix(differences(Eigen::all, points));
  }
  for (Index c = 0; c < targets_.cols(); ++c) errors[c] = sizes(targets_.col(c)).maxCoeff();
  return errors;
}

}  // namespace kernelpath
