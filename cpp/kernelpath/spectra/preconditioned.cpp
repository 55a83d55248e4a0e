#include "kernelpath/spectra/preconditioned.hpp"

#include "kernelpath/algebra/triangular.hpp"

namespace kernelpath {
namespace {

// For each column, (a' b) / (d' A d), or 0 where there is no direction.
Vector over_curvatures(const Matrix& a, const Matrix& b, const Matrix& D, const Matrix& AD) {
  const Eigen::ArrayXd curvatures = D.cwiseProduct(AD).colwise().sum();
  const Eigen::ArrayXd products = a.cwiseProduct(b).colwise().sum();
  return (curvatures > 0).select(products / curvatures, 0);
}

}  // namespace

Preconditioned::Preconditioned(const Factor& F, const Vector& p, const Matrix& Y, double lambda)
    : F_(F),
      S_(p.cwiseSqrt()),
      B_(p.size() == Y.rows() ? Matrix(S_.asDiagonal() * Y) : Matrix()),
      lambda_(lambda),
      Z_(Matrix::Zero(Y.rows(), Y.cols())),
      R_(B_) {
  if (B_.size() == 0 || !(lambda > 0)) fail("expected a weight for each row, and a lambda above 0");
  triangle_ = F.moments(first_rows(p.size()), p);
  triangle_.diagonal().array() += lambda;
  cholesky(block_of(triangle_), lambda / 2);
}

Matrix Preconditioned::times(const Operator& K, const Matrix& V) const {
  if (K.cols() != S_.size() || K.rows() < K.cols()) fail("K does not match the weights");
  return K.apply(S_.asDiagonal() * V);
}

Matrix Preconditioned::preconditioned() const {
  if (F_.rank() != triangle_.rows()) fail("the landmarks have grown");
  const Matrix sums = F_.transposed_times(S_.asDiagonal() * R_);
  const Matrix weights = cholesky_solve(block_of(triangle_), sums);
  return R_ - S_.asDiagonal() * F_.times(first_rows(S_.size()), weights);
}

// Each direction is made conjugate to the last explicitly, which a rounded K cannot upset.
bool Preconditioned::advance(const Operator& K) {
  Matrix D = preconditioned();
  if (D_.size() > 0) D -= D_ * over_curvatures(D, AD_, D_, AD_).asDiagonal();
  for (auto column : D.colwise()) column.normalize();  // so that float32 holds it
  D_ = std::move(D);
  AD_ = S_.asDiagonal() * times(K, D_).topRows(S_.size()) + lambda_ * D_;
  const Vector lengths = over_curvatures(D_, R_, D_, AD_);
  Z_ += D_ * lengths.asDiagonal();
  R_ -= AD_ * lengths.asDiagonal();
  return (D_.cwiseProduct(AD_).colwise().sum().array() >= 0).all();
}

Matrix Preconditioned::restart(const Operator& K) {
  Matrix Kc = times(K, Z_);
  R_ = B_ - S_.asDiagonal() * Kc.topRows(S_.size()) - lambda_ * Z_;
  D_ = AD_ = {};
  return Kc;
}

}  // namespace kernelpath
