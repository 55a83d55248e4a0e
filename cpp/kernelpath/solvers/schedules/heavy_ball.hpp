// Equation 6: c_t = c_{t-1} + a G(c_{t-1}) + mu (c_{t-1} - c_{t-2})
#pragma once

#include <cmath>

#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

class HeavyBall final : public Schedule {
 public:
  static constexpr const char* kName = "heavy_ball";
  static constexpr const char* kParameter = "momentum";

  explicit HeavyBall(double momentum) : mu_(momentum) {}

  Move at(double) const override { return {.momentum = mu_}; }
  double time(double t) const override {
    return (t - mu_ * (1 - std::pow(mu_, t)) / (1 - mu_)) / (1 - mu_);
  }
  bool is_constant() const override { return true; }
  double overshoot() const override { return (1 + mu_) / (1 - mu_); }

 private:
  double mu_;
};

}  // namespace kernelpath
