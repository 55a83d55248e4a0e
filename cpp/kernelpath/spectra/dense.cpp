#include "kernelpath/spectra/dense.hpp"

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

// Entry (j, c) is errors(j, c, f), with the predictions f = H (g_j * targets_c). Each entry of G
// has an error of up to `rounding`.
template <class Errors>
Matrix of_predictions(Borrowed H, const Matrix& targets, const MatrixView& G, double rounding,
                      Errors errors) {
  constexpr Index kColumns = 384;  // in one product: they repay reading H, and stay in cache
  // Each column is copied, since stableNorm's rounding depends on where borrowed memory begins.
  const auto size = [&](Index j) { return Vector(H.col(j)).stableNorm(); };
  Vector sizes = Vector::NullaryExpr(H.cols(), size);
  sizes = (sizes.array() > 0).select(sizes, 1);
  constexpr double kLeftOver = 1e-9;  // of a column: under the tightest default tolerance
  const Vector lengths = (sizes.asDiagonal() * G).colwise().norm();
  const auto factors =
      few_filters(G, sizes, kLeftOver * lengths.array() + rounding * sizes.stableNorm());
  const Matrix &B = factors.first, &M = factors.second;
  const Index k = targets.cols(), rank = B.cols();
  const int threads = threads_for(2.0 * H.size() * rank * k);
  const Index together = std::min(ceil_div(kColumns, rank + 1), ceil_div(k, threads));
  Matrix result(G.cols(), k);
  parallel_for(ceil_div(k, together), threads, [&](Index task, int) {
    const Range some = piece({0, k}, together, task);
    Matrix X(B.rows(), rank * some.size()), F(H.rows(), G.cols());
    for (Index c = 0; c < some.size(); ++c) {
      X.middleCols(c * rank, rank) = targets.col(some.begin + c).asDiagonal() * B;
    }
    const Matrix few = product(H, X);
    for (Index c = 0; c < some.size(); ++c) {
      F.setZero();
      add_product(F, few.middleCols(c * rank, rank), M);
      for (Index j = 0; j < F.cols(); ++j) {
        result(j, some.begin + c) = errors(j, some.begin + c, F.col(j).array());
      }
    }
  });
  return result;
}

}  // namespace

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
  return product(to_coefficients_, X);
}

Matrix DenseSpectrum::held_out(const MatrixView& X) const {
  require_coordinates(X);
  return product(to_held_out_, X);
}

Matrix DenseSpectrum::squared_errors(const MatrixView& gains, const MatrixView& Y,
                                     const Vector& p) const {
  require_coordinates(gains);
  if (Y.rows() != to_held_out_.rows() || Y.cols() != targets_.cols() || p.size() != Y.rows()) {
    fail("y and the weights do not match the held-out rows");
  }
  return of_predictions(to_held_out_, targets_, gains, 0, [&](Index, Index c, const auto& f) {
    return (p.array() * (f - Y.col(c).array()).square()).sum();
  });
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

std::pair<Matrix, Matrix> LeaveOneOut::corrections(const Matrix& shares) const {
  Matrix slack = 1 - product(Matrix(U_.cwiseAbs2()), shares).array();
  Matrix factors = Matrix::Ones(slack.rows(), slack.cols());
  if (intercept_ == Intercept::free) slack.colwise() -= p_;
  if (intercept_ == Intercept::mean) {
    const Vector roots = p_.cwiseSqrt(), constant = inner_products(U_, roots);
    const Matrix smoothed = product(U_, Matrix(constant.asDiagonal() * shares));
    const Eigen::ArrayXXd unfitted = 1 - smoothed.array().colwise() / roots.array();
    factors.array() += unfitted.colwise() * (p_.array() / (1 - p_.array()));
  }
  return {slack.cwiseMax(std::numeric_limits<double>::epsilon()), factors};
}

Matrix LeaveOneOut::predictions(const MatrixView& gains, const Picks& picks) const {
  if (gains.rows() != U_.cols()) fail("the gains do not match the spectrum");
  const Matrix shares = spectrum_.values().asDiagonal() * gains;
  const auto [slack, factors] = corrections(shares);
  const Eigen::ArrayXd roots = p_.cwiseSqrt();
  Matrix result = product(U_, spectrum_.coordinates(shares, picks));
  for (Index column = 0, k = Y_.cols(); column < result.cols(); ++column) {
    const Index j = picks(column / k, column % k);
    const auto y = Y_.col(column % k).array();
    auto own = result.col(column).array();
    own = y - (y * factors.col(j).array() - own / roots) / slack.col(j).array();
  }
  return result;
}

Matrix LeaveOneOut::squared_errors(const MatrixView& gains) const {
  if (gains.rows() != U_.cols()) fail("the gains do not match the spectrum");
  const Matrix shares = spectrum_.values().asDiagonal() * gains;
  const auto both = corrections(shares);
  const Eigen::ArrayXXd gain = both.first.array().inverse(), moved = both.second.array() - 1;
  // A small 1 - H_ii magnifies any error, so it is the small (I - H) y that is approximated.
  const Eigen::ArrayXd scales = p_.array().rsqrt();
  const Matrix outside = Y_ - scales.matrix().asDiagonal() * product(U_, spectrum_.targets());
  const Matrix unfitted = 1 - shares.array();
  return of_predictions(
      U_, spectrum_.targets(), unfitted, 1e-15, [&](Index j, Index c, const auto& r) {
        const auto residual =
            r * scales + outside.col(c).array() + Y_.col(c).array() * moved.col(j);
        return (residual * gain.col(j)).square().mean();
      });
}

}  // namespace kernelpath
