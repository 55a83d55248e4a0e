// Reorthogonalisation is bound by reading V. So it goes four vectors at a time, and subtracts
// their share while they are still in cache: one pass over memory where two products take two.
#include "kernelpath/spectra/basis.hpp"

#include <vector>

#include "kernelpath/algebra/multiply.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

constexpr Index kGroup = 4;
constexpr Index kChunk = 64;  // vectors in one allocation
constexpr int kMostColumns = kRegisterCount / 8;

// For a group of vectors and a few columns, all `stride` long: writes V' W, and adds V V' W to
// `sum`.
template <class T, int Columns>
void add_projection(const T* V, const T* W, T* sum, Index stride, Block<T> found) {
  Register<T> dots[kGroup][Columns] = {};
  // Each of the two loops fetches half of the next group, so that memory never idles.
  const auto fetch_next = [&](int half, Index i) {
    KP_UNROLLED_FOR (int g = 0; g < kGroup / 2; ++g) {
      __builtin_prefetch(V + (kGroup + half * kGroup / 2 + g) * stride + i, 0, 2);
    }
  };
  for (Index i = 0; i < stride; i += kLanes<T>) {
    fetch_next(0, i);
    KP_UNROLLED_FOR (int c = 0; c < Columns; ++c) {
      const auto w = load_register(W + c * stride + i);
      KP_UNROLLED_FOR (int g = 0; g < kGroup; ++g)
        dots[g][c] += load_register(V + g * stride + i) * w;
    }
  }
  T shares[kGroup][Columns] = {};
  KP_UNROLLED_FOR (int c = 0; c < Columns; ++c) {
    KP_UNROLLED_FOR (int g = 0; g < kGroup; ++g) {
      KP_UNROLLED_FOR (int lane = 0; lane < kLanes<T>; ++lane) shares[g][c] += dots[g][c][lane];
      found(g, c) = shares[g][c];
    }
  }
  for (Index i = 0; i < stride; i += kLanes<T>) {
    Register<T> v[kGroup];
    fetch_next(1, i);
    KP_UNROLLED_FOR (int g = 0; g < kGroup; ++g) v[g] = load_register(V + g * stride + i);
    KP_UNROLLED_FOR (int c = 0; c < Columns; ++c) {
      auto total = load_register(sum + c * stride + i);
      KP_UNROLLED_FOR (int g = 0; g < kGroup; ++g) total += v[g] * shares[g][c];
      store_register(sum + c * stride + i, total);
    }
  }
}

template <class T, int Most = kMostColumns>
void add_projections(const T* V, const T* W, T* sum, Index stride, Block<T> found) {
  for (; found.cols >= Most; W += Most * stride, sum += Most * stride) {
    add_projection<T, Most>(V, W, sum, stride, found);
    found = found.in_cols({Most, found.cols});
  }
  if constexpr (Most > 1) add_projections<T, Most - 1>(V, W, sum, stride, found);
}

template <class T>
class BasisOf final : public Basis {
  using Columns = Eigen::Map<Eigen::MatrixX<T>>;

 public:
  explicit BasisOf(Index length) : length_(length), stride_(odd_lines<T>(length)) {}

  void append(Matrix& Q) override {
    for (Index c = 0; c < Q.cols(); ++c, ++size_) {
      if (size_ % kChunk == 0) chunks_.emplace_back(kChunk * stride_, size_ > 0);
      T* const slot = &chunks_.back()[size_ % kChunk * stride_];
      if (size_ % kGroup == 0) std::fill_n(slot, kGroup * stride_, T(0));
      Columns stored(slot, length_, 1);
      stored = Q.col(c).cast<T>();
      Q.col(c) = stored.template cast<double>();
    }
  }

  Matrix inner(const MatrixView& W) const override {
    Matrix found = Matrix::Zero(size_, W.cols());
    const int threads = threads_for(2.0 * W.rows() * found.size());
    parallel_for(ceil_div(size_, kChunk / 4), threads, [&](Index task, int) {
      const Range some = piece({0, size_}, kChunk / 4, task);
      const Block<const T> vectors(vector(some.begin), some.size(), W.rows(), stride_);
      add_inner(block_of(found).in_rows(some), vectors, transpose_of(W));
    });
    return found;
  }

  Matrix subtract_projection(Matrix& from, const MatrixView& W) const override {
    const Index k = W.cols(), groups = ceil_div(size_, kGroup);
    if (size_ == 0) return Matrix(0, k);
    const Vector norms = W.colwise().norm().cwiseMax(std::numeric_limits<double>::min());
    Buffer<T> unit(stride_ * k);
    unit.zero();
    Columns(unit.data(), stride_, k).topRows(W.rows()) =
        (W * norms.cwiseInverse().asDiagonal()).cast<T>();

    const int shares = int(std::min<Index>(threads_for(4.0 * W.size() * size_), groups));
    std::vector<Buffer<T>> sums(shares);
    RowMatrix<T> found = RowMatrix<T>::Zero(groups * kGroup, k);
    parallel_for(shares, shares, [&](Index share, int) {
      sums[share] = Buffer<T>(stride_ * k);
      sums[share].zero();
      const Range mine = piece({0, groups}, ceil_div(groups, shares), share);
      for (Index j = mine.begin * kGroup, count; j < mine.end * kGroup; j += count) {
        checkpoint();
        if (k < tuning::kGemmColumns) {
          count = kGroup;
          add_projections(vector(j), unit.data(), sums[share].data(), stride_,
                          block_of(found).in_rows({j, j + count}));
        } else {
          count = std::min(kChunk - j % kChunk, mine.end * kGroup - j);
          const Block<const T> V(vector(j), count, stride_, stride_);
          const Block<T> dots = block_of(found).in_rows({j, j + count});
          add_inner(dots, V, Block<const T>(unit.data(), k, stride_, stride_));
          add_times(Block<T>(sums[share].data(), k, stride_, stride_), dots.transposed(), V);
        }
      }
    });
    for (auto& sum : sums) {
      from -= Columns(sum.data(), stride_, k).topRows(length_).template cast<double>() *
              norms.asDiagonal();
    }
    return found.topRows(size_).template cast<double>() * norms.asDiagonal();
  }

  Matrix combine(const MatrixView& X) const override {
    constexpr Index kRows = 512;
    Matrix result = Matrix::Zero(length_, X.cols());
    const int threads = threads_for(2.0 * length_ * X.size());
    parallel_for(ceil_div(length_, kRows), threads, [&](Index task, int) {
      const Range rows = piece({0, length_}, kRows, task);
      for (Index chunk = 0; chunk < ceil_div(X.rows(), kChunk); ++chunk) {
        const Range some = piece({0, X.rows()}, kChunk, chunk);
        const Block<const T> vectors(vector(some.begin), some.size(), length_, stride_);
        add_times(transpose_of(result).in_cols(rows), transpose_of(X).in_cols(some),
                  vectors.in_cols(rows));
      }
    });
    return result;
  }

 private:
  const T* vector(Index j) const { return &chunks_[j / kChunk][j % kChunk * stride_]; }

  const Index length_, stride_;
  Index size_ = 0;
  std::vector<Buffer<T>> chunks_;
};

}  // namespace

std::unique_ptr<Basis> Basis::make(Index length, bool single_precision) {
  if (single_precision) return std::make_unique<BasisOf<float>>(length);
  return std::make_unique<BasisOf<double>>(length);
}

}  // namespace kernelpath
