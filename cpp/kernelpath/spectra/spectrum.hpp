// What every least-squares solver ends in: for one fold, some eigenvalues theta of its operator,
// the targets b in that eigenbasis, and the maps back. There a model is g(theta) b, entry by entry,
// whatever the method. `evaluate` is the one place where that is computed.
//
// With a free intercept the operator is centred: every function loses its mean on the training
// rows, and the intercept gets it back.
#pragma once

#include "kernelpath/spectra/filter.hpp"

namespace kernelpath {

using Picks = Eigen::MatrixX<Index>;

// With k targets: a row of the errors, and a column of `gains`, for each position.
struct PathSummary {
  Matrix gains;               // g(theta)
  Matrix training_error;      // sum_i p_i (y_i - f_i)^2
  Matrix solver_error;        // an estimate of the root of sum_i p_i (f_i - exact f_i)^2
  Vector degrees_of_freedom;  // the trace of the smoother
};

class Spectrum {
 public:
  virtual ~Spectrum() = default;

  const Vector& values() const { return values_; }
  const Matrix& targets() const { return targets_; }

  // The trace of f(A) is, or is about, sum_i density_i f(theta_i).
  const Vector& density() const { return density_; }

  // The size of the most negative eigenvalue, which only an error in K produces.
  double rounding() const { return rounding_; }

  // Models in the eigenbasis. Column j k + c is target c under column picks(j, c) of `gains`.
  Matrix coordinates(const MatrixView& gains, const Picks& picks) const;

  // Such models' coefficients, and their predictions on the fold's held-out rows.
  virtual Matrix coefficients(const MatrixView& X) const = 0;
  virtual Matrix held_out(const MatrixView& X) const = 0;

  // The held-out predictions of every column of `gains` for every target, in the order of
  // `coordinates`. They are combined from those of a few filters, and so are off by up to `share`
  // of the model's training RMSE.
  Matrix held_out_path(const MatrixView& gains, double share) const;

  // What a free intercept gains under each model, as one row: minus the mean of the kernel's part.
  // `held_out` includes it.
  Matrix shifts(const MatrixView& X) const;

 protected:
  void set_values(const Vector& values);

  // Of each eigenvector's function, in the kernel's space.
  virtual Vector norms() const { return values_.cwiseAbs().cwiseSqrt(); }

  // For each column of g and each target.
  virtual Matrix training_error(const Vector& theta, const Matrix& g) const;

  // The same, where the targets reach beyond the spectrum and have these mean squares.
  Matrix unexplained(const Vector& theta, const Matrix& g, const Vector& squares) const;

  // Where the spectrum is approximate: the points x at which `error` needs the filter, and each
  // target's error in the predictions.
  virtual Vector error_points(const Filter&, double /*longest_time*/) const { return {}; }
  virtual Vector error(const Vector& /*theta*/, const Vector& /*g*/, const Vector& /*x*/,
                       const Vector& /*g_at_x*/) const {
    return Vector::Zero(targets_.cols());
  }

  void require_coordinates(const MatrixView& X) const {
    if (X.rows() != values_.size()) fail("the coordinates do not match the spectrum");
  }

  Vector values_, density_;
  Vector means_;  // of each eigenvector's function on the training rows, if the intercept is free
  Matrix targets_;
  double rounding_ = 0;

  friend PathSummary evaluate(const Spectrum&, const Filter&, const Vector&);
};

// Points that are evenly spaced in log x, from just under `top` to that many octaves below it.
Vector points_below(double top, double octaves, Index count);

// Neighbouring filters are nearly dependent, so G is about B M with few columns in B: 13 serve all
// of ridge's path where the eigenvalues span two decades. Row i of G counts by sizes_i > 0, and
// column j is off by at most allowed_j.
std::pair<Matrix, Matrix> few_filters(const MatrixView& G, const Vector& sizes,
                                      const Eigen::ArrayXd& allowed);

PathSummary evaluate(const Spectrum& spectrum, const Filter& filter, const Vector& positions);

// The same for several filters, one after the other.
PathSummary evaluate(const Spectrum& spectrum,
                     const std::vector<std::pair<Filter, Vector>>& curves);

}  // namespace kernelpath
