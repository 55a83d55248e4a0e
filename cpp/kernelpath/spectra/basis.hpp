// A growing set of long vectors, stored in float32 or float64.
#pragma once

#include <memory>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

class Basis {
 public:
  static std::unique_ptr<Basis> make(Index length, bool single_precision);
  virtual ~Basis() = default;

  // Rounds the columns of Q to the stored precision, in place, and appends them.
  virtual void append(Matrix& Q) = 0;

  // V' W. Any rows that W lacks count as zeros, here and below.
  virtual Matrix inner(const MatrixView& W) const = 0;

  // from -= V V' W, in one pass over V. Returns V' W.
  virtual Matrix subtract_projection(Matrix& from, const MatrixView& W) const = 0;
  void project_out(Matrix& W) const { subtract_projection(W, W); }

  // V X, for the first len(X) vectors, in float64.
  virtual Matrix combine(const MatrixView& X) const = 0;
};

}  // namespace kernelpath
