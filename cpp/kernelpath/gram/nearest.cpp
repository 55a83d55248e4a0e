#include "kernelpath/gram/nearest.hpp"

#include <bit>
#include <vector>

#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

constexpr Index kWidth = kPanelWidth<double>;

// The best columns so far. Candidates pile up, and are thinned when there are twice too many.
class Leaders {
 public:
  explicit Leaders(Index count) : count_(count) { found_.reserve(2 * count); }

  double bar() const { return bar_; }

  void add(double score, Index column, double entry) {
    found_.push_back({score, column, entry});
    if (std::ssize(found_) < 2 * count_) return;
    std::nth_element(found_.begin(), found_.begin() + count_ - 1, found_.end());
    found_.resize(count_);
    bar_ = found_.back().score;
  }

  void write(Index row, Nearest& to) {
    std::sort(found_.begin(), found_.end());
    for (Index r = 0; r < std::min<Index>(count_, std::ssize(found_)); ++r) {
      to.columns(row, r) = found_[r].column, to.entries(row, r) = found_[r].entry;
    }
  }

 private:
  struct Candidate {
    double score;
    Index column;
    double entry;

    bool operator<(const Candidate& other) const {
      return score > other.score || (score == other.score && column < other.column);
    }
  };

  Index count_;
  double bar_ = -1;
  std::vector<Candidate> found_;
};

}  // namespace

Nearest nearest_columns(const TileSource<double>& K, const Vector& factors, const Labels& labels,
                        Index count) {
  const Index m = K.layout.rows, n = K.layout.cols, height = K.layout.strip_height;
  if (K.layout.symmetric || factors.size() != n || labels.of_rows.size() != m ||
      labels.of_cols.size() != n || count < 1) {
    fail("the nearest columns need a rectangular K, a count, and labels and factors of its size");
  }
  Vector padded = Vector::Zero(round_up(n, kWidth));
  padded.head(n) = factors;
  Nearest nearest{RowMatrix<Index>::Constant(m, count, -1), RowMatrix<double>::Zero(m, count)};

  parallel_for(ceil_div(m, height), K.layout.threads(double(m) * n), [&](Index s, int) {
    const Range rows = piece({0, m}, height, s);
    const auto cursor = K.reader();
    cursor->seek(rows, {0, n});
    std::vector<Leaders> leaders(rows.size(), Leaders(count));
    for (Index panel = 0; panel < ceil_div(n, kWidth); ++panel) {
      if (panel % tuning::kPanelsPerFlush == 0) checkpoint();
      const Range cols = piece({0, n}, kWidth, panel);
      const double* entries = cursor->tile(panel);
      for (Index i = 0; i < rows.size(); ++i, entries += kWidth) {
        const Pack<double> scores =
            abs(Pack<double>::load(entries)) * Pack<double>::load(&padded[cols.begin]);
        for (auto lanes = lanes_above(scores, leaders[i].bar()); lanes; lanes &= lanes - 1) {
          const Index lane = std::countr_zero(lanes), j = cols.begin + lane;
          if (j < n && (labels.of_cols[j] == labels.of_rows[rows.begin + i]) == labels.same) {
            leaders[i].add(std::abs(entries[lane]) * padded[j], j, entries[lane]);
          }
        }
      }
    }
    for (Index i = 0; i < rows.size(); ++i) leaders[i].write(rows.begin + i, nearest);
  });
  return nearest;
}

RowMatrix<double> diagonal_squares(const TileSource<double>& K, Index size) {
  const Index n = K.layout.rows;
  if (K.layout.cols != n || size < 1 || size % kWidth || n % size || size > K.layout.strip_height) {
    fail("the squares must tile the diagonal of K, in whole panels");
  }
  RowMatrix<double> squares(n, size);
  const Index height = 16 * size;
  parallel_for(ceil_div(n, height), K.layout.threads(double(n) * size), [&](Index task, int) {
    const Range mine = piece({0, n}, height, task);
    const auto cursor = K.reader();
    for (Index first = mine.begin; first < mine.end; first += size) {
      cursor->seek({first, first + size}, {first, first + size});
      for (Index j = 0; j < size; j += kWidth) {
        const Points<double> tile(cursor->tile((first + j) / kWidth), size, kWidth);
        squares.block(first, j, size, kWidth) = tile;
      }
    }
  });
  return squares;
}

}  // namespace kernelpath
