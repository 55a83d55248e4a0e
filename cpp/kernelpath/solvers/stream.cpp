#include "kernelpath/solvers/stream.hpp"

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/solvers/divergence.hpp"
#include "kernelpath/solvers/losses.hpp"

namespace kernelpath {
namespace {

constexpr double kOut = std::numeric_limits<double>::infinity();

// A challenger must beat the leader by more than rounding, which depends on the chunks.
constexpr double kLead = 1 - 1e-9;

constexpr Index kRowsPerCheckpoint = 64;

// Below, y and f cover one race: a regression target, or all the columns of a classifier.
using OneRow = Eigen::Array<double, 1, Eigen::Dynamic>;
Eigen::Map<const OneRow> as_row(Values values) { return {values.data(), std::ssize(values)}; }

// Half of the true class's lead over the next.
double margin(Values y, Values f) {
  if (y.size() == 1) return y[0] * f[0];
  double own = 0, rival = -std::numeric_limits<double>::infinity();
  for (std::size_t c = 0; c < y.size(); ++c) {
    if (y[c] > 0) own = f[c];
    if (y[c] < 0) rival = std::max(rival, f[c]);
  }
  return (own - rival) / 2;
}

// What candidates are compared by.
inline double race_loss(StreamLoss loss, Values y, Values f) {
  if (loss == StreamLoss::squared) return losses::Squared::value(y[0], f[0]);
  if (loss == StreamLoss::squared_classes) return std::pow(std::max(1 - margin(y, f), 0.0), 2);
  if (y.size() == 1) return losses::Logistic::value(y[0], f[0]);
  return losses::Multinomial::value(as_row(y), as_row(f))[0];
}

// What the user is told: the squared error, or whether the class was wrong.
double reported_error(StreamLoss loss, Values y, Values f) {
  if (loss == StreamLoss::squared) return race_loss(loss, y, f);
  if (y.size() == 1) return (f[0] > 0) != (y[0] > 0);
  return y[std::ranges::max_element(f) - f.begin()] < 0;
}

void write_residuals(StreamLoss loss, Values y, Values f, double* to) {
  if (loss != StreamLoss::logistic) {
    for (std::size_t c = 0; c < y.size(); ++c) to[c] = losses::Squared::residual(y[c], f[c]);
  } else if (y.size() == 1) {
    to[0] = losses::Logistic::residual(y[0], f[0]);
  } else {
    losses::Multinomial::write_residual(as_row(y), as_row(f),
                                        Eigen::Map<OneRow>(to, std::ssize(y)));
  }
}

}  // namespace

Stream::Stream(StreamSettings settings)
    : settings_(std::move(settings)),
      k_(settings_.targets),
      width_(settings_.loss == StreamLoss::squared ? 1 : std::max<Index>(k_, 1)),
      races_(k_ / width_),
      steps_(settings_.steps.size()) {
  if (k_ < 1 || steps_ < 1 || !(settings_.last || settings_.averaged)) fail("nothing to race");
  if (settings_.shares.size() != steps_) fail("each step needs its share for the intercept");
  const auto keeps = settings_.keeps.array();
  if (keeps.size() != steps_ || !(keeps > 0 && keeps <= 1).all()) {
    fail("each step needs its share to keep, in (0, 1]");
  }
  keeps_ = Vector::NullaryExpr(columns(), [&](Index c) { return keeps[c / k_ % steps_]; });
  tops_ = Vector::NullaryExpr(steps_, [&](Index s) {
    return (keeps == keeps[s]).select(settings_.steps.array(), 0).maxCoeff();
  });
  predictions_.resize(columns());
  state_.centre = state_.spread = Vector::Zero(k_);
  state_.bias.setZero(columns());
  state_.reach.setZero(steps_);
  state_.losses.setZero(columns() / k_, races_);
  if (!settings_.last) state_.losses.topRows(steps_).setConstant(kOut);
  for (Index s = 0; settings_.averaged && s < steps_; ++s) {
    if (keeps[s] < 1) state_.losses.row(steps_ + s).setConstant(kOut);
  }
  state_.leaders.setConstant(races_, settings_.last ? 0 : steps_);
  state_.errors.setZero(races_);
}

void Stream::resume(StreamState state) {
  const auto fits = [&](auto member) {
    return (state.*member).rows() == (state_.*member).rows() &&
           (state.*member).cols() == (state_.*member).cols();
  };
  using S = StreamState;
  if (state.rows < 0 || !fits(&S::centre) || !fits(&S::spread) || !fits(&S::bias) ||
      !fits(&S::reach) || !fits(&S::losses) || !fits(&S::leaders) || !fits(&S::errors) ||
      state.leaders.minCoeff() < 0 || state.leaders.maxCoeff() >= state.losses.rows()) {
    fail("the stream's state does not match its settings");
  }
  state_ = std::move(state);
}

void Stream::learn(Values y, double weight, double diagonal, const Vector& sums, Vector& row) {
  if (diagonal < 0) fail_indefinite();
  ++state_.rows;
  predict(sums);
  if (state_.rows > 1) score(y, weight);
  absorb(y, weight, diagonal);
  descend(y, weight, diagonal, row);
  choose_leaders();
}

void Stream::sweep(const Gram& K, Eigen::Ref<Matrix> W, const RowMatrix<double>& Y,
                   const Vector& weights, const Vector& diagonal) {
  const Index count = Y.rows(), first = K.rows() - count;
  if (W.rows() < K.rows() || W.cols() != columns() || first < 0 || Y.cols() != k_ ||
      weights.size() != count || diagonal.size() != count) {
    fail("the chunk does not match the stream");
  }
  // Until the sweep ends, W holds the coefficients divided by what has been kept since it began.
  Vector kept = Vector::Ones(columns()), faded(columns());
  K.sweep_forward(first, W.topRows(K.rows()), [&](Index i, const Vector& sums, Vector& row) {
    faded = kept.cwiseProduct(sums);
    learn({&Y(i - first, 0), size_t(k_)}, weights[i - first], diagonal[i - first], faded, row);
    row.array() /= kept.array();
    kept.array() *= keeps_.array();
  });
  const ScopedFlushToZero flush(true);
  for (Index c = 0; c < columns(); ++c) {
    if (kept[c] < 1) W.col(c).head(K.rows()) *= kept[c];
  }
}

void Stream::sweep_features(const Eigen::Ref<const RowMatrix<double>>& Phi,
                            Eigen::Ref<Matrix> Theta, const RowMatrix<double>& Y,
                            const Vector& weights) {
  if (Theta.rows() != Phi.cols() || Theta.cols() != columns() || Y.rows() != Phi.rows() ||
      Y.cols() != k_ || weights.size() != Phi.rows()) {
    fail("the chunk does not match the stream");
  }
  Vector sums(columns()), row(columns());
  for (Index i = 0; i < Phi.rows(); ++i) {
    if (i % kRowsPerCheckpoint == 0) checkpoint();
    const auto phi = Phi.row(i).transpose();
    for (Index c = 0; c < columns(); ++c) sums[c] = Theta.col(c).dot(phi);
    learn({&Y(i, 0), size_t(k_)}, weights[i], phi.squaredNorm(), sums, row);
    for (Index c = 0; c < columns(); ++c) Theta.col(c) = keeps_[c] * (Theta.col(c) + row[c] * phi);
  }
  if (!Theta.allFinite()) fail("the model overflows: scale X or y down");
}

double Stream::constant(Index s) const { return settings_.shares[s] * state_.mean_diagonal; }

void Stream::predict(const Vector& sums) {
  const Index half = steps_ * k_;
  predictions_ = sums + state_.bias;
  predictions_.head(half).reshaped(k_, steps_).colwise() += state_.centre;
  if (!settings_.averaged) return;
  predictions_.tail(half) = predictions_.head(half) - predictions_.tail(half) / double(state_.rows);
}

void Stream::score(Values y, double weight) {
  const double share = weight / (state_.scored_weight += weight);
  for (Index race = 0; race < races_; ++race) {
    const Values truth = of_race(y, race), led = of_race(predictions(state_.leaders[race]), race);
    double& error = state_.errors[race];
    error += share * (reported_error(settings_.loss, truth, led) - error);
    for (Index candidate = 0; candidate < state_.losses.rows(); ++candidate) {
      double& loss = state_.losses(candidate, race);
      if (loss == kOut) continue;
      loss +=
          share * (race_loss(settings_.loss, truth, of_race(predictions(candidate), race)) - loss);
      if (!std::isfinite(loss)) loss = kOut;
    }
  }
  if (!state_.errors.allFinite()) fail("the squared error overflows: scale X or y down");
}

// The centre moves before the residual is taken, so a shift of y shifts the model and nothing else.
void Stream::absorb(Values y, double weight, double diagonal) {
  const double share = weight / (state_.weight += weight);
  state_.mean_diagonal += share * (diagonal - state_.mean_diagonal);
  state_.largest_size = std::max(state_.largest_size, weight * (diagonal + constant(0)));
  if (!std::isfinite(state_.weight + state_.largest_size)) {
    fail("sample_weight is too large: it overflows");
  }
  if (settings_.loss == StreamLoss::logistic) return;
  for (Index c = 0; c < k_; ++c) {
    const double move = settings_.intercept ? share * (y[c] - state_.centre[c]) : 0;
    state_.centre[c] += move;
    state_.spread[c] = std::max(state_.spread[c], std::abs(y[c] - state_.centre[c]));
    for (Index s = 0; s < steps_; ++s) predictions_[s * k_ + c] += move;
  }
}

void Stream::descend(Values y, double weight, double diagonal, Vector& row) {
  const double i = double(state_.rows), relative_weight = weight / state_.weight * i;
  const double time = settings_.horizon > 0 ? settings_.horizon : i;
  const double decayed = settings_.decay == 0 ? 1 : std::pow(time, -settings_.decay);

  for (Index s = 0; s < steps_; ++s) {
    const double size = diagonal + constant(s), root_size = std::sqrt(size);
    double gamma = size == 0 && settings_.unit != StepUnit::given ? 0 : step(s) * relative_weight;
    if (settings_.unit == StepUnit::typical && size > 0) gamma = std::min(gamma, tops_[s] / size);
    gamma *= decayed;

    // Non-expansive updates keep |f - m| within sqrt(s_i) reach spread, so only an indefinite
    // kernel passes that. After an expansive one, a residual far beyond every target is divergence.
    const double limit = state_.expanded ? kRunaway : 2 * (1 + root_size * state_.reach[s]);
    for (Index race = 0; race < races_; ++race) {
      auto a = row.segment(s * k_ + race * width_, width_);
      write_residuals(settings_.loss, of_race(y, race), of_race(predictions(s), race), a.data());
      const auto spread = state_.spread.segment(race * width_, width_).array();
      const bool sound =
          settings_.loss == StreamLoss::logistic || (a.array().abs() <= limit * spread).all();
      a *= gamma;
      auto losses = state_.losses.col(race)(Eigen::seq(s, Eigen::last, steps_));
      if (!sound || !(i * a).allFinite()) losses.setConstant(kOut);
      if (losses.minCoeff() == kOut) a.setZero();
    }
    state_.reach[s] += gamma * root_size;
    state_.expanded |= settings_.unit == StepUnit::given && gamma * size > 2;
  }
  if (settings_.averaged) row.tail(steps_ * k_) = i * row.head(steps_ * k_);
  for (Index candidate = 0; candidate < state_.losses.rows(); ++candidate) {
    state_.bias.segment(candidate * k_, k_) +=
        constant(candidate % steps_) * row.segment(candidate * k_, k_);
  }
}

void Stream::choose_leaders() {
  for (Index race = 0; race < races_; ++race) {
    const auto losses = state_.losses.col(race);
    Index& leader = state_.leaders[race];
    for (Index candidate = 0; candidate < losses.size(); ++candidate) {
      if (losses[candidate] < kLead * losses[leader]) leader = candidate;
    }
    if (losses[leader] < kOut) continue;
    state_.expanded ? fail_diverged(settings_.steps[0], double(state_.rows)) : fail_indefinite();
  }
}

// The mean of theta_0 .. theta_n has the coefficients a_j - j a_j / (n + 1).
Matrix Stream::coefficients(const MatrixView& W) const {
  if (W.cols() != columns()) fail("W does not match the stream");
  Matrix C(W.rows(), k_);
  for (Index c = 0; c < k_; ++c) {
    const Index leader = state_.leaders[c / width_];
    C.col(c) = W.col(leader % steps_ * k_ + c);
    if (leader >= steps_) C.col(c) -= W.col(leader * k_ + c) / (double(state_.rows) + 1);
  }
  return C;
}

Vector Stream::intercepts() const {
  return state_.centre + coefficients(Matrix(state_.bias.transpose())).transpose();
}

double Stream::step(Index s) const {
  if (settings_.unit == StepUnit::given) return settings_.steps[s];
  const double size = settings_.unit == StepUnit::typical
                          ? state_.mean_diagonal + constant(s)
                          : state_.largest_size / state_.weight * double(state_.rows);
  return settings_.steps[s] / (size > 0 ? size : 1);
}

Vector Stream::current_steps() const {
  return Vector::NullaryExpr(steps_, [&](Index s) { return step(s); });
}

}  // namespace kernelpath
