// Equation 6 with the varying parameters that follow it. At t = 1 the momentum is 0 by definition:
// its formula is 0/0 there for nu = 1/2.
#pragma once

#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

class NuMethod final : public Schedule {
 public:
  static constexpr const char* kName = "nu";
  static constexpr const char* kParameter = "nu";

  explicit NuMethod(double nu) : nu_(nu) {}

  Move at(double t) const override {
    const double shared = (2 * t + 2 * nu_ - 1) / ((t + 2 * nu_ - 1) * (2 * t + 4 * nu_ - 1));
    return {.gain = 4 * (t + nu_ - 1) * shared,
            .momentum = t == 1 ? 0 : (t - 1) * (2 * t - 3) / (2 * t + 2 * nu_ - 3) * shared};
  }
  double time(double t) const override { return 2 * t * (t + 2 * nu_) / (4 * nu_ + 1); }

 private:
  double nu_;
};

}  // namespace kernelpath
