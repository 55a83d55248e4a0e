// The columns' points are packed once, by panel and then by feature. A reader maps one strip of
// rows, and computes a few rows of a tile at a time in registers.
//
// The expansion u = h_x + h_z + x'.z' has an error of about epsilon (|h_x| + |h_z|). That matters
// only when both points are far from the centre and their entry is not negligible. Such rows of a
// tile are computed again from differences of the original inputs.
#include "kernelpath/gram/kernel_tiles.hpp"

#include <utility>

#include "kernelpath/gram/point_map.hpp"
#include "kernelpath/kernels/registry.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

constexpr int kRows = tuning::kRegisterRows;

// The gamma |x - centre|^2 up to which entries are good to 2e-6 in float32 and 1e-13 in float64.
template <class T>
constexpr double kSafeRadius = sizeof(T) == 4 ? 6 : 100;

template <class T, class Kernel>
class KernelTiles final : public TileSource<T> {
  static constexpr Index kWidth = kPanelWidth<T>;
  static constexpr Form kForm = Kernel::kForm;
  static constexpr bool kExpands = kForm == Form::squared_distance;

 public:
  KernelTiles(const TileLayout& layout, Points<T> X, Points<T> Z, const Kernel& kernel,
              const Vector& scales)
      : TileSource<T>(layout),
        X_(X),
        Z_(Z),
        d_(X.cols()),
        kernel_(kernel),
        scales_(scales.cwiseMin(double(std::numeric_limits<T>::max())).template cast<T>()),
        safe_norm_(T(kSafeRadius<T> * Kernel::scale(1) * Kernel::scale(1))),
        map_(kForm, scales, Z),
        panels_(round_up(Z.rows(), kWidth) * d_),
        offsets_(round_up(Z.rows(), kWidth)),
        panel_norms_(ceil_div(Z.rows(), kWidth)) {
    constexpr Index kPanelsPerTask = 32;
    const Range all{0, panel_norms_.size()};
    parallel_for(ceil_div(all.end, kPanelsPerTask), threads_for(30.0 * panels_.size()),
                 [&](Index task, int) { pack(piece(all, kPanelsPerTask, task)); });
  }

  std::unique_ptr<TileReader<T>> reader() const override { return std::make_unique<Reader>(*this); }

 private:
  // The last point fills the last panel.
  const T* column_point(Index j) const { return Z_.row(std::min(j, Z_.rows() - 1)).data(); }

  void pack(Range panels) {
    Buffer<T> mapped(d_);
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      T* offsets = &offsets_[panel * kWidth];
      for (Index j = 0; j < kWidth; ++j) {
        offsets[j] = map_(column_point(panel * kWidth + j), mapped.data());
        for (Index k = 0; k < d_; ++k) panels_[(panel * d_ + k) * kWidth + j] = mapped[k];
      }
      panel_norms_[panel] = -*std::min_element(offsets, offsets + kWidth);
    }
  }

  class Reader final : public TileReader<T> {
   public:
    explicit Reader(const KernelTiles& source)
        : source_(source),
          d_(source.d_),
          height_(std::min(source.layout.strip_height, round_up(source.layout.rows, kRows))),
          mapped_(height_ * d_),
          offsets_(height_),
          norms_(height_ / kRows),
          tile_(height_ * kWidth) {}

    void seek(Range rows, Range) override {
      rows_ = rows;
      for (Index i = 0; i < round_up(rows.size(), kRows); ++i) {
        offsets_[i] = source_.map_(row_point(i), &mapped_[i * d_]);
        norms_[i / kRows] = std::max(i % kRows ? norms_[i / kRows] : T(0), -offsets_[i]);
      }
    }

    const T* tile(Index panel) override {
      Index k = 0;
      for (; k + tuning::kFeatureChunk < d_; k += tuning::kFeatureChunk) {
        sum_features<false>(panel, {k, k + tuning::kFeatureChunk});
      }
      sum_features<true>(panel, {k, d_});
      if constexpr (kExpands) {
        if (source_.panel_norms_[panel] > source_.safe_norm_) repair_cancellation(panel);
        if (source_.layout.symmetric) set_diagonal_to_one(panel);
      }
      return tile_.data();
    }

   private:
    // The last row fills the last group of rows.
    const T* row_point(Index i) const {
      return source_.X_.row(std::min(rows_.begin + i, rows_.end - 1)).data();
    }

    // Adds these features to u. After the last of them the tile holds profile(u).
    template <bool Last>
    void sum_features(Index panel, Range features) {
      const Kernel& kernel = source_.kernel_;
      const Index d = d_, height = rows_.size();
      const T* const z = &source_.panels_[panel * d * kWidth];
      const T* const z_offsets = &source_.offsets_[panel * kWidth];
      const T* const scales = source_.scales_.data();
      const T* x = mapped_.data();
      const T* x_offsets = offsets_.data();
      T* out = tile_.data();

      // The slice that comes next is fetched a little at a time while this one is in use.
      constexpr Index kLine = 64 / sizeof(T);
      const T* upcoming = z + features.end * kWidth;
      const Index share = ceil_div(features.size() * kWidth * kRows, height * kLine);

      for (Index i = 0; i < height; i += kRows, x += kRows * d, out += kRows * kWidth) {
        for (Index line = 0; line < share; ++line, upcoming += kLine) {
          __builtin_prefetch(upcoming, 0, 2);
        }
        Pack<T> u[kRows];
        if (features.begin > 0) {
          KP_UNROLLED_FOR (int r = 0; r < kRows; ++r) u[r] = Pack<T>::load(out + r * kWidth);
        } else {
          KP_UNROLLED_FOR (int r = 0; r < kRows; ++r) {
            u[r] = kExpands ? Pack<T>::load(z_offsets) + x_offsets[i + r] : Pack<T>(0);
          }
        }
        Index k = features.begin;
        do {
          const auto z_k = load_once(z + k * kWidth);
          KP_UNROLLED_FOR (int r = 0; r < kRows; ++r) {
            if constexpr (kForm == Form::differences || kForm == Form::pairs) {
              u[r] = u[r] + term_of(kernel, z_k, Pack<T>(x[r * d + k]), scales[k]);
            } else {
              u[r] = u[r] + z_k * x[r * d + k];
            }
          }
        } while (++k < features.end);
        KP_UNROLLED_FOR (int r = 0; r < kRows; ++r) {
          if constexpr (Last && kForm == Form::angle) {
            u[r] = kernel.profile(u[r], Pack<T>(x_offsets[i + r]), Pack<T>::load(z_offsets));
          } else if constexpr (Last) {
            u[r] = kernel.profile(u[r]);
          }
          u[r].store(out + r * kWidth);
        }
      }
    }

    // An entry k between points of norms up to |h| is off by about k |h| epsilon. While that
    // product of k and |h| is within the safe norm, it is as good as any entry near the centre.
    void repair_cancellation(Index panel) {
      constexpr T kAllDigitsLost = T(0.01) / std::numeric_limits<T>::epsilon();
      const T safe = source_.safe_norm_, panel_norm = source_.panel_norms_[panel];
      bool unpacked = false;
      for (Index group = 0; group * kRows < rows_.size(); ++group) {
        if (norms_[group] <= safe) continue;
        for (Index i = group * kRows; i < (group + 1) * kRows; ++i) {
          const T norm = std::min(-offsets_[i], panel_norm);
          T* row = &tile_[i * kWidth];
          if (norm <= safe) continue;
          if (norm < kAllDigitsLost && !any_above(Pack<T>::load(row), safe / norm)) continue;
          if (!std::exchange(unpacked, true)) unpack_originals(panel);
          from_differences(row_point(i)).store(row);
        }
      }
    }

    void unpack_originals(Index panel) {
      if (originals_.size() == 0) originals_ = Buffer<T>(d_ * kWidth);
      for (Index j = 0; j < kWidth; ++j) {
        const T* point = source_.column_point(panel * kWidth + j);
        for (Index k = 0; k < d_; ++k) originals_[k * kWidth + j] = point[k];
      }
    }

    Pack<T> from_differences(const T* x) const {
      Pack<T> u = T(0);
      for (Index k = 0; k < d_; ++k) {
        u = u + Kernel::term(Pack<T>::load(&originals_[k * kWidth]) - x[k], source_.scales_[k]);
      }
      return source_.kernel_.profile(u);
    }

    void set_diagonal_to_one(Index panel) {
      const Index first = panel * kWidth, end = std::min(rows_.end, first + kWidth);
      for (Index i = std::max(rows_.begin, first); i < end; ++i) {
        tile_[(i - rows_.begin) * kWidth + i - first] = 1;
      }
    }

    const KernelTiles& source_;
    const Index d_, height_;
    Range rows_;
    Buffer<T> mapped_, offsets_;
    Buffer<T> norms_;  // the largest |h| of each group of rows
    Buffer<T> tile_, originals_;
  };

  const Points<T> X_, Z_;
  const Index d_;
  const Kernel kernel_;
  const Eigen::VectorX<T> scales_;
  const T safe_norm_;
  const PointMap<T> map_;
  Buffer<T> panels_, offsets_;
  Buffer<T> panel_norms_;  // the largest |h| of each panel
};

}  // namespace

template <class T>
SharedTiles<T> kernel_tiles(Points<T> X, Points<T> Z, bool symmetric,
                            const KernelParameters& parameters) {
  const Index d = X.cols();
  if (X.size() == 0 || Z.size() == 0) fail("X and Z must not be empty");
  if (Z.cols() != d || parameters.gamma.size() != d) fail("X, Z and gamma differ in width");
  const TileLayout layout{
      .rows = X.rows(),
      .cols = Z.rows(),
      .symmetric = symmetric,
      .strip_height = d >= tuning::kWideFeatures ? tuning::kWideStripHeight : tuning::kStripHeight,
      .work_per_entry = 2.0 * d + 20};
  SharedTiles<T> source;
  Kernels::visit(parameters, [&]<class Kernel>(const Kernel& kernel) {
    const Vector scales = parameters.gamma.unaryExpr(&Kernel::scale);
    source = std::make_shared<KernelTiles<T, Kernel>>(layout, X, Z, kernel, scales);
  });
  return source;
}

template SharedTiles<float> kernel_tiles(Points<float>, Points<float>, bool,
                                         const KernelParameters&);
template SharedTiles<double> kernel_tiles(Points<double>, Points<double>, bool,
                                          const KernelParameters&);

}  // namespace kernelpath
