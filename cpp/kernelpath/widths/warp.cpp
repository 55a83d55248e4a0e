#include "kernelpath/widths/warp.hpp"

#include <algorithm>

#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

Index most_pieces(const Points<double>& positions, const std::vector<Index>& pieces) {
  if (pieces.empty() || std::ssize(pieces) != positions.cols() || std::ranges::min(pieces) < 1) {
    fail("each feature needs a number of pieces");
  }
  return std::ranges::max(pieces);
}

// Calls use(row, feature, piece, how far into that piece). One thread has all of a feature.
template <class Use>
void for_places(const Points<double>& positions, const std::vector<Index>& pieces, Use use) {
  constexpr Index kTaskFeatures = 64, kEntryWork = 30;
  const Index d = positions.cols(), tasks = ceil_div(d, kTaskFeatures);
  parallel_for(tasks, threads_for(double(kEntryWork * positions.size())), [&](Index task, int) {
    const Index first = task * kTaskFeatures, count = std::min(kTaskFeatures, d - first);
    int places[kTaskFeatures];
    double lasts[kTaskFeatures];
    for (Index j = 0; j < count; ++j) lasts[j] = double(pieces[first + j] - 1);
    for (Index i = 0; i < positions.rows(); ++i) {
      const double* const row = positions.data() + i * d + first;
      // Alone in a loop this is vectorised, and has no branch to mispredict.
      for (Index j = 0; j < count; ++j) {
        const double raised = row[j] > 0 ? row[j] : 0, last = lasts[j];
        places[j] = int(raised < last ? raised : last);
      }
      for (Index j = 0; j < count; ++j) use(i, first + j, places[j], row[j] - places[j]);
    }
  });
}

}  // namespace

RowMatrix<double> warped(const Points<double>& positions, const std::vector<Index>& pieces,
                         const RowMatrix<double>& rises) {
  if (rises.cols() < most_pieces(positions, pieces) || rises.rows() != positions.cols()) {
    fail("the rises do not match the pieces");
  }
  RowMatrix<double> starts = RowMatrix<double>::Zero(rises.rows(), rises.cols());
  for (Index k = 1; k < rises.cols(); ++k) starts.col(k) = starts.col(k - 1) + rises.col(k - 1);
  RowMatrix<double> points(positions.rows(), positions.cols());
  for_places(positions, pieces, [&](Index i, Index j, Index k, double share) {
    points(i, j) = starts(j, k) + share * rises(j, k);
  });
  return points;
}

RowMatrix<double> by_rises(const Points<double>& positions, const std::vector<Index>& pieces,
                           const Points<double>& by_points) {
  const Index most = most_pieces(positions, pieces);
  if (by_points.rows() != positions.rows() || by_points.cols() != positions.cols()) {
    fail("the derivative does not match the positions");
  }
  RowMatrix<double> slopes = RowMatrix<double>::Zero(positions.cols(), most), within = slopes;
  for_places(positions, pieces, [&](Index i, Index j, Index k, double share) {
    slopes(j, k) += share * by_points(i, j);
    within(j, k) += by_points(i, j);
  });
  // A rise also lifts the points of every later piece.
  for (Index k = most - 1; k > 0; --k) {
    slopes.col(k - 1) += within.col(k);
    within.col(k - 1) += within.col(k);
  }
  return slopes;
}

}  // namespace kernelpath
