// A = V B V', with V orthogonal and B a narrow band.
//
// A band is as good as the eigenvalues for shifted solves. It takes a third of the operations of an
// eigendecomposition, and all of them are in matrix products.
#pragma once

#include <memory>
#include <vector>

#include "kernelpath/algebra/band.hpp"
#include "kernelpath/algebra/multiply.hpp"

namespace kernelpath {

class Reduction {
 public:
  // Of a positive semi-definite A, whose rows are contiguous. Its upper triangle is read, and all
  // of it is spoilt.
  explicit Reduction(Block<double> A);

  // From an eigendecomposition, whose band is the diagonal.
  Reduction(const Vector& values, Matrix vectors);

  // For each row s of `shares` and column u of `means`, of sum_g s_g parts_g - u u'. Only the
  // parts' lower triangles are read.
  static std::vector<std::shared_ptr<Reduction>> of_sums(const std::vector<Borrowed>& parts,
                                                         const Matrix& shares, const Matrix& means);

  const Band& band() const { return band_; }
  Index size() const { return band_.size(); }
  Matrix to_band(Matrix X) const;    // V' X
  Matrix from_band(Matrix X) const;  // V X

 private:
  // I - Y T Y', on the last rows.
  struct Reflection {
    Matrix Y, T;
  };
  static Reflection triangulate(Eigen::Ref<Matrix> panel);

  Band band_;
  std::vector<Reflection> reflections_;  // V is their product, unless it is given as `vectors_`
  Matrix vectors_;
};

}  // namespace kernelpath
