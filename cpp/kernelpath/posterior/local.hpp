// A Gaussian process's variance, from landmarks and each point's neighbours.
//
// With K = F F' + R, the process is F a + g, where a is standard normal and g has the covariance R.
// A far row i tells of a alone, with the noise D_i = R_ii + noise_i. The neighbours are observed
// with their whole covariance, so they tell of g too.
#pragma once

#include "kernelpath/gram/nearest.hpp"
#include "kernelpath/runtime/buffer.hpp"
#include "kernelpath/spectra/landmarks.hpp"

namespace kernelpath {

class LocalPosterior {
 public:
  using Rows = Eigen::Ref<const RowMatrix<double>>;

  // A free intercept is one more entry of a, with a flat prior. Nothing is borrowed.
  LocalPosterior(const Factor& F, const Landmarks& landmarks, Vector noise, bool free_intercept);

  // The variance of the function at each point, given its kernel values with the landmarks
  // (`to_pivots`), with itself (`own`), and with and among its neighbours. The rows that it lists
  // as `unseen` tell it nothing.
  Vector variances(const Rows& to_pivots, const Vector& own, const Nearest& neighbours,
                   const Rows& among_neighbours, const RowMatrix<Index>& unseen) const;

 private:
  class Neighbourhood;

  // Writes [f | g] for each row f of F, where g g' is its variance after all rows have told of a.
  void write_features(const Matrix& rows_of_F, double* to) const;

  const Index m_, stride_;  // of f and of g, which are padded with zeros
  const bool free_;
  const Vector noise_;
  Vector far_noise_;
  RowMatrix<double> pivot_triangle_, precision_root_;
  Buffer<double> features_;
};

}  // namespace kernelpath
