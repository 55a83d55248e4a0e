// Vectors run across the columns, and entries are broadcast, as in GEMM. Each triangle is one pass
// over the tile with no store in its inner loop.
#pragma once

#include "kernelpath/gram/tile_multiplier.hpp"

namespace kernelpath {

// Stored: whether the tiles come from a cache in memory.
template <class T, bool Stored>
class ManyColumns final : public TileMultiplier<T> {
  static constexpr Index kWidth = kPanelWidth<T>;
  static constexpr int kOutputs = kRegisterCount / 4, kMostVectors = 3, kUnroll = 4;
  static constexpr Index kSlab = tuning::kStripHeight;
  static_assert(tuning::kFewestVectorsByRow >= 2, "a group has two or three vectors");

 public:
  ManyColumns(const PackedColumns<T>& V, Index most_rows)
      : V_(V), padded_(V.layout.padded), row_sums_(most_rows * padded_) {
    row_sums_.zero();
  }

  void start(Range rows, bool mirrored) override {
    height_ = rows.size();
    if (mirrored) row_values_ = V_.panel(rows.begin / kWidth);
  }

  // A tall tile is taken a slab at a time, so that the second pass finds it in L1.
  void add(const T* tile, Index panel, double* mirror) override {
    const Index vectors = padded_ / kLanes<T>, groups = ceil_div(vectors, kMostVectors);
    const Index blocks = (mirror ? 2 : 1) * groups * kSlab * kWidth / (kOutputs * kUnroll);
    for (Index top = 0; top < height_; top += kSlab) {
      const Range slab{top, std::min(top + kSlab, height_)};
      NextTile<T> next(tile + top * kWidth, kSlab, blocks);
      for (Index g = 0; g < groups; ++g) {
        const Index first = g * vectors / groups, count = (g + 1) * vectors / groups - first;
        const auto multiply = count == 3 ? &ManyColumns::multiply<3> : &ManyColumns::multiply<2>;
        (this->*multiply)(tile, slab, V_.panel(panel), first * kLanes<T>, mirror, next);
      }
    }
  }

  void flush(Eigen::Ref<Matrix> out) override {
    auto sums = RowMatrix<T>::Map(row_sums_.data(), height_, padded_);
    out += sums.leftCols(out.cols()).template cast<double>();
    sums.setZero();
  }

 private:
  template <int Vectors>
  void multiply(const T* tile, Range slab, const T* panel_values, Index first, double* mirror,
                NextTile<T>& shared_next) {
    NextTile<T> next = shared_next;  // in registers
    const T* const v = panel_values + first;
    const Index padded = padded_;
    T* const row_sums = &row_sums_[first];
    Index i = slab.begin;
    for (; i + kOutputs <= slab.end; i += kOutputs) {
      for (Index o = i - slab.begin; slab.begin == 0 && o < std::min(i + kOutputs, kWidth); ++o) {
        prefetch<Vectors * kRegisterBytes>(v + (kWidth + o) * padded);
        if (mirror) prefetch<Vectors * kLanes<T> * sizeof(double)>(mirror + o * padded + first);
      }
      block<kOutputs, Vectors, kWidth, 1>(tile + i * kWidth, kWidth, v, row_sums + i * padded,
                                          next);
    }
    for (; i < slab.end; ++i) {
      block<1, Vectors, kWidth, 1>(tile + i * kWidth, kWidth, v, row_sums + i * padded, next);
    }
    for (Index j = 0; mirror && j < kWidth; j += kOutputs) {
      block<kOutputs, Vectors, 1, kWidth>(tile + slab.begin * kWidth + j, slab.size(),
                                          row_values_ + slab.begin * padded + first,
                                          mirror + j * padded + first, next);
    }
    shared_next = next;
  }

  // out[o] += sum_{s < length} entries[o OutputStep + s SumStep] v[s], for rows of V and of out.
  template <int Outputs, int Vectors, Index OutputStep, Index SumStep, class Sum>
  KP_INLINE void block(const T* entries, Index length, const T* v, Sum* out, NextTile<T>& next) {
    const Index padded = padded_;
    Register<T> sums[Outputs][Vectors] = {};
    const auto add_term = [&]() __attribute__((always_inline)) {
      Register<T> values[Vectors];
      KP_UNROLLED_FOR (int c = 0; c < Vectors; ++c) values[c] = load_register(v + c * kLanes<T>);
      KP_UNROLLED_FOR (int o = 0; o < Outputs; ++o) {
        KP_UNROLLED_FOR (int c = 0; c < Vectors; ++c)
          sums[o][c] += values[c] * entries[o * OutputStep];
      }
      entries += SumStep;
      v += padded;
    };
    for (; length >= kUnroll; length -= kUnroll) {
      if constexpr (Stored) next.fetch();
      KP_UNROLLED_FOR (int s = 0; s < kUnroll; ++s) add_term();
    }
    for (; length > 0; --length) add_term();
    KP_UNROLLED_FOR (int o = 0; o < Outputs; ++o) {
      KP_UNROLLED_FOR (int c = 0; c < Vectors; ++c) {
        add_to<T>(out + o * padded + c * kLanes<T>, sums[o][c]);
      }
    }
  }

  const PackedColumns<T>& V_;
  const Index padded_;
  Index height_ = 0;
  const T* row_values_ = nullptr;
  Buffer<T> row_sums_;  // by row, like V
};

}  // namespace kernelpath
