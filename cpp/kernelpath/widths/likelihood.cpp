#include "kernelpath/widths/likelihood.hpp"

#include "kernelpath/algebra/symmetric.hpp"

namespace kernelpath {

Likelihood::Likelihood(const KernelParameters& kernel, const RowMatrix<double>& Y, Vector weights)
    : pairs_(make_pairs(kernel)), targets_(Y.transpose()), weights_(std::move(weights)) {
  if (!Y.size() || weights_.size() != Y.rows()) fail("the targets and the weights differ in size");
}

Surprise Likelihood::operator()(const Points<double>& X, double alpha) {
  using Rows = RowMatrix<double>;
  const Index n = targets_.cols(), k = targets_.rows();
  if (X.rows() != n) fail("X does not match the targets");
  Surprise surprise{std::numeric_limits<double>::infinity(), Rows::Zero(n, X.cols())};

  const Block<double> A = inverse_.resized(n), V = root_.resized(n);
  const Vector ridge = alpha * weights_.cwiseInverse();
  pairs_->entries(X, A);
  for (Index i = 0; i < n; ++i) A(i, i) += ridge[i];
  if (!invert(A, V, ridge.minCoeff() / 2)) return surprise;

  // C^-1 = V'V. Going through V keeps y'c positive, and the digits that the inverse loses.
  Rows whitened = Rows::Zero(k, n), c = Rows::Zero(k, n);
  for (Index i = 0; i < n; ++i) whitened.col(i) = targets_ * Vector::Map(&V(i, 0), n);
  add_times(block_of(c), block_of(whitened), V);
  const Vector squares = whitened.rowwise().squaredNorm();
  double value = n * squares.array().log().sum() / 2;
  for (Index i = 0; i < n; ++i) value -= k * std::log(V(i, i));
  if (!std::isfinite(value)) return surprise;
  surprise.value = value;

  c = (n / (k * squares.array())).sqrt().matrix().asDiagonal() * c;
  add_times_upper(A, transpose_of(c), block_of(c), -1);
  for (Index i = 0; i < n; ++i) surprise.by_log_alpha += k * ridge[i] * A(i, i) / 2;
  pairs_->pull_back(A, surprise.by_points);
  surprise.by_points *= k / 2.0;
  return surprise;
}

}  // namespace kernelpath
