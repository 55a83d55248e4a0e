// The errors of many candidates' predictions, whose column j k + c is candidate j's for target c.
// A NaN among them shows in the errors.
#pragma once

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

// The squared and the absolute misses, summed over the rows with these weights. Each has a row for
// each candidate and a column for each target.
std::pair<Matrix, Matrix> summed_misses(const MatrixView& predictions, const Matrix& Y,
                                        const Vector& weights);

// For each row and candidate: half of the true class's lead over the next. Y is negative for the
// other classes, and a single column stands for two.
Matrix margins(const MatrixView& predictions, const Matrix& Y);

}  // namespace kernelpath
