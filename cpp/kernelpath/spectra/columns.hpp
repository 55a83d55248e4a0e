// Dense products on the core's threads. Eigen's own are switched off.
#pragma once

#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {

inline void append_columns(Matrix& A, const MatrixView& more) {
  if (more.rows() != A.rows()) fail("the columns differ in length");
  A.conservativeResize(Eigen::NoChange, A.cols() + more.cols());
  A.rightCols(more.cols()) = more;
}

// A linear map with `rows` outputs, applied to V a block of columns at a time.
template <class Map>
Matrix map_columns(const MatrixView& V, Index rows, Map map) {
  constexpr Index kMostColumns = 512;  // repays packing the map, and lets Ctrl-C in
  const int threads = threads_for(2.0 * rows * V.size());
  const Index tasks = round_up(ceil_div(V.cols(), kMostColumns), threads);
  Matrix result(rows, V.cols());
  parallel_for(tasks, threads, [&](Index task, int) {
    const Range some = piece({0, V.cols()}, ceil_div(V.cols(), tasks), task);
    result.middleCols(some.begin, some.size()) = map(V.middleCols(some.begin, some.size()));
  });
  return result;
}

inline Matrix times(const MatrixView& A, const MatrixView& V) {
  return map_columns(V, A.rows(), [&](const MatrixView& some) -> Matrix { return A * some; });
}

}  // namespace kernelpath
