// The spectrum of a Lanczos run, on which any method is replayed: g(A) b is about V g(T) V' b, with
// b = sqrt(p) y.
//
// That is the Gauss rule, and it aims at the coefficients. The Radau rule aims at the predictions:
// it borders T with B and the block that makes it singular, so that it stands for the Nystroem
// approximation of A on V. At the same number of products its predictions are about ten times
// closer. Both are exact for the first iterations, one for each product.
//
// The error of either is a function of A applied to the next Lanczos block. With the Ritz pairs
// (theta_i, z_i), and f[x, y] a divided difference, that function is
//
//   D_f(x) = sum_i f[x, theta_i] (last block of z_i) (z_i' V' b)
//
// and the estimate is its largest size over the spectrum.
#pragma once

#include "kernelpath/spectra/band_eigen.hpp"
#include "kernelpath/spectra/spectrum.hpp"

namespace kernelpath {

enum class Quadrature { gauss, radau };

// It shows the process as it was when this was made. The density is estimated from the probes.
class RitzSpectrum final : public Spectrum {
 public:
  // `top` bounds the eigenvalues of A.
  RitzSpectrum(std::shared_ptr<const Lanczos> process, double top, Quadrature quadrature);

  Matrix coefficients(const MatrixView& X) const override;
  Matrix held_out(const MatrixView& X) const override;

 private:
  bool border(BlockTridiagonal& T);
  Matrix in_lanczos_basis(const MatrixView& X) const;
  Vector error_points(const Filter& filter, double longest_time) const override;
  Vector error(const Vector& theta, const Vector& g, const Vector& x,
               const Vector& g_at_x) const override;

  const std::shared_ptr<const Lanczos> process_;
  const Index size_;
  double top_;
  bool bordered_ = false;
  BandEigen eigen_;
  Vector mixture_;  // of the targets
  Matrix leak_;     // a row for each Ritz vector: how it couples to what lies outside the space
  Matrix fold_;     // T^-1 E B', which carries the border's coordinates back into V
};

}  // namespace kernelpath
