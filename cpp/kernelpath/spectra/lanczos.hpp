// Block Lanczos with full reorthogonalisation, on A = S K S with S = diag(sqrt(p)). It keeps
//
//   A V = V T + Q B E',   V'V = I,   V'Q = 0
//
// where T is block tridiagonal, Q is the next block and E picks the last one. Only the rows with
// p > 0 are stored. A block narrows when its columns become dependent, and at width 0 the space is
// invariant. A process does not call K itself, so that many can share one product.
#pragma once

#include <optional>
#include <vector>

#include "kernelpath/gram/operator.hpp"
#include "kernelpath/spectra/basis.hpp"

namespace kernelpath {

// Diagonal blocks, and the blocks below them. The last of those is B.
struct BlockTridiagonal {
  std::vector<Matrix> diagonal, below;
};

// If it is given, A and the start are centred, by projecting sqrt(p) out. The value bounds A before
// that, which is the scale of its rounding.
using Centring = std::optional<double>;

class Lanczos {
 public:
  // Starts from the columns S Y, and then `probes` as they are. The products' `held_out` rows are
  // kept, to give predictions there.
  Lanczos(const Operator& K, const VectorView& p, const MatrixView& Y, const MatrixView& probes,
          std::vector<Index> held_out, Centring centring = {});
  virtual ~Lanczos() = default;

  // One product for all the processes that are still running. False if there were none.
  static bool advance(const Operator& K, const std::vector<Lanczos*>& processes);

  virtual bool running() const { return Q_.cols() > 0; }
  Index size() const { return size_; }
  Index width() const { return Q_.cols(); }
  Index targets() const { return targets_; }
  const BlockTridiagonal& T() const { return T_; }

  // The starting columns in the first block's coordinates.
  const Matrix& start() const { return start_; }

  // If centred: the training rows' mean of K S V, which `held_out_predictions` has subtracted.
  const Vector& means() const { return means_; }
  double uncentred_size() const { return centring_.value_or(0); }

  // The dual coefficients S V X, and the held-out rows of K times them.
  Matrix coefficients(const MatrixView& X) const;
  Matrix held_out_predictions(const MatrixView& X) const;

 protected:
  virtual void after_step() {}

 private:
  void absorb(const MatrixView& product);

  // Makes W the next block Q, and returns R with W = Q R outside the span of V. A column shorter
  // than its entry of `negligible` is dropped.
  Matrix extend(Matrix W, const Vector& negligible);

  const Index n_, product_rows_, targets_;
  const double epsilon_;
  const Centring centring_;
  std::vector<Index> support_, held_out_;
  Vector S_, means_;
  std::unique_ptr<Basis> V_, held_out_rows_;
  Matrix Q_, previous_Q_, start_;
  BlockTridiagonal T_;
  Index size_ = 0;
  double scale_ = 0;  // the largest |A q| so far
};

}  // namespace kernelpath
