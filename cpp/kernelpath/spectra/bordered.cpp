#include "kernelpath/spectra/bordered.hpp"

#include "kernelpath/spectra/band_eigen.hpp"
#include "kernelpath/spectra/tall.hpp"

namespace kernelpath {
namespace {

// Makes v column `count` of the orthonormal W, unless W holds it already up to rounding.
bool extend_basis(Matrix& W, Index count, Vector v) {
  constexpr double kDependent = 1e-13;
  const double before = v.norm();
  for (int pass = 0; pass < 2; ++pass) project_out(v, W.leftCols(count));
  if (!(v.norm() > kDependent * before)) return false;
  W.col(count) = v.normalized();
  return true;
}

}  // namespace

std::pair<Vector, Matrix> decomposed(const Matrix& H) {
  const BandEigen eigen(BlockTridiagonal{{H}, {}});
  return {eigen.values(), eigen.from_eigenbasis(Matrix::Identity(H.rows(), H.rows()))};
}

Matrix Bordered::times(const MatrixView& X) const {
  const Index m = values.size(), s = corner.rows();
  Matrix result(m + s, X.cols());
  result.topRows(m) = values.asDiagonal() * X.topRows(m);
  add_product(result.topRows(m), border, X.bottomRows(s));
  result.bottomRows(s) = inner_products(border, X.topRows(m)) + product(corner, X.bottomRows(s));
  return result;
}

std::pair<double, Vector> Bordered::top() const {
  constexpr Index kSteps = 16;
  Matrix W(size(), std::min(kSteps, size()));
  W.col(0) = Vector::Unit(size(), values.size() - 1);
  Index count = 1;
  while (count < W.cols() && extend_basis(W, count, times(W.col(count - 1)))) ++count;
  W.conservativeResize(Eigen::NoChange, count);
  const auto [thetas, Z] = decomposed(inner_products(W, times(W)));
  Index best = 0;
  const double value = thetas.maxCoeff(&best);
  return {value, product(W, Z.col(best))};
}

RationalKrylov::RationalKrylov(const Bordered& M, const Vector& shifts) : M_(M) {
  for (const double shift : shifts) {
    const Vector diagonal = (M.values.array() + shift).inverse();
    const Matrix scaled = diagonal.cwiseSqrt().asDiagonal() * M.border;
    Matrix schur = M.corner;
    schur.diagonal().array() += shift;
    schur -= inner_products(scaled, scaled);
    inverses_.push_back({diagonal, Eigen::LLT<Matrix>(schur)});
  }
}

Vector RationalKrylov::solve(const Inverse& inverse, const VectorView& v) const {
  const Index m = M_.values.size(), s = M_.corner.rows();
  Vector x(m + s);
  x.head(m) = inverse.diagonal.cwiseProduct(v.head(m));
  if (s == 0) return x;
  Matrix last = v.tail(s) - inner_products(M_.border, x.head(m));
  inverse.schur.solveInPlace(last);
  x.head(m) -= inverse.diagonal.cwiseProduct(product(M_.border, last).col(0));
  x.tail(s) = last;
  return x;
}

Matrix RationalKrylov::basis(const Vector& b, Index depth) const {
  if (1 + depth * shifts() >= M_.size()) return Matrix::Identity(M_.size(), M_.size());
  Matrix W(M_.size(), 1 + depth * shifts());
  Index count = extend_basis(W, 0, b);
  std::vector<Index> latest(shifts(), 0);  // each shift goes on from its own last column
  for (Index j = 0; j < depth && count > 0; ++j) {
    for (Index i = 0; i < shifts(); ++i) {
      if (extend_basis(W, count, solve(inverses_[i], W.col(latest[i])))) latest[i] = count++;
    }
  }
  return W.leftCols(count);
}

}  // namespace kernelpath
