#include "kernelpath/solvers/recursion.hpp"

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/solvers/divergence.hpp"

namespace kernelpath {

Recursion::Recursion(const Operator& K, const Schedule& schedule, const Loss& loss, Matrix Y,
                     Matrix P, Vector intercepts, Vector steps, double intercept_step)
    : K_(K),
      schedule_(schedule),
      loss_(loss),
      Y_(std::move(Y)),
      P_(std::move(P)),
      steps_(std::move(steps)),
      intercept_step_(intercept_step),
      intercepts_(std::move(intercepts)),
      levels_(intercepts_) {
  const Index n = Y_.rows(), k = Y_.cols();
  if (K.cols() != n || K.rows() < n || P_.rows() != n || P_.cols() != k || steps_.size() != k ||
      intercepts_.size() != k) {
    fail("K, y, the weights and the steps differ in size");
  }
  c_ = v_ = Matrix::Zero(n, k);
  f_ = intercepts_.transpose().replicate(K.rows(), 1);
  f_change_ = Matrix::Zero(K.rows(), k);
  level_changes_ = Vector::Zero(k);
  initial_loss_ = training_loss();
}

void Recursion::advance(Index iterations) {
  const Index n = Y_.rows();
  for (Index done = 0; done < iterations; ++done) {
    checkpoint();
    const Move move = schedule_.at(double(++t_));

    // K is linear, so the look-ahead needs no product of its own.
    Matrix G =
        P_.cwiseProduct(loss_.residual(Y_, f_.topRows(n) + move.look_ahead * f_change_.topRows(n)));
    if (intercept_step_ > 0) {
      const Vector pull = G.colwise().sum();
      G -= P_ * pull.asDiagonal();
      level_changes_ = move.momentum * level_changes_ + move.gain * intercept_step_ * pull;
      levels_ += level_changes_;
    }

    v_ = move.momentum * v_ + move.gain * G * steps_.asDiagonal();
    c_ += v_;
    if (!c_.allFinite()) fail_diverged(steps_.maxCoeff(), double(t_));

    Matrix f = K_.apply(c_);
    if (intercept_step_ > 0) {
      intercepts_ = levels_ - P_.cwiseProduct(f.topRows(n)).colwise().sum().transpose();
    }
    f.rowwise() += intercepts_.transpose();
    f_change_ = f - f_;
    f_ = std::move(f);
    require_stable();
  }
}

Vector Recursion::training_loss() const {
  return P_.cwiseProduct(loss_.value(Y_, f_.topRows(Y_.rows()))).colwise().sum();
}

void Recursion::require_stable() const {
  const Vector loss = training_loss();
  for (Index j = 0; j < loss.size(); ++j) {
    if (!has_diverged(schedule_, loss[j], initial_loss_[j])) continue;
    if (c_.col(j).dot(f_.col(j).head(Y_.rows())) < intercepts_[j] * c_.col(j).sum())
      fail_indefinite();
    fail_diverged(steps_[j], double(t_));
  }
}

}  // namespace kernelpath
