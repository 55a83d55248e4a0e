// A growing set of long vectors, stored in the operator's precision.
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

  // W -= V V' W
  virtual void project_out(Matrix& W) const = 0;

  // V X, for the first len(X) vectors, in float64.
  virtual Matrix combine(const MatrixView& X) const = 0;
};

}  // namespace kernelpath
