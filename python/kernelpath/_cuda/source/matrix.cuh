// A kernel matrix on the device, and the one way from a sum over the features to its entry.
//
// A squared distance is expanded as u = h_x + h_z + x'.z', as in gram/point_map.hpp. That has an
// error of about epsilon (|h_x| + |h_z|), which matters only when both points are far from the
// centre and their entry is not negligible. Such an entry is computed again from differences.
#pragma once

#include "kernels.cuh"

using Index = long long;

constexpr bool kIsSingle = sizeof(Real) == 4;
constexpr bool kExpands = Kernel::kForm == Form::squared_distance;

// Python fills these structs, in which every field has 8 bytes.
struct Points {
  const Real* original;  // (count, features)
  const Real* mapped;    // x', which is the original where differences are used
  const Real* offsets;   // h, which is 0 unless the kernel expands
};

struct Matrix {
  Points x, z;
  const Real* scales;
  Index features, symmetric;
  double coef0;
};

struct Range {
  Index begin, end;

  KP_INLINE Index size() const { return end - begin; }
  // Work past the end repeats the last point, so that it stays in bounds and finite.
  KP_INLINE Index clamped(Index i) const { return i < end ? i : end - 1; }
};

// The |h| up to which entries are good to 2e-6 in float32 and 1e-13 in float64.
KP_INLINE Real safe_norm() {
  return Real((kIsSingle ? 6 : 100) * Kernel::scale(1) * Kernel::scale(1));
}

// An entry k between points whose |h| are both at least `norm` is off by about k |h| epsilon.
KP_INLINE bool is_doubtful(Real value, Real norm) {
  constexpr Real kAllDigitsLost = kIsSingle ? 8.4e4 : 4.5e13;  // 0.01 / epsilon
  return norm > safe_norm() && (norm >= kAllDigitsLost || value * norm > safe_norm());
}

// This and `entry` are templates so that a kernel of inner products needs no add_term.
template <class Formula = Kernel>
KP_INLINE Real add_feature(Real u, Real x, Real z, Real scale) {
  if constexpr (Formula::kForm == Form::differences) {
    return Formula::add_term(u, z - x, scale);
  } else {
    return fma(x, z, u);
  }
}

// K_ij from its u, where `offset` is the higher of h_x and h_z.
template <class Formula = Kernel>
KP_INLINE Real entry(const Matrix& K, Index i, Index j, Real u, Real offset) {
  const Real value = Formula::profile(u, Real(K.coef0));
  if constexpr (Formula::kForm == Form::squared_distance) {
    if (K.symmetric && i == j) return 1;
    if (is_doubtful(value, -offset)) {
      const Real *x = K.x.original + i * K.features, *z = K.z.original + j * K.features;
      u = 0;
#pragma unroll 1
      for (Index k = 0; k < K.features; ++k) u = Formula::add_term(u, z[k] - x[k], K.scales[k]);
      return Formula::profile(u, Real(K.coef0));
    }
  }
  return value;
}

// K_ij from the x'.z' that cuBLAS computed.
KP_INLINE Real entry_from_inner_product(const Matrix& K, Index i, Index j, Real inner_product) {
  const Real h_x = K.x.offsets[i], h_z = K.z.offsets[j];
  return entry(K, i, j, (h_x + h_z) + inner_product, fmax(h_x, h_z));
}
