#include "kernelpath/spectra/landmarks.hpp"

#include <numeric>

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

// Proposals in a round. Which pivots a seed gives depends on it.
constexpr Index kProposals = 192;

// A pivot below minus this share of K_ii is no rounding error.
constexpr double kIndefiniteShare = 0.01;

// Writes K' in float64, column by column.
void write_transposed(const Gram& K, double* to) {
  if (!K.single_precision()) return K.write_entries(to);
  Eigen::VectorXf entries(K.rows() * K.cols());
  K.write_entries(entries.data());
  std::copy(entries.begin(), entries.end(), to);
}

// The rows whose Cholesky pivots, in turn, are still above their floors. Their columns of the
// factor overwrite the first columns of `square`, on and below their own rows.
std::vector<Index> thin_proposals(Matrix& square, const Vector& floors, Index most) {
  std::vector<Index> accepted;
  for (Index i = 0; i < square.rows() && std::ssize(accepted) < most; ++i) {
    const Index rank = std::ssize(accepted), below = square.rows() - i;
    const auto L = square.bottomLeftCorner(below, rank);
    const Vector column = square.col(i).tail(below) - L * L.row(0).transpose();
    if (!(column[0] > floors[i])) continue;
    square.col(rank).tail(below) = column / std::sqrt(column[0]);
    accepted.push_back(i);
  }
  return accepted;
}

}  // namespace

Landmarks::Landmarks(const Submatrices& K, Vector diagonal, Vector shares, Index capacity,
                     double dependent)
    : K_(K),
      diagonal_(std::move(diagonal)),
      shares_(std::move(shares)),
      capacity_(std::min(capacity, K.size())),
      dependent_(dependent),
      unexplained_(diagonal_) {
  if (diagonal_.size() != K.size() || shares_.size() != K.size() || capacity_ < 1) {
    fail("landmarks need room for a pivot, and a diagonal entry and a share for each row");
  }
  if (!diagonal_.allFinite() || !shares_.allFinite() || shares_.minCoeff() < 0) {
    fail("landmarks need a finite diagonal, and finite shares that are not negative");
  }
  storage_ = Buffer<double>(K.size() * capacity_);
}

void Landmarks::grow(Index count, const Uniform& uniform) {
  count = std::min(count, capacity_);
  while (rank() < count) {
    const Vector odds = cumulative_odds();
    if (odds.size() == 0) return;
    const Vector draws = uniform(2 * kProposals);
    if (draws.size() != 2 * kProposals || !(draws.array() >= 0 && draws.array() < 1).all()) {
      fail("expected ", 2 * kProposals, " draws from [0, 1)");
    }
    const Indices proposed = draws.head(kProposals).unaryExpr([&](double u) -> Index {
      return std::upper_bound(odds.begin(), odds.end(), u) - odds.begin();
    });

    // A proposal is accepted with the chance (its pivot now) / (its pivot when it was drawn).
    Matrix known, square = unexplained_among(proposed, known);
    const Vector floors = draws.tail(kProposals)
                              .cwiseProduct(square.diagonal())
                              .cwiseMax(dependent_ * diagonal_(proposed));
    const auto accepted = thin_proposals(square, floors, count - rank());
    if (!accepted.empty()) {
      append(proposed(accepted), known(accepted, Eigen::all),
             square(accepted, Eigen::seqN(0, std::ssize(accepted))));
    }
    // The first proposal is refused only if what it had left was rounding.
    unexplained_[proposed[0]] = 0;
  }
}

// The distribution function of the next pivot, or nothing if no row is left to draw.
Vector Landmarks::cumulative_odds() const {
  const auto left = unexplained_.array(), whole = diagonal_.array();
  if ((left < -kIndefiniteShare * whole.abs()).any()) {
    fail(
        "the kernel matrix is not positive semi-definite (it is indefinite), so it has no "
        "features: check the kernel and its parameters");
  }
  Vector odds = (left > dependent_ * whole).select(left, 0);
  if (!(odds.maxCoeff() > 0)) return {};
  odds = shares_.cwiseProduct(odds / odds.maxCoeff());
  if (!(odds.maxCoeff() > 0)) return {};
  odds /= odds.maxCoeff();
  std::partial_sum(odds.begin(), odds.end(), odds.begin());
  return odds / odds[odds.size() - 1];
}

// (K - F F')[rows, rows]. Sets known = F[rows, :].
Matrix Landmarks::unexplained_among(const Indices& rows, Matrix& known) const {
  const Index size = rows.size();
  Matrix square(size, size);
  write_transposed(*K_.among(rows), square.data());
  known.resize(size, rank());
  std::vector<Matrix> parts(ceil_div(rank(), tuning::kLandmarkBlock));
  parallel_for(std::ssize(parts), threads_for(double(size) * size * rank()), [&](Index task, int) {
    const Range some = piece({0, rank()}, tuning::kLandmarkBlock, task);
    auto part = known.middleCols(some.begin, some.size());
    part = factor()(rows, Eigen::seqN(some.begin, some.size()));
    parts[task].noalias() = part * part.transpose();
  });
  for (const Matrix& part : parts) square -= part;
  return square;
}

// The new columns are (K[:, rows] - F known') L^-T, where L L' = (K - F F')[rows, rows].
void Landmarks::append(const Indices& rows, const Matrix& known, const Matrix& L) {
  const Index n = K_.size();
  Eigen::Map<Matrix> columns(storage_.data() + n * rank(), n, rows.size());
  write_transposed(*K_.rows(rows), columns.data());
  Vector explained(n);
  const int threads = threads_for(double(columns.size()) * (rank() + rows.size()));
  parallel_for(ceil_div(n, tuning::kLandmarkBlock), threads, [&](Index task, int) {
    const Range some = piece({0, n}, tuning::kLandmarkBlock, task);
    Matrix block = columns.middleRows(some.begin, some.size());
    block.noalias() -= factor().middleRows(some.begin, some.size()) * known.transpose();
    L.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(block);
    columns.middleRows(some.begin, some.size()) = block;
    explained.segment(some.begin, some.size()) = block.rowwise().squaredNorm();
  });
  unexplained_ -= explained;
  unexplained_(rows).setZero();
  pivots_.insert(pivots_.end(), rows.begin(), rows.end());
}

}  // namespace kernelpath
