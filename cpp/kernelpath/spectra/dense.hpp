// A spectrum that is known whole, with its maps back as plain matrices.
#pragma once

#include "kernelpath/spectra/spectrum.hpp"

namespace kernelpath {

class DenseSpectrum final : public Spectrum {
 public:
  // The eigenvectors may span less than all the rows: `outside` is each target's mean square beyond
  // them. The maps have a column for each eigenvalue, and are borrowed.
  DenseSpectrum(const Vector& values, Matrix targets, Vector outside, Vector means,
                Borrowed to_coefficients, Borrowed to_held_out);

  Matrix coefficients(const MatrixView& X) const override;
  Matrix held_out(const MatrixView& X) const override;

  // The mean squared error against the centred Y under the weights p, for each column of `gains`
  // and each target. No prediction is stored.
  Matrix squared_errors(const MatrixView& gains, const MatrixView& Y, const Vector& p) const;

 private:
  Matrix training_error(const Vector& theta, const Matrix& g) const override;

  Vector outside_;
  Borrowed to_coefficients_, to_held_out_;
};

// How an intercept is fitted: not at all, as the mean of y beforehand, or freely with the model.
enum class Intercept { none, mean, free };

// Ridge's prediction of each row from all the others, without refitting. With H the smoother,
//
//   y_i - prediction_i = ((I - H) y)_i / (1 - H_ii),   H = S^-1 U theta g(theta) U' S
//
// A free intercept adds p_i to H_ii. A mean that is taken beforehand moves when row i is left out,
// which adds y_i p_i / (1 - p_i) times a constant to the centred y.
class LeaveOneOut {
 public:
  // U holds the eigenvectors, p > 0 sums to 1, and Y is centred. U and the spectrum are borrowed.
  LeaveOneOut(const Spectrum& spectrum, Borrowed U, Vector p, Matrix Y, Intercept intercept);

  // The arguments and columns are those of Spectrum::coordinates.
  Matrix predictions(const MatrixView& gains, const Picks& picks) const;

  // As DenseSpectrum's, with equal weights.
  Matrix squared_errors(const MatrixView& gains) const;

 private:
  // For each column of the fitted shares theta g: 1 - H_ii, and what multiplies y_i in (I - H) y.
  std::pair<Matrix, Matrix> corrections(const Matrix& shares) const;

  const Spectrum& spectrum_;
  Borrowed U_;
  Vector p_;
  Matrix Y_;
  Intercept intercept_;
};

}  // namespace kernelpath
