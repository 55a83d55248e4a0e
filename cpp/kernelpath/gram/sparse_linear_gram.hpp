// The linear kernel on sparse points: K V = X (Z' V) costs O(non-zeros).
#pragma once

#include <vector>

#include "kernelpath/gram/sparse_points.hpp"
#include "kernelpath/gram/tiled_gram.hpp"

namespace kernelpath {

template <class T>
class SparseLinearGram final : public TiledGram<T> {
 public:
  // `entries` serves the callers that do ask for entries.
  SparseLinearGram(SharedTiles<T> entries, const SparsePoints<T>& X, const SparsePoints<T>& Z);

  void sweep_forward(Index first, Eigen::Ref<Matrix> W,
                     const Gram::RowUpdate& update) const override;

 protected:
  Matrix multiply(const MatrixView& V) const override;

 private:
  // Z[:len(v)]' v, by slot
  Vector primal_weights(const VectorView& v) const;
  void add_point(Index j, double coefficient, Vector& weights) const;
  double dot_point(Index i, const Vector& weights) const;

  SparsePoints<T> X_, Z_;
  // Each feature that Z uses has a slot, and all the others share the last, whose weight is 0.
  Index slots_;
  std::vector<Index> x_slots_, z_slots_;  // of each non-zero
};

}  // namespace kernelpath
