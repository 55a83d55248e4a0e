#include "kernelpath/gram/sparse_linear_gram.hpp"

#include <unordered_map>

#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

constexpr Index kCheckpointRows = 1024;

}  // namespace

template <class T>
SparseLinearGram<T>::SparseLinearGram(SharedTiles<T> entries, const SparsePoints<T>& X,
                                      const SparsePoints<T>& Z)
    : TiledGram<T>(std::move(entries)),
      X_(X),
      Z_(Z),
      x_slots_(X.nonzeros()),
      z_slots_(Z.nonzeros()) {
  std::unordered_map<Index, Index> slot_of;
  for (Index p = 0; p < Z.nonzeros(); ++p) {
    z_slots_[p] = slot_of.try_emplace(Z.feature(p), std::ssize(slot_of)).first->second;
  }
  slots_ = std::ssize(slot_of) + 1;
  for (Index p = 0; p < X.nonzeros(); ++p) {
    const auto found = slot_of.find(X.feature(p));
    x_slots_[p] = found == slot_of.end() ? slots_ - 1 : found->second;
  }
}

template <class T>
void SparseLinearGram<T>::add_point(Index j, double coefficient, Vector& weights) const {
  for (Index p = Z_.row(j).begin; p < Z_.row(j).end; ++p) {
    weights[z_slots_[p]] += coefficient * Z_.value(p);
  }
}

template <class T>
double SparseLinearGram<T>::dot_point(Index i, const Vector& weights) const {
  if (i % kCheckpointRows == 0) checkpoint();
  double sum = 0;
  for (Index p = X_.row(i).begin; p < X_.row(i).end; ++p) sum += X_.value(p) * weights[x_slots_[p]];
  return sum;
}

template <class T>
Vector SparseLinearGram<T>::primal_weights(const VectorView& v) const {
  Vector weights = Vector::Zero(slots_);
  for (Index j = 0; j < v.size(); ++j) add_point(j, v[j], weights);
  return weights;
}

template <class T>
Matrix SparseLinearGram<T>::multiply(const MatrixView& V) const {
  Matrix product(X_.rows(), V.cols());
  const int threads = threads_for(20.0 * (X_.nonzeros() + Z_.nonzeros()) * V.cols());
  parallel_for(V.cols(), threads, [&](Index c, int) {
    const Vector weights = primal_weights(V.col(c));
    for (Index i = 0; i < X_.rows(); ++i) product(i, c) = dot_point(i, weights);
  });
  return product;
}

template <class T>
void SparseLinearGram<T>::sweep_forward(Index first, Eigen::Ref<Matrix> W,
                                        const Gram::RowUpdate& update) const {
  this->require_symmetric();
  std::vector<Vector> weights;
  for (Index c = 0; c < W.cols(); ++c) weights.push_back(primal_weights(W.col(c).head(first)));
  Vector sums(W.cols()), row(W.cols());
  for (Index i = first; i < X_.rows(); ++i) {
    for (Index c = 0; c < W.cols(); ++c) sums[c] = dot_point(i, weights[c]);
    update(i, sums, row);
    for (Index c = 0; c < W.cols(); ++c) add_point(i, row[c], weights[c]);
    W.row(i) = row;
  }
}

template class SparseLinearGram<float>;
template class SparseLinearGram<double>;

}  // namespace kernelpath
