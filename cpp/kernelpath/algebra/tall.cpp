#include "kernelpath/algebra/tall.hpp"

#include <vector>

#include "kernelpath/algebra/multiply.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

// The shares depend on the sizes alone, so the sums do not depend on the threads.
Index shares_of(const MatrixView& B, Index columns) {
  constexpr Index kMostShares = 16, kLeastRows = 256;
  const auto worth = Index(double(B.size()) * double(columns + 4) / tuning::kWorkPerThread);
  const Index shares = std::min({worth, kMostShares, B.rows() / kLeastRows});
  return shares > 1 ? shares / 2 * 2 : 1;
}

// Calls use(share, rows) with so few rows that the narrow side's stay in cache.
template <class Use>
void in_row_blocks(const MatrixView& B, Index columns, Use use) {
  const Index shares = shares_of(B, columns), length = round_up(ceil_div(B.rows(), shares), 32);
  const Index height = round_up(ceil_div(tuning::kTallEntries, columns), 512);
  const auto run = [&](Index share, int) {
    const Range own = piece({0, B.rows()}, length, share);
    for (Index b = 0; b < ceil_div(own.size(), height); ++b) {
      if (shares > 1) checkpoint();
      use(share, piece(own, height, b));
    }
  };
  shares == 1 ? run(0, 0) : parallel_for(shares, max_threads(), run);
}

}  // namespace

Matrix inner_products(const MatrixView& B, const MatrixView& V) {
  if (B.rows() != V.rows()) fail("the vectors differ in length");
  Matrix total = Matrix::Zero(B.cols(), V.cols());
  if (B.size() == 0 || V.size() == 0) return total;
  std::vector<Matrix> others(shares_of(B, V.cols()) - 1, total);
  in_row_blocks(B, V.cols(), [&](Index share, Range rows) {
    add_inner(block_of(share ? others[share - 1] : total), transpose_of(B).in_cols(rows),
              transpose_of(V).in_cols(rows));
  });
  for (const Matrix& sums : others) total += sums;
  return total;
}

void add_product(Eigen::Ref<Matrix> V, const MatrixView& B, const MatrixView& C) {
  if (B.rows() != V.rows() || B.cols() != C.rows() || C.cols() != V.cols()) {
    fail("the weights do not match the vectors");
  }
  if (B.size() == 0 || V.size() == 0) return;
  in_row_blocks(B, V.cols(), [&](Index, Range rows) {
    add_times(transpose_of(V).in_cols(rows), transpose_of(C), transpose_of(B).in_cols(rows));
  });
}

Matrix product(const MatrixView& B, const MatrixView& C) {
  Matrix V = Matrix::Zero(B.rows(), C.cols());
  add_product(V, B, C);
  return V;
}

void project_out(Eigen::Ref<Matrix> V, const MatrixView& B) {
  add_product(V, B, -inner_products(B, V));
}

void append_columns(Matrix& A, const MatrixView& more) {
  if (more.rows() != A.rows()) fail("the columns differ in length");
  A.conservativeResize(Eigen::NoChange, A.cols() + more.cols());
  A.rightCols(more.cols()) = more;
}

void append_rows(Matrix& A, const MatrixView& more) {
  A.conservativeResize(A.rows() + more.rows(), more.cols());
  A.bottomRows(more.rows()) = more;
}

}  // namespace kernelpath
