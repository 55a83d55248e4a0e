#include "kernelpath/algebra/multiply.hpp"

#include "kernelpath/runtime/simd.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

// The registers hold 6 x 4 sums of 32, or 6 x 2 of 16.
constexpr int kTall = 6, kWide = kRegisterCount / 8;

// Calls use(count) with the count as a constant.
template <int Most, class Use>
KP_INLINE void with_constant(Index count, Use use) {
  if (count == Most) return use(std::integral_constant<int, Most>{});
  if constexpr (Most > 1) with_constant<Most - 1>(count, use);
}

// Cuts `whole` into the fewest pieces of at most `most`, all of nearly one size.
template <class Use>
KP_INLINE void evenly(Index whole, Index most, Use use) {
  for (Index first = 0, left = ceil_div(whole, most); left > 0; --left) {
    const Index size = left == 1 ? whole - first : ceil_div(whole - first, left);
    use(Range{first, first + size});
    first += size;
  }
}

template <class T>
KP_INLINE void fetch(const T* start, Index count) {
  KP_UNROLLED_FOR (Index j = 0; j < count; j += 64 / sizeof(T)) __builtin_prefetch(start + j, 0, 2);
}

// A tile of C += A B. Whatever lies to the right of B's strip or of C's is needed next.
template <int Height, int Vectors, bool FetchesB, class T, class Stored>
__attribute__((noinline)) void times_tile(T* c, Index c_down, const Block<const T>& A,
                                          const Stored* b, Index b_down, T sign) {
  constexpr Index kLane = kLanes<T>, kWidth = Vectors * kLane;
  Register<T> sums[Height][Vectors];
  KP_UNROLLED_FOR (int i = 0; i < Height; ++i) {
    KP_UNROLLED_FOR (int v = 0; v < Vectors; ++v) {
      sums[i][v] = load_register(c + i * c_down + v * kLane) * sign;
    }
    fetch(c + i * c_down + kWidth, kWidth);
  }
  const T* a = A.data;
  const Index down = A.down, across = A.across;
  for (Index s = A.cols; s > 0; --s, a += across, b += b_down) {
    if constexpr (FetchesB) fetch(b + tuning::kFetchedBytes / sizeof(Stored), kWidth);
    Register<T> values[Vectors];
    KP_UNROLLED_FOR (int v = 0; v < Vectors; ++v) values[v] = load_as<T>(b + v * kLane);
    KP_UNROLLED_FOR (int i = 0; i < Height; ++i) {
      KP_UNROLLED_FOR (int v = 0; v < Vectors; ++v) sums[i][v] += values[v] * a[i * down];
    }
  }
  KP_UNROLLED_FOR (int i = 0; i < Height; ++i) {
    KP_UNROLLED_FOR (int v = 0; v < Vectors; ++v) {
      store_register(c + i * c_down + v * kLane, sums[i][v] * sign);
    }
  }
}

template <int Vectors, bool FetchesB, class T, class Stored>
void times_strip(Block<T> C, Block<const T> A, const Stored* b, Index b_down, T sign) {
  evenly(C.rows, kTall, [&](Range rows) {
    with_constant<kTall>(rows.size(), [&](auto height) {
      times_tile<height(), Vectors, FetchesB>(&C(rows.begin, 0), C.down, A.in_rows(rows), b, b_down,
                                              sign);
    });
  });
}

// Columns from `first` on, in strips of this many vectors and then of fewer. Many rows of A repay a
// copy of the strip, which stays in L1 whatever B's stride.
template <int Vectors, class T, class Stored>
void times_strips(Block<T> C, Block<const T> A, Block<const Stored> B, Index first, T sign) {
  constexpr Index kLane = kLanes<T>, kWidth = Vectors * kLane;
  alignas(64) T strip[tuning::kPackedDepth * kWidth];
  for (; first + kWidth <= C.cols; first += kWidth) {
    const Block<T> out = C.in_cols({first, first + kWidth});
    if (C.rows <= tuning::kUnpackedRows) {
      times_strip<Vectors, true>(out, A, &B(0, first), B.down, sign);
      continue;
    }
    for (Index s = 0; s < B.rows; ++s) {
      fetch(&B(s, first) + kWidth, kWidth);
      KP_UNROLLED_FOR (int v = 0; v < Vectors; ++v) {
        store_register(strip + s * kWidth + v * kLane, load_as<T>(&B(s, first + v * kLane)));
      }
    }
    times_strip<Vectors, false>(out, A, strip, kWidth, sign);
  }
  if constexpr (Vectors > 1) {
    times_strips<Vectors / 2>(C, A, B, first, sign);
  } else if (const Index rest = C.cols - first; rest > 0) {
    alignas(64) T edge[tuning::kPackedRows * kLane];
    std::fill_n(strip, B.rows * kLane, T(0));
    std::fill_n(edge, C.rows * kLane, T(0));
    for (Index j = 0; j < rest; ++j) {
      for (Index s = 0; s < B.rows; ++s) strip[s * kLane + j] = B(s, first + j);
      for (Index i = 0; i < C.rows; ++i) edge[i * kLane + j] = C(i, first + j);
    }
    times_strip<1, false>(Block<T>(edge, C.rows, kLane, kLane), A, strip, kLane, sign);
    for (Index j = 0; j < rest; ++j) {
      for (Index i = 0; i < C.rows; ++i) C(i, first + j) = edge[i * kLane + j];
    }
  }
}

template <class T, class Stored>
void times(Block<T> C, Block<const T> A, Block<const Stored> B, int sign) {
  if (C.rows != A.rows || A.cols != B.rows || B.cols != C.cols) fail("a product's sizes differ");
  if (C.rows == 0 || C.cols == 0 || A.cols == 0) return;
  if (C.cols > 1 && (B.across != 1 || C.across != 1)) fail("a row is scattered");
  const Index depth =
      C.rows <= tuning::kUnpackedRows ? tuning::kUnpackedDepth : tuning::kPackedDepth;
  evenly(C.rows, tuning::kPackedRows, [&](Range rows) {
    evenly(A.cols, depth, [&](Range some) {
      times_strips<kWide>(C.in_rows(rows), A.at(rows, some), B.in_rows(some), 0, T(sign));
    });
  });
}

// A tile of C += A B', for A's rows `a`. `next` are the rows that follow them.
template <int Width, class T, class Stored>
__attribute__((noinline)) void inner_tile(Block<T> C, const Stored* const* a,
                                          const Stored* const* next, Block<const T> B) {
  constexpr Index kLane = kLanes<T>;
  Register<T> sums[kWide][Width] = {};
  const T* b = B.data;
  Index j = 0;
  for (; j + kLane <= B.cols; j += kLane) {
    Register<T> values[kWide];
    KP_UNROLLED_FOR (int i = 0; i < kWide; ++i) {
      values[i] = load_as<T>(a[i] + j);
      __builtin_prefetch(next[i] + j, 0, 2);
    }
    KP_UNROLLED_FOR (int c = 0; c < Width; ++c) {
      const auto other = load_register(b + c * B.down + j);
      KP_UNROLLED_FOR (int i = 0; i < kWide; ++i) sums[i][c] += values[i] * other;
    }
  }
  T totals[kWide][Width];
  KP_UNROLLED_FOR (int i = 0; i < kWide; ++i) {
    KP_UNROLLED_FOR (int c = 0; c < Width; ++c) totals[i][c] = sum_of_lanes(sums[i][c]);
  }
  for (Index i = 0; i < C.rows; ++i) {
    for (int c = 0; c < Width; ++c) {
      for (Index last = j; last < B.cols; ++last) totals[i][c] += a[i][last] * B(c, last);
      C(i, c) += totals[i][c];
    }
  }
}

// Six rows of B stay in L1 while a slab of A, which stays in L2, goes past them.
template <class T, class Stored>
void inner(Block<T> C, Block<const Stored> A, Block<const T> B, const Index* picked) {
  if ((!picked && C.rows != A.rows) || A.cols != B.cols || B.rows != C.cols) {
    fail("a product's sizes differ");
  }
  if (A.cols > 1 && C.rows * C.cols > 0 && (A.across != 1 || B.across != 1)) {
    fail("a row is scattered");
  }
  constexpr Index kSlab = tuning::kInnerRows;
  for (Index top = 0; top < C.rows; top += kSlab) {
    const Index height = std::min(kSlab, C.rows - top);
    for (Index first = 0; first < A.cols; first += tuning::kInnerDepth) {
      const Range some{first, std::min(first + tuning::kInnerDepth, A.cols)};
      const Stored* rows[kSlab + 2 * kWide];  // the last row fills the last tile
      for (Index i = 0; i < height + 2 * kWide; ++i) {
        const Index row = top + std::min(i, height - 1);
        rows[i] = &A(picked ? picked[row] : row, first);
      }
      evenly(B.rows, kTall, [&](Range cols) {
        with_constant<kTall>(cols.size(), [&](auto width) {
          for (Index i = 0; i < height; i += kWide) {
            const Range own{top + i, top + std::min(i + kWide, height)};
            inner_tile<width()>(C.at(own, cols), rows + i, rows + i + kWide, B.at(cols, some));
          }
        });
      });
    }
  }
}

}  // namespace

void add_times(Block<double> C, Block<const double> A, Block<const double> B, int sign) {
  times(C, A, B, sign);
}
void add_times(Block<double> C, Block<const double> A, Block<const float> B, int sign) {
  times(C, A, B, sign);
}
void add_times(Block<float> C, Block<const float> A, Block<const float> B, int sign) {
  times(C, A, B, sign);
}

void add_inner(Block<double> C, Block<const double> A, Block<const double> B, const Index* picked) {
  inner(C, A, B, picked);
}
void add_inner(Block<double> C, Block<const float> A, Block<const double> B, const Index* picked) {
  inner(C, A, B, picked);
}
void add_inner(Block<float> C, Block<const float> A, Block<const float> B) {
  inner(C, A, B, nullptr);
}

}  // namespace kernelpath
