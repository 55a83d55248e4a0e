#include "kernelpath/spectra/dense.hpp"

#include "kernelpath/spectra/columns.hpp"

namespace kernelpath {

DenseSpectrum::DenseSpectrum(const Vector& values, Matrix targets, Vector outside, Vector means,
                             Borrowed to_coefficients, Borrowed to_held_out)
    : outside_(std::move(outside)), to_coefficients_(to_coefficients), to_held_out_(to_held_out) {
  const Index m = values.size();
  if (targets.rows() != m || outside_.size() != targets.cols() || means.size() != m ||
      to_coefficients.cols() != m || to_held_out.cols() != m) {
    fail("the targets and the maps do not match the eigenvalues");
  }
  set_values(values);
  targets_ = std::move(targets);
  means_ = std::move(means);
  density_ = Vector::Ones(m);
}

Matrix DenseSpectrum::coefficients(const MatrixView& X) const {
  require_coordinates(X);
  return times(to_coefficients_, X);
}

Matrix DenseSpectrum::held_out(const MatrixView& X) const {
  require_coordinates(X);
  return times(to_held_out_, X);
}

Matrix DenseSpectrum::training_error(const Vector& theta, const Matrix& g) const {
  return Spectrum::training_error(theta, g).rowwise() + outside_.transpose();
}

LeaveOneOut::LeaveOneOut(const Spectrum& spectrum, Borrowed U, Vector p, Matrix Y,
                         Intercept intercept)
    : spectrum_(spectrum), U_(U), p_(std::move(p)), Y_(std::move(Y)), intercept_(intercept) {
  if (U.rows() != p_.size() || U.cols() != spectrum.values().size() || Y_.rows() != p_.size() ||
      Y_.cols() != spectrum.targets().cols()) {
    fail("the eigenvectors, the weights and y do not match the spectrum");
  }
}

Matrix LeaveOneOut::predictions(const MatrixView& gains, const Picks& picks) const {
  const Index n = p_.size(), k = Y_.cols();
  const Matrix fitted_shares = spectrum_.values().asDiagonal() * gains;
  Matrix result = times(U_, spectrum_.coordinates(fitted_shares, picks));

  const Eigen::ArrayXd roots = p_.cwiseSqrt();
  const Vector constant = U_.transpose() * roots.matrix();
  Matrix slack(n, gains.cols()), moved = Matrix::Zero(n, gains.cols());
  for (Index used = 0; used < gains.cols(); ++used) {
    if (!(picks.array() == used).any()) continue;
    slack.col(used).setOnes();
    for (Index i = 0; i < U_.cols(); ++i) {
      slack.col(used) -= fitted_shares(i, used) * U_.col(i).cwiseAbs2();
    }
    if (intercept_ == Intercept::free) slack.col(used) -= p_;
    if (intercept_ != Intercept::mean) continue;
    const Eigen::ArrayXd smoothed = U_ * fitted_shares.col(used).cwiseProduct(constant);
    moved.col(used) = p_.array() / (1 - p_.array()) * (1 - smoothed / roots);
  }

  parallel_for(result.cols(), threads_for(20.0 * result.size()), [&](Index column, int) {
    const Index used = picks(column / k, column % k);
    const auto y = Y_.col(column % k).array();
    auto own = result.col(column).array();
    own = y - (y * (1 + moved.col(used).array()) - own / roots) /
                  slack.col(used).array().max(std::numeric_limits<double>::epsilon());
  });
  return result;
}

}  // namespace kernelpath
