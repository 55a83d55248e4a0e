// A block of rows stays in cache while each column meets it. GEMM would pack it first, which only
// many columns repay.
#include "kernelpath/spectra/tall.hpp"

#include <vector>

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

// The shares depend on the sizes alone, so the sums do not depend on the threads.
Index shares_of(const MatrixView& B, Index columns) {
  constexpr Index kMostShares = 16;
  const auto worth = Index(double(B.size()) * double(columns + 1) / tuning::kWorkPerThread);
  return std::clamp<Index>(worth, 1, kMostShares);
}

void in_row_blocks(const MatrixView& B, Index columns,
                   const std::function<void(Index, Range)>& use) {
  const Index shares = shares_of(B, columns), length = ceil_div(B.rows(), shares);
  const bool is_few = 1 < columns && columns < tuning::kGemmColumns;
  const Index height = is_few ? std::max<Index>(tuning::kTallEntries / B.cols(), 256) : length;
  const auto run = [&](Index share, int) {
    const Range own = piece({0, B.rows()}, length, share);
    for (Index b = 0; b < ceil_div(own.size(), height); ++b) use(share, piece(own, height, b));
  };
  shares == 1 ? run(0, 0) : parallel_for(shares, max_threads(), run);
}

}  // namespace

Matrix inner_products(const MatrixView& B, const MatrixView& V) {
  if (B.rows() != V.rows()) fail("the vectors differ in length");
  std::vector<Matrix> sums(shares_of(B, V.cols()), Matrix::Zero(B.cols(), V.cols()));
  if (B.size() == 0 || V.size() == 0) return sums[0];
  in_row_blocks(B, V.cols(), [&](Index share, Range rows) {
    const MatrixView left = B.middleRows(rows.begin, rows.size());
    const MatrixView right = V.middleRows(rows.begin, rows.size());
    if (V.cols() >= tuning::kGemmColumns) {
      sums[share].noalias() += left.transpose() * right;
      return;
    }
    for (Index c = 0; c < V.cols(); ++c) {
      sums[share].col(c).noalias() += left.transpose() * right.col(c);
    }
  });
  for (std::size_t share = 1; share < sums.size(); ++share) sums[0] += sums[share];
  return sums[0];
}

void add_product(Eigen::Ref<Matrix> V, const MatrixView& B, const Matrix& C) {
  if (B.rows() != V.rows() || B.cols() != C.rows() || C.cols() != V.cols()) {
    fail("the weights do not match the vectors");
  }
  if (B.size() == 0 || V.size() == 0) return;
  in_row_blocks(B, V.cols(), [&](Index, Range rows) {
    const MatrixView left = B.middleRows(rows.begin, rows.size());
    Eigen::Ref<Matrix> out = V.middleRows(rows.begin, rows.size());
    if (V.cols() >= tuning::kGemmColumns) {
      out.noalias() += left * C;
      return;
    }
    for (Index c = 0; c < V.cols(); ++c) out.col(c).noalias() += left * C.col(c);
  });
}

Matrix product(const MatrixView& B, const Matrix& C) {
  Matrix V = Matrix::Zero(B.rows(), C.cols());
  add_product(V, B, C);
  return V;
}

}  // namespace kernelpath
