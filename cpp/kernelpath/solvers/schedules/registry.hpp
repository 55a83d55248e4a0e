// The built-in schedules.
#pragma once

#include <memory>
#include <vector>

#include "kernelpath/runtime/types.hpp"
#include "kernelpath/solvers/schedules/gradient_descent.hpp"
#include "kernelpath/solvers/schedules/heavy_ball.hpp"
#include "kernelpath/solvers/schedules/nesterov.hpp"
#include "kernelpath/solvers/schedules/nu_method.hpp"

namespace kernelpath {

template <class... Method>
class ScheduleList {
 public:
  // Each method's name, and its parameter's or null.
  static std::vector<std::pair<const char*, const char*>> names() {
    return {{Method::kName, Method::kParameter}...};
  }

  static std::shared_ptr<Schedule> make(const std::string& name, double parameter) {
    std::shared_ptr<Schedule> made;
    const bool known = ((name == Method::kName && (made = build<Method>(parameter))) || ...);
    if (!known) fail("method '", name, "' is unknown");
    return made;
  }

 private:
  template <class One>
  static std::shared_ptr<Schedule> build([[maybe_unused]] double parameter) {
    if constexpr (std::is_constructible_v<One, double>) {
      return std::make_shared<One>(parameter);
    } else {
      return std::make_shared<One>();
    }
  }
};

using Schedules = ScheduleList<GradientDescent, HeavyBall, NuMethod, Nesterov>;

}  // namespace kernelpath
