// The tall matrix F of K ~ F F', with a row for each row of K and a column for each landmark.
//
// It is by far the largest array of a fit, so it may lie on a device. Whatever precision it is
// stored in, the sums of its products are in float64: the small problems that come from them must
// agree with each other to far more digits than F has.
#pragma once

#include <memory>

#include "kernelpath/gram/submatrices.hpp"

namespace kernelpath {

class Factor {
 public:
  using Indices = Submatrices::Indices;

  virtual ~Factor() = default;
  virtual Index rows() const = 0;
  virtual Index rank() const = 0;

  // The appends that follow will bring it to at most this rank.
  virtual void expect(Index /*rank*/) {}

  // Appends (K[:, pivots] - F known') L^-T, whose rows at the pivots are set to the triangle L.
  // Returns the squared length of each new row.
  virtual Vector append(const Indices& pivots, const Matrix& known, const Matrix& L) = 0;

  virtual Matrix at(const Indices& some) const = 0;                        // F[some]
  virtual Matrix times(const Indices& some, const Matrix& A) const = 0;    // F[some] A
  virtual Matrix transposed_times(const Matrix& V) const = 0;              // F[:len(V)]' V
  virtual Matrix moments(const Indices& some, const Vector& w) const = 0;  // sum w_i F_i F_i'
};

inline Factor::Indices first_rows(Index count) {
  return Factor::Indices::LinSpaced(count, 0, count - 1);
}

// In this machine's memory. K is borrowed.
std::unique_ptr<Factor> host_factor(const Submatrices& K, bool single_precision);

}  // namespace kernelpath
