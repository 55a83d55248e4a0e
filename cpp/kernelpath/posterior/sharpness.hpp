// Calibration by temperature: the s > 0 that gives the logits s F the lowest log loss.
#pragma once

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

// Y is +-1, with one column for two classes, and the weights p sum to 1. As in Platt's method, each
// class is also seen once more among the `count` rows, so that s is finite on separable ones.
double best_sharpness(const Matrix& Y, const Matrix& F, const Vector& p, double count);

}  // namespace kernelpath
