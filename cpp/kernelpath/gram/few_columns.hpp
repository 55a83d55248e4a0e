// Vectors run along the panel. A row of the tile is loaded once for both triangles, and each row's
// sum is kept as one vector of partial sums.
#pragma once

#include "kernelpath/gram/tile_multiplier.hpp"

namespace kernelpath {

// Stored: whether the tiles come from a cache in memory.
template <class T, bool Stored>
class FewColumns final : public TileMultiplier<T> {
  static constexpr Index kWidth = kPanelWidth<T>;

 public:
  // The padding of the stride keeps the columns' sums out of each other's cache sets.
  FewColumns(const PackedColumns<T>& V, Index most_rows)
      : V_(V),
        count_(V.layout.count),
        stride_(most_rows + 5),
        row_sums_(count_ * stride_ * kLanes<T>),
        row_values_(count_ * stride_) {
    row_sums_.zero();
  }

  void start(Range rows, bool mirrored) override {
    height_ = rows.size();
    for (Index c = 0; mirrored && c < count_; ++c) {
      for (Index i = 0; i < height_; i += kWidth) {
        std::copy_n(V_.panel((rows.begin + i) / kWidth) + c * kWidth, std::min(kWidth, height_ - i),
                    &row_values_[c * stride_ + i]);
      }
    }
  }

  void add(const T* tile, Index panel, double* mirror) override {
    mirror ? multiply<true>(tile, panel, mirror) : multiply<false>(tile, panel, mirror);
  }

  void flush(Eigen::Ref<Matrix> out) override {
    for (Index c = 0; c < count_; ++c) {
      for (Index i = 0; i < height_; ++i) {
        Eigen::Map<Eigen::Array<T, kLanes<T>, 1>> lanes(&row_sums_[(c * stride_ + i) * kLanes<T>]);
        out(i, c) += lanes.sum();
        lanes.setZero();
      }
    }
  }

 private:
  template <bool Mirror>
  void multiply(const T* tile, Index panel, double* mirror) {
    constexpr int kMost = tuning::kRegisterColumns;
    Index c = 0;
    // Two pairs are faster than three and one.
    for (; count_ - c >= kMost && (count_ - c != 4 || kMost != 3); c += kMost) {
      multiply_columns<kMost, Mirror>(tile, panel, c, mirror);
    }
    if constexpr (kMost > 2) {
      for (; count_ - c >= 2; c += 2) multiply_columns<2, Mirror>(tile, panel, c, mirror);
      if (c < count_) multiply_columns<1, Mirror>(tile, panel, c, mirror);
    }
  }

  template <int Columns, bool Mirror>
  __attribute__((noinline)) void multiply_columns(const T* tile, Index panel, Index first,
                                                  double* mirror) {
    const Index stride = stride_, height = height_;
    const T* const panel_values = V_.panel(panel) + first * kWidth;
    const T* const row_values = &row_values_[first * stride];
    T* const row_sums = &row_sums_[first * stride * kLanes<T>];
    NextTile<T> next(tile, height, height * count_ / Columns, tuning::reads_in_order());
    next.skip(height * first / Columns);

    Pack<T> v[Columns], mirror_sums[Columns];
    KP_UNROLLED_FOR (int c = 0; c < Columns; ++c) {
      v[c] = Pack<T>::load(panel_values + c * kWidth);
      mirror_sums[c] = T(0);
      prefetch<sizeof(Pack<T>)>(panel_values + (count_ + c) * kWidth);
      if (Mirror) prefetch<kWidth * sizeof(double)>(mirror + (first + c) * kWidth);
    }
    Index i = 0;
    do {
      if constexpr (Stored) next.fetch();
      const auto entries = load_once(tile + i * kWidth);
      KP_UNROLLED_FOR (int c = 0; c < Columns; ++c) {
        T* const sums = row_sums + (c * stride + i) * kLanes<T>;
        Register<T> sum = load_register(sums);
        KP_UNROLLED_FOR (int p = 0; p < Pack<T>::kParts; ++p) sum += entries.part[p] * v[c].part[p];
        store_register(sums, sum);
        if constexpr (Mirror) {
          mirror_sums[c] = mirror_sums[c] + entries * row_values[c * stride + i];
        }
      }
    } while (++i < height);
    if constexpr (Mirror) {
      KP_UNROLLED_FOR (int c = 0; c < Columns; ++c) {
        KP_UNROLLED_FOR (int p = 0; p < Pack<T>::kParts; ++p) {
          add_to<T>(mirror + (first + c) * kWidth + p * kLanes<T>, mirror_sums[c].part[p]);
        }
      }
    }
  }

  const PackedColumns<T>& V_;
  const Index count_, stride_;
  Index height_ = 0;
  Buffer<T> row_sums_, row_values_;  // by column, then by row
};

}  // namespace kernelpath
