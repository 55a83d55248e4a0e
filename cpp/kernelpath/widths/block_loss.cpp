#include "kernelpath/widths/block_loss.hpp"

#include "kernelpath/algebra/symmetric.hpp"
#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

using Rows = RowMatrix<double>;

// One block's misses, from A. It gathers v, and B = (v e' + e v') A / 2 if there is a B.
class Misses {
 public:
  Misses(const RowBlock& block, Block<const double> A, Block<double> B)
      : block_(block),
        A_(A),
        B_(B),
        c_(times_inverse(block.Y)),
        v_(c_.rows(), c_.cols()),
        losses_(Vector::Zero(A.rows)) {
    v_.setZero();
    if (block.sets.empty()) {
      leave_each_row();
    } else {
      set_zero(B);
      for (const auto& [rows, judged] : block.sets) leave(rows, judged);
    }
  }

  const Vector& losses() const { return losses_; }

  // The upper triangle of d loss / d K.
  void slope(Block<double> W) const {
    const Rows moved = times_inverse(v_) / 2;
    Rows left(c_.rows(), 2 * c_.cols()), right(2 * c_.cols(), c_.rows());
    left << moved, c_;
    right << c_.transpose(), moved.transpose();
    set_zero(W);
    add_times_upper(W, A_, B_);
    add_times_upper(W, block_of(left), block_of(right), -1);
  }

 private:
  Rows times_inverse(const Rows& V) const {
    const Rows across = V.transpose();
    Rows product = Rows::Zero(V.cols(), V.rows());
    add_times(block_of(product), block_of(across), A_);
    return product.transpose();
  }

  // Adds the loss of one miss, and returns its derivative.
  double judge(Index i, Index t, double e) {
    const double u = std::min(std::max(e, block_.lowest(i, t)), block_.highest(i, t));
    losses_[i] += block_.weights[i] * u * (2 * e - u);
    return 2 * block_.weights[i] * u;
  }

  void leave_each_row() {
    for (Index i = 0; i < A_.rows; ++i) {
      double share = 0;
      for (Index t = 0; t < c_.cols(); ++t) {
        const double e = c_(i, t) / A_(i, i);
        v_(i, t) = judge(i, t, e) / A_(i, i);
        share += v_(i, t) * e;
      }
      if (B_.rows) Vector::Map(&B_(i, 0), A_.cols) = share * Vector::Map(&A_(i, 0), A_.cols);
    }
  }

  void leave(const std::vector<Index>& rows, Index judged) {
    const Index size = std::ssize(rows), k = c_.cols();
    Rows U(size, size), from(size, A_.cols);
    Matrix e(size, k), v = Matrix::Zero(size, k);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) U(i, j) = A_(rows[i], rows[j]);
      from.row(i) = Eigen::RowVectorXd::Map(&A_(rows[i], 0), A_.cols);
      e.row(i) = c_.row(rows[i]);
    }
    if (!cholesky(block_of(U), std::numeric_limits<double>::min())) {
      losses_.setConstant(std::numeric_limits<double>::infinity());
      return;
    }
    e = cholesky_solve(block_of(U), e);
    for (Index i = 0; i < judged; ++i) {
      for (Index t = 0; t < k; ++t) v(i, t) = judge(rows[i], t, e(i, t));
    }
    if (!B_.rows) return;
    v = cholesky_solve(block_of(U), v);

    Rows left(size, 2 * k), right(size, 2 * k), moved = Rows::Zero(2 * k, A_.cols);
    left << v / 2, e / 2;
    right << e, v;
    add_times(block_of(moved), transpose_of(right), block_of(from));
    for (Index i = 0; i < size; ++i) {
      v_.row(rows[i]) += v.row(i);
      add_times(B_.in_rows({rows[i], rows[i] + 1}), block_of(left).in_rows({i, i + 1}),
                block_of(moved));
    }
  }

  const RowBlock& block_;
  const Block<const double> A_;
  const Block<double> B_;
  const Rows c_;
  Rows v_;
  Vector losses_;
};

// From the upper triangle of K, in A. B is scratch, and the misses gather into `gathered`.
std::optional<Misses> finite_misses(const RowBlock& block, const Vector& ridge, Block<double> A,
                                    Block<double> B, Block<double> gathered) {
  for (Index i = 0; i < A.rows; ++i) A(i, i) += ridge[i];
  if (!invert(A, B, ridge.minCoeff() / 2)) return {};
  Misses misses(block, A, gathered);
  if (!misses.losses().allFinite()) return {};
  return misses;
}

void require_consistent(const RowBlock& block) {
  const Index size = block.Y.rows();
  const auto fits = [&](const Rows& M) { return M.rows() == size && M.cols() == block.Y.cols(); };
  if (!block.Y.size() || !fits(block.lowest) || !fits(block.highest) ||
      block.weights.size() != size) {
    fail("a block's arrays differ in size");
  }
  for (const auto& [rows, judged] : block.sets) {
    const auto is_outside = [&](Index row) { return row < 0 || row >= size; };
    if (judged < 1 || judged > std::ssize(rows) || std::ranges::any_of(rows, is_outside)) {
      fail("a set is not among its block's rows");
    }
  }
}

}  // namespace

BlockLoss::BlockLoss(std::vector<RowBlock> blocks) : blocks_(std::move(blocks)) {
  for (const RowBlock& block : blocks_) {
    require_consistent(block);
    starts_.push_back(starts_.back() + block.Y.rows());
  }
}

BlockErrors BlockLoss::operator()(const KernelParameters& kernel, const Points<double>& X,
                                  double alpha, bool with_gradient) {
  const Index count = std::ssize(blocks_), d = X.cols();
  if (X.rows() != starts_.back()) fail("X does not match the blocks");
  BlockErrors errors;
  errors.losses.setConstant(X.rows(), std::numeric_limits<double>::infinity());
  errors.by_points.setZero(with_gradient ? X.rows() : 0, d);
  Vector by_log_alpha = Vector::Zero(count);

  const int threads = prepare_threads();
  std::vector<std::unique_ptr<Pairs>> pairs(threads);
  for (auto& own : pairs) own = make_pairs(kernel);

  parallel_for(count, threads, [&](Index b, int thread) {
    const RowBlock& block = blocks_[b];
    const Index start = starts_[b], size = block.Y.rows();
    Scratch& scratch = scratch_[thread];
    const Block<double> A = scratch.inverse.resized(size), B = scratch.left.resized(size);
    const Vector ridge = alpha * block.weights.cwiseInverse();

    pairs[thread]->entries(X.middleRows(start, size), A);
    const auto misses = finite_misses(block, ridge, A, B, with_gradient ? B : B.in_rows({}));
    if (!misses) return;
    errors.losses.segment(start, size) = misses->losses();
    if (!with_gradient) return;

    const Block<double> W = scratch.slope.resized(size);
    misses->slope(W);
    for (Index i = 0; i < size; ++i) by_log_alpha[b] += ridge[i] * W(i, i);
    pairs[thread]->pull_back(W, errors.by_points.middleRows(start, size));
  });
  errors.by_log_alpha = by_log_alpha.sum();
  return errors;
}

Vector BlockLoss::losses(const std::vector<Rows>& entries, double alpha) {
  if (entries.size() != blocks_.size()) fail("the entries do not match the blocks");
  Vector losses = Vector::Constant(starts_.back(), std::numeric_limits<double>::infinity());
  parallel_for(std::ssize(blocks_), prepare_threads(), [&](Index b, int thread) {
    const RowBlock& block = blocks_[b];
    const Rows& K = entries[b];
    const Index size = block.Y.rows();
    if (K.rows() != size || K.cols() != size) fail("the entries do not match the blocks");
    Scratch& scratch = scratch_[thread];
    const Block<double> A = scratch.inverse.resized(size), B = scratch.left.resized(size);
    for (Index i = 0; i < size; ++i) std::copy_n(&K(i, 0), size, &A(i, 0));
    const Vector ridge = alpha * block.weights.cwiseInverse();
    if (const auto misses = finite_misses(block, ridge, A, B, B.in_rows({}))) {
      losses.segment(starts_[b], size) = misses->losses();
    }
  });
  return losses;
}

int BlockLoss::prepare_threads() {
  scratch_.resize(std::clamp<Index>(std::ssize(blocks_), 1, max_threads()));
  return int(scratch_.size());
}

}  // namespace kernelpath
