#include "kernelpath/spectra/landmarks.hpp"

#include <numeric>

#include "kernelpath/algebra/tall.hpp"

namespace kernelpath {
namespace {

// Proposals in a round. Which pivots a seed gives depends on it.
constexpr Index kProposals = 192;

// A pivot below minus this share of K_ii is no rounding error.
constexpr double kIndefiniteShare = 0.01;

Matrix entries_of(const Gram& K) {
  const auto read = [&]<class T>(T) -> Matrix {
    RowMatrix<T> entries(K.rows(), K.cols());
    K.write_entries(entries.data());
    return entries.template cast<double>();
  };
  return K.single_precision() ? read(float{}) : read(double{});
}

// The rows whose Cholesky pivots, in turn, are still above their floors. Their columns of the
// factor overwrite the first columns of `square`, on and below their own rows.
std::vector<Index> thin_proposals(Matrix& square, const Vector& floors, Index most) {
  std::vector<Index> accepted;
  for (Index i = 0; i < square.rows() && std::ssize(accepted) < most; ++i) {
    const Index rank = std::ssize(accepted), below = square.rows() - i;
    const auto L = square.bottomLeftCorner(below, rank);
    const Vector column = square.col(i).tail(below) - product(L, L.row(0).transpose());
    if (!(column[0] > floors[i])) continue;
    square.col(rank).tail(below) = column / std::sqrt(column[0]);
    accepted.push_back(i);
  }
  return accepted;
}

}  // namespace

Landmarks::Landmarks(const Submatrices& K, Factor& F, Vector diagonal, Vector shares,
                     double dependent)
    : K_(K),
      F_(F),
      diagonal_(std::move(diagonal)),
      shares_(std::move(shares)),
      dependent_(dependent),
      unexplained_(diagonal_) {
  const Index n = diagonal_.size();
  if (n < 1 || n > K.size() || shares_.size() != n || F.rows() != K.size() || F.rank() > 0) {
    fail("landmarks need an empty factor, and a diagonal entry and a share for each row");
  }
  if (!diagonal_.allFinite() || !shares_.allFinite() || shares_.minCoeff() < 0) {
    fail("landmarks need a finite diagonal, and finite shares that are not negative");
  }
}

void Landmarks::grow(Index count, const Uniform& uniform) {
  F_.expect(std::min(count, diagonal_.size()));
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
    const Matrix known = F_.at(proposed);
    Matrix square = entries_of(*K_.among(proposed)) - product(known, known.transpose());
    const Vector floors = draws.tail(kProposals)
                              .cwiseProduct(square.diagonal())
                              .cwiseMax(dependent_ * diagonal_(proposed));
    const auto accepted = thin_proposals(square, floors, count - rank());
    if (!accepted.empty()) {
      const Indices rows = proposed(accepted);
      const Matrix L = square(accepted, Eigen::seqN(0, rows.size())).triangularView<Eigen::Lower>();
      unexplained_ -= F_.append(rows, known(accepted, Eigen::all), L).head(unexplained_.size());
      unexplained_(rows).setZero();
      pivots_.insert(pivots_.end(), rows.begin(), rows.end());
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

}  // namespace kernelpath
