// What the solvers know of K: its size, its precision, and how to multiply by it.
#pragma once

#include <functional>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

class Operator {
 public:
  virtual ~Operator() = default;
  virtual Index rows() const = 0;
  virtual Index cols() const = 0;
  virtual bool single_precision() const = 0;

  double epsilon() const {
    return single_precision() ? std::numeric_limits<float>::epsilon()
                              : std::numeric_limits<double>::epsilon();
  }

  // K V, which is finite or throws.
  Matrix apply(const MatrixView& V) const {
    if (V.rows() != cols()) fail("V has ", V.rows(), " rows, but K has ", cols(), " columns");
    Matrix product = multiply(V);
    require_finite(product);
    return product;
  }

 protected:
  virtual Matrix multiply(const MatrixView& V) const = 0;

  template <class Values>
  void require_finite(const Values& values) const {
    if ((values * 0).sum() == 0) return;  // allFinite() does not use vectors
    fail("the kernel's values overflow ", single_precision() ? "float32" : "float64",
         " or are NaN: scale X down, or lower gamma or degree");
  }
};

// An operator whose entries can be read too.
class Gram : public Operator {
 public:
  // Given row i and sums = sum_{j<i} K_ij W_j, sets row i of W.
  using RowUpdate = std::function<void(Index i, const Vector& sums, Vector& row)>;

  virtual Vector diagonal() const = 0;

  // Writes the entries, row by row, in the operator's precision.
  virtual void write_entries(void* to) const = 0;

  // Fills rows first, first + 1, ... of W in order, from the rows before: forward substitution.
  virtual void sweep_forward(Index first, Eigen::Ref<Matrix> W, const RowUpdate& update) const = 0;
};

}  // namespace kernelpath
