#include "kernelpath/solvers/scores.hpp"

#include <limits>
#include <vector>

#include "kernelpath/runtime/parallel.hpp"

namespace kernelpath {
namespace {

Index candidates_in(const MatrixView& predictions, const Matrix& Y) {
  if (predictions.rows() != Y.rows() || Y.cols() == 0 || predictions.cols() % Y.cols() != 0) {
    fail("the predictions do not match the targets");
  }
  return predictions.cols() / Y.cols();
}

// Reading a prediction takes as long as this many operations.
constexpr double kReading = 16;

}  // namespace

std::pair<Matrix, Matrix> summed_misses(const MatrixView& predictions, const Matrix& Y,
                                        const Vector& weights) {
  const Index count = candidates_in(predictions, Y), k = Y.cols();
  if (weights.size() != Y.rows()) fail("each row needs its weight");
  Matrix squared(count, k), absolute(count, k);
  parallel_for(count, threads_for(kReading * predictions.size()), [&](Index j, int) {
    for (Index c = 0; c < k; ++c) {
      const auto misses = predictions.col(j * k + c) - Y.col(c);
      squared(j, c) = misses.cwiseAbs2().dot(weights);
      absolute(j, c) = misses.cwiseAbs().dot(weights);
    }
  });
  return {squared, absolute};
}

Matrix margins(const MatrixView& predictions, const Matrix& Y) {
  const Index count = candidates_in(predictions, Y), n = Y.rows(), k = Y.cols();
  if (k == 1) return Y.col(0).asDiagonal() * predictions;
  std::vector<Index> labels(n);
  for (Index i = 0; i < n; ++i) Y.row(i).maxCoeff(&labels[i]);
  Matrix leads = Matrix::Constant(n, count, -std::numeric_limits<double>::infinity());
  parallel_for(count, threads_for(kReading * predictions.size()), [&](Index j, int) {
    double* const next = leads.col(j).data();
    for (Index c = 0; c < k; ++c) {
      const double *const values = predictions.col(j * k + c).data(), *const y = Y.col(c).data();
#pragma omp simd
      for (Index i = 0; i < n; ++i) {
        const bool is_next = ((y[i] < 0) & (values[i] > next[i])) | (values[i] != values[i]);
        next[i] = is_next ? values[i] : next[i];
      }
    }
    for (Index i = 0; i < n; ++i) next[i] = (predictions(i, j * k + labels[i]) - next[i]) / 2;
  });
  return leads;
}

}  // namespace kernelpath
