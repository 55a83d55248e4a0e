#include "kernelpath/posterior/trend.hpp"

#include "kernelpath/algebra/symmetric.hpp"
#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

// The diagonal grows by this share, which outweighs the sums' rounding where the prior cannot.
constexpr double kRounding = 1e-14;

}  // namespace

Trends fit_trends(const std::vector<Points<double>>& parts, const Matrix& shares, Index rank,
                  const std::optional<Vector>& intercept) {
  const Index side = parts.empty() ? 0 : parts[0].rows(), k = side - rank - 1;
  const Index size = rank + !intercept, count = shares.rows();
  const auto is_square = [&](const auto& part) {
    return part.rows() == side && part.cols() == side;
  };
  if (rank < 0 || k < 1 || shares.cols() != std::ssize(parts) ||
      !std::ranges::all_of(parts, is_square) || (intercept && intercept->size() != k)) {
    fail("the sums, their shares and the intercept differ in size");
  }
  Trends trends{RowMatrix<double>::Zero(count * k, rank + 1), {}};
  if (count == 1) trends.root.setZero(rank + 1, rank + 1);

  const int threads = threads_for(double(count) * size * size * (size / 3 + shares.cols() + 2 * k));
  std::vector<RowMatrix<double>> scratch(threads);
  parallel_for(count, threads, [&](Index row, int thread) {
    RowMatrix<double>& sums = scratch[thread];
    sums.resize(side, odd_lines<double>(rank + 1));
    for (Index i = 0; i < side; ++i) {
      auto own = sums.row(i).head(std::min(i, rank) + 1).setZero();
      for (Index p = 0; p < shares.cols(); ++p)
        own += shares(row, p) * parts[p].row(i).head(own.size());
    }
    auto fits = trends.fits.middleRows(row * k, k);
    Matrix cross = sums.bottomLeftCorner(k, size).transpose();
    if (intercept) {
      cross -= sums.row(rank).head(rank).transpose() * intercept->transpose();
      fits.col(rank) = *intercept;
    }
    if (size == 0) return;
    const Block<double> A = block_of(sums).at({0, size}, {0, size});
    for (Index i = 0; i < size; ++i) A(i, i) += kRounding * A(i, i) + (i < rank);
    mirror(A.transposed());
    cholesky(A, std::min(0.5, kRounding * A(size - 1, size - 1)));
    fits.leftCols(size) = cholesky_solve(A, cross).transpose();
    if (count > 1) return;
    trends.root.diagonal().head(size).setOnes();
    solve_upper(A, block_of(trends.root).at({0, size}, {0, size}));
  });
  return trends;
}

}  // namespace kernelpath
