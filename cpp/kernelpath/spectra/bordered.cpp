#include "kernelpath/spectra/bordered.hpp"

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/spectra/band_eigen.hpp"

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

// Halfway between shifts this far apart, each further step on both gains a factor of 9 for ridge.
constexpr double kShiftRatio = 16;

Vector shifts_between(double top, double longest) {
  const double span = std::log(std::max(top * longest, kShiftRatio) / 4);
  const auto count = Index(std::ceil(span / std::log(kShiftRatio))) + 1;
  return top / 4 * (-Eigen::ArrayXd::LinSpaced(count, 0, span)).exp();
}

// Every few columns of X, as one shift has them.
auto of_lane(RowMatrix<double>& X, Range rows, Index lane, Index lanes) {
  using Stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  return RowMatrix<double>::Map(X.data() + rows.begin * X.cols() + lane, rows.size(),
                                X.cols() / lanes, Stride(X.cols(), lanes));
}

}  // namespace

std::pair<Vector, Matrix> decomposed(const Matrix& H) {
  const BandEigen eigen(BlockTridiagonal{{H}, {}});
  return {eigen.values(), eigen.from_eigenbasis(Matrix::Identity(H.rows(), H.rows()))};
}

Matrix Bordered::times(const MatrixView& X) const {
  const Index m = band.size(), s = corner.rows();
  Matrix result(m + s, X.cols());
  result.topRows(m) = band.times(X.topRows(m));
  add_product(result.topRows(m), border, X.bottomRows(s));
  result.bottomRows(s) = inner_products(border, X.topRows(m)) + product(corner, X.bottomRows(s));
  return result;
}

std::pair<double, Vector> Bordered::top(const Vector& guess) const {
  constexpr Index kSteps = 8;
  Matrix W = Matrix::Zero(size(), std::min(kSteps, size())), images(size(), W.cols());
  W.col(0).head(guess.size()) = guess;
  Index count = 0;
  do {
    images.col(count) = times(W.col(count));
  } while (++count < W.cols() && extend_basis(W, count, images.col(count - 1)));
  const auto [thetas, Z] = decomposed(inner_products(W.leftCols(count), images.leftCols(count)));
  Index best = 0;
  const double value = thetas.maxCoeff(&best);
  return {value, product(W.leftCols(count), Z.col(best))};
}

RationalKrylov::RationalKrylov(const Bordered& M, double top, double longest)
    : M_(M),
      longest_(longest),
      shifts_(shifts_between(top, longest)),
      band_(M.band, shifts_),
      schur_(shifts_.size()) {}

// The factors gain a few columns at a time.
void RationalKrylov::follow_border() {
  constexpr Index kTogether = 12;
  const Index lanes = band_.lanes();
  for (Index known; (known = schur_[0].rows()) < M_.corner.rows();) {
    const Range old{0, known}, added{known, std::min(known + kTogether, M_.corner.rows())};
    RowMatrix<double> X(M_.band.size(), added.size() * lanes);
    for (Index j = 0; j < X.rows(); ++j) {
      for (Index c = 0; c < X.cols(); ++c) X(j, c) = M_.border(j, known + c / lanes);
    }
    band_.solve(X);
    RowMatrix<double> explained = RowMatrix<double>::Zero(added.end, X.cols());
    add_times(block_of(explained), transpose_of(M_.border).in_rows({0, added.end}), block_of(X));
    for (Index i = 0; i < shifts_.size(); ++i) {
      schur_[i].conservativeResizeLike(RowMatrix<double>::Zero(added.end, added.end));
      schur_[i].rightCols(added.size()) = M_.corner.block(0, known, added.end, added.size()) -
                                          of_lane(explained, {0, added.end}, i, lanes);
      schur_[i].diagonal().tail(added.size()).array() += shifts_[i];
      const Block<double> U = block_of(schur_[i]), above = U.at(old, added);
      solve_lower(U.at(old, old).transposed(), above);
      add_times(U.at(added, added), above.transposed(), above, -1);
      cholesky(U.at(added, added), shifts_[i]);
    }
  }
}

void RationalKrylov::solve(RowMatrix<double>& X) const {
  const Index m = M_.band.size();
  const Range first{0, m}, last{m, M_.size()};
  if (last.size() > 0) {
    RowMatrix<double> alone = X.topRows(m);
    band_.solve(alone);
    add_times(block_of(X).in_rows(last), transpose_of(M_.border), block_of(alone), -1);
    for (Index i = 0; i < shifts_.size(); ++i) {
      auto own = of_lane(X, last, i, band_.lanes());
      own = cholesky_solve(block_of(schur_[i]), Matrix(own));
    }
    add_times(block_of(X).in_rows(first), block_of(M_.border), block_of(X).in_rows(last), -1);
  }
  band_.solve(X.topRows(m));
}

// Each shift goes on from its own last column, so one step solves for all the shifts and vectors.
std::vector<Matrix> RationalKrylov::bases(const Matrix& B, double shortest, Index depth) {
  const Index size = M_.size(), k = B.cols(), shifts = shifts_.size(), lanes = band_.lanes();
  if (1 + depth * shifts >= size) return std::vector<Matrix>(k, Matrix::Identity(size, size));
  follow_border();
  // The shifts fall. The first that is used is the last above 1 / shortest.
  const Index first = std::max<Index>((shifts_.array() * shortest > 1).count() - 1, 0);
  std::vector<Matrix> W(k, Matrix(size, 1 + depth * (shifts - first)));
  std::vector<Index> counts(k);
  Eigen::MatrixX<Index> latest = Eigen::MatrixX<Index>::Zero(shifts, k);
  for (Index c = 0; c < k; ++c) counts[c] = extend_basis(W[c], 0, B.col(c));
  RowMatrix<double> X(size, k * lanes);
  for (Index step = 0; step < depth; ++step) {
    X.setZero();
    for (Index c = 0; c < k; ++c) {
      for (Index i = first; counts[c] > 0 && i < shifts; ++i) {
        X.col(c * lanes + i) = W[c].col(latest(i, c)) * shifts_[i];
      }
    }
    solve(X);
    parallel_for(k, threads_for(4.0 * X.size() * counts[0]), [&](Index c, int) {
      for (Index i = first; i < shifts; ++i) {
        if (extend_basis(W[c], counts[c], X.col(c * lanes + i))) latest(i, c) = counts[c]++;
      }
    });
  }
  for (Index c = 0; c < k; ++c) W[c].conservativeResize(Eigen::NoChange, counts[c]);
  return W;
}

}  // namespace kernelpath
