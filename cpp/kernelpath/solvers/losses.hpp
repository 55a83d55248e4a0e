// Losses for the recursion: each gives its value and its negative derivative in the prediction f.
//
// Y and F may hold several fits side by side, each with the same number of columns.
#pragma once

#include <cmath>
#include <utility>

#include "kernelpath/runtime/types.hpp"

namespace kernelpath {

class Loss {
 public:
  virtual ~Loss() = default;
  virtual Matrix residual(const Matrix& Y, const Matrix& F) const = 0;
  virtual Matrix value(const Matrix& Y, const Matrix& F) const = 0;

 protected:
  static void require_fits(const Matrix& Y, const Matrix& F, Index width) {
    if (Y.rows() != F.rows() || Y.cols() != F.cols() || width < 1 || Y.cols() % width != 0) {
      fail("the loss needs targets and predictions of one shape, in fits of ", width, " columns");
    }
  }
};

// (y - f)^2, whose half has the negative derivative y - f
class SquaredLoss final : public Loss {
 public:
  Matrix residual(const Matrix& Y, const Matrix& F) const override {
    require_fits(Y, F, 1);
    return Y - F;
  }
  Matrix value(const Matrix& Y, const Matrix& F) const override {
    return residual(Y, F).cwiseAbs2();
  }
};

// With r = y - f: r^2 up to |r| = delta, and 2 delta |r| - delta^2 beyond. Its half has the
// negative derivative r clipped to +-delta. Each target has its own delta.
class HuberLoss final : public Loss {
 public:
  explicit HuberLoss(Vector deltas) : deltas_(std::move(deltas)) {}

  Matrix residual(const Matrix& Y, const Matrix& F) const override {
    require_fits(Y, F, deltas_.size());
    Matrix R = Y - F;
    for (Index j = 0; j < R.cols(); ++j) {
      const double delta = deltas_[j % deltas_.size()];
      R.col(j) = R.col(j).cwiseMax(-delta).cwiseMin(delta);
    }
    return R;
  }
  Matrix value(const Matrix& Y, const Matrix& F) const override {
    const Matrix clipped = residual(Y, F);
    return clipped.cwiseProduct(2 * (Y - F) - clipped);
  }

 private:
  Vector deltas_;
};

// log(1 + exp(-y f)) for y = +-1, with the negative derivative y / (1 + exp(y f))
class LogisticLoss final : public Loss {
 public:
  Matrix residual(const Matrix& Y, const Matrix& F) const override {
    require_fits(Y, F, 1);
    return Y.binaryExpr(F, [](double y, double f) { return y / (1 + std::exp(y * f)); });
  }
  Matrix value(const Matrix& Y, const Matrix& F) const override {
    require_fits(Y, F, 1);
    return Y.binaryExpr(F, [](double y, double f) {
      return std::max(-y * f, 0.0) + std::log1p(std::exp(-std::abs(f)));
    });
  }
};

// -log softmax(f)_c, where y is +1 for the class c and -1 for the others. The negative derivative
// is [y > 0] - softmax(f). The classes share one value, which is repeated in each of their columns.
class MultinomialLoss final : public Loss {
 public:
  explicit MultinomialLoss(Index classes) : classes_(classes) {}

  Matrix residual(const Matrix& Y, const Matrix& F) const override {
    return each_fit(Y, F, [](const Array& truth, const Array& f) -> Array {
      const Array odds = f.exp();
      const Eigen::ArrayXd total = odds.rowwise().sum();
      return truth - odds.colwise() / total;
    });
  }
  Matrix value(const Matrix& Y, const Matrix& F) const override {
    return each_fit(Y, F, [](const Array& truth, const Array& f) -> Array {
      const Eigen::ArrayXd total = f.exp().rowwise().sum();
      const Eigen::ArrayXd loss = total.log() - (truth * f).rowwise().sum();
      return loss.replicate(1, f.cols());
    });
  }

 private:
  using Array = Eigen::ArrayXXd;

  // `formula` gets one-hot targets, and f less its largest entry so that exp cannot overflow.
  template <class Formula>
  Matrix each_fit(const Matrix& Y, const Matrix& F, Formula formula) const {
    require_fits(Y, F, classes_);
    Matrix result(Y.rows(), Y.cols());
    for (Index first = 0; first < Y.cols(); first += classes_) {
      const auto f = F.middleCols(first, classes_).array();
      const Eigen::ArrayXd largest = f.rowwise().maxCoeff();
      result.middleCols(first, classes_) =
          formula((Y.middleCols(first, classes_).array() + 1) / 2, f.colwise() - largest);
    }
    return result;
  }

  Index classes_;
};

}  // namespace kernelpath
