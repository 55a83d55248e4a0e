// Work is dealt out by a fixed rule and summed in a fixed order, so a product repeats bit for bit
// on the same number of threads.
#include "kernelpath/gram/tiled_gram.hpp"

#include <optional>
#include <vector>

#include "kernelpath/gram/stored_tiles.hpp"
#include "kernelpath/gram/strip_product.hpp"

namespace kernelpath {
namespace {

// The strips that cover some rows. They end where the matrix's own strips do.
struct Strips {
  Range rows;
  Index height;

  Index count() const { return ceil_div(rows.end, height) - rows.begin / height; }
  Range operator[](Index s) const {
    const Range whole = piece({0, rows.end}, height, rows.begin / height + s);
    return {std::max(whole.begin, rows.begin), whole.end};
  }
};

}  // namespace

template <class T>
void TiledGram<T>::require_symmetric() const {
  if (!source_->layout.symmetric) fail("K must be the Gram matrix of one set of points");
}

template <class T>
std::unique_ptr<TiledGram<T>> TiledGram<T>::part(Share share, bool cached) const {
  if (share.index < 0 || share.index >= share.count) fail("a share's index is out of range");
  if (share.count > 1) require_symmetric();
  return std::make_unique<TiledGram>(cached ? cached_tiles(*source_, share) : source_, share);
}

template <class T>
Matrix TiledGram<T>::multiply(const MatrixView& V) const {
  if (V.cols() == 0) return Matrix(rows(), 0);
  const Index most = source_->layout.stored ? tuning::kStoredColumnBatch : tuning::kColumnBatch;
  if (V.cols() <= most) {
    return source_->layout.symmetric ? symmetric_product(V) : rectangular_product({0, rows()}, V);
  }
  Matrix product(rows(), V.cols());
  const Index width = round_up(ceil_div(V.cols(), ceil_div(V.cols(), most)), kLanes<T>);
  for (Index b = 0; b < ceil_div(V.cols(), width); ++b) {
    const Range batch = piece({0, V.cols()}, width, b);
    product.middleCols(batch.begin, batch.size()) =
        multiply(V.middleCols(batch.begin, batch.size()));
  }
  return product;
}

template <class T>
Matrix TiledGram<T>::symmetric_product(const MatrixView& V) const {
  constexpr Index kWidth = kPanelWidth<T>;
  const Index n = rows(), k = V.cols();
  const PackedColumns<T> packed(V);
  const Strips strips{{0, n}, source_->layout.strip_height};
  const Index hands = std::min<Index>(source_->layout.threads(0.5 * n * n, 2 * k), strips.count());
  Matrix product = Matrix::Zero(n, k);

  // A strip's rows are its own, but its mirror image lands anywhere: one sum for each hand of
  // strips.
  std::vector<Vector> mirrors(hands);
  parallel_for(hands, int(hands), [&](Index hand, int) {
    mirrors[hand].setZero(packed.layout.size(n));  // from the heap, which reuses its pages
    StripProduct<T> strip(*source_, packed);
    for (Index s = strips.count() - 1, turn = 0; s >= 0; --s) {
      const Range rows = strips[s];
      if (!share_.owns(rows.begin, n) || dealt_to(turn++, hands) != hand) continue;
      strip.run(rows, {0, rows.end}, product.middleRows(rows.begin, rows.size()),
                mirrors[hand].data());
    }
  });

  const Range panels = panels_of<T>({0, n});
  const int team = threads_for(20.0 * n * k * hands);
  parallel_for(team, team, [&](Index task, int) {
    const Range some = piece(panels, ceil_div(panels.end, team), task);
    for (Index p = some.begin; p < some.end; ++p) {
      const Range rows = piece({0, n}, kWidth, p);
      auto total = product.middleRows(rows.begin, rows.size());
      for (auto& mirror : mirrors) total += packed.layout.panel_view(mirror.data(), p, rows.size());
      total = total * packed.unscale().asDiagonal();
    }
  });
  return product;
}

template <class T>
Matrix TiledGram<T>::rectangular_product(Range rows, const MatrixView& V) const {
  const PackedColumns<T> packed(V);
  const Strips strips{rows, source_->layout.strip_height};
  // Rows are computed in groups, so even a single row costs a group.
  const int team = source_->layout.threads(
      double(round_up(rows.size(), tuning::kRegisterRows)) * V.rows(), V.cols());

  // With few strips the columns are split as well, so that one row still uses every thread.
  const Index splits = strips.count() < 4 * team ? team : 1;
  const Index split_width = round_up(ceil_div(V.rows(), splits), kPanelWidth<T>);
  std::vector<Matrix> sums(splits);
  for (Matrix& sum : sums) sum.setZero(rows.size(), V.cols());

  std::vector<std::optional<StripProduct<T>>> workers(team);
  parallel_for(strips.count() * splits, team, [&](Index task, int thread) {
    const Range strip = strips[task / splits];
    const Range cols = piece({0, V.rows()}, split_width, task % splits);
    if (cols.size() == 0) return;
    if (!workers[thread]) workers[thread].emplace(*source_, packed);
    workers[thread]->run(
        strip, cols, sums[task % splits].middleRows(strip.begin - rows.begin, strip.size()), {});
  });

  for (Index s = 1; s < splits; ++s) sums[0] += sums[s];
  for (Index c = 0; c < V.cols(); ++c) sums[0].col(c) *= packed.unscale()[c];
  return std::move(sums[0]);
}

template <class T>
void TiledGram<T>::read_block(Range rows, Range cols, Eigen::Ref<RowMatrix<T>> block) const {
  constexpr Index kWidth = kPanelWidth<T>;
  const Strips strips{rows, source_->layout.strip_height};
  parallel_for(strips.count(), source_->layout.threads(double(block.size())), [&](Index s, int) {
    const Range strip = strips[s];
    const Range needed{cols.begin, source_->layout.symmetric ? strip.end : cols.end};
    const auto cursor = source_->reader();
    cursor->seek(strip, needed);
    for (Index p = panels_of<T>(needed).begin; p < panels_of<T>(needed).end; ++p) {
      const Range some = piece({0, needed.end}, kWidth, p);
      const Points<T> tile(cursor->tile(p), strip.size(), kWidth);
      auto to =
          block.block(strip.begin - rows.begin, some.begin - cols.begin, strip.size(), some.size());
      to = tile.leftCols(some.size());
      require_finite(to);
    }
  });
}

template <class T>
void TiledGram<T>::write_entries(void* to) const {
  Eigen::Map<RowMatrix<T>> entries(static_cast<T*>(to), rows(), cols());
  read_block({0, rows()}, {0, cols()}, entries);
  if (!source_->layout.symmetric) return;
  const Strips strips{{0, rows()}, tuning::kStripHeight};
  parallel_for(strips.count(), threads_for(10.0 * entries.size()), [&](Index s, int) {
    for (Index j = strips[s].begin; j < cols(); ++j) {
      for (Index i = strips[s].begin; i < std::min(strips[s].end, j); ++i) {
        entries(i, j) = entries(j, i);
      }
    }
  });
}

template <class T>
Vector TiledGram<T>::diagonal() const {
  require_symmetric();
  Vector values(rows());
  const auto cursor = source_->reader();
  for (Index panel = 0; panel < ceil_div(rows(), kPanelWidth<T>); ++panel) {
    const Range square = piece({0, rows()}, kPanelWidth<T>, panel);
    cursor->seek(square, square);
    const T* tile = cursor->tile(panel);
    for (Index i = 0; i < square.size(); ++i) {
      values[square.begin + i] = tile[i * kPanelWidth<T> + i];
    }
  }
  require_finite(values);
  return values;
}

// Block by block: a parallel product with all earlier blocks, then a small serial triangle.
template <class T>
void TiledGram<T>::sweep_forward(Index first, Eigen::Ref<Matrix> W, const RowUpdate& update) const {
  require_symmetric();
  const Strips blocks{{first, rows()}, tuning::kSweepBlock};
  Vector sums(W.cols()), row(W.cols());
  RowMatrix<T> square;
  for (Index b = 0; b < blocks.count(); ++b) {
    const Range block = blocks[b];
    // A few rows do not repay packing W, so all of their entries go the triangle's way.
    const bool few = block.size() <= tuning::kRegisterRows;
    const Index start = few ? 0 : block.begin / tuning::kSweepBlock * tuning::kSweepBlock;
    const Matrix earlier = rectangular_product(block, W.topRows(start));
    require_finite(earlier);
    square.resize(block.size(), block.end - start);
    read_block(block, {start, block.end}, square);
    Vector entries(square.cols());
    for (Index i = block.begin; i < block.end; ++i) {
      const Index before = i - start;
      entries.head(before) = square.row(i - block.begin).head(before).template cast<double>();
      for (Index c = 0; c < W.cols(); ++c) {
        sums[c] =
            earlier(i - block.begin, c) + entries.head(before).dot(W.col(c).segment(start, before));
      }
      update(i, sums, row);
      W.row(i) = row;
    }
  }
}

template class TiledGram<float>;
template class TiledGram<double>;

}  // namespace kernelpath
