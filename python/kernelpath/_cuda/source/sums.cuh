// What the products share: the right-hand sides, and long sums that keep their precision.
#pragma once

#include "matrix.cuh"

constexpr int kThreads = 128;

// At most kColumns adjacent columns of the packed V, whose rows are `stride` apart.
struct Columns {
  const Real* values;
  Index stride, count;

  KP_INLINE Real at(Index j, int c) const { return c < count ? values[j * stride + c] : 0; }
};

// A few dozen terms are added to `recent`, and then carried into `total`. What that addition rounds
// away stays in `recent` (Kahan), so the long sum is as good as one in twice the precision. It
// takes fewer registers than a float64 total would, and most cards are slow in float64.
struct LongSum {
  Real total = 0, recent = 0;

  KP_INLINE void add(Real entry, Real v) { recent = fma(entry, v, recent); }
  KP_INLINE void carry() {
    const Real next = total + recent;
    recent -= next - total;
    total = next;
  }
  KP_INLINE double value() const { return double(total) + double(recent); }
};

// The columns of K are split among the blocks along y, `span` to each.
KP_INLINE Range own_part(Range cols, Index span) {
  const Index begin = cols.begin + blockIdx.y * span;
  return {begin, begin + span < cols.end ? begin + span : cols.end};
}

// Row i of this block's part of the product goes to partials[blockIdx.y, :, i].
KP_INLINE void store(const LongSum (&sums)[kColumns], Index i, Index rows, Index columns,
                     double* partials) {
#pragma unroll
  for (int c = 0; c < kColumns; ++c) {
    if (i < rows && c < columns) partials[(blockIdx.y * columns + c) * rows + i] = sums[c].value();
  }
}
