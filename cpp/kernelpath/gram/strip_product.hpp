// The innermost product: one strip's tiles times a block of columns.
//
//   rows:    out[i] += sum_j K_ij v[j]     kept as one vector of partial sums a row
//   mirror:  out[j] += sum_i K_ij v[i]     the same entries, as the other triangle
#pragma once

#include "kernelpath/gram/packed_columns.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {

template <class T>
class StripProduct {
  static constexpr Index kWidth = kPanelWidth<T>;

 public:
  StripProduct(const TileSource<T>& source, const PackedColumns<T>& V)
      : V_(V),
        reader_(source.reader()),
        stored_(source.layout.stored),
        // The padding keeps the columns' sums out of each other's cache sets.
        stride_(std::min(source.layout.strip_height, source.layout.rows) + 5),
        row_sums_(V.count() * stride_ * kLanes<T>),
        row_values_(V.count() * stride_) {
    row_sums_.zero();
  }

  // Adds K[rows, cols] V[cols] to `out`, which holds those rows. Panels that end by the first row
  // also add their mirror image to `mirror`, if given, which is laid out like V.
  void run(Range rows, Range cols, Eigen::Ref<Matrix> out, double* mirror) {
    height_ = rows.size();
    reader_->seek(rows, cols);
    if (mirror) {
      for (Index c = 0; c < V_.count(); ++c) {
        for (Index i = 0; i < height_; ++i) row_values_[c * stride_ + i] = V_.at(rows.begin + i, c);
      }
    }
    const Range panels = panels_of<T>(cols);
    for (Index batch = 0; batch < ceil_div(panels.size(), tuning::kPanelsPerFlush); ++batch) {
      checkpoint();
      const Range some = piece(panels, tuning::kPanelsPerFlush, batch);
      for (Index p = some.begin; p < some.end; ++p) {
        const T* tile = reader_->tile(p);
        if (mirror && (p + 1) * kWidth <= rows.begin) {
          double* to = mirror + p * V_.count() * kWidth;
          stored_ ? multiply<true, true>(tile, p, to) : multiply<true, false>(tile, p, to);
        } else {
          stored_ ? multiply<false, true>(tile, p, {}) : multiply<false, false>(tile, p, {});
        }
      }
      flush_rows(out);
    }
  }

 private:
  template <bool Mirror, bool Stored>
  void multiply(const T* tile, Index panel, double* mirror) {
    constexpr int kMost = tuning::kRegisterColumns;
    const Index count = V_.count();
    Index c = 0;
    for (; count - c >= kMost && (count - c != 4 || kMost != 3); c += kMost) {
      multiply_columns<kMost, Mirror, Stored>(tile, panel, c, mirror);
    }
    if constexpr (kMost > 2) {
      for (; count - c >= 2; c += 2) multiply_columns<2, Mirror, Stored>(tile, panel, c, mirror);
      if (c < count) multiply_columns<1, Mirror, Stored>(tile, panel, c, mirror);
    }
  }

  template <int Columns, bool Mirror, bool Stored>
  __attribute__((noinline)) void multiply_columns(const T* tile, Index panel, Index first,
                                                  double* mirror) {
    const Index stride = stride_, height = height_, count = V_.count();
    const T* const panel_values = V_.panel(panel) + first * kWidth;
    const T* const row_values = &row_values_[first * stride];
    T* const row_sums = &row_sums_[first * stride * kLanes<T>];

    // Each group of columns fetches its share of the next stored tile, so memory never idles.
    // Several streams a page apart get a third more bandwidth than one.
    constexpr Index kStreams = sizeof(Pack<T>) / 64;
    const Index stream_bytes = height * 64, upcoming_step = Columns * 64 / count;
    const char* upcoming =
        reinterpret_cast<const char*>(tile + height * kWidth) + first * stream_bytes / count;

    Pack<T> v[Columns], mirror_sums[Columns];
    KP_UNROLL for (int c = 0; c < Columns; ++c) {
      v[c] = Pack<T>::load(panel_values + c * kWidth);
      mirror_sums[c] = T(0);
      // The next panel's values and sums are a whole group of columns away: out of L1.
      prefetch<sizeof(Pack<T>)>(panel_values + (count + c) * kWidth);
      if (Mirror) prefetch<kWidth * sizeof(double)>(mirror + (first + c) * kWidth);
    }
    Index i = 0;
    do {
      if constexpr (Stored) {
        KP_UNROLL for (Index s = 0; s < kStreams; ++s) prefetch<64>(upcoming + s * stream_bytes);
        upcoming += upcoming_step;
      }
      const auto entries = Pack<T>::load(tile + i * kWidth);
      KP_UNROLL for (int c = 0; c < Columns; ++c) {
        T* const sums = row_sums + (c * stride + i) * kLanes<T>;
        Register<T> sum = load_register(sums);
        KP_UNROLL for (int p = 0; p < Pack<T>::kParts; ++p) sum += entries.part[p] * v[c].part[p];
        store_register(sums, sum);
        if constexpr (Mirror) mirror_sums[c] = mirror_sums[c] + entries * row_values[c * stride + i];
      }
    } while (++i < height);
    if constexpr (Mirror) {
      KP_UNROLL for (int c = 0; c < Columns; ++c) {
        alignas(kRegisterBytes) T sums[kWidth];
        mirror_sums[c].store(sums);
        double* __restrict to = mirror + (first + c) * kWidth;
#pragma omp simd
        for (Index j = 0; j < kWidth; ++j) to[j] += sums[j];
      }
    }
  }

  template <std::size_t Bytes>
  static KP_INLINE void prefetch(const void* start) {
    KP_UNROLL for (std::size_t offset = 0; offset < Bytes; offset += 64) {
      __builtin_prefetch(static_cast<const char*>(start) + offset, 0, 2);
    }
  }

  void flush_rows(Eigen::Ref<Matrix> out) {
    for (Index c = 0; c < V_.count(); ++c) {
      for (Index i = 0; i < height_; ++i) {
        Eigen::Map<Eigen::Array<T, kLanes<T>, 1>> lanes(&row_sums_[(c * stride_ + i) * kLanes<T>]);
        out(i, c) += lanes.sum();
        lanes.setZero();
      }
    }
  }

  const PackedColumns<T>& V_;
  const std::unique_ptr<TileReader<T>> reader_;
  const bool stored_;
  const Index stride_;
  Index height_ = 0;
  Buffer<T> row_sums_, row_values_;  // by column, then by row
};

}  // namespace kernelpath
