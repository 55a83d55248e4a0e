#include "kernelpath/widths/pairs.hpp"

#include "kernelpath/algebra/symmetric.hpp"
#include "kernelpath/kernels/registry.hpp"

namespace kernelpath {
namespace {

using Wide = Pack<double>;

// The features whose values in a whole block stay in the first cache.
constexpr Index kCachedFeatures = 12;

// Calls use(i, j) for each Pack of columns that reaches the upper triangle.
template <class Use>
KP_INLINE void for_upper_packs(Index size, Use use) {
  for (Index i = 0; i < size; ++i) {
    for (Index j = i - i % Wide::kSize; j < size; j += Wide::kSize) use(i, j);
  }
}

template <class Kernel>
class KernelPairs final : public Pairs {
  static constexpr bool kInner = Kernel::kForm == Form::inner_product;
  // In float64 the expansion serves a cusp too, once distances within its rounding are made 0.
  static constexpr bool kExpands = std::is_base_of_v<SquaredDifferences, Kernel>;

 public:
  explicit KernelPairs(const Kernel& kernel) : kernel_(kernel) {}

  void entries(const Eigen::Ref<const RowMatrix<double>>& X, Block<double> K) override {
    const Index size = X.rows();
    Z_ = X;
    if (kExpands) Z_.rowwise() -= Z_.colwise().mean().eval();
    Z_ *= scale_;
    across_.setZero(X.cols(), round_up(size, Wide::kSize));
    across_.leftCols(size) = Z_.transpose();
    sum(U_ = sums_.resized(size));
    for_upper_packs(
        size, [&](Index i, Index j) { kernel_.profile(Wide::load(&U_(i, j))).store(&K(i, j)); });
  }

  void pull_back(Block<double> W, Eigen::Ref<RowMatrix<double>> by_points) override {
    const Index size = W.rows;
    // K_ij and K_ji both depend on point i.
    for_upper_packs(size, [&](Index i, Index j) {
      (Wide::load(&W(i, j)) * kernel_.slope(Wide::load(&U_(i, j))) * 2.0).store(&W(i, j));
    });
    mirror(W);
    set_zero(W.in_cols({size, across_.cols()}));

    if constexpr (kInner || kExpands) {
      by_points.setZero();
      add_times(block_of(by_points), W, block_of(Z_));
      for (Index i = 0; kExpands && i < size; ++i) {
        by_points.row(i) = 2 * (by_points.row(i) - Vector::Map(&W(i, 0), size).sum() * Z_.row(i));
      }
    } else {
      for_feature_groups([&](Index first, Index end) {
        for (Index i = 0; i < size; ++i) {
          for (Index k = first; k < end; ++k) {
            const double z = Z_(i, k), *const others = &across_(k, 0), *const w = &W(i, 0);
            Wide total = 0.0;
            for (Index j = 0; j < size; j += Wide::kSize) {
              total = total + Wide::load(w + j) *
                                  term_slope_of(kernel_, Wide(z), Wide::load(others + j), 1.0);
            }
            by_points(i, k) = sum_of(total);
          }
        }
      });
    }
    by_points *= scale_;
  }

 private:
  template <class Use>
  KP_INLINE void for_feature_groups(Use use) const {
    for (Index k = 0; k < Z_.cols(); k += kCachedFeatures) {
      use(k, std::min(k + kCachedFeatures, Z_.cols()));
    }
  }

  void sum(Block<double> U) const {
    const Index size = U.rows;
    set_zero(U.in_cols({0, across_.cols()}));
    if constexpr (kInner || kExpands) {
      add_times_upper(U, block_of(Z_), block_of(across_));
      if (kInner) return;
      constexpr double kRounding = 1e-14;
      const Vector squares = Z_.rowwise().squaredNorm();
      for (Index i = 0; i < size; ++i) {
        double* const row = &U(i, 0);
        for (Index j = i - i % Wide::kSize; j < size; ++j) {
          const double both = squares[i] + squares[j], u = 2 * row[j] - both;
          row[j] = u < -kRounding * both ? u : 0;
        }
      }
    } else {
      for_feature_groups([&](Index first, Index end) {
        for_upper_packs(size, [&](Index i, Index j) {
          Wide total = Wide::load(&U(i, j));
          for (Index k = first; k < end; ++k) {
            total = total + term_of(kernel_, Wide(Z_(i, k)), Wide::load(&across_(k, j)), 1.0);
          }
          total.store(&U(i, j));
        });
      });
    }
  }

  const Kernel kernel_;
  const double scale_ = Kernel::scale(1);
  RowMatrix<double> Z_, across_;  // the scaled points, and their transpose
  PaddedSquare sums_;
  Block<double> U_{nullptr, 0, 0, 0};
};

}  // namespace

Block<double> PaddedSquare::resized(Index size) {
  constexpr Index kLine = 8;  // one more keeps a column's entries out of each other's cache sets
  const Index stride = round_up(size, Wide::kSize) + kLine;
  if (values_.size() < size * stride + kLine) values_.setZero(size * stride + kLine);
  const Index offset = -reinterpret_cast<std::uintptr_t>(values_.data()) / sizeof(double) % kLine;
  return {values_.data() + offset, size, size, stride};
}

std::unique_ptr<Pairs> make_pairs(const KernelParameters& given) {
  std::unique_ptr<Pairs> pairs;
  Kernels::visit(given, [&]<class Kernel>(const Kernel& kernel) {
    if constexpr (Kernel::kForm != Form::angle) {
      if (Kernel::traits(given).has_width) pairs = std::make_unique<KernelPairs<Kernel>>(kernel);
    }
  });
  if (!pairs) fail("kernel '", given.name, "' has no width");
  return pairs;
}

}  // namespace kernelpath
