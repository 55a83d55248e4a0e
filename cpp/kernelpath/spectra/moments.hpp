// The spectrum of a least-squares problem on m features, from sums over its rows.
//
// With C the mean of phi phi' and b the mean of phi y, every method's weights are g(C) b. C is only
// m x m, so its eigenvalues are known whole, and no model has a solver's error.
#pragma once

#include <optional>

#include "kernelpath/gram/operator.hpp"
#include "kernelpath/spectra/spectrum.hpp"

namespace kernelpath {

// The weighted means over some rows, of products of the columns s (of size m) and y - offset.
class Moments {
 public:
  // `sums` is the lower triangle of the sums for [s | 1 | y], and is borrowed.
  Moments(Points<double> sums, Index m);

  double weight() const { return sums_(m_, m_); }
  Vector summand() const;  // the mean of s
  Vector target() const;   // the mean of y

  // The mean of s s', or its covariance if `centred`, as a lower triangle. The whole mean times V.
  Matrix square(bool centred) const;
  Matrix square_times(const MatrixView& V) const;

  Matrix cross(const Vector& offset) const;          // the mean of s (y - offset)'
  Vector target_square(const Vector& offset) const;  // the mean of (y - offset)^2

 private:
  Points<double> sums_;
  Index m_, k_;
};

class MomentSpectrum final : public Spectrum {
 public:
  // The summed columns are s = L phi, where an empty lower triangle L stands for the identity.
  // `values` and `vectors` decompose C. `held_out_features` is phi on a sample of the held-out
  // rows.
  MomentSpectrum(const Vector& values, Borrowed vectors, Borrowed L, const Moments& training,
                 Vector offset, bool centred, std::optional<Moments> held_out,
                 const Operator* held_out_features);

  // The features' weights.
  Matrix coefficients(const MatrixView& X) const override;
  Matrix held_out(const MatrixView& X) const override;

  // The mean squared error of each column of X, on all the held-out rows.
  Vector held_out_error(const MatrixView& X) const;

 private:
  Matrix training_error(const Vector& theta, const Matrix& g) const override;

  Borrowed vectors_, L_;
  Vector offset_, variance_;
  std::optional<Moments> held_out_;
  const Operator* held_out_features_;
};

}  // namespace kernelpath
