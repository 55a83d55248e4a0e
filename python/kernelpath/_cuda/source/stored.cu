// A stored tile of K, or its mirror image, times a few columns. The tile holds entries if the
// kernel uses differences, and otherwise inner products, which become entries as they are read.
#include "sums.cuh"

constexpr int kStep = 32;  // columns in shared memory together, and between two carries

KP_INLINE int least(int a, int b) { return a < b ? a : b; }

// Adds up K[rows, cols] V[cols]. The tile is rows x cols, or cols x rows if it is `mirrored`.
extern "C" __global__ void __launch_bounds__(kThreads)
    stored_product(Matrix K, Range rows, Range all_cols, Index span, Columns V, double* partials,
                   const Real* __restrict__ tile, Index mirrored) {
  __shared__ Real piece[kStep][kThreads + 1];
  __shared__ Real v[kStep][kColumns], offsets[kStep];
  const int thread = threadIdx.x;
  const Index first_row = rows.begin + Index(blockIdx.x) * kThreads;
  const Index i = rows.clamped(first_row + thread);
  const Range cols = own_part(all_cols, span);
  const Real h_x = K.x.offsets[i];
  // A tile has far fewer than 2^31 entries.
  const int height = int(rows.size()), width = int(all_cols.size()), top = blockIdx.x * kThreads;
  LongSum sums[kColumns];

  for (Index first = cols.begin; first < cols.end; first += kStep) {
    __syncthreads();
    // Either way, a warp reads adjacent numbers.
    const int left = int(first - all_cols.begin);
    if (mirrored) {
      const int r = least(top + thread, height - 1);
#pragma unroll 16
      for (int t = 0; t < kStep; ++t)
        piece[t][thread] = tile[least(left + t, width - 1) * height + r];
    } else {
      const int t = thread % kStep, c = least(left + t, width - 1);
#pragma unroll 16
      for (int pass = 0; pass < kStep; ++pass) {
        const int r = pass * (kThreads / kStep) + thread / kStep;
        piece[t][r] = tile[least(top + r, height - 1) * width + c];
      }
    }
    for (int at = thread; at < kStep * kColumns; at += kThreads) {
      const int t = at / kColumns, c = at % kColumns;
      v[t][c] = first + t < cols.end ? V.at(first + t, c) : 0;
    }
    if (thread < kStep) offsets[thread] = K.z.offsets[cols.clamped(first + thread)];
    __syncthreads();

    const bool is_careful =
        kExpands && (-h_x > safe_norm() || (K.symmetric && first <= i && i < first + kStep));
    const auto add = [&](int t, Real value) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) sums[c].add(value, v[t][c]);
    };
    if (__any_sync(~0u, is_careful)) {
#pragma unroll 1
      for (int t = 0; t < kStep; ++t) {
        const Real u = (h_x + offsets[t]) + piece[t][thread];
        add(t, entry(K, i, cols.clamped(first + t), u, fmax(h_x, offsets[t])));
      }
    } else {
#pragma unroll 8
      for (int t = 0; t < kStep; ++t) {
        const Real u = (h_x + offsets[t]) + piece[t][thread];
        add(t, Kernel::kForm == Form::differences ? piece[t][thread]
                                                  : Kernel::profile(u, Real(K.coef0)));
      }
    }
#pragma unroll
    for (int c = 0; c < kColumns; ++c) sums[c].carry();
  }
  store(sums, first_row - rows.begin + thread, rows.size(), V.count, partials);
}
