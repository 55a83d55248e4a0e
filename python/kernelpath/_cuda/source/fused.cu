// K V for narrow points, whose entries never leave the registers. A thread keeps kRows points of
// kFeatures, and their sums for kColumns. The columns' points pass by in shared memory.
//
// With kMirrors, only the lower triangle of a symmetric K is computed, and an entry also adds to
// its column's row. Each lane of a warp is then at another of 32 columns, and hands that column's
// running sum to the lane that comes to it next, so no sum across the warp is needed.
#include "sums.cuh"

constexpr int kWarp = 32, kHeight = kThreads * kRows;

// Columns that take the plain or the careful way together, and columns between two carries.
constexpr int kGroup = kMirrors ? kWarp : 8, kShortSum = 64;

// All that an entry needs of its column, which is read 16 bytes at a time.
struct alignas(16) Column {
  Real z[kFeatures], offset, v[kColumns];
};

// Lanes read different columns without bank conflicts if those are an odd number of 16 bytes apart.
union Slot {
  Column column;
  char padded[sizeof(Column) | (kMirrors ? 16 : 0)];
};

struct Row {
  Real x[kFeatures], offset, v[kColumns];
  LongSum sums[kColumns];
};

// The rows of one thread.
struct Rows {
  Row at[kRows];
  Range range;
  Index first;
  Real norm = 0;  // the largest |h| among them

  KP_INLINE Index index(int r) const { return first + r * kThreads; }

  KP_INLINE Rows(const Matrix& K, const Columns& V, Range range, Index first)
      : range(range), first(first) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Index i = range.clamped(index(r));
#pragma unroll
      for (int k = 0; k < kFeatures; ++k) at[r].x[k] = K.x.mapped[i * kFeatures + k];
#pragma unroll
      for (int c = 0; c < kColumns; ++c) at[r].v[c] = kMirrors && i == index(r) ? V.at(i, c) : 0;
      at[r].offset = K.x.offsets[i];
      norm = fmax(norm, -at[r].offset);
    }
  }

  KP_INLINE Real sum_features(int r, const Column& column, const Real* scales) const {
    Real u = kExpands ? at[r].offset + column.offset : 0;
#pragma unroll
    for (int k = 0; k < kFeatures; ++k) u = add_feature(u, at[r].x[k], column.z[k], scales[k]);
    return u;
  }

  // Adds column j to these rows' sums, and these rows to its `mirror` sums.
  template <bool IsCareful>
  KP_INLINE void add(const Matrix& K, const Column& column, Index j, bool meets_diagonal,
                     const Real* scales, Real (&mirror)[kColumns]) {
    Real values[kRows], largest = 0;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      values[r] = Kernel::profile(sum_features(r, column, scales), Real(K.coef0));
      largest = fmax(largest, values[r]);
    }
    if (IsCareful && (meets_diagonal || is_doubtful(largest, fmin(norm, -column.offset)))) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const Real offset = fmax(at[r].offset, column.offset);
        values[r] = entry(K, range.clamped(index(r)), j, sum_features(r, column, scales), offset);
      }
    }
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      Real share = 0;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        at[r].sums[c].add(values[r], column.v[c]);
        share = fma(values[r], at[r].v[c], share);
      }
      if (kMirrors) mirror[c] = __shfl_sync(~0u, mirror[c] + share, (threadIdx.x + 1) % kWarp);
    }
  }

  KP_INLINE void carry() {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) at[r].sums[c].carry();
    }
  }
};

KP_INLINE Column load_column(const Matrix& K, const Columns& V, Range cols, Index wanted) {
  const Index j = cols.clamped(wanted);
  Column column;
#pragma unroll
  for (int k = 0; k < kFeatures; ++k) column.z[k] = K.z.mapped[j * kFeatures + k];
  column.offset = K.z.offsets[j];
#pragma unroll
  for (int c = 0; c < kColumns; ++c) column.v[c] = j == wanted ? V.at(j, c) : 0;
  return column;
}

// With kMirrors, `rows` and `all_cols` begin at multiples of kThreads, and a block adds the mirror
// image of its strip, left of the diagonal square, into the zeros of mirrors[blockIdx.x, :, j].
extern "C" __global__ void __launch_bounds__(kThreads)
    fused_product(Matrix K, Range rows, Range all_cols, Index span, Columns V, double* partials,
                  Real* mirrors) {
  __shared__ Slot tile[kThreads];
  __shared__ Real scales[kFeatures];
  __shared__ bool has_far_column[kThreads / kGroup];
  __shared__ Real
      mirrors_by_warp[kMirrors ? kThreads / kWarp : 1][kColumns][kMirrors ? kThreads : 1];
  const int thread = threadIdx.x, lane = thread % kWarp;
  const Index first_row = rows.begin + Index(blockIdx.x) * kHeight;
  Range cols = own_part(all_cols, span);
  if (kMirrors && cols.end > first_row + kHeight) cols.end = first_row + kHeight;
  if (thread < kFeatures) scales[thread] = K.scales[thread];

  Rows own(K, V, rows, first_row + thread);
  const bool has_far_row = __any_sync(~0u, own.norm > safe_norm());  // a warp goes one way

  for (Index first = cols.begin; first < cols.end; first += kThreads) {
    const Column loaded = load_column(K, V, cols, first + thread);
    const unsigned far_columns = __ballot_sync(~0u, -loaded.offset > safe_norm());
    __syncthreads();
    tile[thread].column = loaded;
    if (thread % kGroup == 0) {
      has_far_column[thread / kGroup] = (far_columns >> lane) << (kWarp - kGroup) != 0;
    }
    __syncthreads();
    const bool meets_diagonal =
        K.symmetric && first < first_row + kHeight && first_row < first + kThreads;

#pragma unroll 1
    for (int group = 0; group < kThreads; group += kGroup) {
      const auto place = [&](int step) {
        return group + (kMirrors ? (lane + step) % kWarp : step);
      };
      Real mirror[kColumns] = {};
      if (kExpands && (meets_diagonal || (has_far_row && has_far_column[group / kGroup]))) {
#pragma unroll 1
        for (int step = 0; step < kGroup; ++step) {
          const Column column = tile[place(step)].column;
          const Index j = cols.clamped(first + place(step));
          own.add<true>(K, column, j, meets_diagonal, scales, mirror);
        }
      } else {
#pragma unroll kUnrolled
        for (int step = 0; step < kGroup; ++step) {
          const Column column = tile[place(step)].column;
          own.add<false>(K, column, 0, false, scales, mirror);
        }
      }
      if ((group + kGroup) % kShortSum == 0) own.carry();
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        if (kMirrors) mirrors_by_warp[thread / kWarp][c][group + lane] = mirror[c];
      }
    }

    if (kMirrors && first < first_row) {
      __syncthreads();
      for (int c = 0; c < V.count; ++c) {
        Real sum = 0;
        for (const auto& of_warp : mirrors_by_warp) sum += of_warp[c][thread];
        mirrors[(blockIdx.x * V.count + c) * all_cols.size() + first + thread - all_cols.begin] =
            sum;
      }
    }
  }

#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    store(own.at[r].sums, own.index(r) - rows.begin, rows.size(), V.count, partials);
  }
}
