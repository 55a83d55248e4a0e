// Equation 5: c_t = c_{t-1} + a G(c_{t-1})
#pragma once

#include "kernelpath/solvers/schedules/schedule.hpp"

namespace kernelpath {

class GradientDescent final : public Schedule {
 public:
  static constexpr const char* kName = "gd";

  Move at(double) const override { return {}; }
  double time(double t) const override { return t; }
  bool is_constant() const override { return true; }
};

}  // namespace kernelpath
