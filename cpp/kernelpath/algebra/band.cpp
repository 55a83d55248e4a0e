#include "kernelpath/algebra/band.hpp"

#include "kernelpath/algebra/multiply.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/simd.hpp"

namespace kernelpath {
namespace {

constexpr Index kLane = kLanes<double>;
using Lanes = Register<double>;

}  // namespace

Band::Band(const Matrix& diagonals)
    : width_(diagonals.cols() - 1),
      rows_(RowMatrix<double>::Zero(diagonals.rows() + 1, kPanel + 2 * width_ + 1)) {
  for (Index j = 0; j < size(); ++j) {
    for (Index d = 0; d <= std::min(width_, size() - 1 - j); ++d) {
      rows_(j, kPanel + width_ + d) = rows_(j + d, kPanel + width_ - d) = diagonals(j, d);
    }
  }
}

// A panel of rows, from its first entry to its last, is a dense matrix if each row is kept between
// zeros.
Matrix Band::times(const MatrixView& X) const {
  if (X.rows() != size()) fail("the vectors do not match the band");
  const Index w = width();
  Matrix Y = Matrix::Zero(size(), X.cols());
  for (Index task = 0; task < ceil_div(size(), kPanel); ++task) {
    const Range own = piece({0, size()}, kPanel, task);
    const Range near{std::max<Index>(own.begin - w, 0), std::min(own.end + w, size())};
    const Block<const double> panel(&rows_(near.begin, kPanel + w + own.begin - near.begin),
                                    near.size(), own.size(), rows_.cols() - 1);
    add_times(transpose_of(Y).in_cols(own), transpose_of(X).in_cols(near), panel);
  }
  return Y;
}

// Sylvester's law: B - level has as many negative pivots as negative eigenvalues.
Eigen::VectorX<Index> Band::counts_above(const Vector& levels) const {
  Eigen::VectorX<Index> counts(levels.size());
  const int threads = threads_for(double(size()) * (width() + 1) * width() * levels.size());
  parallel_for(ceil_div(levels.size(), kLane), threads, [&](Index task, int) {
    const Range some = piece({0, levels.size()}, kLane, task);
    const ShiftedBand shifted(*this, -levels.segment(some.begin, some.size()));
    counts.segment(some.begin, some.size()) =
        size() - shifted.negative_pivots().head(some.size()).array();
  });
  return counts;
}

// Bisection brings a shift just above the top eigenvalue, where inverse iteration is quick however
// close the next one is.
Vector Band::top_vector() const {
  constexpr double kCloseness = 1e-7;
  constexpr int kIterations = 4;
  double low = rows_.col(kPanel + width_).head(size()).maxCoeff(),
         high = double(2 * width() + 2) * low;
  if (!(low > 0)) return Vector::Unit(size(), 0);
  while (high - low > kCloseness * high) {
    const Vector levels = Vector::LinSpaced(kLane + 2, low, high);
    const Index passed = (counts_above(levels.segment(1, kLane)).array() > 0).count();
    low = levels[passed], high = levels[passed + 1];
  }
  const ShiftedBand shifted(*this, Vector::Constant(1, -(1 + kCloseness) * high));
  RowMatrix<double> X = RowMatrix<double>::Zero(size(), kLane);
  for (Index j = 0; j < size(); ++j) X(j, 0) = std::cos(double(j * j));  // no pattern
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    X *= high;
    shifted.solve(X);
    X /= X.norm();
  }
  return X.col(0);
}

Index ShiftedBand::start(Index lane, Index j) const {
  return (lane * size_ + j * kLane) * (width_ + 1);
}

ShiftedBand::ShiftedBand(const Band& B, const Vector& shifts)
    : size_(B.size()),
      width_(B.width()),
      lanes_(round_up(shifts.size(), kLane)),
      factors_(start(lanes_, 0)) {
  const Index stride = width_ + 1;
  for (Index lane = 0; lane < lanes_; lane += kLane) {
    Lanes shift;
    for (Index i = 0; i < kLane; ++i) shift[i] = shifts[std::min(lane + i, shifts.size() - 1)];
    Lanes* const columns = reinterpret_cast<Lanes*>(&factors_[start(lane, 0)]);
    for (Index j = 0, filled = 0; j < size_; ++j) {
      const Index below = std::min(width_, size_ - 1 - j);
      for (; filled <= j + below; ++filled) {
        Lanes* const fresh = columns + filled * stride;
        for (Index d = 0; d < stride; ++d) fresh[d] = B.below(filled, d) - Lanes{};
        fresh[0] += shift;
      }
      // Only rounding takes a pivot under a positive shift, or to zero.
      Lanes* const column = columns + j * stride;
      const Lanes tiny = shift * std::numeric_limits<double>::epsilon();
      const Lanes pivot = shift > 0 ? larger(column[0], shift) : column[0] == 0 ? tiny : column[0];
      column[0] = 1 / pivot;
      for (Index d = 1; d <= below; ++d) {
        const Lanes share = column[d] * column[0];
        Lanes* __restrict const later = column + d * stride;
        for (Index i = d; i <= below; ++i) later[i - d] -= column[i] * share;
        column[d] = share;
      }
    }
  }
}

void ShiftedBand::solve(Eigen::Ref<RowMatrix<double>> X) const {
  if (X.rows() != size_ || X.cols() % lanes_ != 0) fail("the columns do not match the shifts");
  const Index down = X.outerStride();
  const auto column_of = [&](Index lane, Index j) {
    return reinterpret_cast<const Lanes*>(&factors_[start(lane, j)]);
  };
  for (Index lane = 0; lane < lanes_; lane += kLane) {
    for (Index j = 0; j < size_; ++j) {
      const Lanes* const column = column_of(lane, j);
      const Index below = std::min(width_, size_ - 1 - j);
      for (Index c = lane; c < X.cols(); c += lanes_) {
        double* const x = &X(j, c);
        const Lanes value = load_register(x);
        for (Index d = 1; d <= below; ++d) add_to<double>(x + d * down, -(column[d] * value));
        store_register(x, value * column[0]);
      }
    }
    for (Index j = size_ - 1; j >= 0; --j) {
      const Lanes* const column = column_of(lane, j);
      const Index below = std::min(width_, size_ - 1 - j);
      for (Index c = lane; c < X.cols(); c += lanes_) {
        double* const x = &X(j, c);
        Lanes even = load_register(x), odd = {};
        Index d = below;
        for (; d > 1; d -= 2) {
          odd -= column[d] * load_register(x + d * down);
          even -= column[d - 1] * load_register(x + (d - 1) * down);
        }
        if (d == 1) odd -= column[1] * load_register(x + down);
        store_register(x, even + odd);
      }
    }
  }
}

Eigen::VectorX<Index> ShiftedBand::negative_pivots() const {
  Eigen::VectorX<Index> counts = Eigen::VectorX<Index>::Zero(lanes_);
  for (Index lane = 0; lane < lanes_; lane += kLane) {
    for (Index j = 0; j < size_; ++j) {
      for (Index i = 0; i < kLane; ++i) counts[lane + i] += factors_[start(lane, j) + i] < 0;
    }
  }
  return counts;
}

}  // namespace kernelpath
