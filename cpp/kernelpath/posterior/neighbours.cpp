#include "kernelpath/posterior/neighbours.hpp"

#include "kernelpath/algebra/shifted.hpp"
#include "kernelpath/algebra/symmetric.hpp"
#include "kernelpath/algebra/triangular.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

// Added to k(x, x) = 1 of a landmark and of a neighbour. They keep E definite whatever the
// rounding.
constexpr double kLandmarkNugget = 1e-10, kNeighbourNugget = 1e-13;

// Up to this many alphas, a Cholesky factor for each costs less than one reduction for all.
constexpr Index kFewAlphas = 2;

constexpr Index kFeatureRows = 96, kStrip = 32, kPointsInTask = 16;

constexpr Index whole_packs(Index count) { return round_up(count, Pack<double>::kSize); }

// A matrix whose rows start on cache lines and end on whole packs.
class Scratch {
 public:
  Block<double> shaped(Index rows, Index cols) {
    const Index stride = odd_lines<double>(whole_packs(cols));
    if (memory_.size() < rows * stride || !memory_.data()) memory_ = Buffer<double>(rows * stride);
    return {memory_.data(), rows, cols, stride};
  }

 private:
  Buffer<double> memory_;
};

auto as_matrix(Block<double> A) {
  using Stride = Eigen::OuterStride<>;
  return Eigen::Map<RowMatrix<double>, 0, Stride>(A.data, A.rows, A.cols, Stride(A.down));
}

}  // namespace

// One thread's neighbourhood.
class Detail::System {
 public:
  System(const Detail& whole, const Neighbourhoods& hoods)
      : whole_(whole), kernel_(whole.kernel_), hoods_(hoods) {}

  void move_to(Index point, const double* features) {
    const Index* const near = hoods_.near.row(point).data();
    const Index r = whole_.whitening_.rows(), d = kernel_.features();
    const Index m =
        std::find_if(near, near + hoods_.near.cols(), [](Index j) { return j < 0; }) - near;
    own = Vector::Map(features, r);
    weights_ = hoods_.weights.row(point).head(m);
    F = features_.shaped(m, r);
    if (hoods_.known_F.rows() == 0) {
      whole_.write_features(F, hoods_.known_X.data(), near, spare.shaped(m, r));
    } else {
      for (Index i = 0; i < m; ++i) std::copy_n(hoods_.known_F.data() + near[i] * r, r, &F(i, 0));
    }
    kernel_.pack(panel, hoods_.known_X.data(), m, near);

    E_ = covariance_.shaped(m, m);
    write_gram(E_, F);
    across.resize(whole_packs(m));
    for (Index i = 0; i < m; ++i) {
      kernel_.write(hoods_.known_X.data() + near[i] * d, panel, across.data());
      for (Index j = 0; j < m; ++j) E_(i, j) = across[j] - E_(i, j);
      E_(i, i) += kNeighbourNugget;
    }
    kernel_.write(hoods_.X.row(point).data(), panel, across.data());
    across.head(m).noalias() -= as_matrix(F) * own;
    across.tail(across.size() - m).setZero();
  }

  // A column u for each alpha. After more than a few, the system is spoilt.
  Block<double> shares(const Vector& alphas) {
    const Index m = E_.rows;
    const Block<double> U = shares_.shaped(m, alphas.size());
    if (alphas.size() <= kFewAlphas) {
      for (Index a = 0; a < alphas.size(); ++a) {
        factor(alphas[a]);
        as_matrix(U).col(a) = solved(across.head(m));
      }
      return U;
    }
    const Vector roots = weights_.cwiseSqrt();
    for (Index i = 0; i < m; ++i) {
      for (Index j = 0; j < m; ++j) E_(i, j) *= roots[i] * roots[j];
      std::fill(&E_(i, m), &E_(i, whole_packs(m)), 0.0);
    }
    across.head(m).array() *= roots.array();
    solve_shifted(E_, across.data(), alphas, U);
    as_matrix(U).array().colwise() *= roots.array();
    return U;
  }

  void factor(double alpha) {
    root_ = factor_.shaped(E_.rows, E_.rows);
    as_matrix(root_) = as_matrix(E_);
    for (Index i = 0; i < E_.rows; ++i) root_(i, i) += std::min(alpha / weights_[i], 1e300);
    cholesky(root_, kNeighbourNugget / 2);
  }

  // (E + alpha / weights)^-1 v, for the last factor.
  Vector solved(Vector v) const {
    const auto root = as_matrix(root_);
    root.transpose().triangularView<Eigen::Lower>().solveInPlace(v);
    root.triangularView<Eigen::Upper>().solveInPlace(v);
    return v;
  }

  // A row for each target, and a column for each neighbour.
  auto targets(Index point) const {
    const Index k = hoods_.targets.cols() / hoods_.near.cols();
    return Matrix::Map(hoods_.targets.row(point).data(), k, F.rows);
  }

  Block<double> F{nullptr, 0, 0, 0};
  DistanceKernel::Panel panel;
  Vector own, across;  // F(x) and E(N, x)
  Scratch spare;

 private:
  const Detail& whole_;
  const DistanceKernel& kernel_;
  const Neighbourhoods& hoods_;
  Vector weights_;
  Scratch features_, covariance_, factor_, shares_;
  Block<double> E_ = F, root_ = F;
};

Detail::Detail(const KernelParameters& kernel, Points<double> landmarks) : kernel_(kernel) {
  if (landmarks.cols() != kernel_.features()) fail("the landmarks and gamma differ in size");
  const Index r = landmarks.rows();
  const ScopedFlushToZero flushed(true);
  kernel_.pack(panel_, landmarks.data(), r);
  Scratch memory;
  const Block<double> root = memory.shaped(r, r);
  for (Index i = 0; i < r; ++i) {
    kernel_.write(landmarks.row(i).data(), panel_, &root(i, 0));
    root(i, i) += kLandmarkNugget;
  }
  cholesky(root, kLandmarkNugget / 2);
  RowMatrix<double> inverse = RowMatrix<double>::Identity(r, r);
  parallel_for(ceil_div(r, kFeatureRows), threads_for(double(r) * r * r / 3), [&](Index task, int) {
    const Range cols = piece({0, r}, kFeatureRows, task), rest{cols.begin, r};
    solve_lower<double>(root.at(rest, rest).transposed(), block_of(inverse).at(rest, cols));
  });
  whitening_ = inverse.transpose();
}

void Detail::write_features(Block<double> F, const double* X, const Index* picked,
                            Block<double> work) const {
  if (F.cols == 0) return;
  for (Index i = 0; i < F.rows; ++i) {
    kernel_.write(X + (picked ? picked[i] : i) * kernel_.features(), panel_, &work(i, 0));
  }
  set_zero(F);
  for (Index first = 0; first < F.cols; first += kStrip) {
    const Range cols{first, std::min(first + kStrip, F.cols)}, above{0, cols.end};
    add_times(F.in_cols(cols), work.in_cols(above), block_of(whitening_).at(above, cols));
  }
}

RowMatrix<double> Detail::features(Points<double> X) const {
  const Index n = X.rows(), r = whitening_.rows();
  if (X.cols() != kernel_.features()) fail("X and gamma differ in size");
  RowMatrix<double> F(n, r);
  const int threads = threads_for(double(n) * r * (r + 3 * X.cols() + 20));
  std::vector<Scratch> scratch(2 * threads);
  parallel_for(r ? ceil_div(n, kFeatureRows) : 0, threads, [&](Index task, int thread) {
    const Range rows = piece({0, n}, kFeatureRows, task);
    const Block<double> own = scratch[2 * thread].shaped(rows.size(), r);
    write_features(own, X.row(rows.begin).data(), nullptr,
                   scratch[2 * thread + 1].shaped(own.rows, r));
    F.middleRows(rows.begin, rows.size()) = as_matrix(own);
  });
  return F;
}

void Detail::check(const Neighbourhoods& hoods, const LocalFunctions& functions) const {
  const Index n = hoods.X.rows(), m = hoods.near.cols(), known = hoods.known_X.rows();
  const Index r = whitening_.rows(), d = kernel_.features(), count = functions.trends.rows();
  const auto is = [](const auto& A, Index rows, Index cols) {
    return A.rows() == rows && A.cols() == cols;
  };
  const auto are_under = [](const auto& places, Index end) {
    return (places.array() >= 0 && places.array() < end).all();
  };
  const Index k = m ? hoods.targets.cols() / m : 0;
  if (!is(hoods.X, n, d) || !is(hoods.known_X, known, d) ||
      !is(hoods.known_F, hoods.known_F.rows() ? known : 0, r) || !is(hoods.near, n, m) ||
      !is(hoods.weights, n, m) || !is(hoods.targets, n, m * k) ||
      !is(functions.trends, count, r + 1) || functions.alpha_of.size() != count ||
      functions.target_of.size() != count) {
    fail("the points, their neighbours and the functions differ in size");
  }
  if ((hoods.near.array() >= known).any() || !are_under(functions.target_of, k) ||
      !are_under(functions.alpha_of, functions.alphas.size())) {
    fail("a neighbour, a target or an alpha is out of range");
  }
}

void Detail::for_each_point(const Neighbourhoods& hoods,
                            const std::function<void(Index, System&)>& use) const {
  const Index n = hoods.X.rows(), m = hoods.near.cols();
  const int threads = threads_for(double(n) * m * m * (m + whitening_.rows() + 50));
  const RowMatrix<double> F = features(hoods.X);
  std::vector<std::unique_ptr<System>> systems(threads);
  const Index together = std::clamp<Index>(n / (4 * threads), 1, kPointsInTask);
  parallel_for(ceil_div(n, together), threads, [&](Index task, int thread) {
    if (!systems[thread]) systems[thread] = std::make_unique<System>(*this, hoods);
    const Range points = piece({0, n}, together, task);
    for (Index point = points.begin; point < points.end; ++point) {
      checkpoint();
      systems[thread]->move_to(point, F.data() + point * F.cols());
      use(point, *systems[thread]);
    }
  });
}

RowMatrix<double> Detail::values(const Neighbourhoods& hoods, const LocalFunctions& functions,
                                 LocalErrors* errors) const {
  check(hoods, functions);
  const Index n = hoods.X.rows(), r = whitening_.rows();
  if (errors && functions.alphas.size() != 1) fail("errors are known for one alpha at a time");
  if (errors) errors->leftover.resize(n, r + 1), errors->local.resize(n);
  RowMatrix<double> values(n, functions.trends.rows());
  for_each_point(hoods, [&](Index point, System& system) {
    const Block<double> shares = system.shares(functions.alphas);
    const Block<double> leftover = system.spare.shaped(shares.cols, r);
    as_matrix(leftover).rowwise() = system.own.transpose();
    add_times(leftover, shares.transposed(), system.F, -1);
    const auto U = as_matrix(shares), H = as_matrix(leftover);
    const RowMatrix<double> by_alpha = U.transpose(), Y = system.targets(point);
    for (Index c = 0; c < values.cols(); ++c) {
      const Index a = functions.alpha_of[c];
      const double b = functions.trends(c, r);
      const double near =
          (by_alpha.row(a).array() * (Y.row(functions.target_of[c]).array() - b)).sum();
      values(point, c) = b + (H.row(a).dot(functions.trends.row(c).head(r)) + near);
    }
    if (!errors) return;
    errors->leftover.row(point).head(r) = H.row(0);
    errors->leftover(point, r) = 1 - U.sum();
    const double local = 1 - system.own.squaredNorm();
    errors->local[point] = std::max(local - U.col(0).dot(system.across.head(U.rows())), 0.0);
  });
  return values;
}

// Near x the function is an expansion over the landmarks and the neighbours, with the coefficients
// L^-T (a - F(N)' beta) and beta = (E + alpha / weights)^-1 (y - F a - b)[N].
RowMatrix<double> Detail::gradients(const Neighbourhoods& hoods,
                                    const LocalFunctions& functions) const {
  check(hoods, functions);
  if (functions.alphas.size() != 1) fail("gradients are known for one alpha at a time");
  const Index r = whitening_.rows(), d = kernel_.features(), count = functions.trends.rows();
  RowMatrix<double> gradients = RowMatrix<double>::Zero(hoods.X.rows(), count * d);
  for_each_point(hoods, [&](Index point, System& system) {
    system.factor(functions.alphas[0]);
    const auto F = as_matrix(system.F);
    const double* const x = hoods.X.row(point).data();
    Vector near = Vector::Zero(system.panel.cols()), far = Vector::Zero(panel_.cols());
    for (Index c = 0; c < count; ++c) {
      Vector a = functions.trends.row(c).head(r);
      const Vector y =
          system.targets(point).row(functions.target_of[c]).array() - functions.trends(c, r);
      near.head(F.rows()) = system.solved(y - F * a);
      a -= F.transpose() * near.head(F.rows());
      far.head(r) = whitening_ * a;
      kernel_.add_gradient(x, system.panel, near.data(), &gradients(point, c * d));
      kernel_.add_gradient(x, panel_, far.data(), &gradients(point, c * d));
    }
  });
  if (!gradients.allFinite()) fail("the gradient overflows float64: rescale X, or lower gamma");
  return gradients;
}

}  // namespace kernelpath
