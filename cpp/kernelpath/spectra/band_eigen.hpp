// T = Z diag(values) Z' for a symmetric block tridiagonal T.
//
// Z is kept as the plane rotations that produce it. They cost O(m^2) to find and O(m^2) a column to
// apply, where a dense solver spends O(m^3) on Z itself; the replay needs few columns.
#pragma once

#include <deque>

#include "kernelpath/spectra/lanczos.hpp"

namespace kernelpath {

class BandEigen {
 public:
  BandEigen() = default;

  // The blocks below the diagonal must be upper triangular or in echelon form, as Lanczos' are.
  explicit BandEigen(const BlockTridiagonal& T);

  const Vector& values() const { return values_; }
  Matrix to_eigenbasis(const Matrix& X) const;    // Z' X
  Matrix from_eigenbasis(const Matrix& X) const;  // Z X

  // Rows (i, i + 1) become (c x_i + s x_{i+1}, c x_{i+1} - s x_i).
  struct __attribute__((packed, aligned(4))) Rotation {
    double c, s;
    int i;
  };

 private:
  void tridiagonalise(Matrix& band);
  void diagonalise(Vector& d, Vector e);
  void order_for_cache();

  template <bool Forward>
  Matrix rotate(const Matrix& X) const;

  Vector values_;
  std::deque<Rotation> rotations_;
};

}  // namespace kernelpath
