// The bound behind step="auto": the top eigenvalue of A, converged by Lanczos, plus half a percent.
//
// It depends on A alone, so a fold's step equals a separate fit's, and a precomputed kernel's
// equals the named one's. The start is sqrt(p), which meets the top eigenvector of any
// non-negative kernel, plus a fixed pseudo-random vector for signed kernels.
#pragma once

#include "kernelpath/spectra/lanczos.hpp"

namespace kernelpath {

class TopEigenvalue final : public Lanczos {
 public:
  static constexpr double kMargin = 0.005;

  TopEigenvalue(const Operator& K, const VectorView& p, Centring centring = {});

  bool running() const override { return !converged_ && Lanczos::running(); }

  // If the process was cut short, the Ritz residual is added. It is 0 for a zero matrix.
  double upper_bound() const;

 private:
  void after_step() override;

  const double tolerance_;
  double value_ = 0, residual_ = 0;
  bool converged_ = false;
};

}  // namespace kernelpath
