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

}  // namespace kernelpath
