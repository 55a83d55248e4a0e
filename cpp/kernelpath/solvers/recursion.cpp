#include "kernelpath/solvers/recursion.hpp"

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/solvers/divergence.hpp"

namespace kernelpath {

Recursion::Recursion(const Operator& K, const Schedule& schedule, const Loss& loss, Matrix Y,
                     Matrix P, Vector intercepts, Vector steps)
    : K_(K),
      schedule_(schedule),
      loss_(loss),
      Y_(std::move(Y)),
      P_(std::move(P)),
      intercepts_(std::move(intercepts)),
      steps_(std::move(steps)) {
  const Index n = Y_.rows(), k = Y_.cols();
  if (K.cols() != n || K.rows() < n || P_.rows() != n || P_.cols() != k || steps_.size() != k ||
      intercepts_.size() != k) {
    fail("K, y, the weights and the steps differ in size");
  }
  c_ = v_ = Matrix::Zero(n, k);
  Kc_ = Kv_ = Matrix::Zero(K.rows(), k);
  initial_loss_ = training_loss();
}

void Recursion::advance(Index iterations) {
  const Index n = Y_.rows();
  for (Index done = 0; done < iterations; ++done) {
    checkpoint();
    const Move move = schedule_.at(double(++t_));

    // K is linear, so the look-ahead needs no product of its own.
    Matrix ahead = Kc_.topRows(n) + move.look_ahead * Kv_.topRows(n);
    ahead.rowwise() += intercepts_.transpose();
    const Matrix G = P_.cwiseProduct(loss_.residual(Y_, ahead));

    v_ = move.momentum * v_ + move.gain * G * steps_.asDiagonal();
    c_ += v_;
    if (!c_.allFinite()) fail_diverged(steps_.maxCoeff(), double(t_));

    Matrix Kc = K_.apply(c_);
    Kv_ = Kc - Kc_;
    Kc_ = std::move(Kc);
    require_stable();
  }
}

Vector Recursion::training_loss() const {
  const Matrix F = Kc_.topRows(Y_.rows()).rowwise() + intercepts_.transpose();
  return P_.cwiseProduct(loss_.value(Y_, F)).colwise().sum();
}

void Recursion::require_stable() const {
  const Vector loss = training_loss();
  for (Index j = 0; j < loss.size(); ++j) {
    if (!has_diverged(schedule_, loss[j], initial_loss_[j])) continue;
    if (c_.col(j).dot(Kc_.col(j).head(Y_.rows())) < 0) fail_indefinite();
    fail_diverged(steps_[j], double(t_));
  }
}

}  // namespace kernelpath
