// One test of divergence for the recursion and its replay.
#pragma once

#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

// With a stable step the training loss stays within overshoot^2 of the zero model's.
inline bool has_diverged(const Schedule& schedule, double loss, double initial_loss) {
  constexpr double kSlack = 4;
  return !(loss <= kSlack * schedule.overshoot() * schedule.overshoot() * initial_loss);
}

// A residual this many times the largest target is beyond any that a stable pass leaves.
inline constexpr double kRunaway = 10;

[[noreturn]] inline void fail_diverged(double step, double iteration) {
  fail("the iteration diverged by iteration ", iteration, ": step=", step,
       " is too large for this kernel matrix. Use step=\"auto\", or a smaller step");
}

[[noreturn]] inline void fail_indefinite() {
  fail(
      "the kernel matrix is not positive semi-definite (it is indefinite), so the iteration would "
      "diverge: check the kernel and its parameters");
}

// A kernel matrix that was rounded to a few digits has negative eigenvalues, and is still of use
// up to the time at which they would show. Past this share of the largest, it is no kernel matrix.
inline constexpr double kMostDefect = 0.01;

inline void require_nearly_definite(double smallest, double largest) {
  if (smallest >= -kMostDefect * largest) return;
  fail(
      "the kernel matrix is not positive semi-definite (it is indefinite): divided by the number "
      "of rows, it has an eigenvalue of ",
      smallest, " or less, beside a largest of ", largest,
      ". Check the kernel and its parameters, or set the matrix's negative eigenvalues to zero");
}

}  // namespace kernelpath
