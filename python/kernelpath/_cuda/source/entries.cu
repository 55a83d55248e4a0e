// Points of any width: their map, and their entries written out.
#include "matrix.cuh"

constexpr double kLargest = kIsSingle ? 3.4028234663852886e38 : 1.7976931348623157e308;

// Gives each feature's scale, and tells Python the kernel's form.
extern "C" __global__ void describe(const double* gamma, Index features, Real* scales,
                                    Index* uses_differences) {
  const Index k = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  if (k < features) scales[k] = Real(fmin(Kernel::scale(gamma[k]), kLargest));
  if (k == 0) *uses_differences = Kernel::kForm == Form::differences;
}

// x' = s x for an inner product. For a squared distance, x' = sqrt(2) s (x - centre) and
// h = -|x'|^2 / 2. A warp maps a point.
extern "C" __global__ void map_points(const Real* points, Index count, Index features,
                                      const double* gamma, const double* centre, Real* mapped,
                                      Real* offsets) {
  constexpr double kOutOfRange = -kLargest / 16;  // such a point maps to the origin
  const Index i = (Index(blockIdx.x) * blockDim.x + threadIdx.x) / 32;
  const int lane = threadIdx.x % 32;
  if (i >= count) return;
  double squared_norm = 0;
  for (Index k = lane; k < features; k += 32) {
    const double x = points[i * features + k], scale = Kernel::scale(gamma[k]);
    const Real to = Real(kExpands ? (x - centre[k]) * (scale * sqrt(2.0)) : x * scale);
    mapped[i * features + k] = to;
    squared_norm += double(to) * to;
  }
  for (int apart = 16; apart > 0; apart /= 2) {
    squared_norm += __shfl_xor_sync(~0u, squared_norm, apart);
  }
  if (!kExpands) squared_norm = 0;
  const bool is_in_range = -squared_norm / 2 > kOutOfRange;
  for (Index k = lane; k < features && !is_in_range; k += 32) mapped[i * features + k] = 0;
  if (lane == 0) offsets[i] = Real(is_in_range ? -squared_norm / 2 : kOutOfRange);
}

// A block of 32 x 8 threads writes 32 rows of 128 columns, and each thread 4 x 4 of them.
constexpr int kAcross = 32, kDown = 8, kEach = 4, kChunk = 16;
constexpr int kHeight = kDown * kEach, kWidth = kAcross * kEach;

// Writes K[rows, cols], or K[picked[rows], cols] if `picked` is not null. The sums run in the order
// of the fused product's, so both see the same entries.
extern "C" __global__ void __launch_bounds__(kAcross* kDown)
    write_entries(Matrix K, Range rows, Range cols, const Index* picked, Real* out,
                  Index* overflowed) {
  __shared__ Real xs[kChunk][kHeight + 1], zs[kChunk][kWidth + 1];
  const int across = threadIdx.x % kAcross, down = threadIdx.x / kAcross;
  const Index first_row = rows.begin + Index(blockIdx.y) * kHeight;
  const Index first_col = cols.begin + Index(blockIdx.x) * kWidth;
  const auto row = [&](int r) {
    const Index i = rows.clamped(first_row + r);
    return picked ? picked[i] : i;
  };
  const auto col = [&](int c) { return cols.clamped(first_col + c); };

  Real u[kEach][kEach], h_x[kEach], h_z[kEach];
#pragma unroll
  for (int e = 0; e < kEach; ++e) {
    h_x[e] = K.x.offsets[row(down + e * kDown)];
    h_z[e] = K.z.offsets[col(across + e * kAcross)];
  }
#pragma unroll
  for (int e = 0; e < kEach * kEach; ++e) u[e / kEach][e % kEach] = h_x[e / kEach] + h_z[e % kEach];

  for (Index first = 0; first < K.features; first += kChunk) {
    const int count = K.features - first < kChunk ? int(K.features - first) : kChunk;
    __syncthreads();
    if (const int k = threadIdx.x % kChunk; k < count) {
      constexpr int kAtOnce = kAcross * kDown / kChunk;
      for (int r = threadIdx.x / kChunk; r < kHeight; r += kAtOnce) {
        xs[k][r] = K.x.mapped[row(r) * K.features + first + k];
      }
      for (int c = threadIdx.x / kChunk; c < kWidth; c += kAtOnce) {
        zs[k][c] = K.z.mapped[col(c) * K.features + first + k];
      }
    }
    __syncthreads();
#pragma unroll 2
    for (int k = 0; k < count; ++k) {
      const Real scale = K.scales[first + k];
#pragma unroll
      for (int e = 0; e < kEach * kEach; ++e) {
        const int r = e / kEach, c = e % kEach;
        u[r][c] = add_feature(u[r][c], xs[k][down + r * kDown], zs[k][across + c * kAcross], scale);
      }
    }
  }

#pragma unroll
  for (int e = 0; e < kEach * kEach; ++e) {
    const int r = down + e / kEach * kDown, c = across + e % kEach * kAcross;
    if (first_row + r >= rows.end || first_col + c >= cols.end) continue;
    const Real offset = fmax(h_x[e / kEach], h_z[e % kEach]);
    const Real value = entry(K, row(r), first_col + c, u[e / kEach][e % kEach], offset);
    out[(first_row - rows.begin + r) * cols.size() + first_col - cols.begin + c] = value;
    if (!(fabs(value) <= Real(kLargest))) *overflowed = 1;
  }
}

// Turns a tile of inner products into entries. The blocks along y are its rows.
extern "C" __global__ void finish_entries(Matrix K, Range rows, Range cols, Real* tile) {
  Real* const line = tile + blockIdx.y * cols.size();
  for (Index c = threadIdx.x; c < cols.size(); c += blockDim.x) {
    line[c] = entry_from_inner_product(K, rows.begin + blockIdx.y, cols.begin + c, line[c]);
  }
}
