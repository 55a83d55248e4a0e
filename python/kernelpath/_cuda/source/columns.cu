// The right-hand sides' way in, and the product's way out. Each column is scaled by a power of two
// to a largest entry near 1, so float32 cannot overflow. Sums are added in a fixed order, without
// atomics, so a product repeats bit for bit.
using Index = long long;

constexpr int kScanThreads = 1024;

// A block finds the unit of a column. V[j, c] is at j * row_step + c * column_step.
extern "C" __global__ void __launch_bounds__(kScanThreads)
    find_units(const double* V, Index rows, Index row_step, Index column_step, double* units) {
  __shared__ double largest[kScanThreads];
  const double* column = V + blockIdx.x * column_step;
  double own = 0;
#pragma unroll 8
  for (Index j = threadIdx.x; j < rows; j += kScanThreads) {
    own = fmax(own, fabs(column[j * row_step]));
  }
  largest[threadIdx.x] = own;
  for (unsigned half = kScanThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      largest[threadIdx.x] = fmax(largest[threadIdx.x], largest[threadIdx.x + half]);
    }
  }
  if (threadIdx.x > 0) return;
  int exponent = 0;
  frexp(largest[0], &exponent);
  units[blockIdx.x] = ldexp(1.0, exponent < -1000 ? -1000 : exponent > 1000 ? 1000 : exponent);
}

// packed[j, c] = V[j, c] / units[c]
extern "C" __global__ void pack(const double* V, Index rows, Index columns, Index row_step,
                                Index column_step, const double* units, Real* packed) {
  const Index at = Index(blockIdx.x) * blockDim.x + threadIdx.x, j = at / columns, c = at % columns;
  if (j < rows) packed[at] = Real(V[j * row_step + c * column_step] / units[c]);
}

// totals[c, i] += sum_p partials[p, c, i], where the lines of `totals` are `stride` apart.
template <class Partial>
__device__ void add_up(const Partial* partials, Index parts, Index columns, Index rows,
                       double* totals, Index stride) {
  const Index at = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at >= columns * rows) return;
  double sum = 0;
#pragma unroll 8
  for (Index p = 0; p < parts; ++p) sum += partials[p * columns * rows + at];
  totals[at / rows * stride + at % rows] += sum;
}

extern "C" __global__ void add_wide(const double* partials, Index parts, Index columns, Index rows,
                                    double* totals, Index stride) {
  add_up(partials, parts, columns, rows, totals, stride);
}

extern "C" __global__ void add_real(const Real* partials, Index parts, Index columns, Index rows,
                                    double* totals, Index stride) {
  add_up(partials, parts, columns, rows, totals, stride);
}

extern "C" __global__ void restore_units(double* totals, Index columns, Index rows,
                                         const double* units) {
  const Index at = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at < columns * rows) totals[at] *= units[at / rows];
}
