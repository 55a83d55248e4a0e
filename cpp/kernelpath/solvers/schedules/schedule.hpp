// The batch methods of Pagliana and Rosasco (2019), equations 5 to 8. With the step a and the
// negative gradient G(c) = p * (y - K c), each is
//
//   c_t = c_{t-1} + momentum_t v + a gain_t G(c_{t-1} + look_ahead_t v),   v = c_{t-1} - c_{t-2}
//
// for t = 1, 2, ..., from c_0 = c_{-1} = 0. A schedule is those three numbers.
//
// A method is a Schedule in a file of its own, which has
//   kName       its name in Python
//   kParameter  the Python argument that its constructor takes, if it takes one
// and is listed in registry.hpp.
#pragma once

namespace kernelpath {

struct Move {
  double gain = 1;
  double momentum = 0;
  double look_ahead = 0;
};

class Schedule {
 public:
  static constexpr const char* kParameter = nullptr;

  virtual ~Schedule() = default;
  virtual Move at(double t) const = 0;

  // g_t(0) / a, where g_t is the spectral filter: the reciprocal of the ridge it resembles.
  virtual double time(double t) const = 0;

  // Whether at(t) is the same for every t.
  virtual bool is_constant() const { return false; }

  // A bound on the residual polynomial |r_t| where the step is stable.
  virtual double overshoot() const { return 1; }
};

}  // namespace kernelpath
