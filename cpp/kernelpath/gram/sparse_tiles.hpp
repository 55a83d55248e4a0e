// Tiles computed from a kernel's formula and sparse points, at a cost that ignores their width.
#pragma once

#include "kernelpath/gram/sparse_points.hpp"
#include "kernelpath/gram/tile_source.hpp"
#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

// k(x_i, z_j). A gamma of size one serves every feature.
template <class T>
SharedTiles<T> sparse_tiles(const SparsePoints<T>& X, const SparsePoints<T>& Z, bool symmetric,
                            const KernelParameters&);

}  // namespace kernelpath
