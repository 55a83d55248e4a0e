// Right-hand sides in the operator's precision, padded with zeros.
// Each column is scaled by a power of two to a largest entry near 1, so float32 cannot overflow.
#pragma once

#include <cmath>

#include "kernelpath/gram/tile_source.hpp"
#include "kernelpath/runtime/buffer.hpp"

namespace kernelpath {

// Panel follows panel. Within one, few columns are stored column by column. Enough of them to fill
// vectors are stored row by row, with each row padded to whole vectors.
template <class T>
struct ColumnLayout {
  static constexpr Index kWidth = kPanelWidth<T>;

  explicit ColumnLayout(Index count)
      : count(count),
        by_row(ceil_div(count, kLanes<T>) >= tuning::kFewestVectorsByRow &&
               round_up(count, kLanes<T>) <= tuning::kMostPaddingByRow * double(count)),
        padded(by_row ? round_up(count, kLanes<T>) : count) {}

  Index size(Index rows) const { return round_up(rows, kWidth) * padded; }
  Index panel_start(Index panel) const { return panel * kWidth * padded; }

  // The first `rows` rows of one panel of `values`, as a matrix.
  template <class Scalar>
  auto panel_view(Scalar* values, Index panel, Index rows) const {
    using Stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    return Eigen::Map<Eigen::MatrixX<Scalar>, 0, Stride>(
        values + panel_start(panel), rows, count, by_row ? Stride(1, padded) : Stride(kWidth, 1));
  }

  const Index count;
  const bool by_row;
  const Index padded;
};

template <class T>
class PackedColumns {
 public:
  explicit PackedColumns(const MatrixView& V)
      : layout(V.cols()), unscale_(V.cols()), values_(layout.size(V.rows())) {
    const int threads = threads_for(20.0 * V.size());
    parallel_for(V.cols(), threads, [&](Index c, int) {
      int exponent = 0;
      std::frexp(V.rows() > 0 ? V.col(c).cwiseAbs().maxCoeff() : 0.0, &exponent);
      unscale_[c] = std::ldexp(1.0, std::clamp(exponent, -1000, 1000));
    });
    const Vector scale = unscale_.cwiseInverse();
    const Range panels = panels_of<T>({0, V.rows()});
    parallel_for(threads, threads, [&](Index task, int) {
      const Range some = piece(panels, ceil_div(panels.end, threads), task);
      for (Index p = some.begin; p < some.end; ++p) {
        const Range rows = piece({0, V.rows()}, kPanelWidth<T>, p);
        std::fill_n(&values_[layout.panel_start(p)], layout.panel_start(1), T(0));
        layout.panel_view(values_.data(), p, rows.size()) =
            (V.middleRows(rows.begin, rows.size()) * scale.asDiagonal()).template cast<T>();
      }
    });
  }

  const T* panel(Index p) const { return &values_[layout.panel_start(p)]; }
  const Vector& unscale() const { return unscale_; }

  const ColumnLayout<T> layout;

 private:
  Vector unscale_;
  Buffer<T> values_;
};

}  // namespace kernelpath
