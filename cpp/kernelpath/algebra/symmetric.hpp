// Symmetric matrices on one thread, of which only one triangle is computed.
#pragma once

#include "kernelpath/algebra/multiply.hpp"

namespace kernelpath {

void set_zero(Block<double> A);

// Copies the upper triangle to the lower.
void mirror(Block<double> A);

// C += sign A B, on the upper triangle and a little below it.
void add_times_upper(Block<double> C, Block<const double> A, Block<const double> B, int sign = 1);

// C = A A', where the rows of A are contiguous.
void write_gram(Block<double> C, Block<const double> A);

// A, of which the upper triangle is read, becomes its whole inverse. V, of A's size, becomes the
// lower triangle whose V'V is that inverse. False if a pivot is under `floor`.
bool invert(Block<double> A, Block<double> V, double floor);

}  // namespace kernelpath
