// Ridge's held-out loss within small blocks of rows, and its gradient.
//
// With A = (K + alpha / weights)^-1 and c = A y, the model that is fitted without the rows S
// misses them by e = A_SS^-1 c_S. If v = A_SS^-1 (d loss / d e), then summed over the sets S,
//   d loss / d K = A (v e') A - (A v) c',  made symmetric.
#pragma once

#include <vector>

#include "kernelpath/widths/pairs.hpp"

namespace kernelpath {

// Rows of a block that are left out together. The first `judged` count in the loss.
using LeftOut = std::pair<std::vector<Index>, Index>;

struct RowBlock {
  RowMatrix<double> Y;
  // A miss e costs weight u (2 e - u), where u is e held between these. That is a square, Huber's
  // loss, or with a bound of 0 a squared hinge.
  RowMatrix<double> lowest, highest;
  Vector weights;
  std::vector<LeftOut> sets;  // with none, each row is left out alone
};

struct BlockErrors {
  Vector losses;  // of each row; infinite in a block whose matrix is not definite
  // The gradient of their sum.
  RowMatrix<double> by_points;
  double by_log_alpha = 0;
};

class BlockLoss {
 public:
  explicit BlockLoss(std::vector<RowBlock> blocks);

  // X has the blocks' points, one block after another.
  BlockErrors operator()(const KernelParameters& kernel, const Points<double>& X, double alpha,
                         bool with_gradient);

  // The rows' losses, from each block's own kernel matrix.
  Vector losses(const std::vector<RowMatrix<double>>& entries, double alpha);

 private:
  struct Scratch {
    PaddedSquare inverse, left, slope;
  };

  int prepare_threads();

  std::vector<RowBlock> blocks_;
  std::vector<Index> starts_{0};
  std::vector<Scratch> scratch_;
};

}  // namespace kernelpath
