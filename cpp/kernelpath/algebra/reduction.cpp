// Householder's reduction, a panel of rows at a time. A's rows are cut into slabs on a fixed grid,
// and each slab is kept from the start of its diagonal square to the end of the row.
#include "kernelpath/algebra/reduction.hpp"

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

constexpr Index kSlab = tuning::kReducedRows;

// Calls use(hand, rows) for each slab of the last rows, counted from `first`. A hand takes every
// few slabs, so the hands have equal shares of the triangle.
template <class Use>
void in_slabs(Index first, Index size, int hands, Use use) {
  parallel_for(hands, hands, [&](Index hand, int) {
    for (Index slab = first / kSlab + hand; slab * kSlab < size; slab += hands) {
      const Range rows = piece({0, size}, kSlab, slab);
      use(hand, Range{std::max(rows.begin, first) - first, rows.end - first});
    }
  });
}

// A becomes H' A H on its rows and columns from `first`, for H = I - Y T Y'. With W = A Y T and
// Z = W - Y T' Y' W / 2, that is A - Y Z' - Z Y'.
void reflect(Block<double> whole, Index first, const Matrix& Y, const Matrix& T) {
  const Index size = whole.rows, rest = size - first, width = Y.cols();
  const Block<double> A = whole.at({first, size}, {first, size});
  const int hands = threads_for(2.0 * rest * rest * width);
  const Matrix U = product(Y, T);
  std::vector<Matrix> sums(hands, Matrix::Zero(rest, width));
  in_slabs(first, size, hands, [&](Index hand, Range rows) {
    const Block<double> W = transpose_of(sums[hand]);
    for (Index left = rows.begin; left < rest; left += tuning::kInnerDepth) {
      const Range cols{left, std::min(left + tuning::kInnerDepth, rest)};
      const Range off{std::max(left, rows.end), cols.end};
      add_inner(W.transposed().in_rows(rows), A.at(rows, cols), transpose_of(U).in_cols(cols));
      add_times(W.in_cols(off), transpose_of(U).in_cols(rows), A.at(rows, off));
    }
  });
  Matrix& Z = sums[0];
  for (int hand = 1; hand < hands; ++hand) Z += sums[hand];
  add_product(Z, Y, -0.5 * inner_products(U, Z));

  Matrix both(rest, 2 * width);
  RowMatrix<double> swapped(rest, 2 * width);
  both.leftCols(width) = Y, both.rightCols(width) = Z;
  swapped.leftCols(width) = Z, swapped.rightCols(width) = Y;
  in_slabs(first, size, hands, [&](Index, Range rows) {
    const Range cols{rows.begin, rest};
    add_times(A.at(rows, cols), block_of(swapped).in_rows(rows), transpose_of(both).in_cols(cols),
              -1);
  });
}

}  // namespace

Reduction::Reduction(Block<double> A) {
  const Index m = A.rows, width = std::min(tuning::band_width(m), m - 1);
  const auto row = [&](Index i, Range cols) { return Vector::Map(&A(i, cols.begin), cols.size()); };

  // With entries of at most 1, no square overflows, and those that underflow do not matter.
  double scale = std::numeric_limits<double>::min();
  for (Index i = 0; i < m; ++i) scale = std::max(scale, row(i, {i, m}).cwiseAbs().maxCoeff());
  for (Index i = 0; i < m; ++i) {
    row(i, {i, m}) *= 1 / scale;
    for (Index j = i / kSlab * kSlab; j < i; ++j) A(i, j) = A(j, i);
  }
  for (Index top = 0; top + width + 1 < m; top += width) {
    checkpoint();
    const Index first = top + width;
    reflections_.push_back(
        triangulate(Matrix::Map(&A(top, first), m - first, width, Eigen::OuterStride<>(A.down))));
    reflect(A, first, reflections_.back().Y, reflections_.back().T);
  }
  Matrix diagonals = Matrix::Zero(m, width + 1);
  for (Index j = 0; j < m; ++j) {
    const Index count = std::min(width + 1, m - j);
    diagonals.row(j).head(count) = scale * row(j, {j, j + count});
  }
  band_ = Band(diagonals);
}

// Only the panel's triangle is meaningful afterwards.
Reduction::Reflection Reduction::triangulate(Eigen::Ref<Matrix> panel) {
  constexpr double kUnderflow = 1e-280;
  const Index height = panel.rows(), count = std::min(panel.cols(), height - 1);
  Matrix Y = Matrix::Zero(height, count), T = Matrix::Zero(count, count);
  for (Index j = 0; j < count; ++j) {
    const Index below = height - j - 1;
    const double head = panel(j, j), tail = panel.col(j).tail(below).squaredNorm();
    if (!(tail > kUnderflow)) continue;
    const double length = -std::copysign(std::sqrt(head * head + tail), head);
    auto y = Y.col(j).tail(below + 1);
    y[0] = 1;
    y.tail(below) = panel.col(j).tail(below) / (head - length);
    T(j, j) = 1 - head / length;
    panel(j, j) = length;
    auto later = panel.bottomRightCorner(below + 1, panel.cols() - j - 1);
    add_product(later, y, -T(j, j) * inner_products(later, y).transpose());
  }
  const Matrix overlaps = inner_products(Y, Y);
  for (Index j = 1; j < count; ++j) {
    T.col(j).head(j) = -T(j, j) * product(T.topLeftCorner(j, j), overlaps.col(j).head(j));
  }
  return {std::move(Y), std::move(T)};
}

Reduction::Reduction(const Vector& values, Matrix vectors)
    : band_{values.cwiseMax(0)}, vectors_(std::move(vectors)) {
  if (size() == 0 || vectors_.rows() != size() || vectors_.cols() != size()) {
    fail("the eigenvectors do not match the eigenvalues");
  }
}

// The threads take a matrix each while there are enough, and then share the rest.
std::vector<std::shared_ptr<Reduction>> Reduction::of_sums(const std::vector<Borrowed>& parts,
                                                           const Matrix& shares,
                                                           const Matrix& means) {
  const Index m = means.rows(), count = shares.rows(), down = odd_lines<double>(m);
  const auto is_square = [&](const Borrowed& A) { return A.rows() == m && A.cols() == m; };
  if (m == 0 || means.cols() != count || shares.cols() != std::ssize(parts) ||
      !std::ranges::all_of(parts, is_square)) {
    fail("the sums, their shares and the means differ in size");
  }
  std::vector<std::shared_ptr<Reduction>> reductions(count);
  std::vector<Buffer<double>> scratch(max_threads());
  const auto reduce = [&](Index f, int thread) {
    if (scratch[thread].size() == 0) scratch[thread] = Buffer<double>(m * down);
    const Block<double> A(scratch[thread].data(), m, m, down);
    for (Index j = 0; j < m; ++j) {
      auto row = Vector::Map(&A(j, j), m - j);
      row = -means(j, f) * means.col(f).tail(m - j);
      for (Index g = 0; g < shares.cols(); ++g) {
        if (shares(f, g) != 0) row += shares(f, g) * parts[g].col(j).tail(m - j);
      }
      if (!std::isfinite(row.sum()))
        fail("the kernel's values are too large to square: scale X down");
    }
    reductions[f] = std::make_shared<Reduction>(A);
  };
  const Index threads = max_threads(), rest = count % threads;
  const Index apart = threads > 1 && 2 * rest <= threads ? count - rest : count;
  parallel_for(apart, int(threads), reduce);
  for (Index f = apart; f < count; ++f) reduce(f, 0);
  return reductions;
}

Matrix Reduction::to_band(Matrix X) const {
  if (X.rows() != size()) fail("the vectors do not match the band");
  if (vectors_.size() > 0) return inner_products(vectors_, X);
  for (const auto& [Y, T] : reflections_) {
    auto last = X.bottomRows(Y.rows());
    add_product(last, Y, -inner_products(T, inner_products(Y, last)));
  }
  return X;
}

Matrix Reduction::from_band(Matrix X) const {
  if (X.rows() != size()) fail("the vectors do not match the band");
  if (vectors_.size() > 0) return product(vectors_, X);
  // One reflection is too small to share, so the threads take some columns each.
  const Index hands = std::min<Index>(threads_for(2.0 * size() * X.size()), ceil_div(X.cols(), 4));
  parallel_for(hands, int(hands), [&](Index hand, int) {
    const Range own = piece({0, X.cols()}, ceil_div(X.cols(), hands), hand);
    for (Index i = std::ssize(reflections_) - 1; i >= 0; --i) {
      const auto& [Y, T] = reflections_[i];
      auto last = X.middleCols(own.begin, own.size()).bottomRows(Y.rows());
      add_product(last, Y, -product(T, inner_products(Y, last)));
    }
  });
  return X;
}

}  // namespace kernelpath
