#include "kernelpath/spectra/subspace.hpp"

#include <utility>

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

std::unique_ptr<Basis> emptied(std::unique_ptr<Basis>& basis, Index length) {
  return std::exchange(basis, Basis::make(length, false));
}

// The folds' columns side by side, so that they share a pass over K or F.
class Shared {
 public:
  template <class Width>
  Shared(Index folds, Width width) : first_{0} {
    for (Index f = 0; f < folds; ++f) first_.push_back(first_.back() + width(f));
  }
  Index columns() const { return first_.back(); }
  auto of(Matrix& all, Index f) const {
    return all.middleCols(first_[f], first_[f + 1] - first_[f]);
  }

  // Runs body(f) for each fold that has columns. A single fold has all the threads.
  void each(const std::function<void(Index)>& body) const {
    if (first_.size() == 2 && columns() > 0) return body(0);
    parallel_for(std::ssize(first_) - 1, max_threads(), [&](Index f, int) {
      if (first_[f + 1] > first_[f]) body(f);
    });
  }

 private:
  std::vector<Index> first_;
};

// Gram-Schmidt with pivoting: at most `most` orthonormal columns, from those above `floor`.
Matrix longest_directions(Matrix W, Index most, double floor) {
  Matrix taken(W.rows(), 0);
  for (Index c = 0; taken.cols() < std::min(most, W.cols());) {
    if (!(W.colwise().norm().maxCoeff(&c) > floor)) break;
    append_columns(taken, W.col(c).normalized());
    project_out(W, taken.rightCols(1));
  }
  return taken;
}

}  // namespace

Subspace::Subspace(const Factor& F, const Vector& p, const Matrix& Y, Indices held_out,
                   bool centred, std::shared_ptr<const Reduction> reduced, const Matrix& sums,
                   double trace, double rounding)
    : F_(F),
      held_out_(std::move(held_out)),
      centred_(centred),
      trace_(trace),
      rounding_(rounding),
      S_(p.cwiseSqrt()),
      Y_(p.size() == Y.rows() ? Matrix(S_.asDiagonal() * Y) : Matrix()),
      V_(std::move(reduced)),
      moments_{V_->band(), Matrix(F.rank(), 0), Matrix()},
      Q_(Basis::make(p.size(), false)),
      G_(Basis::make(F.rows(), false)),
      FSQ_(F.rank(), 0),
      QY_(0, Y.cols()) {
  const Index m = F.rank(), k = Y.cols();
  if (Y_.size() == 0 || m == 0 || V_->size() != m || sums.cols() != k + 1 ||
      (held_out_.array() < 0 || held_out_.array() >= F.rows()).any()) {
    fail("the fold does not match the landmarks");
  }
  const Matrix reduced_sums = V_->to_band(sums);
  cross_ = reduced_sums.leftCols(k);
  means_ = reduced_sums.col(k) * double(centred);
  top_ = moments_.top(moments_.band.top_vector());
}

std::vector<Matrix> Subspace::bases(double shortest, double longest, Index depth) const {
  if (!krylov_ || krylov_->longest() != longest) {
    krylov_.emplace(moments_, positive_top(), longest);
  }
  return krylov_->bases(cross_, shortest, depth);
}

Matrix Subspace::in_landmarks(const Matrix& weights) const {
  if (weights.rows() != moments_.size()) fail("the weights do not match the features");
  return V_->from_band(weights.topRows(V_->size()));
}

std::vector<Matrix> Subspace::new_parts(const std::vector<Subspace*>& folds,
                                        const std::vector<Directions>& directions) {
  if (folds.empty() || folds.size() != directions.size()) fail("each fold needs its directions");
  const Factor& F = folds[0]->F_;
  const Shared shared(std::ssize(folds), [&](Index f) { return directions[f].targets.cols(); });
  Matrix weights(F.rank(), shared.columns());
  shared.each([&](Index f) {
    if (folds[f]->V_->size() != F.rank()) fail("the landmarks have grown");
    shared.of(weights, f) = folds[f]->in_landmarks(directions[f].features);
  });
  Matrix values = F.times(first_rows(folds[0]->S_.size()), weights);

  std::vector<Matrix> parts(folds.size());
  shared.each([&](Index f) {
    const Subspace& fold = *folds[f];
    const auto& [targets, features] = directions[f];
    Matrix& W = parts[f] = shared.of(values, f);
    W += fold.G_->combine(features.bottomRows(fold.corrections())).topRows(W.rows());
    W = fold.S_.asDiagonal() * W;
    add_product(W, fold.Y_, targets);
    if (fold.centred_) project_out(W, fold.S_);
    W -= fold.Q_->combine(product(fold.QY_, targets) + fold.shared_with_directions(features));
  });
  return parts;
}

bool Subspace::correct(const Operator& K, const std::vector<Subspace*>& folds,
                       std::vector<Matrix> parts) {
  const Index count = std::ssize(folds), n = K.cols();
  if (count == 0 || std::ssize(parts) != count) {
    fail("each fold needs its directions");
  }
  const Factor& F = folds[0]->F_;
  const auto width = [&](Index f) { return parts[f].cols(); };
  Shared(count, width).each([&](Index f) {
    const Subspace& fold = *folds[f];
    if (fold.S_.size() != n || parts[f].rows() != n || F.rows() != K.rows() ||
        fold.V_->size() != F.rank()) {
      fail("K, the landmarks and the directions differ in size");
    }
    const Index room = (fold.S_.array() > 0).count() - fold.centred_ - fold.corrections();
    // A far shorter column only repeats a longer one. One that a second pass shortens again was the
    // rounding of a vector that Q holds.
    constexpr double kDependent = 1e-6, kRounding = 0.5;
    const double floor = kDependent * parts[f].colwise().norm().maxCoeff();
    Matrix W = longest_directions(std::move(parts[f]), room, floor);
    if (fold.centred_) project_out(W, fold.S_);
    fold.Q_->project_out(W);
    parts[f] = longest_directions(std::move(W), room, kRounding);
  });
  const Shared shared(count, width);
  if (shared.columns() == 0) return false;

  Matrix block(n, shared.columns());
  shared.each([&](Index f) { shared.of(block, f) = folds[f]->S_.asDiagonal() * parts[f]; });
  Matrix FSQ = F.transposed_times(block), ESQ = K.apply(block);
  ESQ -= F.times(first_rows(F.rows()), FSQ);
  shared.each([&](Index f) {
    shared.of(block, f) = folds[f]->append(std::move(parts[f]), shared.of(ESQ, f));
  });
  Matrix FPG = F.transposed_times(block);
  shared.each([&](Index f) {
    folds[f]->extend_moments(shared.of(block, f), shared.of(FPG, f), shared.of(FSQ, f));
  });
  return true;
}

// E S Q loses the share of the new landmarks' columns.
void Subspace::inherit(Subspace& earlier) {
  if (corrections() > 0 || &earlier.F_ != &F_) fail("only a new fold can inherit corrections");
  if (earlier.corrections() == 0) return;
  const Matrix R = std::exchange(earlier.R_, {});
  const Matrix Q = emptied(earlier.Q_, S_.size())->combine(Matrix::Identity(R.rows(), R.cols()));
  const Matrix FSQ = F_.transposed_times(S_.asDiagonal() * Q);
  Matrix ESQ = emptied(earlier.G_, F_.rows())->combine(R), added = FSQ;
  added.topRows(earlier.V_->size()).setZero();
  ESQ -= F_.times(first_rows(F_.rows()), added);
  // A few at a time, so that most of the work is in matrix products. P G takes the place of E S Q.
  constexpr Index kTogether = 12;
  Matrix& PG = ESQ;
  for (Index first = 0; first < Q.cols(); first += kTogether) {
    const Index count = std::min(kTogether, Q.cols() - first);
    PG.block(0, first, S_.size(), count) =
        append(Q.middleCols(first, count), ESQ.middleCols(first, count));
  }
  PG.conservativeResize(S_.size(), Eigen::NoChange);
  extend_moments(PG, F_.transposed_times(PG), FSQ);
}

// A Cholesky step for each direction. Returns P G for the new features.
Matrix Subspace::append(Matrix Q, Matrix ESQ) {
  const Index n = S_.size(), first = corrections(), count = Q.cols();
  Q_->append(Q);
  append_rows(QY_, inner_products(Q, Y_));
  const Matrix C = S_.asDiagonal() * Q, earlier = G_->subtract_projection(ESQ, C);
  Matrix& G = ESQ;
  R_.conservativeResizeLike(Matrix::Zero(first + count, first + count));
  R_.topRightCorner(first, count) = earlier;
  for (Index j = first; j < first + count; ++j) {
    const auto c = C.col(j - first);
    auto g = G.col(j - first);
    const Matrix recent = inner_products(G.topLeftCorner(n, j - first), c);
    add_product(g, G.leftCols(j - first), -recent);
    R_.col(j).segment(first, j - first) = recent;
    const double pivot = c.dot(g.head(n)), square = S_.cwiseProduct(g.head(n)).squaredNorm();
    defect_ = std::max(defect_, -pivot);
    // No feature of a semi-definite remainder is longer than its trace allows.
    const bool is_real = pivot > rounding_ && square <= pivot * (trace_ + rounding_);
    R_(j, j) = is_real ? std::sqrt(pivot) : 1;
    g *= is_real / R_(j, j);
    sizes_.push_back(is_real ? square / pivot : std::sqrt(square));
  }
  G_->append(G);
  Matrix PG = G.topRows(n);
  GSQ_.conservativeResize(first + count, first + count);
  GSQ_.topRightCorner(first, count) = earlier;
  GSQ_.bottomRows(count) = Q_->inner(S_.asDiagonal() * PG).transpose();
  const Vector p = S_.cwiseAbs2(), means = inner_products(PG, p) * double(centred_);
  means_.conservativeResize(means_.size() + count);
  means_.tail(count) = means;
  PG.rowwise() -= means.transpose();
  append_rows(cross_, inner_products(S_.asDiagonal() * PG, Y_));
  return p.asDiagonal() * PG;
}

void Subspace::extend_moments(const MatrixView& PG, const MatrixView& FPG, const MatrixView& FSQ) {
  const Index count = PG.cols(), s = corrections();
  Matrix both = FPG;
  append_columns(both, FSQ);
  both = V_->to_band(std::move(both));
  append_columns(moments_.border, both.leftCols(count));
  append_columns(FSQ_, both.rightCols(count));
  const Matrix sums = G_->inner(PG);
  moments_.corner.conservativeResize(s, s);
  moments_.corner.rightCols(count) = sums;
  moments_.corner.bottomRows(count) = sums.transpose();
  top_ = moments_.top(top_.second);
}

// The first direction is mostly noise, which meets little of the remainder but is mapped to its
// large eigenvectors. So the size is that of its feature, and not the pivot.
double Subspace::remainder() const {
  constexpr Index kLatest = 4;
  if (sizes_.empty()) return trace_;
  const Index count = std::min(kLatest * Y_.cols(), std::ssize(sizes_));
  return std::min(*std::max_element(sizes_.end() - count, sizes_.end()), trace_);
}

Subspace::Top Subspace::top() const {
  auto [value, vector] = top_;
  if (value > 0) vector /= std::sqrt(value);  // its function then has length 1
  const double fresh = std::max(1 - shared_with_directions(vector).squaredNorm(), 0.0);
  return {value, trace_ * fresh, {Matrix::Zero(Y_.cols(), 1), vector}};
}

Matrix Subspace::shared_with_directions(const Matrix& weights) const {
  return inner_products(FSQ_, weights.topRows(V_->size())) +
         inner_products(GSQ_, weights.bottomRows(corrections()));
}

Matrix Subspace::predictions(const Indices& rows, const Matrix& weights) const {
  Matrix values = F_.times(rows, in_landmarks(weights));
  values += G_->combine(weights.bottomRows(corrections()))(rows, Eigen::all);
  return values.rowwise() - inner_products(means_, weights).row(0);
}

// G = (K - F F') S Q R^-1, and F = K[:, pivots] L^-T with L = F[pivots].
Matrix Subspace::coefficients(const Matrix& weights, const Indices& pivots) const {
  if (weights.rows() != moments_.size()) fail("the weights do not match the features");
  RowMatrix<double> solved = weights.bottomRows(corrections());
  solve_upper(block_of(R_), block_of(solved));
  const Matrix z = solved, L = F_.at(pivots);
  Matrix c = S_.asDiagonal() * Q_->combine(z);
  RowMatrix<double> rest = V_->from_band(weights.topRows(V_->size()) - product(FSQ_, z));
  solve_upper(transpose_of(L), block_of(rest));
  c(pivots, Eigen::all) += rest;
  return c;
}

}  // namespace kernelpath
