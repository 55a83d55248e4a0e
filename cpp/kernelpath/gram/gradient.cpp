// By the chain rule, dk / dx_k = slope(u) du / dx_k. A task takes some rows of X past Z, a chunk at
// a time. It writes those derivatives for one row and chunk, and multiplies them by the chunk of C.
#include "kernelpath/gram/gradient.hpp"

#include "kernelpath/algebra/multiply.hpp"
#include "kernelpath/gram/point_map.hpp"
#include "kernelpath/kernels/registry.hpp"
#include "kernelpath/runtime/parallel.hpp"
#include "kernelpath/runtime/tuning.hpp"

namespace kernelpath {
namespace {

using Wide = Pack<double>;

template <class Kernel>
class Derivatives {
  static constexpr bool kIsAngle = Kernel::kForm == Form::angle;
  static constexpr bool kIsInner = kIsAngle || Kernel::kForm == Form::inner_product;

 public:
  Derivatives(const Kernel& kernel, const Vector& gamma, Points<double> Z)
      : kernel_(kernel),
        d_(Z.cols()),
        scales_(gamma.unaryExpr(&Kernel::scale).cwiseMin(std::numeric_limits<double>::max())),
        map_(kIsInner ? Kernel::kForm : Form::differences, scales_, Z),
        panels_(round_up(Z.rows(), Wide::kSize) * d_),
        lengths_(round_up(Z.rows(), Wide::kSize)) {
    Vector z(d_);
    for (Index j = 0; j < lengths_.size(); ++j) {  // the last point fills the last panel
      lengths_[j] = map_(Z.row(std::min(j, Z.rows() - 1)).data(), z.data());
      double* const lane = &panels_[j / Wide::kSize * Wide::kSize * d_ + j % Wide::kSize];
      for (Index k = 0; k < d_; ++k) lane[k * Wide::kSize] = z[k];
    }
  }

  const PointMap<double>& map() const { return map_; }

  // Entry (k, j) of `to` is dk(x, z_j) / dx_k, for a point that the map has moved.
  void write(const double* x, double length, Range cols, Block<double> to) const {
    for (Index j = cols.begin; j < cols.end; j += Wide::kSize) {
      const auto z = [&](Index k) { return Wide::load(&panels_[j * d_ + k * Wide::kSize]); };
      const auto store = [&](auto derivative) {
        for (Index k = 0; k < d_; ++k) derivative(k).store(&to(k, j - cols.begin));
      };
      Wide u = 0.0;
      for (Index k = 0; k < d_; ++k) {
        if constexpr (kIsInner) {
          u = u + z(k) * x[k];
        } else {
          u = u + term_of(kernel_, Wide(x[k]), z(k), scales_[k]);
        }
      }
      if constexpr (kIsAngle) {
        const auto slopes = kernel_.slopes(u, Wide(length), Wide::load(&lengths_[j]));
        const Wide along = slopes.outward - u * slopes.sideways;
        store([&](Index k) { return slopes.sideways * z(k) + along * x[k]; });
      } else if constexpr (kIsInner) {
        store([&, slope = kernel_.slope(u)](Index k) { return slope * z(k) * scales_[k]; });
      } else {
        store([&, slope = kernel_.slope(u)](Index k) {
          return slope * term_slope_of(kernel_, Wide(x[k]), z(k), scales_[k]);
        });
      }
    }
  }

 private:
  const Kernel kernel_;
  const Index d_;
  const Vector scales_;
  const PointMap<double> map_;
  Vector panels_, lengths_;
};

template <class Kernel>
RowMatrix<double> summed(const Derivatives<Kernel>& derivatives, Points<double> X,
                         const MatrixView& C) {
  const Index d = X.cols(), n = C.rows(), targets = C.cols();
  const Index chunk = round_up(ceil_div(tuning::kGradientEntries, d), Wide::kSize);
  RowMatrix<double> gradients = RowMatrix<double>::Zero(X.rows(), targets * d);
  const auto task = [&](Index which, int) {
    const Range rows = piece({0, X.rows()}, tuning::kGradientRows, which);
    RowMatrix<double> points(rows.size(), d), D(d, chunk);
    Vector lengths(rows.size());
    for (Index i = 0; i < rows.size(); ++i) {
      lengths[i] = derivatives.map()(X.row(rows.begin + i).data(), points.row(i).data());
    }
    for (Index part = 0; part < ceil_div(n, chunk); ++part) {
      checkpoint();
      const Range cols = piece({0, n}, chunk, part);
      for (Index i = 0; i < rows.size(); ++i) {
        derivatives.write(points.row(i).data(), lengths[i], cols, block_of(D));
        add_inner(Block(gradients.row(rows.begin + i).data(), targets, d, d),
                  transpose_of(C).in_cols(cols), block_of(D).in_cols({0, cols.size()}));
      }
    }
  };
  const double work = double(X.rows()) * n * (d * (6 + 2 * targets) + 20);
  parallel_for(ceil_div(X.rows(), tuning::kGradientRows), threads_for(work), task);
  return gradients;
}

}  // namespace

RowMatrix<double> kernel_gradient(Points<double> X, Points<double> Z, const MatrixView& C,
                                  const KernelParameters& parameters) {
  const Index d = X.cols();
  if (X.size() == 0 || Z.size() == 0 || C.size() == 0) fail("X, Z and C must not be empty");
  if (Z.cols() != d || parameters.gamma.size() != d || C.rows() != Z.rows()) {
    fail("X, Z, C and gamma differ in size");
  }
  RowMatrix<double> gradients;
  Kernels::visit(parameters, [&](const auto& kernel) {
    gradients = summed(Derivatives(kernel, parameters.gamma, Z), X, C);
  });
  if (!gradients.allFinite()) {
    fail("the gradient overflows float64: rescale X, or lower gamma or degree");
  }
  return gradients;
}

}  // namespace kernelpath
