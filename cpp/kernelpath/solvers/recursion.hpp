// The one loop behind every schedule, run directly on K: one product an iteration.
//
// Each column has its own target, weights, intercept and step. A fold is a column whose held-out
// rows have weight zero, and its predictions on those rows come with every product.
#pragma once

#include "kernelpath/gram/operator.hpp"
#include "kernelpath/solvers/losses.hpp"
#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

class Recursion {
 public:
  // Y and P are n x k, and each column of P sums to 1. K may have more rows than n.
  Recursion(const Operator& K, const Schedule& schedule, const Loss& loss, Matrix Y, Matrix P,
            Vector intercepts, Vector steps);

  void advance(Index iterations);

  Index iteration() const { return t_; }
  const Matrix& coefficients() const { return c_; }
  Matrix predictions() const { return Kc_.rowwise() + intercepts_.transpose(); }
  Vector training_loss() const;

 private:
  void require_stable() const;

  const Operator& K_;
  const Schedule& schedule_;
  const Loss& loss_;
  const Matrix Y_, P_;
  const Vector intercepts_, steps_;
  Index t_ = 0;
  Matrix c_, v_, Kc_, Kv_;
  Vector initial_loss_;
};

}  // namespace kernelpath
