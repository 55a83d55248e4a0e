// Where a Gram matrix's entries come from: a formula, a stored matrix or a callback.
//
// The matrix is cut into strips of rows and panels of columns. A panel is one Pack wide. A tile is
// where a strip meets a panel, stored row by row. Entries past the matrix's edge are finite.
//
//      panel 0   1   2   3           A symmetric matrix is read up to the end of each strip's
//           [ D   D ]                diagonal square D. A tile L to its left serves both triangles.
//           [ L   L   D   D ]
#pragma once

#include <memory>

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {

template <class T>
inline constexpr Index kPanelWidth = Pack<T>::kSize;

// Dealing back and forth, from the longest strip down, gives equal shares of a triangle.
inline Index dealt_to(Index turn, Index players) {
  const Index seat = turn % (2 * players);
  return std::min(seat, 2 * players - 1 - seat);
}

// One machine's part of a symmetric matrix: some strips with their mirror images. The parts add up
// to the matrix.
struct Share {
  Index index = 0;
  Index count = 1;

  bool owns(Index row, Index rows) const {
    constexpr Index kHeight = tuning::kWideStripHeight;
    return dealt_to((rows - 1) / kHeight - row / kHeight, count) == index;
  }
};

struct TileLayout {
  Index rows = 0;
  Index cols = 0;
  bool symmetric = false;
  Index strip_height = tuning::kStripHeight;  // a multiple of the panel width
  double work_per_entry = 1;                  // scalar operations, to choose the threads
  bool thread_safe = true;
  bool stored = false;  // each tile follows the last in memory, and is worth prefetching

  // For computing this many entries, and multiplying each by as many columns.
  int threads(double entries, Index columns = 0) const {
    return thread_safe ? threads_for(entries * (work_per_entry + 2.0 * columns)) : 1;
  }
};

// One thread's cursor, with its scratch memory.
template <class T>
class TileReader {
 public:
  virtual ~TileReader() = default;

  // Moves to at most a strip of rows, of which the given columns will be read.
  virtual void seek(Range rows, Range cols) = 0;

  // Valid until the next call.
  virtual const T* tile(Index panel) = 0;
};

template <class T>
class TileSource {
 public:
  explicit TileSource(const TileLayout& layout) : layout(layout) {}
  virtual ~TileSource() = default;
  virtual std::unique_ptr<TileReader<T>> reader() const = 0;

  const TileLayout layout;
};

template <class T>
using SharedTiles = std::shared_ptr<const TileSource<T>>;

// The panels that cover a range of columns.
template <class T>
Range panels_of(Range cols) {
  return {cols.begin / kPanelWidth<T>, ceil_div(cols.end, kPanelWidth<T>)};
}

}  // namespace kernelpath
