// Products, entries and forward substitution over any source of tiles.
#pragma once

#include "kernelpath/gram/operator.hpp"
#include "kernelpath/gram/tile_source.hpp"

namespace kernelpath {

template <class T>
class TiledGram : public Gram {
 public:
  // Of a share, only the products are meaningful.
  explicit TiledGram(SharedTiles<T> source, Share share = {})
      : source_(std::move(source)), share_(share) {}

  Index rows() const override { return source_->layout.rows; }
  Index cols() const override { return source_->layout.cols; }
  bool single_precision() const override { return sizeof(T) == 4; }

  const TileSource<T>& source() const { return *source_; }

  // The operator of one share, which reads a cache of its own tiles if `cached`.
  std::unique_ptr<TiledGram> part(Share share, bool cached) const;

  Vector diagonal() const override;
  void write_entries(void* to) const override;
  void sweep_forward(Index first, Eigen::Ref<Matrix> W, const RowUpdate& update) const override;

 protected:
  Matrix multiply(const MatrixView& V) const override;
  void require_symmetric() const;

 private:
  Matrix symmetric_product(const MatrixView& V) const;

  // K[rows, :len(V)] V
  Matrix rectangular_product(Range rows, const MatrixView& V) const;

  // Writes K[rows, cols]; of a symmetric matrix, at least the lower triangle.
  void read_block(Range rows, Range cols, Eigen::Ref<RowMatrix<T>> block) const;

  SharedTiles<T> source_;
  Share share_;
};

}  // namespace kernelpath
