// The array types and the small helpers that every layer shares.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <sstream>
#include <stdexcept>
#include <string>

namespace kernelpath {

using Index = Eigen::Index;  // 64 bits: n^2 passes 2^31 at n = 46,341

// Solvers work in float64 whatever the operator's precision.
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using MatrixView = Eigen::Ref<const Matrix>;
using VectorView = Eigen::Ref<const Vector>;
using Borrowed = Eigen::Map<const Matrix>;  // the caller keeps the memory alive

template <class T>
using RowMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// One point a row. The caller keeps the memory alive.
template <class T>
using Points = Eigen::Map<const RowMatrix<T>>;

struct Range {
  Index begin = 0;
  Index end = 0;
  Index size() const { return end - begin; }
};

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

// Piece `which` of `whole`, cut into pieces of `length`.
inline Range piece(Range whole, Index length, Index which) {
  return {std::min(whole.begin + which * length, whole.end),
          std::min(whole.begin + (which + 1) * length, whole.end)};
}

// Throws what Python sees as a ValueError.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

}  // namespace kernelpath
