// Stochastic approximation on a stream, with several steps racing as columns of one pass.
//
// Row i is predicted, scored and then learned. With f_i = m + sum_{j<i} a_j (K_ij + c_j):
//
//   a_i = gamma_i residual(y_i, f_i)        for each step of the grid
//   the mean of the iterates predicts f_i - (1 / i) sum_{j<i} j a_j (K_ij + c_j)
//
// So a row of W holds the a_i, by step and then by target, followed by the i a_i if a mean is
// wanted. The intercept is the running mean m of y, and a learned part: the constant c_j, a share
// of the running mean of K_jj, that is added to the kernel. Every quantity depends on the rows so
// far and on nothing else, which is why it does not matter how the stream is cut into chunks.
//
// A step may forget: after each row, all its a_j are multiplied by its `keep`, except in the
// intercept. The formula for the mean then fails, so only its last iterate races.
#pragma once

#include <span>

#include "kernelpath/gram/operator.hpp"

namespace kernelpath {

using Values = std::span<const double>;

// What is descended. Classes that descend the squared loss race by the squared hinge.
enum class StreamLoss { squared, squared_classes, logistic };

// With v_i = w_i / (the mean weight so far) and s_i = K_ii + c_i, gamma_i is i^-decay times:
enum class StepUnit {
  given,    // step v_i
  largest,  // step w_i / max_{j<=i} w_j s_j
  typical,  // step v_i / (s's weighted mean so far), at most (its keep's largest step) / s_i
};

struct StreamSettings {
  Vector steps;
  Vector shares;  // by step: c / the mean of K_jj
  Vector keeps;   // by step: 1, or less to forget
  StepUnit unit = StepUnit::given;
  double decay = 0;
  double horizon = 0;                 // if positive, it takes the place of i in i^-decay
  bool last = true, averaged = true;  // which iterates race
  bool intercept = true;              // whether m moves
  StreamLoss loss = StreamLoss::squared;
  Index targets = 1;
};

// A race is for one regression target, or for all of a classifier's columns. Its candidates are the
// steps' last iterates, followed by their means.
struct StreamState {
  Index rows = 0;
  double weight = 0, scored_weight = 0;  // the first row has no prediction, so it is not scored
  double mean_diagonal = 0, largest_size = 0;  // of K_jj, and of w_j s_j
  bool expanded = false;                       // whether some gamma_j s_j was above 2
  Vector centre, spread;                       // by target: m, and the largest |y_j - m_j|
  Vector bias;                                 // sum_j c_j W_j
  Vector reach;                                // by step: sum_j gamma_j sqrt(s_j)
  Matrix losses;                               // by candidate and race; infinite if out of the race
  Eigen::VectorX<Index> leaders;               // by race
  Vector errors;                               // by race: of whichever candidate led before a row
};

class Stream {
 public:
  explicit Stream(StreamSettings settings);

  Index columns() const { return (settings_.averaged ? 2 : 1) * settings_.steps.size() * k_; }
  const StreamState& state() const { return state_; }
  void resume(StreamState state);

  // Learns the last rows of K, to which Y, weights and diagonal belong. The others hold the model.
  // W may have spare rows. Forgetting rewrites its earlier rows too, and keep^-(the new rows) must
  // be well inside the range of K's precision.
  void sweep(const Gram& K, Eigen::Ref<Matrix> W, const RowMatrix<double>& Y, const Vector& weights,
             const Vector& diagonal);

  // The same for K_ij = phi_i . phi_j, given the new rows' phi. Theta is sum_j phi_j W_j, so the
  // earlier rows are not needed.
  void sweep_features(const Eigen::Ref<const RowMatrix<double>>& Phi, Eigen::Ref<Matrix> Theta,
                      const RowMatrix<double>& Y, const Vector& weights);

  // Of each target's leader, from W or from Theta.
  Matrix coefficients(const MatrixView& W) const;
  Vector intercepts() const;

  // The gamma, before its decay, that each step now gives a typical row.
  Vector current_steps() const;

 private:
  // Scores and learns one row, given sums = sum_{j<i} K_ij W_j from any source. Sets W_i.
  void learn(Values y, double weight, double diagonal, const Vector& sums, Vector& row);
  void predict(const Vector& sums);
  void score(Values y, double weight);
  void absorb(Values y, double weight, double diagonal);
  void descend(Values y, double weight, double diagonal, Vector& row);
  void choose_leaders();
  double constant(Index s) const;
  double step(Index s) const;

  // The part of a row, or of one candidate's predictions, that a race covers.
  Values of_race(Values row, Index race) const { return row.subspan(race * width_, width_); }
  Values predictions(Index candidate) const { return {&predictions_[candidate * k_], size_t(k_)}; }

  const StreamSettings settings_;
  const Index k_, width_, races_, steps_;
  StreamState state_;
  Vector keeps_;        // by column of W
  Vector tops_;         // by step: the largest of those with the same keep
  Vector predictions_;  // by candidate and then by target, like a row of W
};

}  // namespace kernelpath
