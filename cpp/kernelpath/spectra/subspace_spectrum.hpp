// The spectrum of a Subspace for one target, on which any method is evaluated.
//
// Let A be the fold's operator with the kernel F F' + G G', and h(x) = x g(x). To first order, the
// exact predictions differ by a function of A applied to the remainder times
//
//   w(x) = h[x, A] y,   where h[x, y] is a divided difference and x ranges over the spectrum.
//
// For ridge, w is the residual over (x + alpha). The remainder vanishes on the directions Q, and is
// about rho elsewhere, so the estimate is the largest sqrt(rho min(x, rho)) |(I - Q Q') w(x)|. The
// w(x) that attains it is the direction to add next.
//
// The moments are themselves reduced to a rational Krylov basis. The error of that is measured
// against a shorter basis, and added.
#pragma once

#include "kernelpath/spectra/spectrum.hpp"
#include "kernelpath/spectra/subspace.hpp"

namespace kernelpath {

// It shows the fold as it was when this was made, and fails once the fold has been corrected.
class SubspaceSpectrum final : public Spectrum {
 public:
  // Each fold's spectrum for each target, which serves these effective times. Any filter but ridge
  // needs the shortest to be 0.
  static std::vector<std::vector<std::unique_ptr<SubspaceSpectrum>>> of(
      const std::vector<std::shared_ptr<const Subspace>>& folds, const Factor::Indices& pivots,
      double shortest, double longest, Index depth);

  SubspaceSpectrum(std::shared_ptr<const Subspace> fold, Factor::Indices pivots, Index target,
                   const Matrix& basis);

  Matrix coefficients(const MatrixView& X) const override;
  Matrix held_out(const MatrixView& X) const override;
  Matrix predictions(const Factor::Indices& rows, const MatrixView& X) const;

  // A column for each position and x, whose new part has the length of the estimate times the
  // position's weight.
  Matrix needs(const Filter& filter, const Vector& positions, const Vector& weights) const;

  // The length of the longest new part among such columns, and a few of them that span the most.
  // Each adds at least `least_share` of that length.
  std::pair<double, Matrix> greatest(const Matrix& needs, Index count, double least_share) const;

  Directions directions(const Matrix& needs) const;

  // The error of the rational Krylov basis alone, at each position.
  Vector basis_error(const Filter& filter, const Vector& positions) const;

 private:
  Vector norms() const override { return Vector::Ones(values_.size()); }
  Matrix training_error(const Vector& theta, const Matrix& g) const override;
  Vector error_points(const Filter& filter, double longest_time) const override;
  Vector error(const Vector& theta, const Vector& g, const Vector& x,
               const Vector& g_at_x) const override;

  // These take x and g(x) at all the error points.
  Matrix needs_at(const Vector& theta, const Vector& g, const Vector& x,
                  const Vector& g_at_x) const;
  double basis_error_at(const Vector& g, const Vector& g_at_x) const;

  const std::shared_ptr<const Subspace> fold_;
  const Factor::Indices pivots_;
  const Index target_;
  const double top_, remainder_, variance_;
  Matrix Z_;      // the Ritz vectors, as weights of the features
  Matrix fresh_;  // the inner products of the new parts of y and of their functions

  // The shorter basis: its Ritz values, and the model of each under a gain of 1, in Z's terms.
  Vector short_values_;
  Matrix short_models_;
};

}  // namespace kernelpath
