// Some rows of K by the kernels' definitions, in scalar float64. It shares no code with the core.
//
// All of K would take far longer than what is timed, so each result is checked by its defining
// equation on these rows.
#pragma once

#include <cmath>
#include <vector>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath::harness {

// With gamma = 1 / d, degree = 3 and coef0 = 1.
inline double direct_entry(const std::string& kernel, const double* x, const double* z, Index d) {
  const auto mean = [&](auto term) {
    double sum = 0;
    for (Index k = 0; k < d; ++k) sum += term(x[k], z[k]);
    return sum / double(d);
  };
  const auto product = [](double a, double b) { return a * b; };
  if (kernel == "linear") return double(d) * mean(product);
  if (kernel == "poly") return std::pow(mean(product) + 1, 3);
  if (kernel == "laplacian")
    return std::exp(-mean([](double a, double b) { return std::abs(a - b); }));
  if (kernel == "spline") {
    return double(d) * mean([](double a, double b) {
             const double t = a - b - std::floor(a - b);  // B_6(t) / 6!
             return (t * t * (t * t * (t * (t - 3) + 2.5) - 0.5) + 1.0 / 42) / 720;
           });
  }
  const double r2 = mean([](double a, double b) { return (a - b) * (a - b); });
  if (kernel == "rbf") return std::exp(-r2);
  if (kernel == "matern12") return std::exp(-std::sqrt(2 * r2));
  if (kernel == "matern32") return (1 + std::sqrt(6 * r2)) * std::exp(-std::sqrt(6 * r2));
  if (kernel != "matern52") fail("kernel '", kernel, "' has no direct sum in direct.hpp");
  return (1 + std::sqrt(10 * r2) + 10 * r2 / 3) * std::exp(-std::sqrt(10 * r2));
}

struct DirectRows {
  std::vector<Index> rows;  // evenly spaced, with the first and the last
  RowMatrix<double> K;      // K[rows, :]

  DirectRows(const std::string& kernel, const RowMatrix<double>& X) {
    const Index n = X.rows(), count = std::min<Index>(n, 101);
    K.resize(count, n);
    for (Index s = 0; s < count; ++s) {
      rows.push_back(s * (n - 1) / std::max<Index>(count - 1, 1));
      for (Index j = 0; j < n; ++j)
        K(s, j) = direct_entry(kernel, &X(rows[s], 0), &X(j, 0), X.cols());
    }
  }

  // V[rows]
  Matrix of(const Matrix& V) const { return V(rows, Eigen::all); }

  // (K V)[rows], or with `earlier` only the sums over j < i.
  Matrix times(const Matrix& V, bool earlier = false) const {
    Matrix sums = Matrix::Zero(K.rows(), V.cols());
    for (Index c = 0; c < V.cols(); ++c) {
      for (Index s = 0; s < K.rows(); ++s) {
        for (Index j = 0; j < (earlier ? rows[s] : K.cols()); ++j) sums(s, c) += K(s, j) * V(j, c);
      }
    }
    return sums;
  }
};

inline double relative_error(const Matrix& actual, const Matrix& expected) {
  return (actual - expected).norm() / expected.norm();
}

}  // namespace kernelpath::harness
