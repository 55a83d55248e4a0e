// A kernel among a few hundred points, and its derivative by those points, on one thread.
#pragma once

#include <memory>

#include "kernelpath/algebra/multiply.hpp"
#include "kernelpath/kernels/kernel.hpp"

namespace kernelpath {

// A square matrix whose rows have room for whole Packs. It keeps its memory between sizes.
class PaddedSquare {
 public:
  Block<double> resized(Index size);

 private:
  Vector values_;
};

class Pairs {
 public:
  virtual ~Pairs() = default;

  // Writes the upper triangle of k(X, X) to a PaddedSquare.
  virtual void entries(const Eigen::Ref<const RowMatrix<double>>& X, Block<double> K) = 0;

  // For the last points, and a function whose derivative by K is the upper triangle of W, a
  // PaddedSquare: writes its derivative by X. W is spoilt.
  virtual void pull_back(Block<double> W, Eigen::Ref<RowMatrix<double>> by_points) = 0;
};

// Every feature's gamma is 1: a width is a factor of the points.
std::unique_ptr<Pairs> make_pairs(const KernelParameters& given);

}  // namespace kernelpath
