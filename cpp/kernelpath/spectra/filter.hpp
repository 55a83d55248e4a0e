// A method as a function of the operator A: its model is g(A) b, and its residual (1 - A g(A)) b.
// g(x) is what the method gives on the 1 x 1 problem with the eigenvalue x and the target 1.
#pragma once

#include <memory>

#include "kernelpath/runtime/types.hpp"
#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

class Filter {
 public:
  // Ridge. A position is an effective time: g(x) = 1 / (x + 1 / time).
  Filter() = default;

  // A position is an iteration of the schedule, and positions must ascend.
  Filter(std::shared_ptr<const Schedule> schedule, double step)
      : schedule_(std::move(schedule)), step_(step) {}

  // Entry (i, j) is g(x_i) at position j.
  Matrix values(const Vector& x, const Vector& positions) const;

  // g(0)
  double time(double position) const {
    return schedule_ ? step_ * schedule_->time(position) : position;
  }

  // The filter is stable on eigenvalues up to this one, and may not be beyond.
  double stable_range() const {
    return schedule_ ? 1 / step_ : std::numeric_limits<double>::infinity();
  }

  // Throws if a training error shows that the step is too large.
  void require_stable(double position, double error, double initial_error) const;

 private:
  std::shared_ptr<const Schedule> schedule_;
  double step_ = 1;
};

}  // namespace kernelpath
