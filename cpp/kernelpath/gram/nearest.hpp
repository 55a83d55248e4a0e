// What the methods that work on a row's neighbours read of a kernel matrix.
#pragma once

#include "kernelpath/gram/tile_source.hpp"

namespace kernelpath {

// The rows and columns each have a label. A row looks among the columns with its own label, or
// among the others.
struct Labels {
  Eigen::VectorX<Index> of_rows, of_cols;
  bool same = false;
};

// For each row, the largest first. Where there are too few, the rest have the column -1.
struct Nearest {
  RowMatrix<Index> columns;
  RowMatrix<double> entries;
};

// The `count` columns j with the largest |K_ij| factors_j. K must not be the symmetric kind.
Nearest nearest_columns(const TileSource<double>& K, const Vector& factors, const Labels& labels,
                        Index count);

// The squares of this size along the diagonal, one under another. The size is whole panels.
RowMatrix<double> diagonal_squares(const TileSource<double>& K, Index size);

}  // namespace kernelpath
