// The marginal likelihood of a few hundred rows under a Gaussian process, and its gradient.
//
// Each of the k targets has the covariance s^2 C, with C = K + alpha / weights and the likeliest s
// of its own. With c = C^-1 y, and up to a constant,
//   -log likelihood = sum over the targets of (n log(y'c) + log det C) / 2,
// whose derivative by C is the sum of (C^-1 - n c c' / y'c) / 2.
#pragma once

#include "kernelpath/widths/pairs.hpp"

namespace kernelpath {

struct Surprise {
  double value;  // -log likelihood; infinite if C is not definite
  RowMatrix<double> by_points;
  double by_log_alpha = 0;
};

class Likelihood {
 public:
  // No target may be all zeros.
  Likelihood(const KernelParameters& kernel, const RowMatrix<double>& Y, Vector weights);

  Surprise operator()(const Points<double>& X, double alpha);

 private:
  const std::unique_ptr<Pairs> pairs_;
  const RowMatrix<double> targets_;  // one in each row
  const Vector weights_;
  PaddedSquare inverse_, root_;
};

}  // namespace kernelpath
