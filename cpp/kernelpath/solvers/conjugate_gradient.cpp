#include "kernelpath/solvers/conjugate_gradient.hpp"

#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/solvers/divergence.hpp"

namespace kernelpath {

RidgeSolution solve_ridge(const Operator& K, const Matrix& Y, const Matrix& P,
                          const Vector& lambdas, const Vector& tolerances, Index max_products,
                          bool centred) {
  const Index n = Y.rows(), k = Y.cols();
  if (K.cols() != n || K.rows() < n || P.rows() != n || P.cols() != k || lambdas.size() != k ||
      tolerances.size() != k) {
    fail("K, y, the weights and alpha differ in size");
  }
  const Matrix S = P.cwiseSqrt();
  Matrix residual = S.cwiseProduct(Y), direction = residual;
  RidgeSolution solution{Matrix::Zero(n, k), Matrix::Zero(K.rows(), k), Vector::Zero(k),
                         residual.colwise().norm()};

  while (solution.products < max_products && (solution.residuals - tolerances).maxCoeff() > 0) {
    checkpoint();
    Matrix move = S.cwiseProduct(direction);
    if (centred) move -= P * move.colwise().sum().eval().asDiagonal();
    Matrix K_move = K.apply(move);
    const Vector means = double(centred) * P.cwiseProduct(K_move.topRows(n)).colwise().sum();
    K_move.rowwise() -= means.transpose();
    ++solution.products;
    for (Index j = 0; j < k; ++j) {
      const double before = solution.residuals[j];
      if (before <= tolerances[j]) continue;
      const Vector image =
          S.col(j).cwiseProduct(K_move.col(j).head(n)) + lambdas[j] * direction.col(j);
      const double curvature = direction.col(j).dot(image);
      if (!(curvature > 0)) fail_indefinite();
      const double length = before * before / curvature;
      solution.coefficients.col(j) += length * move.col(j);
      solution.fitted.col(j) += length * K_move.col(j);
      solution.shifts[j] -= length * means[j];
      residual.col(j) -= length * image;
      const double after = solution.residuals[j] = residual.col(j).norm();
      direction.col(j) = residual.col(j) + (after / before) * (after / before) * direction.col(j);
    }
  }
  return solution;
}

}  // namespace kernelpath
