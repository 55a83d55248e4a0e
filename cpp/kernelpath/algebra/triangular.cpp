#include "kernelpath/algebra/triangular.hpp"

#include <cmath>

namespace kernelpath {
namespace {

constexpr Index kSmall = 8;

// The first half is whole vectors, so that only the last rows have an edge.
std::pair<Range, Range> halves(Index size) {
  const Index middle = round_up(size / 2, size > 8 * kSmall ? 4 * kSmall : kSmall);
  return {{0, middle}, {middle, size}};
}

template <class T>
void subtract_row(T* __restrict to, T share, const T* __restrict from, Index count) {
  for (Index j = 0; j < count; ++j) to[j] -= share * from[j];
}

template <class T>
void scale_row(T* row, T factor, Index count) {
  for (Index j = 0; j < count; ++j) row[j] *= factor;
}

}  // namespace

template <class T>
void solve_lower(Block<const std::type_identity_t<T>> L, Block<T> X) {
  if (L.rows != X.rows || L.cols != X.rows) fail("a triangle does not match its right-hand sides");
  if (X.cols == 0) return;
  if (L.rows > kSmall) {
    const auto [first, last] = halves(L.rows);
    solve_lower(L.at(first, first), X.in_rows(first));
    add_times(X.in_rows(last), L.at(last, first), X.in_rows(first), -1);
    return solve_lower(L.at(last, last), X.in_rows(last));
  }
  for (Index i = 0; i < L.rows; ++i) {
    for (Index s = 0; s < i; ++s) subtract_row(&X(i, 0), L(i, s), &X(s, 0), X.cols);
    scale_row(&X(i, 0), 1 / L(i, i), X.cols);
  }
}

template void solve_lower(Block<const float>, Block<float>);
template void solve_lower(Block<const double>, Block<double>);

// Read from its last entry, an upper triangle is a lower one.
void solve_upper(Block<const double> U, Block<double> X) {
  if (U.rows == 0 || X.rows == 0 || X.cols == 0) return;
  solve_lower<double>({&U(U.rows - 1, U.cols - 1), U.rows, U.cols, -U.down, -U.across},
                      {&X(X.rows - 1, 0), X.rows, X.cols, -X.down, X.across});
}

bool cholesky(Block<double> A, double floor) {
  const Index size = A.rows;
  bool definite = true;
  if (size > kSmall) {
    const auto [first, last] = halves(size);
    definite = cholesky(A.at(first, first), floor);
    solve_lower(A.at(first, first).transposed(), A.at(first, last));
    constexpr Index kRows = 48;
    for (Index b = 0; b < ceil_div(last.size(), kRows); ++b) {
      const Range rows = piece(last, kRows, b), cols{rows.begin, size};
      add_times(A.at(rows, cols), A.at(first, rows).transposed(), A.at(first, cols), -1);
    }
    return cholesky(A.at(last, last), floor) && definite;
  }
  for (Index i = 0; i < size; ++i) {
    for (Index s = 0; s < i; ++s) subtract_row(&A(i, i), A(s, i), &A(s, i), size - i);
    if (!(A(i, i) >= floor)) A(i, i) = floor, definite = false;
    scale_row(&A(i, i), 1 / std::sqrt(A(i, i)), size - i);
  }
  return definite;
}

Matrix cholesky_solve(Block<const double> U, const MatrixView& V) {
  RowMatrix<double> X = V;
  solve_lower(U.transposed(), block_of(X));
  solve_upper(U, block_of(X));
  return X;
}

}  // namespace kernelpath
