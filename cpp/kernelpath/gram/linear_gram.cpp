#include "kernelpath/gram/linear_gram.hpp"

#include <vector>

#include "kernelpath/algebra/multiply.hpp"
#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

constexpr Index kBlockRows = 256;

}  // namespace

template <class T>
Matrix LinearGram<T>::primal_weights(const MatrixView& V) const {
  const int shares = threads_for(8.0 * V.size() * Z_.cols());
  std::vector<Matrix> sums(shares, Matrix::Zero(Z_.cols(), V.cols()));
  parallel_for(shares, shares, [&](Index share, int) {
    for (Index b = share; b < ceil_div(V.rows(), kBlockRows); b += shares) {
      checkpoint();
      const Range rows = piece({0, V.rows()}, kBlockRows, b);
      add_times(transpose_of(sums[share]), transpose_of(V).in_cols(rows),
                block_of(Z_).in_rows(rows));
    }
  });
  for (int share = 1; share < shares; ++share) sums[0] += sums[share];
  return sums[0];
}

template <class T>
Matrix LinearGram<T>::multiply(const MatrixView& V) const {
  const Matrix weights = primal_weights(V);
  Matrix product = Matrix::Zero(X_.rows(), V.cols());
  const int threads = threads_for(8.0 * X_.size() * V.cols());
  parallel_for(ceil_div(X_.rows(), kBlockRows), threads, [&](Index b, int) {
    const Range rows = piece({0, X_.rows()}, kBlockRows, b);
    add_inner(block_of(product).in_rows(rows), block_of(X_).in_rows(rows), transpose_of(weights));
  });
  return product;
}

template <class T>
void LinearGram<T>::sweep_forward(Index first, Eigen::Ref<Matrix> W,
                                  const Gram::RowUpdate& update) const {
  this->require_symmetric();
  Matrix weights = primal_weights(W.topRows(first));
  Vector x(X_.cols()), sums(W.cols()), row(W.cols());
  for (Index i = first; i < X_.rows(); ++i) {
    if (i % kBlockRows == 0) checkpoint();
    x = X_.row(i).template cast<double>();
    for (Index c = 0; c < W.cols(); ++c) sums[c] = weights.col(c).dot(x);
    update(i, sums, row);
    for (Index c = 0; c < W.cols(); ++c) weights.col(c) += row[c] * x;
    W.row(i) = row;
  }
}

template class LinearGram<float>;
template class LinearGram<double>;

}  // namespace kernelpath
