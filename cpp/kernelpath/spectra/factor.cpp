// Each round of pivots adds a slab of columns, so F grows without being moved. An operation joins
// the slabs and widens them to float64 a few rows at a time.
#include "kernelpath/spectra/factor.hpp"

#include <vector>

#include "kernelpath/gram/outer_products.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/simd.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

// Eigen's GEMM packs both sides, which few columns do not repay. These tiles of 4 x 3 registers
// read a block of rows as it lies. All sizes are padded to whole tiles, with zeros.
constexpr Index kTall = 4, kWide = 3, kLane = kLanes<double>;
using Rows = RowMatrix<double>;

// Entry (i, c) is the inner product of row i and column c.
void few_times(const Rows& block, const Matrix& A, Matrix& out) {
  for (Index c = 0; c < A.cols(); c += kWide) {
    for (Index i = 0; i < block.rows(); i += kTall) {
      Register<double> sums[kTall][kWide] = {};
      for (Index j = 0; j < A.rows(); j += kLane) {
        Register<double> a[kWide];
        KP_UNROLLED_FOR (int w = 0; w < kWide; ++w) a[w] = load_register(&A(j, c + w));
        KP_UNROLLED_FOR (int t = 0; t < kTall; ++t) {
          const auto row = load_register(&block(i + t, j));
          KP_UNROLLED_FOR (int w = 0; w < kWide; ++w) sums[t][w] += row * a[w];
        }
      }
      KP_UNROLLED_FOR (int t = 0; t < kTall; ++t) {
        KP_UNROLLED_FOR (int w = 0; w < kWide; ++w) {
          double sum = 0;
          KP_UNROLLED_FOR (int lane = 0; lane < kLane; ++lane) sum += sums[t][w][lane];
          out(i + t, c + w) = sum;
        }
      }
    }
  }
}

// out += block' V
void add_transposed_times(const Rows& block, const Rows& V, Matrix& out) {
  for (Index j = 0; j < block.cols(); j += kTall * kLane) {
    for (Index c = 0; c < V.cols(); c += kWide) {
      Register<double> sums[kTall][kWide] = {};
      for (Index i = 0; i < block.rows(); ++i) {
        Register<double> v[kWide];
        KP_UNROLLED_FOR (int w = 0; w < kWide; ++w) v[w] = V(i, c + w) - Register<double>{};
        KP_UNROLLED_FOR (int t = 0; t < kTall; ++t) {
          const auto row = load_register(&block(i, j + t * kLane));
          KP_UNROLLED_FOR (int w = 0; w < kWide; ++w) sums[t][w] += row * v[w];
        }
      }
      KP_UNROLLED_FOR (int t = 0; t < kTall; ++t) {
        KP_UNROLLED_FOR (int w = 0; w < kWide; ++w) {
          add_to<double>(&out(j + t * kLane, c + w), sums[t][w]);
        }
      }
    }
  }
}

template <class T>
class HostFactor final : public Factor {
 public:
  explicit HostFactor(const Submatrices& K) : K_(K) {}
  Index rows() const override { return K_.size(); }
  Index rank() const override { return rank_; }

  Vector append(const Indices& pivots, const Matrix& known, const Matrix& L) override {
    const Index n = rows(), width = pivots.size();
    const auto source = K_.rows(pivots);
    if (source->single_precision() != (sizeof(T) == 4)) fail("K changed its precision");
    Buffer<T> entries(n * width), slab(n * width);
    source->write_entries(entries.data());
    const Eigen::Map<const Eigen::MatrixX<T>> columns(entries.data(), n, width);
    Eigen::Map<RowMatrix<T>> stored(slab.data(), n, width);

    Vector explained(n);
    const int threads = threads_for(double(columns.size()) * (rank_ + width));
    std::vector<Rows> blocks(threads);
    parallel_for(ceil_div(n, tuning::kLandmarkBlock), threads, [&](Index task, int thread) {
      const Range some = piece({0, n}, tuning::kLandmarkBlock, task);
      Rows& block = blocks[thread];
      block.resize(some.size(), rank_);
      widen(block, some.size(), [&](Index i) { return some.begin + i; });
      Matrix added = columns.middleRows(some.begin, some.size()).template cast<double>();
      added.noalias() -= block * known.transpose();
      L.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(added);
      stored.middleRows(some.begin, some.size()) = added.cast<T>();
      explained.segment(some.begin, some.size()) = added.rowwise().squaredNorm();
    });
    stored(pivots, Eigen::all) = L.cast<T>();
    slabs_.push_back({std::move(slab), width});
    rank_ += width;
    return explained;
  }

  Matrix at(const Indices& some) const override {
    require_rows(some);
    Rows block(some.size(), rank_);
    widen(block, some.size(), [&](Index i) { return some[i]; });
    return block;
  }

  Matrix times(const Indices& some, const Matrix& A) const override {
    require_rows(some);
    if (A.rows() != rank_) fail("the weights do not match the landmarks");
    Matrix padded = Matrix::Zero(padded_rank(), round_up(A.cols(), kWide));
    padded.topLeftCorner(rank_, A.cols()) = A;
    Matrix product(some.size(), A.cols());
    in_blocks(some.size(), A.cols(), [&](Index, Range own, Rows& block) {
      widen(block, own.size(), [&](Index i) { return some[own.begin + i]; });
      Matrix out(block.rows(), padded.cols());
      few_times(block, padded, out);
      product.middleRows(own.begin, own.size()) = out.topLeftCorner(own.size(), A.cols());
    });
    return product;
  }

  Matrix transposed_times(const Matrix& V) const override {
    if (V.rows() > rows()) fail("V has more rows than the factor");
    const Index columns = round_up(V.cols(), kWide);
    std::vector<Matrix> sums(kShares, Matrix::Zero(padded_rank(), columns));
    in_blocks(V.rows(), V.cols(), [&](Index share, Range own, Rows& block) {
      widen(block, own.size(), [&](Index i) { return own.begin + i; });
      Rows values = Rows::Zero(block.rows(), columns);
      values.topLeftCorner(own.size(), V.cols()) = V.middleRows(own.begin, own.size());
      add_transposed_times(block, values, sums[share]);
    });
    for (Index share = 1; share < kShares; ++share) sums[0] += sums[share];
    return sums[0].topLeftCorner(rank_, V.cols());
  }

  Matrix moments(const Indices& some, const Vector& w) const override {
    require_rows(some);
    if (w.size() != some.size()) fail("each row needs its weight");
    constexpr Index kTogether = 512;
    Rows sums = Rows::Zero(rank_, rank_), block;
    for (Index first = 0; first < some.size(); first += kTogether) {
      checkpoint();
      const Index count = std::min(kTogether, some.size() - first);
      block.resize(count, rank_);
      widen(block, count, [&](Index i) { return some[first + i]; });
      add_outer_products(sums, block, Rows(count, 0), w.segment(first, count));
    }
    return sums.selfadjointView<Eigen::Lower>();
  }

 private:
  // The rows are cut into this many shares whatever the threads, so sums do not depend on them.
  static constexpr Index kShares = 16;

  Index padded_rank() const { return round_up(rank_, kTall * kLane); }

  void require_rows(const Indices& some) const {
    if ((some.array() < 0 || some.array() >= rows()).any()) fail("a row is out of range");
  }

  template <class Row>
  void widen(Rows& block, Index count, Row row) const {
    for (Index i = 0; i < count; ++i) {
      double* to = block.data() + i * block.cols();
      for (const auto& [values, width] : slabs_) {
        to = std::copy_n(values.data() + row(i) * width, width, to);
      }
    }
  }

  // Calls use(share, rows, block) with a padded block, whose spare rows are stale but finite.
  template <class Use>
  void in_blocks(Index count, Index columns, Use use) const {
    const Index height = tuning::kFactorRows, length = round_up(ceil_div(count, kShares), height);
    parallel_for(kShares, threads_for(2.0 * count * rank_ * (columns + 4)), [&](Index share, int) {
      const Range mine = piece({0, count}, length, share);
      Rows block = Rows::Zero(height, padded_rank());
      for (Index b = 0; b < ceil_div(mine.size(), height); ++b) {
        if (b % 64 == 0) checkpoint();
        use(share, piece(mine, height, b), block);
      }
    });
  }

  const Submatrices& K_;
  std::vector<std::pair<Buffer<T>, Index>> slabs_;  // each row by row, with its width
  Index rank_ = 0;
};

}  // namespace

std::unique_ptr<Factor> host_factor(const Submatrices& K, bool single_precision) {
  if (single_precision) return std::make_unique<HostFactor<float>>(K);
  return std::make_unique<HostFactor<double>>(K);
}

}  // namespace kernelpath
