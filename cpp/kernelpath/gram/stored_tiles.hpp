// Tiles that are read and not computed: from a cache, a dense matrix or a callback's blocks.
#pragma once

#include <functional>

#include "kernelpath/gram/tile_source.hpp"

namespace kernelpath {

// Computes every tile once, and of a symmetric matrix one triangle. Only the share can be read.
template <class T>
SharedTiles<T> cached_tiles(const TileSource<T>& source, Share share = {});

// The matrix must outlive the source.
template <class T>
SharedTiles<T> dense_tiles(Points<T> matrix, bool symmetric);

// Returns K[rows, cols]. Only the thread that called into the core calls it.
template <class T>
using BlockFunction = std::function<RowMatrix<T>(Range rows, Range cols)>;

template <class T>
SharedTiles<T> callback_tiles(Index rows, Index cols, bool symmetric, BlockFunction<T> block);

}  // namespace kernelpath
