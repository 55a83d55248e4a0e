#include "kernelpath/posterior/sharpness.hpp"

#include <cmath>

namespace kernelpath {
namespace {

// At the least, a margin of 1 moves a probability by 0.025%. The most serves margins of 1e-6.
constexpr double kLeast = 1e-3, kMost = 1e6;

// The squared loss aims at +-1, so a value past this is only a far row's, and must not set s.
constexpr double kLargestValue = 4;

}  // namespace

// The loss is convex in s. Newton's steps find the zero of its slope, within a shrinking bracket.
double best_sharpness(const Matrix& Y, const Matrix& F, const Vector& p, double count) {
  if (F.rows() != Y.rows() || F.cols() != Y.cols() || p.size() != Y.rows() || Y.size() == 0) {
    fail("the classes, their values and the weights differ in size");
  }
  // Each row's values are measured from its highest, and two classes have the values 0 and F.
  const Index n = Y.rows(), classes = std::max<Index>(Y.cols(), 2);
  Eigen::ArrayXXd values = Eigen::ArrayXXd::Zero(n, classes), truth = values;
  values.rightCols(Y.cols()) = F.cwiseMax(-kLargestValue).cwiseMin(kLargestValue);
  values.colwise() -= values.rowwise().maxCoeff().eval();
  truth.rightCols(Y.cols()) = (Y.array() + 1) / 2;
  if (Y.cols() == 1) truth.col(0) = 1 - truth.col(1);
  const double wanted =
      p.dot(((truth * count + 1) / (count + classes) * values).rowwise().sum().matrix());

  double low = kLeast, high = kMost, s = 3;
  for (int step = 0; step < 100; ++step) {
    Eigen::ArrayXd total = Eigen::ArrayXd::Zero(n), mean = total, square = total, odds;
    for (Index c = 0; c < classes; ++c) {
      total += odds = (s * values.col(c)).exp();
      mean += odds * values.col(c), square += odds * values.col(c).square();
    }
    mean /= total;
    const double slope = p.dot(mean.matrix()) - wanted;
    const double next = s - slope / p.dot((square / total - mean.square()).matrix());
    if (std::abs(next - s) < 1e-9 * s || high < (1 + 1e-9) * low) break;
    (slope < 0 ? low : high) = s;
    s = next > low && next < high ? next : std::sqrt(low * high);
  }
  return s;
}

}  // namespace kernelpath
