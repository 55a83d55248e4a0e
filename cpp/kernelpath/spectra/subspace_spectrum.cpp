#include "kernelpath/spectra/subspace_spectrum.hpp"

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

// The points x times the effective time: below, every filter is flat, and above, w keeps its shape.
constexpr double kLeastPoint = 1.0 / 16, kLargestPoint = 256;

}  // namespace

std::vector<std::vector<std::unique_ptr<SubspaceSpectrum>>> SubspaceSpectrum::of(
    const std::vector<std::shared_ptr<const Subspace>>& folds, const Factor::Indices& pivots,
    double shortest, double longest, Index depth) {
  const Index count = std::ssize(folds), k = count ? folds[0]->Y_.cols() : 0;
  if (depth < 1 || !(longest < std::numeric_limits<double>::infinity())) {
    fail("a basis needs a depth and a finite time");
  }
  std::vector<std::vector<Matrix>> bases(count);
  std::vector<std::vector<std::unique_ptr<SubspaceSpectrum>>> spectra(count);
  const auto prepare = [&](Index f, int) {
    if (folds[f]->Y_.cols() != k) fail("the folds differ in their targets");
    bases[f] = folds[f]->bases(shortest, longest, depth);
    spectra[f].resize(k);
  };
  count == 1 ? prepare(0, 0) : parallel_for(count, max_threads(), prepare);
  parallel_for(count * k, max_threads(), [&](Index task, int) {
    const Index f = task / k, c = task % k;
    const Matrix basis = std::move(bases[f][c]);
    spectra[f][c] = std::make_unique<SubspaceSpectrum>(folds[f], pivots, c, basis);
  });
  return spectra;
}

SubspaceSpectrum::SubspaceSpectrum(std::shared_ptr<const Subspace> space, Factor::Indices pivots,
                                   Index target, const Matrix& W)
    : fold_(std::move(space)),
      pivots_(std::move(pivots)),
      target_(target),
      top_(fold_->positive_top()),
      remainder_(fold_->remainder()),
      variance_(fold_->Y_.col(target).squaredNorm()),
      Z_(W) {
  const Subspace& fold = *fold_;
  const Index r = W.cols();
  const Vector b = inner_products(W, fold.cross_.col(target));
  targets_.resize(r, 1);
  if (r > 0) {
    const Matrix H = inner_products(W, fold.moments_.times(W));
    const auto [thetas, U] = decomposed(H);
    values_ = thetas.cwiseMax(0);
    Z_ = product(W, U);
    targets_ = inner_products(U, b);
    if (const Index less = r - r / 4; r < W.rows()) {
      const auto [fewer, V] = decomposed(H.topLeftCorner(less, less));
      const Vector shares = inner_products(V, b.head(less));
      short_values_ = fewer.cwiseMax(0);
      short_models_ = inner_products(U.topRows(less), V * shares.asDiagonal());
    }
  }
  density_ = (values_.array() > 0).select(targets_.array().square() / values_.array(), 0);
  if (fold.centred_) means_ = inner_products(Z_, fold.means_);

  Matrix known(fold.corrections(), r + 1);
  known.col(0) = fold.QY_.col(target);
  known.rightCols(r) = fold.shared_with_directions(Z_);
  fresh_ = -inner_products(known, known);
  fresh_(0, 0) += variance_;
  fresh_.col(0).tail(r) += targets_;
  fresh_.row(0).tail(r) += targets_.transpose();
  fresh_.diagonal().tail(r) += values_;
}

Matrix SubspaceSpectrum::coefficients(const MatrixView& X) const {
  require_coordinates(X);
  return fold_->coefficients(product(Z_, X), pivots_);
}

Matrix SubspaceSpectrum::predictions(const Factor::Indices& rows, const MatrixView& X) const {
  require_coordinates(X);
  return fold_->predictions(rows, product(Z_, X));
}

Matrix SubspaceSpectrum::held_out(const MatrixView& X) const {
  return predictions(fold_->held_out_, X);
}

Matrix SubspaceSpectrum::training_error(const Vector& theta, const Matrix& g) const {
  return unexplained(theta, g, Vector::Constant(targets_.cols(), variance_));
}

// The shorter basis's values, and then two points an octave down from the top.
Vector SubspaceSpectrum::error_points(const Filter& filter, double longest_time) const {
  const double top = std::min(top_, filter.stable_range());
  const double octaves = std::log2(std::max(top * longest_time, 1.0) / kLeastPoint);
  const auto count = Index(2 * octaves) + 1;
  Vector x(short_values_.size() + count);
  x.head(short_values_.size()) = short_values_;
  x.tail(count) = points_below(top, octaves, count);
  return x;
}

// w(x) = g(x) y + sum_i g[x, theta_i] b_i (the function of Ritz vector i)
Matrix SubspaceSpectrum::needs_at(const Vector& theta, const Vector& g, const Vector& x,
                                  const Vector& g_at_x) const {
  const Index first = short_values_.size(), r = theta.size();
  const double time = g_at_x[x.size() - 1];
  Matrix columns(r + 1, x.size() - first);
  Index count = 0;
  for (Index i = first; i < x.size(); ++i) {
    if (x[i] * time > kLargestPoint || (x[i] * time < kLeastPoint && count > 0)) continue;
    const Eigen::ArrayXd gaps = x[i] - theta.array();
    auto column = columns.col(count++);
    column[0] = g_at_x[i];
    column.tail(r) = (gaps == 0).select(0, (g_at_x[i] - g.array()) / gaps) * targets_.array();
    column *= std::sqrt(remainder_ * std::min(x[i], remainder_));
  }
  return columns.leftCols(count);
}

double SubspaceSpectrum::basis_error_at(const Vector& g, const Vector& g_at_x) const {
  if (short_values_.size() == 0) return 0;
  const Vector change =
      g.cwiseProduct(targets_.col(0)) - product(short_models_, g_at_x.head(short_values_.size()));
  return std::sqrt(change.cwiseAbs2().dot(values_));
}

Vector SubspaceSpectrum::error(const Vector& theta, const Vector& g, const Vector& x,
                               const Vector& g_at_x) const {
  const double missing = greatest(needs_at(theta, g, x, g_at_x), 0, 0).first;
  return Vector::Constant(1, std::hypot(missing, basis_error_at(g, g_at_x)));
}

Matrix SubspaceSpectrum::needs(const Filter& filter, const Vector& positions,
                               const Vector& weights) const {
  if (positions.size() == 0 || weights.size() != positions.size()) {
    fail("each position needs its weight");
  }
  const Vector x = error_points(filter, filter.time(positions.maxCoeff()));
  const Matrix g = filter.values(values_, positions), g_at_x = filter.values(x, positions);
  Matrix all(values_.size() + 1, 0);
  for (Index j = 0; j < positions.size(); ++j) {
    append_columns(all, weights[j] * needs_at(values_, g.col(j), x, g_at_x.col(j)));
  }
  return all;
}

Vector SubspaceSpectrum::basis_error(const Filter& filter, const Vector& positions) const {
  const Matrix g = filter.values(values_, positions);
  const Matrix shorter = filter.values(short_values_, positions);
  return Vector::NullaryExpr(positions.size(),
                             [&](Index j) { return basis_error_at(g.col(j), shorter.col(j)); });
}

// Pivoted Cholesky of the new parts' inner products. A negative square is rounding, which is then
// all that is known of that length.
std::pair<double, Matrix> SubspaceSpectrum::greatest(const Matrix& needs, Index count,
                                                     double least_share) const {
  if (needs.rows() != fresh_.rows()) fail("the needs do not match the spectrum");
  if (needs.cols() == 0) return {0, needs};
  const Matrix pulled = product(fresh_, needs);
  Vector left = needs.cwiseProduct(pulled).colwise().sum().cwiseAbs();
  const double length = std::sqrt(left.maxCoeff());
  const double floor = least_share * least_share * left.maxCoeff();
  Matrix L(needs.cols(), count);
  std::vector<Index> taken;
  for (Index c = 0; std::ssize(taken) < count && left.maxCoeff(&c) > floor; left[c] = 0) {
    const Index j = std::ssize(taken);
    L.col(j) =
        inner_products(needs, pulled.col(c)) - product(L.leftCols(j), L.row(c).head(j).transpose());
    L.col(j) /= std::sqrt(left[c]);
    left -= L.col(j).cwiseAbs2();
    taken.push_back(c);
  }
  return {length, needs(Eigen::all, taken)};
}

Directions SubspaceSpectrum::directions(const Matrix& needs) const {
  if (needs.rows() != fresh_.rows()) fail("the needs do not match the spectrum");
  Matrix targets = Matrix::Zero(fold_->Y_.cols(), needs.cols());
  targets.row(target_) = needs.row(0);
  return {targets, product(Z_, needs.bottomRows(values_.size()))};
}

}  // namespace kernelpath
