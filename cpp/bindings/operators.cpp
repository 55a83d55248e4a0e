// Operators: from points, from a stored matrix, and from Python functions.
#include "bindings.hpp"
#include "kernelpath/algebra/outer_products.hpp"
#include "kernelpath/gram/gradient.hpp"
#include "kernelpath/gram/kernel_tiles.hpp"
#include "kernelpath/gram/linear_gram.hpp"
#include "kernelpath/gram/matrix_check.hpp"
#include "kernelpath/gram/sparse_linear_gram.hpp"
#include "kernelpath/gram/sparse_tiles.hpp"
#include "kernelpath/gram/stacked.hpp"
#include "kernelpath/gram/stored_tiles.hpp"
#include "kernelpath/gram/submatrices.hpp"
#include "kernelpath/kernels/registry.hpp"

namespace kernelpath::bindings {
namespace {

template <class T>
using CArray = py::array_t<T, py::array::c_style>;

// Calls use(float{}) or use(double{}).
template <class Use>
auto in_precision(bool single, Use use) {
  return single ? use(float{}) : use(double{});
}

bool is_single(const py::array& array) { return py::isinstance<CArray<float>>(array); }

// The array is borrowed, so it must be usable as it is.
template <class T>
Points<T> as_points(const py::array& array) {
  if (!py::isinstance<CArray<T>>(array) || array.ndim() != 2 || array.size() == 0) {
    fail("expected a C-ordered 2-D array of floats that is not empty");
  }
  return {static_cast<const T*>(array.data()), array.shape(0), array.shape(1)};
}

template <class T>
std::span<const T> as_span(const py::array& array) {
  if (!py::isinstance<CArray<T>>(array) || array.ndim() != 1) {
    fail("expected a contiguous 1-D array of floats, or of int64 indices");
  }
  return {static_cast<const T*>(array.data()), std::size_t(array.size())};
}

// SciPy's (data, indices, indptr), which are borrowed.
template <class T>
SparsePoints<T> as_sparse_points(const py::tuple& csr, Index width) {
  const auto part = [&](int i) {
    if (!py::isinstance<py::array>(csr[i])) fail("expected three arrays");
    return py::array(csr[i]);
  };
  return {as_span<T>(part(0)), as_span<std::int64_t>(part(1)), as_span<std::int64_t>(part(2)),
          width};
}

class PythonOperator final : public Operator {
 public:
  PythonOperator(Index rows, Index cols, bool single_precision, py::function multiply)
      : rows_(rows), cols_(cols), single_(single_precision), multiply_(std::move(multiply)) {}

  Index rows() const override { return rows_; }
  Index cols() const override { return cols_; }
  bool single_precision() const override { return single_; }

 protected:
  Matrix multiply(const MatrixView& V) const override {
    Matrix product = with_gil([&] { return call_python(multiply_, Matrix(V)).cast<Matrix>(); });
    if (product.rows() != rows_ || product.cols() != V.cols()) {
      fail("K returned a product of the wrong shape");
    }
    return product;
  }

 private:
  Index rows_, cols_;
  bool single_;
  py::function multiply_;
};

class PythonSubmatrices final : public Submatrices {
 public:
  PythonSubmatrices(Index size, py::function among, py::function rows)
      : size_(size), among_(std::move(among)), rows_(std::move(rows)) {}

  Index size() const override { return size_; }
  SharedGram among(const Indices& some) const override { return call(among_, some, some.size()); }
  SharedGram rows(const Indices& some) const override { return call(rows_, some, size_); }

 private:
  // The Python object owns the operator and the points that it borrows.
  static SharedGram call(const py::function& make, const Indices& some, Index cols) {
    return with_gil([&]() -> SharedGram {
      py::object made = call_python(make, Indices(some));
      const Gram& K = made.cast<const Gram&>();
      if (K.rows() != some.size() || K.cols() != cols) fail("a submatrix has the wrong shape");
      return {&K, [owner = made.release()](const Gram*) { with_gil([&] { owner.dec_ref(); }); }};
    });
  }

  Index size_;
  py::function among_, rows_;
};

template <class T>
std::unique_ptr<Gram> tiled(SharedTiles<T> tiles) {
  return std::make_unique<TiledGram<T>>(std::move(tiles));
}

std::unique_ptr<Gram> kernel_gram(const py::array& X, const py::array& Z, bool symmetric,
                                  std::string name, Vector gamma, int degree, double coef0) {
  return in_precision(is_single(X), [&]<class T>(T) -> std::unique_ptr<Gram> {
    const Points<T> rows = as_points<T>(X), cols = as_points<T>(Z);
    const WithoutGil released;
    const KernelParameters given{name, gamma, degree, coef0};
    auto tiles = kernel_tiles(rows, cols, symmetric, given);
    if (Kernels::traits(given).is_linear) return std::make_unique<LinearGram<T>>(tiles, rows, cols);
    return tiled(tiles);
  });
}

std::unique_ptr<Gram> sparse_gram(const py::tuple& X, const py::tuple& Z, Index width,
                                  bool symmetric, std::string name, Vector gamma, int degree,
                                  double coef0) {
  return in_precision(is_single(py::array(X[0])), [&]<class T>(T) -> std::unique_ptr<Gram> {
    const auto rows = as_sparse_points<T>(X, width), cols = as_sparse_points<T>(Z, width);
    const WithoutGil released;
    const KernelParameters given{name, gamma, degree, coef0};
    auto tiles = sparse_tiles(rows, cols, symmetric, given);
    if (Kernels::traits(given).is_linear)
      return std::make_unique<SparseLinearGram<T>>(tiles, rows, cols);
    return tiled(tiles);
  });
}

RowMatrix<double> gradient(const py::array& X, const py::array& Z, const MatrixView& C,
                           std::string name, Vector gamma, int degree, double coef0) {
  const Points<double> rows = as_points<double>(X), cols = as_points<double>(Z);
  const WithoutGil released;
  return kernel_gradient(rows, cols, C, {name, gamma, degree, coef0});
}

std::unique_ptr<Gram> dense_gram(const py::array& K, bool symmetric) {
  return in_precision(is_single(K),
                      [&]<class T>(T) { return tiled(dense_tiles(as_points<T>(K), symmetric)); });
}

std::unique_ptr<Gram> callback_gram(Index rows, Index cols, bool symmetric, bool single,
                                    py::function block) {
  return in_precision(single, [&]<class T>(T) {
    return tiled(callback_tiles<T>(rows, cols, symmetric, [block](Range i, Range j) {
      return with_gil([&] {
        return call_python(block, i.begin, i.end, j.begin, j.end).template cast<RowMatrix<T>>();
      });
    }));
  });
}

std::unique_ptr<Gram> part_of(const Gram& K, Share share, bool cached) {
  const WithoutGil released;
  return in_precision(K.single_precision(), [&]<class T>(T) -> std::unique_ptr<Gram> {
    return dynamic_cast<const TiledGram<T>&>(K).part(share, cached);
  });
}

py::array entries(const Gram& K) {
  return in_precision(K.single_precision(), [&]<class T>(T) {
    py::array array = CArray<T>({K.rows(), K.cols()});
    void* const data = array.mutable_data();
    {
      const WithoutGil released;
      K.write_entries(data);
    }
    return array;
  });
}

void check_matrix(const py::array& K, const std::string& name) {
  in_precision(is_single(K), [&]<class T>(T) {
    const Points<T> matrix = as_points<T>(K);
    const WithoutGil released;
    require_symmetric_and_bounded(matrix, name);
  });
}

// Of the rows [left_i | right_i].
void add_joined_outer_products(Eigen::Ref<RowMatrix<double>> sums,
                               const Eigen::Ref<const RowMatrix<double>>& left,
                               const Eigen::Ref<const RowMatrix<double>>& right,
                               const VectorView& weights) {
  const Index n = weights.size();
  if (left.rows() != n || right.rows() != n || sums.rows() != left.cols() + right.cols()) {
    fail("the rows, their weights and the sums differ in size");
  }
  add_outer_products(sums, weights, [&](Index i, double* to) {
    to = std::copy_n(left.row(i).data(), left.cols(), to);
    std::copy_n(right.row(i).data(), right.cols(), to);
  });
}

}  // namespace

void bind_operators(py::module_& module) {
  py::class_<Operator>(module, "Operator", py::module_local())
      .def_property_readonly("rows", &Operator::rows)
      .def_property_readonly("cols", &Operator::cols)
      .def_property_readonly("single_precision", &Operator::single_precision)
      .def("apply", &Operator::apply, ReleaseGil());
  py::class_<Gram, Operator>(module, "Gram", py::module_local())
      .def("diagonal", &Gram::diagonal, ReleaseGil())
      .def("entries", entries)
      .def("cached", [](const Gram& K) { return part_of(K, {}, true); })
      .def(
          "share",
          [](const Gram& K, Index index, Index count, bool cached) -> std::unique_ptr<Operator> {
            return part_of(K, {index, count}, cached);
          },
          py::keep_alive<0, 1>());
  py::class_<PythonOperator, Operator>(module, "PythonOperator", py::module_local())
      .def(py::init<Index, Index, bool, py::function>());
  py::class_<Stacked, Operator>(module, "Stacked", py::module_local())
      .def(py::init<const Operator&, const Operator&>(), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>());
  py::class_<Submatrices>(module, "Submatrices", py::module_local())
      .def(py::init(
          [](Index size, py::function among, py::function rows) -> std::unique_ptr<Submatrices> {
            return std::make_unique<PythonSubmatrices>(size, std::move(among), std::move(rows));
          }));

  module.def("kernel_gram", kernel_gram, py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
  module.def("sparse_gram", sparse_gram, py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
  module.def("dense_gram", dense_gram, py::keep_alive<0, 1>());
  module.def("kernel_gradient", gradient);
  module.def("callback_gram", callback_gram);
  module.def("require_symmetric_and_bounded", check_matrix);
  module.def("add_outer_products", add_joined_outer_products, ReleaseGil());
}

}  // namespace kernelpath::bindings
