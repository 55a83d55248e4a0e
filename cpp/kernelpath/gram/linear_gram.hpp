// The linear kernel never needs its entries: K V = X (Z' V) costs O(nd).
#pragma once

#include "kernelpath/gram/tiled_gram.hpp"

namespace kernelpath {

template <class T>
class LinearGram final : public TiledGram<T> {
 public:
  // `entries` serves the callers that do ask for entries.
  LinearGram(SharedTiles<T> entries, Points<T> X, Points<T> Z)
      : TiledGram<T>(std::move(entries)), X_(X), Z_(Z) {}

  void sweep_forward(Index first, Eigen::Ref<Matrix> W,
                     const Gram::RowUpdate& update) const override;

 protected:
  Matrix multiply(const MatrixView& V) const override;

 private:
  // Z[:len(V)]' V
  Matrix primal_weights(const MatrixView& V) const;

  Points<T> X_, Z_;
};

}  // namespace kernelpath
