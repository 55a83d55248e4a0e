// F is stored by row, in a slab of columns for each time that it was made to grow.
#include "kernelpath/spectra/factor.hpp"

#include <vector>

#include "kernelpath/algebra/outer_products.hpp"
#include "kernelpath/algebra/symmetric.hpp"
#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

// A few rows at a time, so that a transposition stays in cache.
template <class T>
void copy(Block<T> to, Block<const std::type_identity_t<T>> from) {
  constexpr Index kRows = 16;
  for (Index top = 0; top < to.rows; top += kRows) {
    for (Index j = 0; j < to.cols; ++j) {
      for (Index i = top; i < std::min(top + kRows, to.rows); ++i) to(i, j) = from(i, j);
    }
  }
}

template <class T>
class HostFactor final : public Factor {
 public:
  explicit HostFactor(const Submatrices& K) : K_(K) {}
  Index rows() const override { return K_.size(); }
  Index rank() const override { return slabs_.empty() ? 0 : slabs_.back().columns.end; }
  void expect(Index rank) override { expected_ = rank; }

  // The sums are in T. They run on from K's entries, so they are soon as small as what is left
  // unexplained, and so is their rounding.
  Vector append(const Indices& pivots, const Matrix& known, const Matrix& L) override {
    const Index n = rows(), width = pivots.size(), before = rank();
    const auto source = K_.rows(pivots);
    if (source->single_precision() != (sizeof(T) == 4)) fail("K changed its precision");
    if (entries_.size() < n * width) entries_ = Buffer<T>(n * width);
    source->write_entries(entries_.data());
    const Block<const T> columns(entries_.data(), n, width, 1, n);
    const Block<T> added = room_for(width);

    const Index padded = round_up(width, kLanes<T>), height = tuning::kLandmarkBlock;
    RowMatrix<T> weights = RowMatrix<T>::Zero(before, padded);
    weights.leftCols(width) = known.transpose().cast<T>();
    const RowMatrix<T> triangle = L.cast<T>();
    Vector explained(n);
    const int threads = threads_for(double(n) * width * (before + width));
    parallel_for(ceil_div(n, height), threads, [&](Index task, int) {
      const Range some = piece({0, n}, height, task);
      RowMatrix<T> left = RowMatrix<T>::Zero(some.size(), padded), solved(width, some.size());
      copy(block_of(left).in_cols({0, width}), columns.in_rows(some));
      for (const Slab& slab : slabs_) {
        add_times(block_of(left), slab.block().in_rows(some),
                  block_of(weights).in_rows(slab.columns), -1);
      }
      copy(transpose_of(solved), block_of(left));
      solve_lower(block_of(triangle), block_of(solved));
      copy(added.in_rows(some), transpose_of(solved));
      auto squares = explained.segment(some.begin, some.size()).setZero();
      for (const auto& row : solved.rowwise()) squares += row.template cast<double>().cwiseAbs2();
    });
    for (Index i = 0; i < width; ++i) std::copy_n(&triangle(i, 0), width, &added(pivots[i], 0));
    slabs_.back().columns.end += width;
    if (rank() >= expected_) entries_ = {};
    return explained;
  }

  Matrix at(const Indices& some) const override {
    require_rows(some);
    RowMatrix<double> values(some.size(), rank());
    for (Index i = 0; i < some.size(); ++i) widen(some[i], values.row(i).data());
    return values;
  }

  Matrix times(const Indices& some, const Matrix& A) const override {
    require_rows(some);
    if (A.rows() != rank()) fail("the weights do not match the landmarks");
    Matrix aligned(round_up(rank(), kLanes<double>), A.cols());
    aligned.topRows(rank()) = A;
    Matrix product = Matrix::Zero(some.size(), A.cols());
    in_blocks(some.size(), A.cols(), [&](Index, Range own) {
      for (const Slab& slab : slabs_) {
        add_inner(block_of(product).in_rows(own), slab.block(),
                  transpose_of(aligned).in_cols(slab.columns), &some[own.begin]);
      }
    });
    return product;
  }

  Matrix transposed_times(const Matrix& V) const override {
    if (V.rows() > rows()) fail("V has more rows than the factor");
    std::vector<Matrix> sums(kShares, Matrix::Zero(round_up(rank(), kLanes<double>), V.cols()));
    in_blocks(V.rows(), V.cols(), [&](Index share, Range own) {
      const RowMatrix<double> values = V.middleRows(own.begin, own.size());
      for (const Slab& slab : slabs_) {
        add_times(transpose_of(sums[share]).in_cols(slab.columns), transpose_of(values),
                  slab.block().in_rows(own));
      }
    });
    for (Index share = 1; share < kShares; ++share) sums[0] += sums[share];
    return sums[0].topRows(rank());
  }

  Matrix moments(const Indices& some, const Vector& w) const override {
    require_rows(some);
    if (w.size() != some.size()) fail("each row needs its weight");
    Matrix sums = Matrix::Zero(rank(), rank());
    add_outer_products(sums.transpose(), w, [&](Index i, double* to) { widen(some[i], to); });
    mirror(block_of(sums));
    return sums;
  }

 private:
  struct Slab {
    Buffer<T> values;
    Index stride;
    Range columns;

    Block<const T> block() const {
      return {values.data(), values.size() / stride, columns.size(), stride};
    }
  };

  // The rows are cut into this many shares whatever the threads, so sums do not depend on them.
  static constexpr Index kShares = 16;

  Block<T> room_for(Index width) {
    if (slabs_.empty() || slabs_.back().columns.size() + width > slabs_.back().stride) {
      const Index stride = odd_lines<T>(std::max(expected_ - rank(), width));
      slabs_.push_back({Buffer<T>(rows() * stride), stride, {rank(), rank()}});
    }
    Slab& slab = slabs_.back();
    return {&slab.values[slab.columns.size()], rows(), width, slab.stride};
  }

  void require_rows(const Indices& some) const {
    if ((some.array() < 0 || some.array() >= rows()).any()) fail("a row is out of range");
  }

  void widen(Index row, double* to) const {
    for (const Slab& slab : slabs_) {
      to = std::copy_n(&slab.values[row * slab.stride], slab.columns.size(), to);
    }
  }

  // Calls use(share, rows).
  template <class Use>
  void in_blocks(Index count, Index columns, Use use) const {
    const Index height = tuning::kLandmarkBlock, length = ceil_div(count, kShares);
    parallel_for(kShares, threads_for(2.0 * count * rank() * (columns + 4)), [&](Index share, int) {
      const Range mine = piece({0, count}, length, share);
      for (Index b = 0; b < ceil_div(mine.size(), height); ++b) {
        checkpoint();
        use(share, piece(mine, height, b));
      }
    });
  }

  const Submatrices& K_;
  std::vector<Slab> slabs_;
  Index expected_ = 0;
  Buffer<T> entries_;  // of a round's pivots
};

}  // namespace

std::unique_ptr<Factor> host_factor(const Submatrices& K, bool single_precision) {
  if (single_precision) return std::make_unique<HostFactor<float>>(K);
  return std::make_unique<HostFactor<double>>(K);
}

}  // namespace kernelpath
