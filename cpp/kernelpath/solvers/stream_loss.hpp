// The losses of one row. y and f cover one regression target, or all the columns of a classifier:
// +1 for the true class and -1 for the others, with a single column for two classes.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace kernelpath {

enum class StreamLoss { squared, squared_classes, logistic };

using Values = std::span<const double>;

// Half of the true class's lead over the next.
inline double margin(Values y, Values f) {
  if (y.size() == 1) return y[0] * f[0];
  double own = 0, rival = -std::numeric_limits<double>::infinity();
  for (std::size_t c = 0; c < y.size(); ++c) {
    if (y[c] > 0) own = f[c];
    if (y[c] < 0) rival = std::max(rival, f[c]);
  }
  return (own - rival) / 2;
}

inline double log_sum_exp(Values f) {
  const double largest = *std::ranges::max_element(f);
  double total = 0;
  for (const double value : f) total += std::exp(value - largest);
  return largest + std::log(total);
}

// What candidates are compared by: the squared error, the squared hinge on the margin, or the
// log loss.
inline double race_loss(StreamLoss loss, Values y, Values f) {
  if (loss == StreamLoss::squared) return (y[0] - f[0]) * (y[0] - f[0]);
  if (loss == StreamLoss::squared_classes) return std::pow(std::max(1 - margin(y, f), 0.0), 2);
  if (y.size() == 1) return std::max(-y[0] * f[0], 0.0) + std::log1p(std::exp(-std::abs(f[0])));
  return log_sum_exp(f) - f[std::ranges::max_element(y) - y.begin()];
}

// What the user is told: the squared error, or whether the class was wrong.
inline double reported_error(StreamLoss loss, Values y, Values f) {
  if (loss == StreamLoss::squared) return race_loss(loss, y, f);
  if (y.size() == 1) return (f[0] > 0) != (y[0] > 0);
  return y[std::ranges::max_element(f) - f.begin()] < 0;
}

// The negative derivative in f of half the squared error, or of the log loss.
inline void write_residuals(StreamLoss loss, Values y, Values f, double* to) {
  if (loss != StreamLoss::logistic) {
    for (std::size_t c = 0; c < y.size(); ++c) to[c] = y[c] - f[c];
  } else if (y.size() == 1) {
    to[0] = y[0] / (1 + std::exp(y[0] * f[0]));
  } else {
    const double normaliser = log_sum_exp(f);
    for (std::size_t c = 0; c < y.size(); ++c) to[c] = (y[c] > 0) - std::exp(f[c] - normaliser);
  }
}

}  // namespace kernelpath
