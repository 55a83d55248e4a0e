// A rising, piecewise-linear map of each feature.
//
// Feature j has pieces[j] pieces. It is 0 at position 0, and climbs by rises(j, k) between the
// positions k and k + 1. Its first and last pieces go on without end.
#pragma once

#include <vector>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

RowMatrix<double> warped(const Points<double>& positions, const std::vector<Index>& pieces,
                         const RowMatrix<double>& rises);

// A function's derivative by the rises, from that by the warped points.
RowMatrix<double> by_rises(const Points<double>& positions, const std::vector<Index>& pieces,
                           const Points<double>& by_points);

}  // namespace kernelpath
