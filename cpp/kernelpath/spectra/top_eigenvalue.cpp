#include "kernelpath/spectra/top_eigenvalue.hpp"

#include <random>

#include "kernelpath/solvers/divergence.hpp"
#include "kernelpath/spectra/band_eigen.hpp"

namespace kernelpath {
namespace {

// A flat spectrum converges slowly, but after m steps from a random start the chance of being short
// by the margin e is below 1.65 sqrt(n) exp(-sqrt(e) (2m - 1)), which is 1e-6 sqrt(n) here.
constexpr Index kMostSteps = 100;

Matrix starting_vector(const VectorView& p) {
  std::mt19937_64 generator;  // the standard fixes its output
  const double spread = 1 / std::sqrt(double(p.size()));
  Matrix start = p.cwiseSqrt();
  for (double& entry : start.reshaped()) entry += spread * (std::ldexp(generator(), -64) - 0.5);
  return start;
}

}  // namespace

// The process settles on a lower eigenvalue only if its start is as close to orthogonal to the top
// eigenvector as this tolerance, so the tolerance is far tighter than the value itself needs.
TopEigenvalue::TopEigenvalue(const Operator& K, const VectorView& p, Centring centring)
    : Lanczos(K, p, Matrix(p.size(), 0), starting_vector(p), {}, centring),
      tolerance_(K.single_precision() ? 1e-6 : 1e-8) {}

void TopEigenvalue::after_step() {
  const BandEigen eigen(T());
  Index top = 0;
  value_ = eigen.values().maxCoeff(&top);
  const Matrix last_row = eigen.to_eigenbasis(Vector::Unit(size(), size() - 1));
  residual_ = T().below.back().norm() * std::abs(last_row(top, 0));
  require_nearly_definite(eigen.values().minCoeff(),
                          std::max(value_ + residual_, uncentred_size()));
  converged_ = residual_ <= tolerance_ * value_ || size() >= kMostSteps;
}

double TopEigenvalue::upper_bound() const {
  return (1 + kMargin) * (value_ + (running() ? residual_ : 0));
}

}  // namespace kernelpath
