// K V for narrow points, whose entries never leave the registers. A thread keeps kRows points of
// kFeatures, and their sums for kColumns. The columns' points pass by in shared memory.
#include "sums.cuh"

// Columns that take the plain or the careful way together, and columns between two carries.
constexpr int kGroup = 8, kShortSum = 64;

// All that an entry needs of its column, which is read 16 bytes at a time.
struct alignas(16) Column {
  Real z[kFeatures], offset, v[kColumns];
};

struct Row {
  Real x[kFeatures], offset;
  LongSum sums[kColumns];
};

KP_INLINE Real sum_features(const Row& row, const Column& column, const Real* scales) {
  Real u = kExpands ? row.offset + column.offset : 0;
#pragma unroll
  for (int k = 0; k < kFeatures; ++k) u = add_feature(u, row.x[k], column.z[k], scales[k]);
  return u;
}

KP_INLINE void add_entry(Row& row, const Column& column, Real value) {
#pragma unroll
  for (int c = 0; c < kColumns; ++c) row.sums[c].add(value, column.v[c]);
}

extern "C" __global__ void __launch_bounds__(kThreads)
    fused_product(Matrix K, Range rows, Range all_cols, Index span, Columns V, double* partials) {
  __shared__ Column tile[kThreads];
  __shared__ Real scales[kFeatures];
  __shared__ bool has_far_column[kThreads / kGroup];
  const int thread = threadIdx.x;
  const Index first_row = rows.begin + Index(blockIdx.x) * kThreads * kRows;
  const Range cols = own_part(all_cols, span);
  const Real coef0 = Real(K.coef0);
  if (thread < kFeatures) scales[thread] = K.scales[thread];

  Row own[kRows];
  bool has_far_row = false;
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const Index i = rows.clamped(first_row + r * kThreads + thread);
#pragma unroll
    for (int k = 0; k < kFeatures; ++k) own[r].x[k] = K.x.mapped[i * kFeatures + k];
    own[r].offset = K.x.offsets[i];
    has_far_row |= -own[r].offset > safe_norm();
  }
  has_far_row = __any_sync(~0u, has_far_row);  // a warp that took both ways would pay for both

  for (Index first = cols.begin; first < cols.end; first += kThreads) {
    const Index j = cols.clamped(first + thread);
    Column loaded;
#pragma unroll
    for (int k = 0; k < kFeatures; ++k) loaded.z[k] = K.z.mapped[j * kFeatures + k];
    loaded.offset = K.z.offsets[j];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) loaded.v[c] = first + thread < cols.end ? V.at(j, c) : 0;
    const unsigned far_columns = __ballot_sync(~0u, -loaded.offset > safe_norm());
    __syncthreads();
    tile[thread] = loaded;
    if (thread % kGroup == 0) {
      has_far_column[thread / kGroup] = (far_columns >> thread % 32) % (1 << kGroup) != 0;
    }
    __syncthreads();
    const bool meets_diagonal =
        K.symmetric && first < first_row + kThreads * kRows && first_row < first + kThreads;

#pragma unroll 1
    for (int group = 0; group < kThreads; group += kGroup) {
      if (kExpands && (meets_diagonal || (has_far_row && has_far_column[group / kGroup]))) {
#pragma unroll 1
        for (int t = group; t < group + kGroup; ++t) {
          const Column column = tile[t];
#pragma unroll
          for (int r = 0; r < kRows; ++r) {
            const Index i = rows.clamped(first_row + r * kThreads + thread);
            const Real u = sum_features(own[r], column, scales);
            const Real offset = fmax(own[r].offset, column.offset);
            add_entry(own[r], column, entry(K, i, cols.clamped(first + t), u, offset));
          }
        }
      } else {
#pragma unroll kUnrolled
        for (int t = 0; t < kGroup; ++t) {
          const Column column = tile[group + t];
#pragma unroll
          for (int r = 0; r < kRows; ++r) {
            add_entry(own[r], column, Kernel::profile(sum_features(own[r], column, scales), coef0));
          }
        }
      }
      if ((group + kGroup) % kShortSum == 0) {
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
#pragma unroll
          for (int c = 0; c < kColumns; ++c) own[r].sums[c].carry();
        }
      }
    }
  }

#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const Index i = first_row - rows.begin + r * kThreads + thread;
    store(own[r].sums, i, rows.size(), V.count, partials);
  }
}
