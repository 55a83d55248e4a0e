#include "kernelpath/spectra/newton.hpp"

#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

// A step is solved until the error left is this share of it, and is then taken to be off by as
// much. On real data 0.3 needed one step for each halving of lambda, of 2 to 6 directions.
constexpr double kForcing = 0.3;
constexpr Index kMostDirections = 16;

// The gains can all but stop far from the solution, and then go on. So a step also needs a small
// right side, by measures that overstate its error up to about this many times.
constexpr double kOverstatement = 4;
// After a direction that was taken by less than this, the next would be nearly the same.
constexpr double kLeastLength = 0.05;

// A free intercept gets this curvature, since the loss may have none.
constexpr double kInterceptCurvature = 1e-10;

// Rounding has ended a fit whose error has not halved in this many steps, if it is within this many
// roundings of the values, and this share of the worst that K c can have.
constexpr int kIdleSteps = 10;
constexpr double kRoundingErrors = 100, kProductShare = 0.04;

double frobenius(const MatrixView& A, const MatrixView& B) { return A.cwiseProduct(B).sum(); }

}  // namespace

// A model, or a change in one.
struct Expansion {
  Matrix c, Kc;
  Eigen::RowVectorXd b;

  auto trained() const { return Kc.topRows(c.rows()); }
  Matrix values() const { return trained().rowwise() + b; }
  void add(double length, const Expansion& other) {
    c += length * other.c, Kc += length * other.Kc, b += length * other.b;
  }
  void scale(double factor) { c *= factor, Kc *= factor, b *= factor; }
  void clear() { c.setZero(), Kc.setZero(), b.setZero(); }
};

class Newton::Fit {
 public:
  Fit(std::unique_ptr<Loss> loss, Matrix Y, Vector p, Expansion start, bool free, double epsilon)
      : model(std::move(start)),
        loss_(std::move(loss)),
        Y_(std::move(Y)),
        p_(std::move(p)),
        free_(free),
        epsilon_(epsilon),
        earlier_(model),
        step_(model) {}

  // The solution moves about as it did for the last lambda.
  void aim(double lambda, double tolerance, double top) {
    lambda_ = lambda, tolerance_ = tolerance, top_ = top;
    step_ = model;
    step_.add(-1, earlier_);
    earlier_ = model;
    model.add(best_length(step_), step_);
    running = true, least_error_ = error = std::numeric_limits<double>::infinity();
    begin_step();
  }

  // What the next direction is made from.
  Matrix source() const { return right_side() - nudge_; }

  // Given g = F' source, solves (lambda + F' H F) a = g for each column, with the intercept as
  // one more feature. The last row is the intercept's.
  Matrix landmark_weights(const Factor& F, const MatrixView& g) {
    if (triangles_.empty() || triangles_[0].rows() != F.rank() + 1) factorise(F);
    Matrix a(g.rows() + 1, g.cols());
    a << g, double(free_) * (intercept_side() - intercept_nudge_);
    for (Index j = 0; j < a.cols(); ++j)
      a.col(j) = cholesky_solve(block_of(triangles_[j]), a.col(j));
    return a;
  }

  // By Woodbury's identity, from the values F a and the intercept's weights.
  const Matrix& direction(const MatrixView& values, const Eigen::RowVectorXd& b) {
    next_.c = (source() - diagonal_.cwiseProduct(values.rowwise() + b)) / lambda_;
    next_.b = b;
    if (b.size() > 1) {  // moving all the classes alike only costs
      next_.c.colwise() -= next_.c.rowwise().mean().eval();
      next_.b.array() -= b.mean();
    }
    return next_.c;
  }

  void absorb(const MatrixView& K_direction) {
    next_.Kc = K_direction;
    const bool is_new = add_direction();
    // The last third of the gains stands for those still to come.
    const Index count = std::ssize(gains_), late = ceil_div(count, 3);
    const auto gains = Vector::Map(gains_.data(), count);
    const double size = std::sqrt(gains.sum()), bound = std::min(raw_size_, backward_error());
    const double left =
        std::max(is_new * std::sqrt(gains.tail(late).sum()), bound / kOverstatement);
    const bool is_solved =
        (count > 1 && left < std::max(kForcing * size, limit() / 3)) || sure_error() < limit() / 3;
    if (is_new && !is_solved && count < kMostDirections) return;

    const double length = best_length(step_);
    model.add(length, step_);
    error = length > 0.5 ? std::max(kForcing * size, left) : std::max(size, left);
    idle_steps_ = error < least_error_ / 2 ? 0 : idle_steps_ + 1;
    if (idle_steps_ == 0) least_error_ = error;
    const bool is_rounding = idle_steps_ >= kIdleSteps && error < rounding();
    begin_step();
    error = std::min(error, sure_error());
    running = error > limit() && !is_rounding;
  }

  double training_loss() const { return p_.dot(loss_->value(Y_, model.values()).col(0)); }

  Expansion model;
  bool running = false;
  double error = 0;

 private:
  // What is left of the step's right side.
  Matrix right_side() const { return pull_ - lambda_ * (model.c + step_.c); }
  Eigen::RowVectorXd intercept_side() const {
    return double(free_) * pull_.colwise().sum() - kInterceptCurvature * step_.b;
  }

  // The RMS change in the residuals under which the step would be exact.
  double backward_error() const {
    const Vector squares = right_side().rowwise().squaredNorm();
    return std::sqrt((squares.array() / p_.array().max(1e-300)).sum() +
                     intercept_side().squaredNorm());
  }

  // A bound from the penalty's curvature alone, which is close while lambda is large.
  double sure_error() const {
    const double of_intercept =
        free_ / (diagonal_.colwise().sum().minCoeff() + kInterceptCurvature);
    return backward_error() * std::sqrt(top_ / lambda_ + of_intercept);
  }

  double limit() const { return tolerance_ * residual_size_; }
  double rounding() const {
    // The curvature stands for the means of a log link, whose values may be 0.
    const double values = residual_size_ + model.trained().cwiseAbs().maxCoeff() + diagonal_.sum();
    return epsilon_ * (kRoundingErrors * values + kProductShare * top_ / lambda_ * residual_size_);
  }

  void begin_step() {
    const Matrix values = model.values(), residuals = loss_->residual(Y_, values);
    pull_ = p_.asDiagonal() * residuals;
    residual_size_ = std::sqrt(frobenius(pull_, residuals));
    curvature_ = loss_->curvature(Y_, values);
    diagonal_ = p_.asDiagonal() * curvature_.diagonal();
    step_.clear();
    nudge_ = step_.c, intercept_nudge_ = step_.b;
    directions_.clear(), gains_.clear(), triangles_.clear();
  }

  void factorise(const Factor& F) {
    const Index m = F.rank();
    const Matrix sums = free_ ? F.transposed_times(diagonal_) : Matrix::Zero(m, diagonal_.cols());
    triangles_.resize(diagonal_.cols());
    for (Index j = 0; j < diagonal_.cols(); ++j) {
      std::vector<Index> rows;
      for (Index i = 0; i < diagonal_.rows(); ++i) {
        if (diagonal_(i, j) > 0) rows.push_back(i);
      }
      const auto some = Factor::Indices::Map(rows.data(), std::ssize(rows));
      RowMatrix<double>& U = triangles_[j] = RowMatrix<double>::Zero(m + 1, m + 1);
      U.topLeftCorner(m, m) = F.moments(some, diagonal_.col(j)(some));
      U.diagonal().head(m).array() += lambda_;
      U.col(m) << sums.col(j), diagonal_.col(j).sum() + kInterceptCurvature;
      cholesky(block_of(U), std::min(lambda_, kInterceptCurvature));
    }
  }

  Matrix curved(const Expansion& change) const {
    return p_.asDiagonal() * curvature_.times(change.values());
  }

  // The Hessian's inner product, given curved(other).
  double energy(const Expansion& one, const Expansion& other, const Matrix& other_curved) const {
    const double of_intercept =
        (other_curved.colwise().sum() + kInterceptCurvature * other.b).dot(one.b);
    return frobenius(one.trained(), lambda_ * other.c + other_curved) + of_intercept;
  }

  // Makes the direction conjugate to the others, and goes along it. False if it is only rounding.
  bool add_direction() {
    Matrix bent = curved(next_);
    const double whole = energy(next_, next_, bent);
    raw_size_ = std::sqrt(std::abs(whole));
    std::vector<double> overlaps;
    for (const Expansion& old : directions_) overlaps.push_back(energy(old, next_, bent));
    for (std::size_t i = 0; i < overlaps.size(); ++i) next_.add(-overlaps[i], directions_[i]);
    bent = curved(next_);
    const double own = energy(next_, next_, bent);
    if (!(own > std::abs(whole) * epsilon_ * kRoundingErrors)) return false;

    const double descent = frobenius(next_.trained(), right_side()) + intercept_side().dot(next_.b);
    const double length = descent / own;
    step_.add(length, next_);
    pull_ -= length * bent;
    const double more = std::abs(length) < kLeastLength ? kLeastLength - std::min(length, 0.0) : 0;
    nudge_ = more * (bent + lambda_ * next_.c);
    intercept_nudge_ = more * (bent.colwise().sum() + kInterceptCurvature * next_.b);
    gains_.push_back(descent * descent / own);
    next_.scale(1 / std::sqrt(own));
    directions_.push_back(next_);
    return true;
  }

  // In [0, 1], by the objective's slope, which shows far smaller gains than its value does.
  double best_length(const Expansion& change) const {
    const Matrix values = model.values(), moves = change.values();
    const Matrix weighted = p_.asDiagonal() * moves;
    const double linear = frobenius(change.trained(), model.c);
    const double square = frobenius(change.trained(), change.c);
    const auto descent = [&](double t) {
      return frobenius(weighted, loss_->residual(Y_, values + t * moves)) -
             lambda_ * (linear + t * square);
    };
    const double first = descent(0), near_zero = 0.1 * first;
    if (!(first > 0)) return 0;
    if (descent(1) > -near_zero) return 1;
    double low = 0, high = 1;
    for (int halvings = 0; halvings < 100; ++halvings) {
      const double t = (low + high) / 2, slope = descent(t);
      (slope >= 0 ? low : high) = t;
      if (slope >= 0 && (slope < near_zero || high - low < low / 8)) break;
    }
    return low;
  }

  std::unique_ptr<Loss> loss_;
  Matrix Y_;
  Vector p_;
  bool free_;
  double epsilon_, lambda_ = 0, tolerance_ = 0, top_ = 0, residual_size_ = 0, least_error_ = 0;
  double raw_size_ = 0;  // of the last direction, before it was made conjugate
  int idle_steps_ = 0;
  Expansion earlier_, step_, next_;
  Curvature curvature_;
  Matrix diagonal_;  // of H
  Matrix pull_;      // p residual, as the quadratic model has it after `step_`
  Matrix nudge_;
  Eigen::RowVectorXd intercept_nudge_;
  std::vector<RowMatrix<double>> triangles_;
  std::vector<Expansion> directions_;
  std::vector<double> gains_;
};

Newton::Newton(const Operator& K, const Factor& F, const Loss& loss, const Matrix& Y,
               const Matrix& P, const Matrix& C, const Vector& intercepts, bool free_intercept)
    : K_(K), F_(F), width_(loss.width()) {
  const Index n = Y.rows(), k = Y.cols();
  if (K.cols() != n || K.rows() < n || F.rows() < n || P.rows() != n || P.cols() != k ||
      C.rows() != n || C.cols() != k || intercepts.size() != k || k == 0 || k % width_ != 0) {
    fail("K, y, the weights and the first model differ in size");
  }
  const Matrix KC = C.isZero(0) ? Matrix::Zero(K.rows(), k) : K.apply(C);
  for (Index j = 0; j < k; j += width_) {
    const auto own = [&](const Matrix& all) -> Matrix { return all.middleCols(j, width_); };
    fits_.emplace_back(loss.of_column(j), own(Y), P.col(j),
                       Expansion{own(C), own(KC), intercepts.segment(j, width_)}, free_intercept,
                       K.epsilon());
  }
}

Newton::~Newton() = default;

void Newton::aim(const Vector& lambdas, double tolerance, double top) {
  const Index count = std::ssize(fits_);
  if (lambdas.size() != count * width_ || !(lambdas.minCoeff() > 0) || !lambdas.allFinite()) {
    fail("each column needs a positive lambda");
  }
  parallel_for(count, threads_for(500.0 * K_.cols() * lambdas.size()),
               [&](Index f, int) { fits_[f].aim(lambdas[f * width_], tolerance, top); });
}

bool Newton::running() const {
  return std::ranges::any_of(fits_, [](const Fit& fit) { return fit.running; });
}

void Newton::advance() {
  std::vector<Fit*> fits;
  for (Fit& fit : fits_) {
    if (fit.running) fits.push_back(&fit);
  }
  if (fits.empty()) return;
  const Index n = K_.cols(), m = F_.rank(), count = std::ssize(fits), columns = count * width_;
  const auto for_fits = [&](double work_per_entry, auto use) {
    parallel_for(count, threads_for(work_per_entry * n * columns), [&](Index f, int) {
      use(*fits[f], [&](auto& all) { return all.middleCols(f * width_, width_); });
    });
  };
  Matrix V(n, columns), A(m + 1, columns);
  for_fits(10, [&](Fit& fit, auto own) { own(V) = fit.source(); });
  const Matrix G = F_.transposed_times(V);
  for_fits(m * m, [&](Fit& fit, auto own) { own(A) = fit.landmark_weights(F_, own(G)); });
  const Matrix values = F_.times(first_rows(n), A.topRows(m));
  for_fits(20, [&](Fit& fit, auto own) { own(V) = fit.direction(own(values), own(A).row(m)); });
  const Matrix KV = K_.apply(V);
  for_fits(500, [&](Fit& fit, auto own) { fit.absorb(own(KV)); });
}

template <class Read>
Matrix Newton::joined(Read read) const {
  Matrix all;
  for (Index f = 0; f < std::ssize(fits_); ++f) {
    const Matrix own = read(fits_[f]);
    if (f == 0) all.resize(own.rows(), std::ssize(fits_) * width_);
    all.middleCols(f * width_, width_) = own;
  }
  return all;
}

Matrix Newton::coefficients() const {
  return joined([](const Fit& fit) { return fit.model.c; });
}

Matrix Newton::predictions() const {
  return joined([](const Fit& fit) -> Matrix { return fit.model.Kc.rowwise() + fit.model.b; });
}

Vector Newton::intercepts() const {
  return joined([](const Fit& fit) { return fit.model.b; }).transpose();
}

Vector Newton::training_loss() const {
  return joined([&](const Fit& fit) { return Matrix::Constant(1, width_, fit.training_loss()); })
      .transpose();
}

Vector Newton::errors() const {
  return joined([&](const Fit& fit) { return Matrix::Constant(1, width_, fit.error); }).transpose();
}

}  // namespace kernelpath
