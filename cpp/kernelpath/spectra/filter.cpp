#include "kernelpath/spectra/filter.hpp"

#include <vector>

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/simd.hpp"
#include "kernelpath/solvers/divergence.hpp"

namespace kernelpath {
namespace {

constexpr Index kWidth = Pack<double>::kSize;

// The recursion itself, on whole Packs of eigenvalues. A step is one long chain of dependent
// operations, so all the Packs take it together, and share the schedule's divisions.
void step_through(const Schedule& schedule, const VectorView& s, const Vector& positions,
                  Eigen::Ref<Matrix> out) {
  constexpr Index kStepsPerCheckpoint = 1 << 12;
  Vector g = Vector::Zero(s.size()), v = g;
  Index t = 0;
  for (Index j = 0; j < positions.size(); ++j) {
    while (t < positions[j]) {
      if (++t % kStepsPerCheckpoint == 0) checkpoint();
      const Move move = schedule.at(double(t));
      for (Index i = 0; i < s.size(); i += kWidth) {
        const auto last = Pack<double>::load(&g[i]), speed = Pack<double>::load(&v[i]);
        const auto residual =
            1.0 - Pack<double>::load(s.data() + i) * (last + speed * move.look_ahead);
        const auto change = speed * move.momentum + residual * move.gain;
        change.store(&v[i]);
        (last + change).store(&g[i]);
      }
    }
    out.col(j) = g;
  }
}

// t steps of a constant schedule map (g, v) to (I - D)(g, v) + u. Keeping D, and not I - D, loses
// nothing when s is tiny, and doubling reaches any t in log(t) compositions.
struct Leap {
  using State = std::array<Pack<double>, 2>;
  Pack<double> D[2][2];
  State u;

  static Leap one_step(const Move& move, Pack<double> s) {
    const Pack<double> pull = s * move.gain, carry = move.momentum - pull * move.look_ahead;
    return {{{pull, -carry}, {pull, 1.0 - carry}}, {move.gain, move.gain}};
  }

  State from(const State& x) const {
    return {u[0] + x[0] - (D[0][0] * x[0] + D[0][1] * x[1]),
            u[1] + x[1] - (D[1][0] * x[0] + D[1][1] * x[1])};
  }

  Leap after(const Leap& first) const {
    Leap both;
    both.u = from(first.u);
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 2; ++j) {
        both.D[i][j] =
            D[i][j] + first.D[i][j] - (D[i][0] * first.D[0][j] + D[i][1] * first.D[1][j]);
      }
    }
    return both;
  }
};

void leap_through(const Move& move, const VectorView& s, const Vector& positions,
                  Eigen::Ref<Matrix> out) {
  const Pack<double> zero = 0.0;
  std::vector<Leap> powers;  // of 1, 2, 4, ... steps
  for (Index i = 0; i < s.size(); i += kWidth) {
    powers.assign(1, Leap::one_step(move, Pack<double>::load(s.data() + i)));
    while (Index(positions.maxCoeff()) >> powers.size()) {
      powers.push_back(powers.back().after(powers.back()));
    }
    for (Index j = 0; j < positions.size(); ++j) {
      std::array state{zero, zero};
      for (Index bits = Index(positions[j]), bit = 0; bits > 0; bits >>= 1, ++bit) {
        if (bits & 1) state = powers[bit].from(state);
      }
      state[0].store(&out(i, j));
    }
  }
}

}  // namespace

Matrix Filter::values(const Vector& x, const Vector& positions) const {
  const Vector s = step_ * x;
  Matrix g(s.size(), positions.size());
  if (g.size() == 0) return g;
  if (!schedule_) {
    for (Index j = 0; j < g.cols(); ++j) g.col(j) = (s.array() + 1 / positions[j]).inverse();
    return g;
  }
  if (!std::is_sorted(positions.begin(), positions.end()) || !(positions.maxCoeff() < 0x1p62)) {
    fail("n_iter must ascend, and be below 2^62");
  }
  Vector padded = Vector::Zero(round_up(s.size(), kWidth));
  padded.head(s.size()) = s;
  g.resize(padded.size(), positions.size());

  // A task's eigenvalues and their state stay in L1.
  constexpr Index kMostTogether = 512;
  const double steps = schedule_->is_constant() ? 20.0 * positions.size() : positions.maxCoeff();
  const int threads = threads_for(10 * steps * s.size());
  const Index length = std::min(round_up(ceil_div(s.size(), threads), kWidth), kMostTogether);
  parallel_for(ceil_div(s.size(), length), threads, [&](Index task, int) {
    const Range some = piece({0, padded.size()}, length, task);
    const auto values = padded.segment(some.begin, some.size());
    if (schedule_->is_constant()) {
      leap_through(schedule_->at(1), values, positions, g.middleRows(some.begin, some.size()));
    } else {
      step_through(*schedule_, values, positions, g.middleRows(some.begin, some.size()));
    }
  });
  return step_ * g.topRows(s.size());
}

void Filter::require_stable(double position, double error, double initial_error) const {
  if (schedule_ && has_diverged(*schedule_, error, initial_error)) fail_diverged(step_, position);
}

}  // namespace kernelpath
