// [K; K_val]: the rows of a validation set under the training rows, so that every solver treats
// them as it treats a fold's held-out rows.
#pragma once

#include "kernelpath/gram/operator.hpp"

namespace kernelpath {

class Stacked final : public Operator {
 public:
  Stacked(const Operator& top, const Operator& bottom) : top_(top), bottom_(bottom) {}

  Index rows() const override { return top_.rows() + bottom_.rows(); }
  Index cols() const override { return top_.cols(); }
  bool single_precision() const override { return top_.single_precision(); }

 protected:
  Matrix multiply(const MatrixView& V) const override {
    Matrix product(rows(), V.cols());
    product << top_.apply(V), bottom_.apply(V);
    return product;
  }

 private:
  const Operator &top_, &bottom_;
};

}  // namespace kernelpath
