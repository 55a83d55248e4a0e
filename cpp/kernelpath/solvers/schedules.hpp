// The batch methods of Pagliana and Rosasco (2019), equations 5 to 8. With the step a and the
// negative gradient G(c) = p * (y - K c), each is
//
//   c_t = c_{t-1} + momentum_t v + a gain_t G(c_{t-1} + look_ahead_t v),   v = c_{t-1} - c_{t-2}
//
// for t = 1, 2, ..., from c_0 = c_{-1} = 0. A schedule is those three numbers.
#pragma once

#include <cmath>
#include <memory>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

struct Move {
  double gain = 1;
  double momentum = 0;
  double look_ahead = 0;
};

class Schedule {
 public:
  virtual ~Schedule() = default;
  virtual Move at(double t) const = 0;

  // g_t(0) / a, where g_t is the spectral filter: the reciprocal of the ridge it resembles.
  virtual double time(double t) const = 0;

  // Whether at(t) is the same for every t.
  virtual bool is_constant() const { return false; }

  // A bound on the residual polynomial |r_t| where the step is stable.
  virtual double overshoot() const { return 1; }
};

// Equation 5.
class GradientDescent final : public Schedule {
 public:
  Move at(double) const override { return {}; }
  double time(double t) const override { return t; }
  bool is_constant() const override { return true; }
};

// Equation 6.
class HeavyBall final : public Schedule {
 public:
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

// Equation 6 with the varying parameters that follow it. At t = 1 the momentum is 0 by definition:
// its formula is 0/0 there for nu = 1/2.
class NuMethod final : public Schedule {
 public:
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

// Equations 7 and 8.
class Nesterov final : public Schedule {
 public:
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

inline std::shared_ptr<Schedule> make_schedule(const std::string& name, double parameter) {
  if (name == "gd") return std::make_shared<GradientDescent>();
  if (name == "heavy_ball") return std::make_shared<HeavyBall>(parameter);
  if (name == "nu") return std::make_shared<NuMethod>(parameter);
  if (name == "nesterov") return std::make_shared<Nesterov>(parameter);
  fail("method '", name, "' is unknown");
}

}  // namespace kernelpath
