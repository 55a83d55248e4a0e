#include "kernelpath/spectra/lanczos.hpp"

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

// Gram-Schmidt within a block: W becomes at most `room` orthonormal columns, and R is returned.
// `kept` is the smallest share of its length that a surviving column kept.
Matrix orthonormalise(Matrix& W, const Vector& negligible, Index room, double& kept) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  Matrix R = Matrix::Zero(W.cols(), W.cols());
  Index rank = 0;
  kept = 1;
  for (Index c = 0; c < W.cols(); ++c) {
    const double before = W.col(c).norm();
    double length = before;
    // A pass that cancels much leaves its own rounding in what remains, so it is repeated. Each
    // repeat halves the length at least, so this ends.
    for (double last = kNever; rank > 0 && length > negligible[c] && length < 0.5 * last;) {
      last = length;
      const Vector shares = inner_products(W.leftCols(rank), W.col(c));
      add_product(W.col(c), W.leftCols(rank), -shares);
      R.col(c).head(rank) += shares;
      length = W.col(c).norm();
    }
    if (length <= negligible[c] || rank == room) continue;
    kept = std::min(kept, length / before);
    R(rank, c) = length;
    W.col(rank++) = W.col(c) / length;
  }
  W.conservativeResize(Eigen::NoChange, rank);
  return R.topRows(rank);
}

}  // namespace

Lanczos::Lanczos(const Operator& K, const VectorView& p, const MatrixView& Y,
                 const MatrixView& probes, std::vector<Index> held_out, Centring centring)
    : n_(K.cols()),
      product_rows_(K.rows()),
      targets_(Y.cols()),
      epsilon_(K.epsilon()),
      centring_(centring),
      held_out_(std::move(held_out)),
      scale_(uncentred_size()) {
  if (K.rows() < n_ || p.size() != n_ || Y.rows() != n_ || probes.rows() != n_) {
    fail("K, y and the weights differ in size");
  }
  for (const Index i : held_out_) {
    if (i < 0 || i >= K.rows()) fail("held-out row ", i, " is out of range");
  }
  for (Index i = 0; i < n_; ++i) {
    if (p[i] > 0) support_.push_back(i);
  }
  S_ = p(support_).cwiseSqrt();
  V_ = Basis::make(S_.size(), K.single_precision());
  held_out_rows_ = Basis::make(std::ssize(held_out_), K.single_precision());

  Matrix W(S_.size(), Y.cols() + probes.cols());
  W.leftCols(Y.cols()) = S_.asDiagonal() * Y(support_, Eigen::all);
  W.rightCols(probes.cols()) = probes(support_, Eigen::all);
  constexpr double kDependent = 1e-14;
  const Vector negligible = kDependent * W.colwise().norm();
  start_ = extend(std::move(W), negligible);
}

bool Lanczos::advance(const Operator& K, const std::vector<Lanczos*>& processes) {
  std::vector<Lanczos*> running;
  for (Lanczos* process : processes) {
    if (process->n_ != K.cols() || process->product_rows_ != K.rows()) fail("K changed its size");
    if (process->running()) running.push_back(process);
  }
  if (running.empty()) return false;
  const auto work_of = [](const Lanczos* p) { return 8.0 * p->Q_.size() * (p->size_ + 20); };
  std::stable_sort(running.begin(), running.end(),
                   [&](auto* a, auto* b) { return work_of(a) > work_of(b); });
  std::vector<Index> first{0};
  double work = 0;
  for (const Lanczos* process : running) {
    first.push_back(first.back() + process->width());
    work += work_of(process);
  }

  Matrix block(K.cols(), first.back());
  parallel_for(std::ssize(running), threads_for(20.0 * block.size()), [&](Index j, int) {
    const Lanczos& process = *running[j];
    for (Index c = 0; c < process.width(); ++c) {
      block.col(first[j] + c).setZero();
      for (Index i = 0; i < process.S_.size(); ++i) {
        block(process.support_[i], first[j] + c) = process.S_[i] * process.Q_(i, c);
      }
    }
  });
  const Matrix product = K.apply(block);

  const auto finish_step = [&](Index j) {
    running[j]->absorb(product.middleCols(first[j], first[j + 1] - first[j]));
    running[j]->after_step();
  };
  // A process with more than a thread's share of the work spreads over all the threads. The others
  // take one each.
  Index large = 0;
  for (; large < std::ssize(running) && work_of(running[large]) * max_threads() > work; ++large) {
    work -= work_of(running[large]);
    finish_step(large);
  }
  parallel_for(std::ssize(running) - large, threads_for(work),
               [&](Index j, int) { finish_step(large + j); });
  return true;
}

void Lanczos::absorb(const MatrixView& product) {
  const auto gather = [&](const std::vector<Index>& rows) {
    Matrix some(std::ssize(rows), product.cols());
    for (Index c = 0; c < some.cols(); ++c) {
      for (Index i = 0; i < some.rows(); ++i) some(i, c) = product(rows[i], c);
    }
    return some;
  };
  Matrix held_out = gather(held_out_), W = S_.asDiagonal() * gather(support_);
  if (centring_) {
    means_.conservativeResize(size_ + width());
    means_.tail(width()) = inner_products(W, S_);
    held_out.rowwise() -= means_.tail(width()).transpose();
    add_product(W, S_, -means_.tail(width()).transpose());
  }
  held_out_rows_->append(held_out);

  // W = A Q_j - Q_{j-1} B_{j-1}' - Q_j T_jj
  scale_ = std::max(scale_, W.colwise().norm().maxCoeff());
  if (!std::isfinite(scale_)) fail("the kernel's values are too large to square: scale X down");
  if (size_ > 0) add_product(W, previous_Q_, -T_.below.back().transpose());
  const Matrix diagonal = inner_products(Q_, W);
  add_product(W, Q_, -diagonal);
  T_.diagonal.push_back((diagonal + diagonal.transpose()) / 2);
  size_ += width();

  // Far below the product's own rounding error, a remainder is no direction at all.
  const Vector negligible = Vector::Constant(width(), 1e-3 * epsilon_ * scale_);
  previous_Q_ = std::move(Q_);
  T_.below.push_back(extend(std::move(W), negligible));
}

Matrix Lanczos::extend(Matrix W, const Vector& negligible) {
  constexpr int kMostPasses = 4;
  Matrix R = Matrix::Identity(W.cols(), W.cols());
  Vector floor = negligible;
  for (int pass = 0; pass < kMostPasses && W.cols() > 0; ++pass) {
    const Vector before = W.colwise().norm();
    V_->project_out(W);
    if (centring_) project_out(W, S_);
    const bool cancelled = (W.colwise().norm().transpose().array() < 0.7 * before.array()).any();
    double kept = 1;
    const Matrix factor = orthonormalise(W, floor, S_.size() - size_ - centring_.has_value(), kept);
    R = product(factor, R);

    // Cancellation magnifies what is left of V in W, and then another pass is needed.
    if (!cancelled && kept > 0.01) break;
    floor = Vector::Constant(W.cols(), 100 * epsilon_);
  }
  V_->append(W);
  Q_ = std::move(W);
  return R;
}

Matrix Lanczos::coefficients(const MatrixView& X) const {
  if (X.rows() > size_) fail("more coordinates than Lanczos vectors");
  Matrix c = Matrix::Zero(n_, X.cols());
  c(support_, Eigen::all) = S_.asDiagonal() * V_->combine(X);
  return c;
}

Matrix Lanczos::held_out_predictions(const MatrixView& X) const {
  if (X.rows() > size_) fail("more coordinates than Lanczos vectors");
  return held_out_rows_->combine(X);
}

}  // namespace kernelpath
