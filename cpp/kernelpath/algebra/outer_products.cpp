#include "kernelpath/algebra/outer_products.hpp"

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/simd.hpp"

namespace kernelpath {
namespace {

// The registers hold kHeight x kWidth sums: 24 of 32 with AVX-512, and 12 of 16 with AVX2.
constexpr Index kHeight = kLanes<double>, kVectors = 3, kWidth = kVectors * kHeight;

// Rows in one sweep. With 192 columns of them in L2, the broadcast columns stay in L1.
constexpr Index kDepth = 256, kMostPanels = 192 / kWidth;

// Rows by which the broadcast columns are fetched early.
constexpr Index kAhead = 16;

using Sums = Eigen::Ref<RowMatrix<double>>;

// sums(top + i, left + j) += sum_{s < depth} a[s][i] b[s][j], on and below the diagonal.
void add_tile(const double* a, const double* b, Index depth, Sums& sums, Index top, Index left) {
  const bool whole = top + kHeight <= sums.rows() && left + kWidth <= top + 1;
  for (Index i = 0; whole && i < kHeight; ++i) {
    for (Index j = 0; j < kWidth; j += 8) __builtin_prefetch(&sums(top + i, left + j));
  }
  Register<double> tile[kHeight][kVectors] = {};
#pragma GCC unroll 2
  for (Index s = 0; s < depth; ++s, a += kWidth, b += kWidth) {
    Register<double> values[kVectors];
    KP_UNROLLED_FOR (int v = 0; v < kVectors; ++v) values[v] = load_register(b + v * kHeight);
    __builtin_prefetch(a + kAhead * kWidth);
    KP_UNROLLED_FOR (int i = 0; i < kHeight; ++i) {
      KP_UNROLLED_FOR (int v = 0; v < kVectors; ++v) tile[i][v] += values[v] * a[i];
    }
  }
  double edge[kHeight][kWidth];
  KP_UNROLLED_FOR (int i = 0; i < kHeight; ++i) {
    KP_UNROLLED_FOR (int v = 0; v < kVectors; ++v) {
      if (whole) {
        add_to<double>(&sums(top + i, left + v * kHeight), tile[i][v]);
      } else {
        store_register(&edge[i][v * kHeight], tile[i][v]);
      }
    }
  }
  for (Index i = 0; !whole && i < std::min(kHeight, sums.rows() - top); ++i) {
    for (Index j = 0; j < std::min(kWidth, top + i + 1 - left); ++j) {
      sums(top + i, left + j) += edge[i][j];
    }
  }
}

// `packed` has room for the rows. Its panel p holds columns p kWidth, ... of every row, times the
// root of the row's weight.
void add_rows(Sums& sums, const VectorView& weights, Range chunk,
              const std::function<void(Index, double*)>& write_row, double* packed) {
  const Index n = chunk.size(), size = sums.rows(), panels = ceil_div(size, kWidth);
  const int threads = threads_for(double(n) * size * size);
  const auto at = [&](Index panel, Index row) { return &packed[(panel * n + row) * kWidth]; };
  constexpr Index kPackedTogether = 16;
  parallel_for(ceil_div(n, kPackedTogether), threads, [&](Index task, int) {
    const Range rows = piece({0, n}, kPackedTogether, task);
    Vector row = Vector::Zero(panels * kWidth);
    for (Index i = rows.begin; i < rows.end; ++i) {
      write_row(chunk.begin + i, row.data());
      const double root = std::sqrt(weights[chunk.begin + i]);
      for (Index p = 0; p < panels; ++p) {
        Eigen::Vector<double, kWidth>::Map(at(p, i)) = root * row.segment<kWidth>(p * kWidth);
      }
    }
  });

  // Each task owns a square of the sums, so the result does not depend on the threads.
  const Index side = std::clamp<Index>(panels / 6, 1, kMostPanels), count = ceil_div(panels, side);
  parallel_for(count * count, threads, [&](Index task, int) {
    const Range down = piece({0, size}, side * kWidth, task / count);
    const Range across = piece({0, panels}, side, task % count);
    if (across.begin * kWidth >= down.end) return;
    for (Index first = 0; first < n; first += kDepth) {
      for (Index top = down.begin; top < down.end; top += kHeight) {
        const double* const a = at(top / kWidth, first) + top % kWidth;
        for (Index p = across.begin; p < across.end && p * kWidth <= top; ++p) {
          add_tile(a, at(p, first), std::min(kDepth, n - first), sums, top, p * kWidth);
        }
      }
    }
  });
}

}  // namespace

void add_outer_products(Sums sums, const VectorView& weights,
                        const std::function<void(Index, double*)>& write_row) {
  const Index n = weights.size(), size = sums.rows();
  if (sums.cols() != size) fail("the sums are not square");
  if (n == 0 || size == 0) return;
  const Index chunks = ceil_div(n, 2 * kDepth), height = ceil_div(n, chunks);
  // It comes from the heap, which reuses it: mapping a Buffer at each call cost up to 30%.
  Vector packed((ceil_div(size, kWidth) * height + kAhead) * kWidth);
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    checkpoint();
    add_rows(sums, weights, piece({0, n}, height, chunk), write_row, packed.data());
  }
}

}  // namespace kernelpath
