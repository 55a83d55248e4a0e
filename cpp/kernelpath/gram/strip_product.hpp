// One thread's walk along a strip: read each tile, multiply it, and move sums to float64 in time.
#pragma once

#include "kernelpath/gram/few_columns.hpp"
#include "kernelpath/gram/many_columns.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {

template <class T>
class StripProduct {
 public:
  StripProduct(const TileSource<T>& source, const PackedColumns<T>& V)
      : layout_(V.layout),
        reader_(source.reader()),
        multiplier_(source.layout.stored ? make<true>(source.layout, V)
                                         : make<false>(source.layout, V)) {}

  // Adds K[rows, cols] V[cols] to `out`, which holds those rows. Panels that end by the first row
  // also add their mirror image to `mirror`, if given, which is laid out like V.
  void run(Range rows, Range cols, Eigen::Ref<Matrix> out, double* mirror) {
    reader_->seek(rows, cols);
    multiplier_->start(rows, mirror != nullptr);
    const Range panels = panels_of<T>(cols);
    for (Index batch = 0; batch < ceil_div(panels.size(), tuning::kPanelsPerFlush); ++batch) {
      checkpoint();
      const Range some = piece(panels, tuning::kPanelsPerFlush, batch);
      for (Index p = some.begin; p < some.end; ++p) {
        const bool mirrored = mirror && (p + 1) * kPanelWidth<T> <= rows.begin;
        multiplier_->add(reader_->tile(p), p, mirrored ? mirror + layout_.panel_start(p) : nullptr);
      }
      multiplier_->flush(out);
    }
  }

 private:
  template <bool Stored>
  static std::unique_ptr<TileMultiplier<T>> make(const TileLayout& K, const PackedColumns<T>& V) {
    const Index most_rows = std::min(K.strip_height, K.rows);
    if (V.layout.by_row) return std::make_unique<ManyColumns<T, Stored>>(V, most_rows);
    return std::make_unique<FewColumns<T, Stored>>(V, most_rows);
  }

  const ColumnLayout<T> layout_;
  const std::unique_ptr<TileReader<T>> reader_;
  const std::unique_ptr<TileMultiplier<T>> multiplier_;
};

}  // namespace kernelpath
