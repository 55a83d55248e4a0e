// Spectral filters: a method run on the 1 x 1 problem with eigenvalue s, target 1 and step 1.
// Its coefficient is g(s), and its residual is r(s) = 1 - s g(s).
#pragma once

#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

// Entry (i, j) is g(s_i) at position j. The positions are ascending iterations of the schedule.
// With no schedule they are times of ridge: g(s) = 1 / (s + 1 / time).
Matrix filter_values(const Schedule* schedule, const Vector& s, const Vector& positions);

}  // namespace kernelpath
