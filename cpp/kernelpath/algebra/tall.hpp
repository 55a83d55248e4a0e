// Products of matrices that are stored by column, on the core's threads. B is usually tall, and is
// read once.
//
// They serve small matrices too, since each product that Eigen expands takes seconds to compile.
#pragma once

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

Matrix inner_products(const MatrixView& B, const MatrixView& V);                   // B' V
void add_product(Eigen::Ref<Matrix> V, const MatrixView& B, const MatrixView& C);  // V += B C
Matrix product(const MatrixView& B, const MatrixView& C);                          // B C

// V -= B B' V
void project_out(Eigen::Ref<Matrix> V, const MatrixView& B);

void append_columns(Matrix& A, const MatrixView& more);
void append_rows(Matrix& A, const MatrixView& more);

}  // namespace kernelpath
