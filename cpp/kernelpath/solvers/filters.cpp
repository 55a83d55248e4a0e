#include "kernelpath/solvers/filters.hpp"

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/simd.hpp"

namespace kernelpath {
namespace {

constexpr Index kWidth = Pack<double>::kSize;
using Lanes = Eigen::Array<double, kWidth, 1>;

// The recursion itself, on a Pack of eigenvalues.
void step_through(const Schedule& schedule, Pack<double> s, const Vector& positions, double* out) {
  constexpr Index kStepsPerCheckpoint = 1 << 16;
  Pack<double> g = 0.0, v = 0.0;
  Index t = 0;
  for (Index j = 0; j < positions.size(); ++j) {
    while (t < positions[j]) {
      if (++t % kStepsPerCheckpoint == 0) checkpoint();
      const Move move = schedule.at(double(t));
      v = v * move.momentum + (1.0 - s * (g + v * move.look_ahead)) * move.gain;
      g = g + v;
    }
    g.store(out + j * kWidth);
  }
}

// t steps of a constant schedule map (g, v) to (I - D)(g, v) + u. Keeping D, and not I - D, loses
// nothing when s is tiny, and doubling reaches any t in log(t) compositions.
struct Leap {
  Pack<double> D[2][2], u[2];

  static Leap one_step(const Move& move, Pack<double> s) {
    const Pack<double> pull = s * move.gain, carry = move.momentum - pull * move.look_ahead;
    return {{{pull, -carry}, {pull, 1.0 - carry}}, {move.gain, move.gain}};
  }

  Leap after(const Leap& first) const {
    Leap both;
    for (int i = 0; i < 2; ++i) {
      both.u[i] = u[i] + first.u[i] - (D[i][0] * first.u[0] + D[i][1] * first.u[1]);
      for (int j = 0; j < 2; ++j) {
        both.D[i][j] =
            D[i][j] + first.D[i][j] - (D[i][0] * first.D[0][j] + D[i][1] * first.D[1][j]);
      }
    }
    return both;
  }
};

void leap_through(const Move& move, Pack<double> s, const Vector& positions, double* out) {
  for (Index j = 0; j < positions.size(); ++j) {
    Leap power = Leap::one_step(move, s), total{{{0.0, 0.0}, {0.0, 0.0}}, {0.0, 0.0}};
    for (auto bits = Index(positions[j]); bits > 0; bits >>= 1, power = power.after(power)) {
      if (bits & 1) total = power.after(total);
    }
    total.u[0].store(out + j * kWidth);
  }
}

}  // namespace

Matrix filter_values(const Schedule* schedule, const Vector& s, const Vector& positions) {
  Matrix g(s.size(), positions.size());
  if (g.size() == 0) return g;
  if (!schedule) {
    for (Index j = 0; j < g.cols(); ++j) g.col(j) = positions[j] / (positions[j] * s.array() + 1);
    return g;
  }
  if (!std::is_sorted(positions.begin(), positions.end()) || !(positions.maxCoeff() < 0x1p62)) {
    fail("n_iter must ascend, and be below 2^62");
  }
  const double steps = schedule->is_constant() ? 200.0 * positions.size() : positions.maxCoeff();
  parallel_for(
      ceil_div(s.size(), kWidth), threads_for(10 * steps * s.size()), [&](Index task, int) {
        const Range some = piece({0, s.size()}, kWidth, task);
        Lanes lanes = Lanes::Zero();
        lanes.head(some.size()) = s.segment(some.begin, some.size());
        Matrix values(kWidth, positions.size());
        if (schedule->is_constant()) {
          leap_through(schedule->at(1), Pack<double>::load(lanes.data()), positions, values.data());
        } else {
          step_through(*schedule, Pack<double>::load(lanes.data()), positions, values.data());
        }
        g.middleRows(some.begin, some.size()) = values.topRows(some.size());
      });
  return g;
}

}  // namespace kernelpath
