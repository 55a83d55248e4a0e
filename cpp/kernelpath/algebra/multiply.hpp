// Matrix products on one thread, which read their operands where they lie.
//
// The solvers' products are thin, and often of float32 entries with float64 sums. A library's GEMM
// would widen and pack the large side first, which costs more than the product.
#pragma once

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

// A borrowed matrix, whose entry (i, j) is data[i down + j across].
template <class T>
struct Block {
  T* data;
  Index rows, cols, down, across;

  Block(T* data, Index rows, Index cols, Index down, Index across = 1)
      : data(data), rows(rows), cols(cols), down(down), across(across) {}
  template <class U>
    requires std::is_same_v<const U, T>
  Block(const Block<U>& other)
      : Block(other.data, other.rows, other.cols, other.down, other.across) {}

  T& operator()(Index i, Index j) const { return data[i * down + j * across]; }
  Block transposed() const { return {data, cols, rows, across, down}; }
  Block at(Range some_rows, Range some_cols) const {
    return {data + some_rows.begin * down + some_cols.begin * across, some_rows.size(),
            some_cols.size(), down, across};
  }
  Block in_rows(Range some) const { return at(some, {0, cols}); }
  Block in_cols(Range some) const { return at({0, rows}, some); }
};

// Of an Eigen matrix or a part of one, and of its transpose.
template <class Stored>
auto block_of(Stored&& A) {
  return Block(A.data(), A.rows(), A.cols(), A.rowStride(), A.colStride());
}
template <class Stored>
auto transpose_of(Stored&& A) {
  return block_of(A).transposed();
}

// C += sign A B, where the rows of B and of C are contiguous and the sign is 1 or -1. The sums run
// on from C's own values.
void add_times(Block<double> C, Block<const double> A, Block<const double> B, int sign = 1);
void add_times(Block<double> C, Block<const double> A, Block<const float> B, int sign = 1);
void add_times(Block<float> C, Block<const float> A, Block<const float> B, int sign = 1);

// C += A B', where the rows of A and of B are contiguous. Only A's `picked` rows count, if given.
void add_inner(Block<double> C, Block<const double> A, Block<const double> B,
               const Index* picked = nullptr);
void add_inner(Block<double> C, Block<const float> A, Block<const double> B,
               const Index* picked = nullptr);
void add_inner(Block<float> C, Block<const float> A, Block<const float> B);

}  // namespace kernelpath
