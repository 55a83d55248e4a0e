// Register<T> is one hardware vector, and Pack<T> is four that act as one.
// Four independent chains hide the latency of a polynomial.
#pragma once

#include <array>
#include <limits>
#include <type_traits>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include "kernelpath/runtime/types.hpp"

#define KP_INLINE inline __attribute__((always_inline))
#define KP_UNROLLED_FOR(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)

namespace kernelpath {

#if defined(__AVX512F__)
inline constexpr const char* kInstructionSet = "avx512";
inline constexpr int kRegisterBytes = 64, kRegisterCount = 32;
#elif defined(__AVX2__)
inline constexpr const char* kInstructionSet = "avx2";
inline constexpr int kRegisterBytes = 32, kRegisterCount = 16;
#elif defined(__aarch64__)
inline constexpr const char* kInstructionSet = "baseline";
inline constexpr int kRegisterBytes = 16, kRegisterCount = 32;
#else
inline constexpr const char* kInstructionSet = "baseline";
inline constexpr int kRegisterBytes = 16, kRegisterCount = 16;
#endif

template <class T>
struct RegisterOf {
  typedef T type __attribute__((vector_size(kRegisterBytes)));
  typedef T unaligned __attribute__((vector_size(kRegisterBytes), aligned(alignof(T)), may_alias));
};
template <class T>
using Register = typename RegisterOf<T>::type;

template <class T>
using BitsOf = Register<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

template <class T>
inline constexpr Index kLanes = kRegisterBytes / sizeof(T);

template <class T>
KP_INLINE Register<T> load_register(const T* from) {
  return *reinterpret_cast<const typename RegisterOf<T>::unaligned*>(from);
}

template <class T>
KP_INLINE void store_register(T* to, Register<T> value) {
  *reinterpret_cast<typename RegisterOf<T>::unaligned*>(to) = value;
}

// A register of T, from values that are stored in T or in float32.
template <class T, class Stored>
KP_INLINE Register<T> load_as(const Stored* from) {
  if constexpr (std::is_same_v<T, Stored>) {
    return load_register(from);
  } else {
#if defined(__AVX512F__)  // GCC would convert each half apart
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    return Register<T>{from[0], from[1]};
#endif
  }
}

template <class R>
KP_INLINE auto sum_of_lanes(R x) {
  using T = std::remove_cvref_t<decltype(x[0])>;
  return Eigen::Array<T, kLanes<T>, 1>::Map(reinterpret_cast<const T*>(&x)).sum();
}

// Adds a register to sums in its own precision, or in float64.
template <class T, class Sum>
KP_INLINE void add_to(Sum* sums, Register<T> value) {
  if constexpr (std::is_same_v<T, Sum>) {
    store_register(sums, load_register(sums) + value);
  } else {
    typedef Sum Wide
        __attribute__((vector_size(kLanes<T> * sizeof(Sum)), aligned(sizeof(Sum)), may_alias));
    *reinterpret_cast<Wide*>(sums) += __builtin_convertvector(value, Wide);
  }
}

template <class R>
KP_INLINE R larger(R a, R b) {
#if defined(__AVX2__) && !defined(__AVX512F__)  // GCC would emit a compare and a blend
  if constexpr (sizeof(a[0]) == 4) return _mm256_max_ps(a, b);
  if constexpr (sizeof(a[0]) == 8) return _mm256_max_pd(a, b);
#else
  return a > b ? a : b;
#endif
}

#define KP_EACH_PART(expression)                                                     \
  Pack<T> result;                                                                    \
  KP_UNROLLED_FOR (int p = 0; p < Pack<T>::kParts; ++p) result.part[p] = expression; \
  return result

template <class T>
struct Pack {
  static constexpr int kParts = 4;
  static constexpr Index kSize = kParts * kLanes<T>;
  Register<T> part[kParts];

  Pack() = default;
  KP_INLINE Pack(T scalar) {
    KP_UNROLLED_FOR (int p = 0; p < kParts; ++p) part[p] = scalar - Register<T>{};
  }
  static KP_INLINE Pack load(const T* from) { KP_EACH_PART(load_register(from + p * kLanes<T>)); }
  KP_INLINE void store(T* to) const {
    KP_UNROLLED_FOR (int p = 0; p < kParts; ++p) store_register(to + p * kLanes<T>, part[p]);
  }

  friend KP_INLINE Pack operator+(Pack a, Pack b) { KP_EACH_PART(a.part[p] + b.part[p]); }
  friend KP_INLINE Pack operator-(Pack a, Pack b) { KP_EACH_PART(a.part[p] - b.part[p]); }
  friend KP_INLINE Pack operator*(Pack a, Pack b) { KP_EACH_PART(a.part[p] * b.part[p]); }
  friend KP_INLINE Pack operator/(Pack a, Pack b) { KP_EACH_PART(a.part[p] / b.part[p]); }
  friend KP_INLINE Pack operator-(Pack a) { KP_EACH_PART(-a.part[p]); }
  friend KP_INLINE Pack max(Pack a, Pack b) { KP_EACH_PART(larger(a.part[p], b.part[p])); }
  friend KP_INLINE Pack min(Pack a, Pack b) {
    KP_EACH_PART(a.part[p] < b.part[p] ? a.part[p] : b.part[p]);
  }
};

// For values that are used twice. With AVX2, GCC would load them for each use, and loads would
// bind.
template <class T>
KP_INLINE Pack<T> load_once(const T* from) {
  Pack<T> values = Pack<T>::load(from);
#if defined(__AVX2__) && !defined(__AVX512F__)
  KP_UNROLLED_FOR (int p = 0; p < Pack<T>::kParts; ++p) asm("" : "+x"(values.part[p]));
#endif
  return values;
}

template <class T>
KP_INLINE Pack<T> abs(Pack<T> x) {
  const auto magnitude = ~BitsOf<T>{} >> 1;
  KP_EACH_PART(Register<T>(BitsOf<T>(x.part[p]) & magnitude));
}

// -1, 0 or 1.
template <class T>
KP_INLINE Pack<T> sign(Pack<T> x) {
  const Register<T> zero{};
  const auto sign_bit = ~(~BitsOf<T>{} >> 1), one = BitsOf<T>(zero + 1);
  KP_EACH_PART(x.part[p] == zero ? zero : Register<T>((BitsOf<T>(x.part[p]) & sign_bit) | one));
}

template <class T>
KP_INLINE T sum_of(Pack<T> x) {
  return sum_of_lanes((x.part[0] + x.part[1]) + (x.part[2] + x.part[3]));
}

// For finite x >= 0, to about the last place. AVX-512's own root takes up to 37 cycles, so there
// Newton's steps refine an estimate of 14 bits.
template <class T>
KP_INLINE Pack<T> sqrt(Pack<T> x) {
#if defined(__AVX512F__)
  Pack<T> inverse = max(x, std::numeric_limits<T>::min());
  KP_UNROLLED_FOR (Register<T>& part : inverse.part) {
    if constexpr (sizeof(T) == 4) part = _mm512_rsqrt14_ps(part);
    if constexpr (sizeof(T) == 8) part = _mm512_rsqrt14_pd(part);
  }
  Pack<T> root = x * inverse, half_inverse = inverse * T(0.5);
  if constexpr (sizeof(T) == 8) {
    const Pack<T> error = T(0.5) - root * half_inverse;
    root = root * error + root;
    half_inverse = half_inverse * error + half_inverse;
  }
  return (x - root * root) * half_inverse + root;
#else
  using Lanes = Eigen::Array<T, Pack<T>::kSize, 1>;
  Lanes lanes;
  x.store(lanes.data());
  lanes = lanes.sqrt();
  return Pack<T>::load(lanes.data());
#endif
}

// The nearest integer, for |x| < 2^(digits - 2): adding 1.5 * 2^(digits - 1) drops the fraction.
template <class T>
inline constexpr T kRoundingShift = T(3) * T(1LL << (std::numeric_limits<T>::digits - 2));

template <class T>
KP_INLINE Pack<T> nearest_integer(Pack<T> x) {
  return (x + kRoundingShift<T>)-kRoundingShift<T>;
}

// A bit for each lane of x that is above the limit.
KP_INLINE unsigned lanes_above(Pack<double> x, double limit) {
  unsigned bits = 0;
  KP_UNROLLED_FOR (int p = 0; p < Pack<double>::kParts; ++p) {
#if defined(__AVX512F__)
    const unsigned own = _mm512_cmp_pd_mask(x.part[p], _mm512_set1_pd(limit), _CMP_GT_OQ);
#elif defined(__AVX2__)
    const unsigned own = _mm256_movemask_pd(Register<double>(x.part[p] > limit));
#else
    const unsigned own = (x.part[p][0] > limit) + 2 * (x.part[p][1] > limit);
#endif
    bits |= own << p * kLanes<double>;
  }
  return bits;
}

// Whether any lane of x is above the limit.
template <class T>
KP_INLINE bool any_above(Pack<T> x, T limit) {
  using Lanes = Eigen::Array<T, Pack<T>::kSize, 1>;
  Lanes lanes;
  x.store(lanes.data());
  return lanes.maxCoeff() > limit;
}

}  // namespace kernelpath
