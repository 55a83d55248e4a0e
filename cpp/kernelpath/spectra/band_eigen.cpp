#include "kernelpath/spectra/band_eigen.hpp"

#include <algorithm>
#include <cmath>

#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/simd.hpp"

namespace kernelpath {
namespace {

using Rotation = BandEigen::Rotation;

// The rotation that takes (x, z) to (r, 0). The matrix is scaled, so squares cannot overflow.
Rotation zeroing(double x, double z, Index i) {
  constexpr double kUnderflow = 1e-140;
  const double r = std::sqrt(x * x + z * z);
  return r < kUnderflow ? Rotation{1, 0, int(i)} : Rotation{x / r, z / r, int(i)};
}

KP_INLINE void rotate_pair(const Rotation& g, double& upper, double& lower) {
  const double rotated = g.c * upper + g.s * lower;
  lower = g.c * lower - g.s * upper;
  upper = rotated;
}

// [a b; b d] becomes G [a b; b d] G'.
KP_INLINE void rotate_square(const Rotation& g, double& a, double& b, double& d) {
  double b_above = b;
  rotate_pair(g, a, b);
  rotate_pair(g, b_above, d);
  rotate_pair(g, a, b_above);
  rotate_pair(g, b, d);
}

// Rotates rows of one Pack each, or with a step of -1 undoes that. A sweep's next rotation shares a
// row with the last, and that row stays in registers.
template <int Step, class Iterator>
void rotate_rows(double* rows, Iterator next, Iterator end) {
  constexpr Index kWidth = Pack<double>::kSize;
  double* held = rows;
  auto carried = Pack<double>::load(held);
  for (; next != end; ++next) {
    const double c = next->c, s = next->s;
    if (double* const first = rows + (next->i + (Step < 0)) * kWidth; first != held) {
      carried.store(held);
      carried = Pack<double>::load(held = first);
    }
    const auto other = Pack<double>::load(held + Step * kWidth);
    (other * s + carried * c).store(held);
    carried = other * c - carried * s;
    held += Step * kWidth;
  }
  carried.store(held);
}

// band(k, j) = T(j + k, j), with one more row for the bulge.
Matrix lower_band(const BlockTridiagonal& T) {
  Index size = 0;
  for (const Matrix& block : T.diagonal) size += block.rows();
  Matrix band = Matrix::Zero(T.diagonal.front().rows() + 2, size);
  Index first = 0;
  for (Index j = 0; j < std::ssize(T.diagonal); first += T.diagonal[j++].rows()) {
    const Index width = T.diagonal[j].rows();
    for (Index c = 0; c < width; ++c) {
      band.col(first + c).head(width - c) = T.diagonal[j].col(c).tail(width - c);
      if (j + 1 == std::ssize(T.diagonal)) continue;
      const Index filled = std::min(c + 1, T.below[j].rows());
      band.col(first + c).segment(width - c, filled) = T.below[j].col(c).head(filled);
    }
  }
  return band;
}

}  // namespace

BandEigen::BandEigen(const BlockTridiagonal& T) {
  if (T.diagonal.empty()) return;
  Matrix band = lower_band(T);
  const double scale = std::max(band.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  band /= scale;
  tridiagonalise(band);
  values_ = band.row(0);
  diagonalise(values_, band.row(1));
  values_ *= scale;
  order_for_cache();
}

// Each sweep runs down all the rows, which do not fit in L1. So a few sweeps take each window of
// rows together. A rotation waits for the window of any earlier one that shares a row, so no bit
// changes.
void BandEigen::order_for_cache() {
  constexpr Index kWindow = 48, kSweeps = 24;
  const Index m = values_.size(), count = std::ssize(rotations_);
  if (m < 4 * kWindow) return;
  std::vector<std::vector<Rotation>> windows(ceil_div(m, kWindow));
  for (Index first = 0; first < count; first += kSweeps * m / 2) {
    const auto begin = rotations_.begin() + first;
    std::vector<Index> latest(m, 0);
    std::for_each_n(begin, std::min(kSweeps * m / 2, count - first), [&](const Rotation& g) {
      latest[g.i] = latest[g.i + 1] = std::max({g.i / kWindow, latest[g.i], latest[g.i + 1]});
      windows[latest[g.i]].push_back(g);
    });
    auto next = begin;
    for (auto& window : windows) {
      next = std::ranges::copy(window, next).out;
      window.clear();
    }
  }
}

// Schwarz's reduction: zero one entry, then chase the bulge that this makes off the end.
void BandEigen::tridiagonalise(Matrix& band) {
  const Index m = band.cols(), width = band.rows() - 2;
  const auto T = [&](Index row, Index col) -> double& { return band(row - col, col); };
  for (Index j = 0; j + 2 < m; ++j) {
    checkpoint();
    for (Index target = std::min(j + width, m - 1); target > j + 1; --target) {
      for (Index row = target, col = j; row < m && T(row, col) != 0; col = row - 1, row += width) {
        const Rotation g = zeroing(T(row - 1, col), T(row, col), row - 1);
        for (Index k = col; k < row - 1; ++k) rotate_pair(g, T(row - 1, k), T(row, k));
        rotate_square(g, T(row - 1, row - 1), T(row, row - 1), T(row, row));
        for (Index k = row + 1; k <= std::min(row + width, m - 1); ++k) {
          rotate_pair(g, T(k, row - 1), T(k, row));
        }
        T(row, col) = 0;
        rotations_.push_back(g);
      }
    }
  }
}

// Implicit QR with Wilkinson's shift. It deflates from the bottom, where Lanczos' entries are
// smallest, which keeps the small eigenvalues accurate.
void BandEigen::diagonalise(Vector& d, Vector e) {
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  const auto negligible = [&](Index i) {
    return std::abs(e[i]) <= kEpsilon / 2 * (std::abs(d[i]) + std::abs(d[i + 1]) + kEpsilon);
  };
  Index sweeps_left = 60 * d.size();
  for (Index last = d.size() - 1; last > 0;) {
    Index first = last;
    while (first > 0 && !negligible(first - 1)) --first;
    if (first > 0) e[first - 1] = 0;
    if (first == last) {
      --last;
      continue;
    }
    if (--sweeps_left < 0) throw std::runtime_error("the Ritz values did not converge");
    checkpoint();

    const double half_gap = (d[last - 1] - d[last]) / 2, coupling = e[last - 1];
    const double root = std::copysign(std::hypot(half_gap, coupling), half_gap);
    double x = d[first] - (d[last] - coupling * coupling / (half_gap + root)), bulge = e[first];
    for (Index i = first; i < last; ++i) {
      const Rotation g = zeroing(x, bulge, i);
      if (i > first) e[i - 1] = g.c * x + g.s * bulge;
      rotate_square(g, d[i], e[i], d[i + 1]);
      x = e[i];
      if (i + 1 < last) {
        bulge = g.s * e[i + 1];
        e[i + 1] *= g.c;
      }
      rotations_.push_back(g);
    }
  }
}

// A Pack of columns at a time, stored row by row.
template <bool Forward>
Matrix BandEigen::rotate(const Matrix& X) const {
  constexpr Index kWidth = Pack<double>::kSize;
  if (rotations_.empty()) return X;
  Matrix result(X.rows(), X.cols());
  const int threads = threads_for(6.0 * double(rotations_.size()) * X.cols());
  parallel_for(ceil_div(X.cols(), kWidth), threads, [&](Index task, int) {
    const Range cols = piece({0, X.cols()}, kWidth, task);
    Buffer<double> memory(X.rows() * kWidth);
    memory.zero();
    auto strip = RowMatrix<double>::Map(memory.data(), X.rows(), kWidth).leftCols(cols.size());
    strip = X.middleCols(cols.begin, cols.size());
    if constexpr (Forward) {
      rotate_rows<1>(memory.data(), rotations_.begin(), rotations_.end());
    } else {
      rotate_rows<-1>(memory.data(), rotations_.rbegin(), rotations_.rend());
    }
    result.middleCols(cols.begin, cols.size()) = strip;
  });
  return result;
}

Matrix BandEigen::to_eigenbasis(const Matrix& X) const { return rotate<true>(X); }
Matrix BandEigen::from_eigenbasis(const Matrix& X) const { return rotate<false>(X); }

}  // namespace kernelpath
