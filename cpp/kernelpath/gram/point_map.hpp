// Moves points to the coordinates in which a tile is a plain inner product.
//
// For a squared distance, with x' = sqrt(2) s (x - centre) and h = -|x'|^2 / 2,
//   u = -|s (x - z)|^2 = h_x + h_z + x'.z'
// The centre is a median of the columns' points, so that no outlier and no test row moves it.
// For an angle, x' = x / |x|, and h = |x|.
#pragma once

#include <vector>

#include "kernelpath/gram/length.hpp"
#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

template <class T>
class PointMap {
 public:
  // An offset this low marks a point whose norm would overflow. It maps to the origin.
  static constexpr T kOutOfRange = -std::numeric_limits<T>::max() / 16;

  PointMap(Form form, const Vector& scales, const Points<T>& Z)
      : expands_(form == Form::squared_distance),
        normalises_(form == Form::angle),
        centre_(expands_ ? sample_median(Z) : Vector::Zero(Z.cols())),
        factor_(expands_ || form == Form::inner_product ? scales : Vector::Ones(Z.cols())) {
    if (expands_) factor_ *= std::numbers::sqrt2;
  }

  // Writes x' and returns h, which is 0 for the forms that do not use it.
  T operator()(const T* point, T* to) const {
    using Coordinates = Eigen::Array<T, Eigen::Dynamic, 1>;
    const Eigen::Map<const Coordinates> x(point, centre_.size());
    Eigen::Map<Coordinates> mapped(to, centre_.size());
    if (normalises_) {
      const double length = length_of(std::span(point, centre_.size()));
      mapped = x * T(inverse_or_zero(length));
      return T(length);
    }
    double squared_norm = 0;
#pragma omp simd reduction(+ : squared_norm)
    for (Index k = 0; k < x.size(); ++k) {
      mapped[k] = T((x[k] - centre_[k]) * factor_[k]);
      squared_norm += double(mapped[k]) * mapped[k];
    }
    if (!expands_) return 0;
    if (-squared_norm / 2 > kOutOfRange) return T(-squared_norm / 2);
    mapped.setZero();
    return kOutOfRange;
  }

 private:
  static Vector sample_median(const Points<T>& Z) {
    constexpr Index kSample = 63;
    std::vector<T> sample(std::min(kSample, Z.rows()));
    const Index size = std::ssize(sample);
    Vector median(Z.cols());
    for (Index k = 0; k < Z.cols(); ++k) {
      for (Index i = 0; i < size; ++i) sample[i] = Z(i * Z.rows() / size, k);
      std::nth_element(sample.begin(), sample.begin() + size / 2, sample.end());
      median[k] = sample[size / 2];
    }
    return median;
  }

  bool expands_, normalises_;
  Vector centre_, factor_;
};

}  // namespace kernelpath
