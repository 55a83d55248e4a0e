// Equations 7 and 8: c_t = u + a G(u), with u = c_{t-1} + extrapolation_t (c_{t-1} - c_{t-2})
#pragma once

#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

class Nesterov final : public Schedule {
 public:
  static constexpr const char* kName = "nesterov";
  static constexpr const char* kParameter = "beta";

  explicit Nesterov(double beta) : beta_(beta) {}

  Move at(double t) const override {
    const double extrapolation = t == 1 ? 0 : (t - 2) / (t - 1 + beta_);
    return {.momentum = extrapolation, .look_ahead = extrapolation};
  }
  double time(double t) const override {
    return t == 0 ? 0 : (t * t + (2 * beta_ + 1) * t + 2) / (2 * beta_ + 4);
  }

 private:
  double beta_;
};

}  // namespace kernelpath
