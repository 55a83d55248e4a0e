// Tiles computed from a kernel's formula.
#pragma once

#include "kernelpath/gram/tile_source.hpp"
#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

// k(x_i, z_j). X and Z must outlive the source.
template <class T>
SharedTiles<T> kernel_tiles(Points<T> X, Points<T> Z, bool symmetric, const KernelParameters&);

}  // namespace kernelpath
