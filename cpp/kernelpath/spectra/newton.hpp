// Ridge with any convex loss: the c with lambda c = p residual(y, K c + b), along a falling lambda.
//
// With H the loss's curvature, a Newton step d solves (lambda + H K) d = p residual - lambda c.
// Each product adds one direction (lambda + H F F')^-1 (what is left of the right side), for the
// landmarks' factor F. The step minimises the objective's quadratic model over those directions, so
// it descends however poor F is, and H may be singular, as Huber's is.
//
// A fit is one fold's columns that the loss joins. The fits share products, each at its own pace.
#pragma once

#include <vector>

#include "kernelpath/solvers/losses.hpp"
#include "kernelpath/spectra/factor.hpp"

namespace kernelpath {

class Newton {
 public:
  // Y and P are n x k, and each column of P sums to 1. K may have more rows than n. K and F are
  // borrowed. F may grow between products, and several threads read it at once, so it must be a
  // `host_factor`. It starts from the coefficients C, which costs a
  // product unless they are 0.
  Newton(const Operator& K, const Factor& F, const Loss& loss, const Matrix& Y, const Matrix& P,
         const Matrix& C, const Vector& intercepts, bool free_intercept);
  ~Newton();

  // Moves on to each column's lambda. A fit is done when its error, in the norm of the objective's
  // Hessian, is within `tolerance` of the RMS of its residuals, or rounding ends its progress.
  // `top` is about the largest eigenvalue of K diag(p).
  void aim(const Vector& lambdas, double tolerance, double top);

  bool running() const;
  void advance();  // one product

  Matrix coefficients() const;
  Matrix predictions() const;  // for all the rows of K
  Vector intercepts() const;
  Vector training_loss() const;
  Vector errors() const;  // in that norm

 private:
  class Fit;

  template <class Read>
  Matrix joined(Read read) const;

  const Operator& K_;
  const Factor& F_;
  const Index width_;
  std::vector<Fit> fits_;
};

}  // namespace kernelpath
