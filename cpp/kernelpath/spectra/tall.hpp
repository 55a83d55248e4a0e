// Products with a tall matrix B and a few columns. Reading B bounds them, so they read it once.
//
// They serve small matrices too, since each product that Eigen expands takes seconds to compile.
#pragma once

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

Matrix inner_products(const MatrixView& B, const MatrixView& V);               // B' V
void add_product(Eigen::Ref<Matrix> V, const MatrixView& B, const Matrix& C);  // V += B C
Matrix product(const MatrixView& B, const Matrix& C);                          // B C

// V -= B B' V
inline void project_out(Eigen::Ref<Matrix> V, const MatrixView& B) {
  add_product(V, B, -inner_products(B, V));
}

}  // namespace kernelpath
