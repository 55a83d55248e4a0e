// Losses for the recursion: each gives its value and its negative derivative in the prediction f.
#pragma once

#include <memory>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

class Loss {
 public:
  virtual ~Loss() = default;
  virtual Matrix residual(const Matrix& Y, const Matrix& F) const = 0;
  virtual Matrix value(const Matrix& Y, const Matrix& F) const = 0;
};

// (y - f)^2, whose half has the negative derivative y - f
class SquaredLoss final : public Loss {
 public:
  Matrix residual(const Matrix& Y, const Matrix& F) const override { return Y - F; }
  Matrix value(const Matrix& Y, const Matrix& F) const override { return (Y - F).cwiseAbs2(); }
};

}  // namespace kernelpath
