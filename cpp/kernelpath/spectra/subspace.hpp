// One fold's features: the landmarks' factor F, and corrections of its own.
//
// With K = F F' + E and S = diag(sqrt(p)), the fold keeps orthonormal directions Q on its training
// rows, and the features G with
//
//   E S Q = G R,   R = G' S Q upper triangular
//
// Then F F' + G G' approaches K from below, and equals it on S Q. What is left, E - G G', is called
// the remainder. The features' second moments are held in a basis in which F's are a band, so
// that G only adds a border. With a free intercept, features and directions are centred.
#pragma once

#include <optional>
#include <vector>

#include "kernelpath/algebra/reduction.hpp"
#include "kernelpath/spectra/basis.hpp"
#include "kernelpath/spectra/bordered.hpp"
#include "kernelpath/spectra/factor.hpp"

namespace kernelpath {

// Column j stands for the vector S (Y targets_j + [F G] features_j) on the training rows.
struct Directions {
  Matrix targets, features;
};

class Subspace {
 public:
  using Indices = Factor::Indices;

  // `reduced` is F' P F, and `sums` is F' P [Y 1]. `trace` bounds the remainder. A direction in
  // which that is under `rounding` gives no feature. F is borrowed.
  Subspace(const Factor& F, const Vector& p, const Matrix& Y, Indices held_out, bool centred,
           std::shared_ptr<const Reduction> reduced, const Matrix& sums, double trace,
           double rounding);

  // For each fold, the parts of its directions that are orthogonal to its Q. One pass over F serves
  // them all.
  static std::vector<Matrix> new_parts(const std::vector<Subspace*>& folds,
                                       const std::vector<Directions>& directions);

  // Takes each fold's new parts into its Q, with one product. False if all of them were rounding.
  static bool correct(const Operator& K, const std::vector<Subspace*>& folds,
                      std::vector<Matrix> parts);

  // Takes over the corrections of the same fold on fewer landmarks, with no product. `earlier`
  // is emptied.
  void inherit(Subspace& earlier);

  Index corrections() const { return R_.cols(); }

  // The size of the remainder on the latest directions, and its most negative value on any.
  double remainder() const;
  double defect() const { return defect_; }

  // The top eigenvalue of the features' moments, how far below K's it may be, and its direction.
  struct Top {
    double value, doubt;
    Directions direction;
  };
  Top top() const;

 private:
  friend class SubspaceSpectrum;

  // Given E S Q for new directions Q, appends their features.
  Matrix append(Matrix Q, Matrix ESQ);
  // Given P G, F' P G and F' S Q for those, extends the moments.
  void extend_moments(const MatrixView& PG, const MatrixView& FPG, const MatrixView& FSQ);

  double positive_top() const { return std::max(top_.first, std::numeric_limits<double>::min()); }
  std::vector<Matrix> bases(double shortest, double longest, Index depth) const;  // for each target

  Matrix in_landmarks(const Matrix& weights) const;  // F's share of the features' weights
  Matrix predictions(const Indices& rows, const Matrix& weights) const;
  Matrix coefficients(const Matrix& weights, const Indices& pivots) const;
  Matrix shared_with_directions(const Matrix& weights) const;  // Q' S [F G] weights

  const Factor& F_;
  const Indices held_out_;
  const bool centred_;
  const double trace_, rounding_;
  const Vector S_;
  const Matrix Y_;  // S Y
  const std::shared_ptr<const Reduction> V_;
  Bordered moments_;
  std::pair<double, Vector> top_;                 // their top eigenvalue and its vector
  mutable std::optional<RationalKrylov> krylov_;  // kept from one `bases` to the next
  Matrix cross_;                                  // [F G]' P Y
  Vector means_;                                  // [F G]' p if centred, and otherwise zero
  std::unique_ptr<Basis> Q_, G_;
  Matrix R_, FSQ_, QY_;
  Matrix GSQ_;  // R but for the products' rounding, which the lengths of new parts cannot afford
  std::vector<double> sizes_;  // of the remainder, as each direction saw it
  double defect_ = 0;
};

}  // namespace kernelpath
