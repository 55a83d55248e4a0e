"""Awkward and bad input, through both estimators."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import StandardScaler

import kernelpath as kp
from estimator_helpers import decision_values, estimator_problem
from helpers import assert_close

pytestmark = pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.KernelClassifier])


def valid_arguments(kind):
    X, y = estimator_problem(kind, 30)
    y = y.astype(float)
    return {"X": X, "y": y, "sample_weight": np.ones(30), "X_val": X.copy(), "y_val": y.copy()}


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["X", "y", "sample_weight", "X_val", "y_val"])
def test_values_that_are_not_finite(kind, name, value):
    arguments, model = valid_arguments(kind), kind()
    arguments[name].flat[3] = value
    with pytest.raises(ValueError, match=f"^{name} .*(NaN|infinity)"):
        model.fit(**arguments)
    with pytest.raises(NotFittedError):
        model.predict(arguments["X"])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("X", lambda X: X[:0]),
        ("X", lambda X: X[:, :0]),
        ("X", lambda X: X[:, 0]),
        ("y", lambda y: y[1:]),
        ("sample_weight", lambda w: w[1:]),
        ("sample_weight", lambda w: -w),
        ("sample_weight", lambda w: 0 * w),
        ("X_val", lambda X: X[:, 1:]),
        ("X_val", lambda X: None),
        ("y_val", lambda y: y[1:]),
        ("y_val", lambda y: np.column_stack([y, y])),
    ],
)
def test_wrong_shapes_and_signs(kind, name, change):
    arguments = valid_arguments(kind)
    arguments[name] = change(arguments[name])
    with pytest.raises(ValueError, match=rf"^{name}\b"):
        kind().fit(**arguments)


def test_bad_kernels_and_new_points(kind):
    X, y = estimator_problem(kind, 30)
    with pytest.raises(ValueError, match=r"kernel's output.*NaN"):
        kind(kernel=lambda A, B: np.full((len(A), len(B)), np.nan)).fit(X, y)
    with pytest.raises(ValueError, match=r"kernel='rfb' is unknown.*'auto'.*'rbf'"):
        kind(kernel="rfb").fit(X, y)
    model = kind(n_iter=3).fit(X, y)
    for bad in X[:0], X[:, 1:], X * np.nan:
        with pytest.raises(ValueError, match=r"^X "):
            model.predict(bad)


def memory_map(X, path):
    np.save(path / "X.npy", X)
    return np.load(path / "X.npy", mmap_mode="r")


LAYOUTS = {
    "fortran": lambda X, _: np.asfortranarray(X),
    "reversed": lambda X, _: X[::-1].copy()[::-1],
    "int": lambda X, _: X.astype(np.int8),
    "bool": lambda X, _: X.astype(bool),
    "big-endian": lambda X, _: X.astype(">f8"),
    "memory map": memory_map,
    "list": lambda X, _: X.tolist(),
    "nullable": lambda X, _: pd.DataFrame(X).astype({0: "Int64", 1: "Float64", 2: "boolean"}),
    "polars": lambda X, _: pl.DataFrame(X),
    "pyarrow": lambda X, _: pa.table({"a": X[:, 0] > 0, "b": X[:, 1], "c": X[:, 2]}),
    "dictionary": lambda X, _: pa.table([pa.array(x).dictionary_encode() for x in X.T], [*"abc"]),
    "sparse flags": lambda X, _: pd.DataFrame(X > 0).astype(pd.SparseDtype(bool)),
    "one sparse": lambda X, _: pd.DataFrame(X).astype({0: pd.SparseDtype(float, 1)}),
    "csr": lambda X, _: sparse.csr_matrix(X),
    "coo": lambda X, _: sparse.coo_array(X),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_result_of_a_clean_copy(kind, layout, tmp_path):
    X, y = estimator_problem(kind, 40)
    X = (X > 0).astype(float)
    given = LAYOUTS[layout](X, tmp_path)
    expected = decision_values(kind(n_iter=10).fit(X, y), X)
    assert_close(decision_values(kind(n_iter=10).fit(given, y), given), expected, 1e-12)


def test_inputs_are_neither_written_to_nor_kept(kind):
    arguments = valid_arguments(kind)
    model, X = kind(method="gd").fit(**arguments), arguments["X"].copy()
    before = decision_values(model, X), next(model.staged_predict(X))
    for name, clean in valid_arguments(kind).items():
        np.testing.assert_array_equal(arguments[name], clean)
        arguments[name][:] = 0
    np.testing.assert_array_equal(decision_values(model, X), before[0])
    np.testing.assert_array_equal(next(model.staged_predict(X)), before[1])


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_feature_names(kind, library):
    X, y = estimator_problem(kind, 40)
    frame = library.DataFrame(dict(zip("abc", X.T, strict=True)))
    if not hasattr(StandardScaler().fit(frame), "feature_names_in_"):
        pytest.skip("this scikit-learn cannot read the names of this library's frames")
    model = kind().fit(frame, library.Series(y), X_val=frame, y_val=y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert model.predict(frame).shape == (40,)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match=r"(?s)^X_val.*same order"):
        kind().fit(frame, y, X_val=frame[["b", "a", "c"]], y_val=y)


def test_swapped_columns_and_nulls_of_a_pyarrow_table_are_refused(kind):
    X, y = estimator_problem(kind, 40)
    table = pa.table(dict(zip("abc", X.T, strict=True)))
    model, swapped = kind(n_iter=3).fit(table, pa.array(y)), table.select(["b", "a", "c"])
    for call in model.predict, partial(kp.Gram, table), lambda Z: kind(centers=Z).fit(table, y):
        with pytest.raises(ValueError, match="order"):
            call(swapped)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(table[:2].set_column(0, "a", pa.array([1.0, None]).dictionary_encode()))


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "double[pyarrow]", "boolean"])
def test_a_null_among_numbers_is_refused(kind, dtype):
    frame = pd.DataFrame({"a": pd.array([1, 0, None, 1], dtype), "b": [1.0, 2.0, 3.0, 4.0]})
    for table in frame, pa.table(frame), pl.from_pandas(frame):
        with pytest.raises(ValueError, match=r"^X .*NaN"):
            kind().fit(table, [0, 1, 0, 1])


def test_wide_sparse_input_stays_sparse(kind):
    X, y = estimator_problem(kind, 1000)
    wide = sparse.hstack([sparse.csr_array((1000, 10**6 - 3)), sparse.csr_array(X)], format="csr")
    tracemalloc.start()
    try:
        values = decision_values(kind(gamma=0.3, n_iter=3).fit(wide, y), wide)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2e8
    assert_close(values, decision_values(kind(gamma=0.3, n_iter=3).fit(X, y), X), 1e-10)


def test_a_failed_refit_keeps_the_old_model(kind):
    X, y = estimator_problem(kind, 40)
    model = kind(n_iter=10).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=r"diverged.*step"):
        model.set_params(step=10 * model.step_).fit(X[:, :2], y + 1)
    np.testing.assert_array_equal(model.predict(X), before)
