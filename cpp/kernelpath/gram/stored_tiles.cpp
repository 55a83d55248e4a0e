#include "kernelpath/gram/stored_tiles.hpp"

#include <vector>

#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

template <class T>
class CachedTiles final : public TileSource<T> {
 public:
  CachedTiles(const TileSource<T>& source, Share share)
      : TileSource<T>({.rows = source.layout.rows,
                       .cols = source.layout.cols,
                       .symmetric = source.layout.symmetric,
                       .strip_height = tuning::kWideStripHeight,
                       .work_per_entry = 4,
                       .stored = true}) {
    const TileLayout& from = source.layout;
    const Index strips = ceil_div(from.rows, this->layout.strip_height);
    starts_.push_back(0);
    for (Index s = 0; s < strips; ++s) {
      const Index height = share.owns(strip(s).begin, from.rows) ? strip(s).size() : 0;
      starts_.push_back(starts_.back() + height * round_up(cols(s).end, kPanelWidth<T>));
    }
    entries_ = Buffer<T>(starts_.back());

    parallel_for(strips, from.threads(double(entries_.size())), [&](Index task, int) {
      const Index s = strips - 1 - task, tile_size = strip(s).size() * kPanelWidth<T>;
      if (starts_[s] == starts_[s + 1]) return;
      const auto cursor = source.reader();
      for (Index part = 0; part < ceil_div(strip(s).size(), from.strip_height); ++part) {
        const Range rows = piece(strip(s), from.strip_height, part);
        T* const to = &entries_[starts_[s] + (rows.begin - strip(s).begin) * kPanelWidth<T>];
        cursor->seek(rows, cols(s));
        for (Index panel = 0; panel < panels_of<T>(cols(s)).end; ++panel) {
          std::copy_n(cursor->tile(panel), rows.size() * kPanelWidth<T>, to + panel * tile_size);
        }
      }
    });
  }

  std::unique_ptr<TileReader<T>> reader() const override { return std::make_unique<Reader>(*this); }

 private:
  Range strip(Index s) const { return piece({0, this->layout.rows}, this->layout.strip_height, s); }
  Range cols(Index s) const {
    return {0, this->layout.symmetric ? strip(s).end : this->layout.cols};
  }

  // Reads rows that lie within one strip, and no tile above the diagonal squares.
  class Reader final : public TileReader<T> {
   public:
    explicit Reader(const CachedTiles& cache) : cache_(cache) {}

    void seek(Range rows, Range) override {
      const Index s = rows.begin / cache_.layout.strip_height;
      const Index skipped = rows.begin - cache_.strip(s).begin;
      first_tile_ = &cache_.entries_[cache_.starts_[s] + skipped * kPanelWidth<T>];
      tile_size_ = cache_.strip(s).size() * kPanelWidth<T>;
    }

    const T* tile(Index panel) override { return first_tile_ + panel * tile_size_; }

   private:
    const CachedTiles& cache_;
    const T* first_tile_ = nullptr;
    Index tile_size_ = 0;
  };

  std::vector<Index> starts_;  // of each strip in entries_
  Buffer<T> entries_;
};

// Cuts tiles out of a row-major block whose first column is column `origin` of the matrix.
template <class T>
class BlockReader : public TileReader<T> {
 public:
  explicit BlockReader(Index strip_height) : tile_(strip_height * kPanelWidth<T>) {}

  const T* tile(Index panel) override {
    const Index first = panel * kPanelWidth<T> - origin_;
    const Index width = std::min(kPanelWidth<T>, width_ - first);
    if (width < kPanelWidth<T>) tile_.zero();
    for (Index i = 0; i < height_; ++i) {
      const T* from = block_ + i * width_ + first;
      T* to = &tile_[i * kPanelWidth<T>];
      if (width < kPanelWidth<T>) {
        std::copy_n(from, width, to);
      } else {
        Pack<T>::load(from).store(to);
      }
    }
    return tile_.data();
  }

 protected:
  void hold(const T* block, Index height, Range cols) {
    block_ = block;
    height_ = height;
    origin_ = cols.begin;
    width_ = cols.size();
  }

 private:
  Buffer<T> tile_;
  const T* block_ = nullptr;
  Index height_ = 0, origin_ = 0, width_ = 0;
};

template <class T>
class DenseTiles final : public TileSource<T> {
 public:
  DenseTiles(Points<T> matrix, bool symmetric)
      : TileSource<T>({.rows = matrix.rows(),
                       .cols = matrix.cols(),
                       .symmetric = symmetric,
                       .work_per_entry = 8}),
        matrix_(matrix) {}

  std::unique_ptr<TileReader<T>> reader() const override {
    return std::make_unique<Reader>(matrix_);
  }

 private:
  struct Reader final : BlockReader<T> {
    explicit Reader(Points<T> matrix) : BlockReader<T>(tuning::kStripHeight), matrix(matrix) {}
    void seek(Range rows, Range) override {
      this->hold(matrix.row(rows.begin).data(), rows.size(), {0, matrix.cols()});
    }
    Points<T> matrix;
  };

  Points<T> matrix_;
};

template <class T>
class CallbackTiles final : public TileSource<T> {
 public:
  CallbackTiles(Index rows, Index cols, bool symmetric, BlockFunction<T> block)
      : TileSource<T>({.rows = rows,
                       .cols = cols,
                       .symmetric = symmetric,
                       .strip_height = tuning::kWideStripHeight,
                       .thread_safe = false}),
        block_(std::move(block)) {}

  std::unique_ptr<TileReader<T>> reader() const override {
    return std::make_unique<Reader>(block_);
  }

 private:
  struct Reader final : BlockReader<T> {
    explicit Reader(const BlockFunction<T>& compute)
        : BlockReader<T>(tuning::kWideStripHeight), compute(compute) {}

    void seek(Range rows, Range cols) override {
      if (cols.size() == 0) return;
      const ScopedFlushToZero plain_arithmetic(false);
      block = compute(rows, cols);
      if (block.rows() != rows.size() || block.cols() != cols.size()) {
        fail("kernel returned a block of the wrong shape");
      }
      this->hold(block.data(), rows.size(), cols);
    }

    const BlockFunction<T>& compute;
    RowMatrix<T> block;
  };

  BlockFunction<T> block_;
};

}  // namespace

template <class T>
SharedTiles<T> cached_tiles(const TileSource<T>& source, Share share) {
  return std::make_shared<CachedTiles<T>>(source, share);
}

template <class T>
SharedTiles<T> dense_tiles(Points<T> matrix, bool symmetric) {
  return std::make_shared<DenseTiles<T>>(matrix, symmetric);
}

template <class T>
SharedTiles<T> callback_tiles(Index rows, Index cols, bool symmetric, BlockFunction<T> block) {
  return std::make_shared<CallbackTiles<T>>(rows, cols, symmetric, std::move(block));
}

template SharedTiles<float> cached_tiles(const TileSource<float>&, Share);
template SharedTiles<double> cached_tiles(const TileSource<double>&, Share);
template SharedTiles<float> dense_tiles(Points<float>, bool);
template SharedTiles<double> dense_tiles(Points<double>, bool);
template SharedTiles<float> callback_tiles(Index, Index, bool, BlockFunction<float>);
template SharedTiles<double> callback_tiles(Index, Index, bool, BlockFunction<double>);

}  // namespace kernelpath
