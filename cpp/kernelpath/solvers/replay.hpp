// Any method's path from one Lanczos run: g(A) b is about V g(T) V' b, with b = sqrt(p) y.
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

#include "kernelpath/solvers/band_eigen.hpp"
#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

enum class Quadrature { gauss, radau };

// One row for each position and one column for each target.
struct PathSummary {
  Matrix training_error;      // sum_i p_i (y_i - f_i)^2
  Matrix solver_error;        // an estimate of the root of sum_i p_i (f_i - exact f_i)^2
  Vector degrees_of_freedom;  // the trace of the smoother, estimated from the probes
};

// It shows the process as it was when this was made.
class Replay {
 public:
  // `top` bounds the eigenvalues of A.
  Replay(const Lanczos& process, double top, Quadrature quadrature);

  // A schedule and positions mean what they do in filter_values.
  PathSummary summary(const Schedule* schedule, double step, const Vector& positions) const;

  // Coordinates in V. Column j k + c is position j of target c.
  Matrix coordinates(const Schedule* schedule, double step, const Vector& positions) const;

  // The trace of f(A) is about sum_i density_i f(nodes_i).
  const Vector& nodes() const { return eigen_.values(); }
  const Vector& density() const { return density_; }

 private:
  bool border(BlockTridiagonal& T);
  Vector safe_nodes(double longest_time) const;
  Vector solver_error(const Vector& theta, const Vector& g, const Vector& x,
                      const Vector& g_at_x) const;

  const Index size_;
  double top_;
  bool bordered_ = false;
  BandEigen eigen_;
  Vector density_;
  Matrix start_;  // Z' V' b
  Matrix leak_;   // a row for each Ritz vector: how it couples to what lies outside the space
  Matrix fold_;   // T^-1 E B', which carries the border's coordinates back into V
};

}  // namespace kernelpath
