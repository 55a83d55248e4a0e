#include "kernelpath/spectra/spectrum.hpp"

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {

Matrix Spectrum::coordinates(const MatrixView& gains, const Picks& picks) const {
  const Index k = targets_.cols();
  require_coordinates(gains);
  if (picks.cols() != k || (picks.array() < 0 || picks.array() >= gains.cols()).any()) {
    fail("each target must pick one of the filter's positions");
  }
  Matrix X(values_.size(), picks.size());
  parallel_for(k, threads_for(8.0 * X.size()), [&](Index c, int) {
    for (Index j = 0; j < picks.rows(); ++j) {
      X.col(j * k + c) = gains.col(picks(j, c)).cwiseProduct(targets_.col(c));
    }
  });
  return X;
}

// A function of norm 1 has the mean square theta on the training rows. On the held-out rows it may
// have top / kRows more, if one in kRows is far from them all.
Matrix Spectrum::held_out_path(const MatrixView& gains, double share) const {
  constexpr double kRows = 1000, kTiny = 1e-100;
  require_coordinates(gains);
  const Index k = targets_.cols(), count = gains.cols();
  const Eigen::ArrayXXd residuals = training_error(values_, gains).array().sqrt() + kTiny;
  const Eigen::ArrayXXd least = residuals.colwise().minCoeff();
  const Vector theta = values_.cwiseAbs();
  const Eigen::ArrayXd sizes =
      norms().array() * (theta.array() + theta.lpNorm<Eigen::Infinity>() / kRows).sqrt() *
      (targets_.array().abs().rowwise() / least.row(0)).rowwise().maxCoeff();
  const auto [B, M] = few_filters(
      gains, sizes + kTiny, share * (residuals.rowwise() / least.row(0)).rowwise().minCoeff());
  const Picks picks = Picks::NullaryExpr(B.cols(), k, [](Index j, Index) { return j; });
  const Matrix few = held_out(coordinates(B, picks));
  Matrix all = Matrix::Zero(few.rows(), count * k);
  add_product(Matrix::Map(all.data(), few.rows() * k, count),
              Matrix::Map(few.data(), few.rows() * k, B.cols()), M);
  return all;
}

Matrix Spectrum::shifts(const MatrixView& X) const {
  require_coordinates(X);
  if (means_.size() == 0) return Matrix::Zero(1, X.cols());
  return -inner_products(means_, X);
}

void Spectrum::set_values(const Vector& values) {
  values_ = values;
  rounding_ = values.size() > 0 ? std::max(-values.minCoeff(), 0.0) : 0;
}

Matrix Spectrum::training_error(const Vector& theta, const Matrix& g) const {
  const Matrix residuals = (1 - (theta.asDiagonal() * g).array()).square();
  return inner_products(residuals, targets_.cwiseAbs2());
}

// |y - f|^2 = |y|^2 - sum b^2 g (2 - theta g)
Matrix Spectrum::unexplained(const Vector& theta, const Matrix& g, const Vector& squares) const {
  const Matrix shares = g.array() * (2 - (theta.asDiagonal() * g).array());
  const Matrix errors =
      (-inner_products(shares, targets_.cwiseAbs2())).rowwise() + squares.transpose();
  return (errors.array() < 0).select(0, errors);  // a NaN stays, to show divergence
}

Vector points_below(double top, double octaves, Index count) {
  return top * (Eigen::ArrayXd::LinSpaced(count, 0.01, octaves) * -std::log(2.0)).exp();
}

// Gram-Schmidt with pivoting.
std::pair<Matrix, Matrix> few_filters(const MatrixView& G, const Vector& sizes,
                                      const Eigen::ArrayXd& allowed) {
  Matrix rest = sizes.asDiagonal() * G, B(G.rows(), G.cols()), M(G.cols(), G.cols());
  Index rank = 0;
  for (Index pivot; rank < G.cols(); ++rank) {
    const Eigen::ArrayXd left = rest.colwise().norm();
    if (!((left / (allowed + std::numeric_limits<double>::min())).maxCoeff(&pivot) > 1)) break;
    B.col(rank) = rest.col(pivot) / left[pivot];
    M.row(rank) = inner_products(rest, B.col(rank)).transpose();
    add_product(rest, B.col(rank), -M.row(rank));
    rest.col(pivot).setZero();  // its rounding may be over what is allowed
  }
  return {sizes.cwiseInverse().asDiagonal() * B.leftCols(rank), M.topRows(rank)};
}

PathSummary evaluate(const Spectrum& spectrum, const Filter& filter, const Vector& positions) {
  const Index m = spectrum.values().size(), count = positions.size(), k = spectrum.targets().cols();
  PathSummary path{Matrix(m, count), Matrix::Zero(count, k), Matrix::Zero(count, k),
                   Vector::Zero(count)};
  if (count == 0) return path;

  // Rounding makes some eigenvalues negative, and there every filter grows without bound.
  const double time = filter.time(positions.maxCoeff());
  const Vector theta = spectrum.values().cwiseMax(-0.25 / time);
  const Vector x = spectrum.error_points(filter, time);
  Vector both(m + x.size());
  both.head(m) = theta;
  both.tail(x.size()) = x;
  const Matrix g = filter.values(both, positions);

  path.gains = g.topRows(m);
  path.training_error = spectrum.training_error(theta, path.gains);
  path.degrees_of_freedom = inner_products(path.gains, theta.cwiseProduct(spectrum.density()));
  const Matrix initial = spectrum.training_error(theta, Matrix::Zero(m, 1));
  for (Index j = 0; j < count; ++j) {
    for (Index c = 0; c < k; ++c) {
      filter.require_stable(positions[j], path.training_error(j, c), initial(0, c));
    }
  }
  parallel_for(count, threads_for(20.0 * count * x.size() * m * k), [&](Index j, int) {
    path.solver_error.row(j) = spectrum.error(theta, g.col(j).head(m), x, g.col(j).tail(x.size()));
  });
  return path;
}

PathSummary evaluate(const Spectrum& spectrum,
                     const std::vector<std::pair<Filter, Vector>>& curves) {
  PathSummary path = evaluate(spectrum, Filter(), Vector());
  for (const auto& [filter, positions] : curves) {
    const PathSummary more = evaluate(spectrum, filter, positions);
    append_columns(path.gains, more.gains);
    append_rows(path.training_error, more.training_error);
    append_rows(path.solver_error, more.solver_error);
    path.degrees_of_freedom.conservativeResize(path.gains.cols());
    path.degrees_of_freedom.tail(positions.size()) = more.degrees_of_freedom;
  }
  return path;
}

}  // namespace kernelpath
