// Only the features that two points share need work for each pair. An inner product is their sum.
// For a sum of terms, with t(x, z) = term(x, z) - term(0, 0) and h_x = sum_k t(x_k, 0),
//   u = width term(0, 0) + h_x + h_z + sum over shared k of [t(x_k, z_k) - t(x_k, 0) - t(z_k, 0)]
// That has an error of about epsilon |h_x + h_z|, in float64. Where the result is so much smaller
// that the error would show, it is computed again from the differences themselves.
#include "kernelpath/gram/sparse_tiles.hpp"

#include "kernelpath/gram/length.hpp"
#include "kernelpath/gram/sparse_index.hpp"
#include "kernelpath/kernels/registry.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

// The share of |h_x + h_z| that must survive, for u to be good to 1e-9 in float32 and 1e-13 in
// float64.
template <class T>
constexpr double kSurvivingShare = sizeof(T) == 4 ? 0x1p-20 : 0x1p-8;

template <class T, class Kernel>
class SparseTiles final : public TileSource<T> {
  static constexpr Index kWidth = kPanelWidth<T>;
  static constexpr bool kIsAngle = Kernel::kForm == Form::angle;
  static constexpr bool kByDifferences = !kIsAngle && Kernel::kForm != Form::inner_product;

 public:
  SparseTiles(const TileLayout& layout, const SparsePoints<T>& X, const SparsePoints<T>& Z,
              const Kernel& kernel, const Vector& gamma)
      : TileSource<T>(layout),
        X_(X),
        Z_(Z),
        kernel_(kernel),
        scales_(gamma.unaryExpr(&Kernel::scale).cwiseMin(std::numeric_limits<double>::max())) {
    if constexpr (kByDifferences) at_zero_ = term(0, 0, 1);
    if constexpr (kByDifferences || kIsAngle) {
      x_sums_ = own_sums(X);
      z_sums_ = layout.symmetric ? x_sums_ : own_sums(Z);
    }
  }

  std::unique_ptr<TileReader<T>> reader() const override { return std::make_unique<Reader>(*this); }

 private:
  double scale(Index feature) const { return scales_[scales_.size() == 1 ? 0 : feature]; }

  // The compiler drops the parts of the pack that are not read.
  KP_INLINE double term(double x, double z, double scale) const {
    return term_of(kernel_, Pack<double>(x), Pack<double>(z), scale).part[0][0];
  }
  KP_INLINE double t(double x, double z, double scale) const {
    return term(x, z, scale) - at_zero_;
  }

  // h of each point, or for an angle its length
  Vector own_sums(const SparsePoints<T>& points) const {
    Vector sums = Vector::Zero(points.rows());
    for (Index i = 0; i < points.rows(); ++i) {
      if constexpr (kIsAngle) {
        sums[i] = length_of(points.values(i));
      } else {
        for (Index p = points.row(i).begin; p < points.row(i).end; ++p) {
          sums[i] += t(points.value(p), 0, scale(points.feature(p)));
        }
      }
    }
    return sums;
  }

  // sum_k t(x_ik, z_jk), by merging the two rows
  double from_differences(Index i, Index j) const {
    Range x = X_.row(i), z = Z_.row(j);
    double sum = 0;
    while (x.size() > 0 || z.size() > 0) {
      const Index next_x = x.size() > 0 ? X_.feature(x.begin) : X_.cols();
      const Index next_z = z.size() > 0 ? Z_.feature(z.begin) : X_.cols();
      const Index k = std::min(next_x, next_z);
      const double x_k = next_x == k ? X_.value(x.begin++) : 0;
      const double z_k = next_z == k ? Z_.value(z.begin++) : 0;
      sum += t(x_k, z_k, scale(k));
    }
    return sum;
  }

  class Reader final : public TileReader<T> {
   public:
    explicit Reader(const SparseTiles& source)
        : source_(source),
          shared_(std::min(source.layout.strip_height, source.layout.rows)),
          tile_(shared_.size() * kWidth) {}

    void seek(Range rows, Range) override {
      rows_ = rows;
      index_.build(source_.X_, rows);
    }

    const T* tile(Index panel) override {
      checkpoint();  // long rows make one tile slow
      const Range cols = piece({0, source_.Z_.rows()}, kWidth, panel);
      if (cols.size() < kWidth) tile_.zero();
      [[maybe_unused]] T lengths[kWidth] = {};
      for (Index j = cols.begin; j < cols.end; ++j) {
        if constexpr (kIsAngle) lengths[j - cols.begin] = T(source_.z_sums_[j]);
        sum_shared_features(j);
        for (Index i = 0; i < rows_.size(); ++i) tile_[i * kWidth + j - cols.begin] = T(u(i, j));
      }
      for (Index i = 0; i < rows_.size(); ++i) {
        T* row = &tile_[i * kWidth];
        if constexpr (kIsAngle) {
          const Pack<T> length = T(source_.x_sums_[rows_.begin + i]);
          source_.kernel_.profile(Pack<T>::load(row), length, Pack<T>::load(lengths)).store(row);
        } else {
          source_.kernel_.profile(Pack<T>::load(row)).store(row);
        }
        std::fill(row + cols.size(), row + kWidth, T(0));
      }
      return tile_.data();
    }

   private:
    void sum_shared_features(Index j) {
      const SparsePoints<T>& Z = source_.Z_;
      shared_.zero();
      for (Index p = Z.row(j).begin; p < Z.row(j).end; ++p) {
        const double z = Z.value(p);
        const double s =
            kIsAngle ? inverse_or_zero(source_.z_sums_[j]) : source_.scale(Z.feature(p));
        index_.for_each(Z.feature(p), [&, sums = shared_.data()](Index i, double x) {
          if constexpr (kByDifferences) {
            sums[i] += source_.t(x, z, s) - (source_.t(x, 0, s) + source_.t(z, 0, s));
          } else if constexpr (kIsAngle) {
            sums[i] += x * (s * z);
          } else {
            sums[i] += (s * x) * (s * z);
          }
        });
      }
    }

    double u(Index i, Index j) const {
      if constexpr (kByDifferences) {
        const double own = source_.x_sums_[rows_.begin + i] + source_.z_sums_[j];
        const double sum = own + shared_[i];
        // False after an overflow too, and for equal points, whose entry is then exact.
        const bool accurate = std::abs(sum) > kSurvivingShare<T> * std::abs(own);
        return source_.X_.cols() * source_.at_zero_ +
               (accurate ? sum : source_.from_differences(rows_.begin + i, j));
      } else if constexpr (kIsAngle) {
        return shared_[i] * inverse_or_zero(source_.x_sums_[rows_.begin + i]);
      } else {
        return shared_[i];
      }
    }

    const SparseTiles& source_;
    Range rows_;
    InvertedIndex index_;
    Buffer<double> shared_;  // for one column and each row of the strip
    Buffer<T> tile_;
  };

  const SparsePoints<T> X_, Z_;
  const Kernel kernel_;
  const Vector scales_;
  double at_zero_ = 0;  // term(0, 0), which only the spline has
  Vector x_sums_, z_sums_;
};

}  // namespace

template <class T>
SharedTiles<T> sparse_tiles(const SparsePoints<T>& X, const SparsePoints<T>& Z, bool symmetric,
                            const KernelParameters& parameters) {
  const Index gammas = parameters.gamma.size();
  if (Z.cols() != X.cols() || (gammas != 1 && gammas != X.cols())) {
    fail("X, Z and gamma differ in width");
  }
  // A strip looks each of Z's non-zeros up once, so tall strips share that cost.
  const TileLayout layout{.rows = X.rows(),
                          .cols = Z.rows(),
                          .symmetric = symmetric,
                          .strip_height = tuning::kWideStripHeight,
                          .work_per_entry = 4.0 * Z.nonzeros() / Z.rows() + 60};
  SharedTiles<T> source;
  Kernels::visit(parameters, [&]<class Kernel>(const Kernel& kernel) {
    source = std::make_shared<SparseTiles<T, Kernel>>(layout, X, Z, kernel, parameters.gamma);
  });
  return source;
}

template SharedTiles<float> sparse_tiles(const SparsePoints<float>&, const SparsePoints<float>&,
                                         bool, const KernelParameters&);
template SharedTiles<double> sparse_tiles(const SparsePoints<double>&, const SparsePoints<double>&,
                                          bool, const KernelParameters&);

}  // namespace kernelpath
