#include "kernelpath/spectra/moments.hpp"

#include "kernelpath/algebra/tall.hpp"
#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

// Calls use(X) on the core's threads, for blocks X of V's columns that are stored by row.
template <class Use>
Matrix map_columns(const MatrixView& V, Use use) {
  constexpr Index kMostColumns = 128;  // repays reading the map, and lets Ctrl-C in
  const int threads = threads_for(2.0 * V.rows() * V.size());
  const Index tasks = round_up(ceil_div(V.cols(), kMostColumns), threads);
  Matrix result(V.rows(), V.cols());
  parallel_for(tasks, threads, [&](Index task, int) {
    const Range some = piece({0, V.cols()}, round_up(ceil_div(V.cols(), tasks), 8), task);
    RowMatrix<double> X = V.middleCols(some.begin, some.size());
    use(X);
    result.middleCols(some.begin, some.size()) = X;
  });
  return result;
}

}  // namespace

Moments::Moments(Points<double> sums, Index m) : sums_(sums), m_(m), k_(sums.rows() - m - 1) {
  if (m < 1 || k_ < 1 || sums.cols() != sums.rows()) fail("the sums do not match the features");
  if (!sums.allFinite()) fail("the kernel's values are too large to square: scale X down");
}

Vector Moments::target() const { return sums_.col(m_).tail(k_) / weight(); }

Vector Moments::summand() const { return sums_.row(m_).head(m_) / weight(); }

Matrix Moments::square(bool centred) const {
  Matrix C = sums_.topLeftCorner(m_, m_) / weight();
  if (const Vector mean = summand(); centred) add_product(C, mean, -mean.transpose());
  return C;
}

Matrix Moments::square_times(const MatrixView& V) const {
  return map_columns(V, [&](RowMatrix<double>& X) {
    constexpr Index kRows = 96;
    const RowMatrix<double> given = X / weight();
    X.setZero();
    const Block<double> out = block_of(X);
    const Block<const double> in = block_of(given);
    for (Index b = 0; b < ceil_div(m_, kRows); ++b) {
      const Range own = piece({0, m_}, kRows, b), earlier{0, own.begin};
      const Block<const double> left = block_of(sums_).at(own, earlier);
      const Matrix square =
          sums_.block(own.begin, own.begin, own.size(), own.size()).selfadjointView<Eigen::Lower>();
      add_times(out.in_rows(own), block_of(square), in.in_rows(own));
      add_times(out.in_rows(own), left, in.in_rows(earlier));
      add_times(out.in_rows(earlier), left.transposed(), in.in_rows(own));
    }
  });
}

Matrix Moments::cross(const Vector& offset) const {
  if (offset.size() != k_) fail("each target needs its offset");
  return sums_.bottomLeftCorner(k_, m_).transpose() / weight() -
         product(summand(), offset.transpose());
}

Vector Moments::target_square(const Vector& offset) const {
  const Vector squares = sums_.diagonal().tail(k_) / weight();
  return (squares - offset.cwiseProduct(2 * target() - offset)).cwiseMax(0);
}

MomentSpectrum::MomentSpectrum(const Vector& values, Borrowed vectors, Borrowed L,
                               const Moments& training, Vector offset, bool centred,
                               std::optional<Moments> held_out, const Operator* held_out_features)
    : vectors_(vectors),
      L_(L),
      offset_(std::move(offset)),
      held_out_(std::move(held_out)),
      held_out_features_(held_out_features) {
  const Matrix b = training.cross(offset_);
  const Index m = b.rows();
  if (values.size() != m || vectors.rows() != m || vectors.cols() != m ||
      (L.size() > 0 && (L.rows() != m || L.cols() != m))) {
    fail("the decomposition does not match the sums");
  }
  const auto in_eigenbasis = [&](Matrix columns) -> Matrix {
    if (L_.size() > 0) {
      columns = map_columns(columns, [&](auto& X) { solve_lower(block_of(L_), block_of(X)); });
    }
    return inner_products(vectors_, columns);
  };
  targets_ = in_eigenbasis(b);
  if (centred) means_ = in_eigenbasis(training.summand());
  variance_ = training.target_square(offset_);
  set_values(values);
  values_ = values_.cwiseMax(0);
  density_ = Vector::Ones(m);
}

Matrix MomentSpectrum::training_error(const Vector& theta, const Matrix& g) const {
  return unexplained(theta, g, variance_);
}

Matrix MomentSpectrum::coefficients(const MatrixView& X) const {
  require_coordinates(X);
  return product(vectors_, X);
}

Matrix MomentSpectrum::held_out(const MatrixView& X) const {
  if (!held_out_features_) fail("this fold holds no rows out");
  return held_out_features_->apply(coefficients(X)).rowwise() + shifts(X).row(0);
}

Vector MomentSpectrum::held_out_error(const MatrixView& X) const {
  const Index k = targets_.cols();
  if (!held_out_ || X.cols() % k != 0) fail("this fold holds no rows out, or X lacks a target");
  Matrix c = coefficients(X);
  if (L_.size() > 0) {
    c = map_columns(c, [&](auto& some) { solve_upper(transpose_of(L_), block_of(some)); });
  }
  const Index models = X.cols() / k;
  const Matrix pulled =
      held_out_->square_times(c) - 2 * held_out_->cross(offset_).replicate(1, models);
  const Vector shift = shifts(X).transpose();
  const Vector bias = inner_products(c, held_out_->summand()) -
                      (held_out_->target() - offset_).replicate(models, 1);
  const Vector gained =
      c.cwiseProduct(pulled).colwise().sum().transpose() + shift.cwiseProduct(2 * bias + shift);
  return (held_out_->target_square(offset_).replicate(models, 1) + gained).cwiseMax(0);
}

}  // namespace kernelpath
