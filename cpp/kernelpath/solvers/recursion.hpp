// The one loop behind every schedule, run directly on K: one product an iteration.
//
// Each column has its own target, weights, intercept and step. A fold is a column whose held-out
// rows have weight zero, and its predictions on those rows come with every product.
//
// A free intercept is one more coordinate. The kernel's part is then centred on the training rows,
// so that the two are orthogonal and each has its own step.
#pragma once

#include "kernelpath/gram/operator.hpp"
#include "kernelpath/solvers/losses.hpp"
#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

class Recursion {
 public:
  // Y and P are n x k, and each column of P sums to 1. K may have more rows than n. The intercepts
  // are free if `intercept_step` is positive.
  Recursion(const Operator& K, const Schedule& schedule, const Loss& loss, Matrix Y, Matrix P,
            Vector intercepts, Vector steps, double intercept_step = 0);

  void advance(Index iterations);

  Index iteration() const { return t_; }
  const Matrix& coefficients() const { return c_; }
  const Matrix& predictions() const { return f_; }
  const Vector& intercepts() const { return intercepts_; }
  Vector training_loss() const;

 private:
  void require_stable() const;

  const Operator& K_;
  const Schedule& schedule_;
  const Loss& loss_;
  const Matrix Y_, P_;
  const Vector steps_;
  const double intercept_step_;
  Index t_ = 0;
  Matrix c_, v_, f_, f_change_;
  Vector intercepts_, levels_, level_changes_;  // a level is the intercept of the centred model
  Vector initial_loss_;
};

}  // namespace kernelpath
