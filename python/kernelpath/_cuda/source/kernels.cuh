// The built-in kernels, each under its name in Python: k(x, z) = profile(u), where u is a sum over
// the features. They are the twins of cpp/kernelpath/kernels/, which explains the formulas.
//
// programs.py declares Real, Kernel and kDegree before this file.
#pragma once

#define KP_INLINE __device__ __forceinline__

enum class Form { differences, inner_product, squared_distance };

constexpr double kLog2E = 1.4426950408889634;

// 2^x for x <= 0 (or above it by rounding). Exactly 1 at 0, and never denormal.
KP_INLINE float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// 2^n p(x - n), with the polynomial of runtime/exp2.hpp. The library's exp2 branches.
KP_INLINE double power_of_two(double x) {
  constexpr double kRoundingShift = 6755399441055744;  // 1.5 * 2^52 leaves n in the low bits
  constexpr double c[] = {0.6931471805599492,     0.240226506959091,      0.05550410866448175,
                          0.009618129107983146,   0.0013333558225809333,  0.00015403529994264457,
                          1.5252659423067633e-05, 1.3215653576687206e-06, 1.0208323792209512e-07,
                          7.038183678439454e-09};
  const double shifted = x + kRoundingShift, f = x - (shifted - kRoundingShift);
  double p = c[9];
#pragma unroll
  for (int k = 8; k >= 0; --k) p = fma(p, f, c[k]);
  p = fma(p, f, 1.0);
  const unsigned high = unsigned(__double2hiint(p)) + (unsigned(__double2loint(shifted)) << 20);
  return x < -1021 ? 0 : __hiloint2double(int(high), __double2loint(p));
}

KP_INLINE float square_root(float x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

KP_INLINE double square_root(double x) { return sqrt(x); }

// add_term(u, d, s) adds a feature's share to u, from d = x_k - z_k.
struct SquaredDifferences {
  static KP_INLINE Real add_term(Real u, Real difference, Real scale) {
    const Real scaled = difference * scale;
    return fma(-scaled, scaled, u);
  }
};

struct rbf : SquaredDifferences {
  static constexpr Form kForm = Form::squared_distance;
  static KP_INLINE double scale(double gamma) { return sqrt(gamma * kLog2E); }
  static KP_INLINE Real profile(Real u, Real) { return power_of_two(u); }
};

struct laplacian {
  static constexpr Form kForm = Form::differences;
  static KP_INLINE double scale(double gamma) { return gamma * kLog2E; }
  static KP_INLINE Real add_term(Real u, Real difference, Real scale) {
    return fma(fabs(difference), -scale, u);
  }
  static KP_INLINE Real profile(Real u, Real) { return power_of_two(u); }
};

template <int Halves>
struct Matern : SquaredDifferences {
  static constexpr Form kForm = Halves == 1 ? Form::differences : Form::squared_distance;
  static KP_INLINE double scale(double gamma) { return sqrt(2 * Halves * gamma); }
  static KP_INLINE Real profile(Real u, Real) {
    constexpr Real kBeyondUnderflow = 1e6;  // keeps infinity * 0 out
    const Real q_squared = fmin(fmax(-u, Real(0)), kBeyondUnderflow);
    const Real q = square_root(q_squared), decay = power_of_two(q * Real(-kLog2E));
    if (Halves == 1) return decay;
    return fma(decay, Halves == 3 ? q : fma(q_squared, Real(1.0 / 3), q), decay);
  }
};

struct matern12 : Matern<1> {};
struct matern32 : Matern<3> {};
struct matern52 : Matern<5> {};

struct poly {
  static constexpr Form kForm = Form::inner_product;
  static KP_INLINE double scale(double gamma) { return sqrt(gamma); }
  static KP_INLINE Real profile(Real u, Real coef0) {
    Real square = u + coef0, power = 1;
#pragma unroll
    for (int bits = kDegree; bits > 0; bits >>= 1, square *= square) {
      if (bits & 1) power *= square;
    }
    return power;
  }
};

struct linear {
  static constexpr Form kForm = Form::inner_product;
  static KP_INLINE double scale(double) { return 1; }
  static KP_INLINE Real profile(Real u, Real) { return u; }
};

struct spline {
  static constexpr Form kForm = Form::differences;
  static constexpr int kOrder = kDegree <= 20 ? kDegree : 0;  // a higher degree is poly's

  // Of the term, as a polynomial in w = (frac(d) - 1/2)^2.
  struct Coefficients {
    double of[kOrder + 1] = {-1};

    __host__ __device__ constexpr Coefficients() {
      for (int order = 1; order <= kOrder; ++order) {
        for (int j = order; j > 0; --j) of[j] = of[j - 1] / (-2.0 * j * (2 * j - 1));
        of[0] = 0;
        double power = 0.25;
        for (int j = 1; j <= order; ++j, power /= 4) of[0] -= of[j] * power / (2 * j + 1);
      }
    }
  };

  static KP_INLINE double scale(double) { return 1; }
  static KP_INLINE Real add_term(Real u, Real difference, Real) {
    constexpr Coefficients c;
    const Real from_half = fabs(difference - rint(difference)) - Real(0.5);
    Real sum = Real(c.of[kOrder]);
#pragma unroll
    for (int j = kOrder - 1; j >= 0; --j) sum = fma(sum, from_half * from_half, Real(c.of[j]));
    return u + sum;
  }
  static KP_INLINE Real profile(Real u, Real) { return u; }
};
