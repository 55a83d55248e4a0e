// 2^x for x <= 0 (or above it by rounding), as 2^n p(x - n). Exactly 1 at 0, and 0 at -infinity.
#pragma once

#include "kernelpath/runtime/simd.hpp"

namespace kernelpath {
namespace detail {

// Minimax fits of 2^f = 1 + c_1 f + c_2 f^2 + ..., with relative errors of 1e-7 and 3e-16.
#if defined(__AVX512F__)  // f in [0, 1)
inline constexpr std::array kExp2Float{0.693151312f, 0.240164448f, 0.0557999193f, 0.00901702402f,
                                       0.00186713233f};
inline constexpr std::array kExp2Double{
    0.693147180559909,     0.2402265069609468,    0.05550410863258449,    0.009618129384471097,
    0.0013333544569675347, 0.0001540393974465658, 1.5244895720985592e-05, 1.3310801215890143e-06,
    9.469650303209945e-08, 9.935328460086442e-09};
#else  // f in [-1/2, 1/2]
inline constexpr std::array kExp2Float{0.693146978f, 0.240222421f, 0.0555073381f, 0.00967151393f,
                                       0.00132647084f};
inline constexpr std::array kExp2Double{
    0.6931471805599492,     0.240226506959091,      0.05550410866448175,    0.009618129107983146,
    0.0013333558225809333,  0.00015403529994264457, 1.5252659423067633e-05, 1.3215653576687206e-06,
    1.0208323792209512e-07, 7.038183678439454e-09};
#endif

template <class T, std::size_t N>
KP_INLINE Pack<T> one_plus_series(const std::array<T, N>& c, Pack<T> f) {
  Pack<T> sum = c[N - 1];
  KP_UNROLLED_FOR (int k = int(N) - 2; k >= 0; --k) sum = sum * f + c[k];
  return sum * f + T(1);
}

KP_INLINE Pack<float> exp2_fraction(Pack<float> f) { return one_plus_series(kExp2Float, f); }
KP_INLINE Pack<double> exp2_fraction(Pack<double> f) { return one_plus_series(kExp2Double, f); }

#if defined(__AVX512F__)
inline constexpr int kRoundDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
KP_INLINE Register<float> above_floor(Register<float> x) { return _mm512_reduce_ps(x, kRoundDown); }
KP_INLINE Register<double> above_floor(Register<double> x) {
  return _mm512_reduce_pd(x, kRoundDown);
}
KP_INLINE Register<float> times_exp2_floor(Register<float> a, Register<float> x) {
  return _mm512_scalef_ps(a, x);
}
KP_INLINE Register<double> times_exp2_floor(Register<double> a, Register<double> x) {
  return _mm512_scalef_pd(a, x);
}
#endif

}  // namespace detail

template <class T>
KP_INLINE Pack<T> exp2(Pack<T> x) {
#if defined(__AVX512F__)
  Pack<T> fraction;
  KP_UNROLLED_FOR (int p = 0; p < Pack<T>::kParts; ++p) {
    fraction.part[p] = detail::above_floor(x.part[p]);
  }
  const Pack<T> mantissa = detail::exp2_fraction(fraction);
  KP_EACH_PART(detail::times_exp2_floor(mantissa.part[p], x.part[p]));
#else
  // The low bits of `shifted` hold n + bias, which is the exponent field of 2^n (0 at n = -bias).
  constexpr T kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr T kShift = kRoundingShift<T> + kBias;
  constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
  x = max(x, -kBias);
  const Pack<T> shifted = x + kShift;
  const Pack<T> mantissa = detail::exp2_fraction(x - (shifted - kShift));
  KP_EACH_PART(mantissa.part[p] * Register<T>(BitsOf<T>(shifted.part[p]) << kMantissaBits));
#endif
}

}  // namespace kernelpath
