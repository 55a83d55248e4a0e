"""Which rows count as copies."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold

import kernelpath as kp
from kernelpath._data.copies import count_copies, originals

N = 300
TWICE = np.tile(np.arange(N), 2)


def found(X, y, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    return originals(X, np.reshape(y, (len(y), -1)).astype(float), weights)


@pytest.fixture
def rows(rng):
    X = rng.uniform(size=(N, 3))
    return X, np.sin(4 * X[:, 0]) + 0.4 * rng.standard_normal(N)


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        sparse.csr_array,
        lambda X: X * [1e-200, 1, 1e200],
        lambda X: X + np.array([1e9, 0, -1e5]),
        lambda X: np.c_[X, np.full(len(X), 1e18)],
        lambda X: rbf_kernel(X, gamma=300),
    ],
)
@pytest.mark.parametrize("rounded", [np.float32, lambda X: X.round(4)])
def test_rounded_rows_are_copies_in_any_units(rows, form, rounded):
    X, y = rows
    assert found(form(np.r_[X, rounded(X)]), np.tile(y > 0, 2)).tolist() == TWICE.tolist()
    assert found(form(X), y > 0) is None


@pytest.mark.parametrize("rounded", [np.float32, np.rint, lambda y: y.round(2)])
def test_a_rounded_target_makes_no_new_row(rows, rounded):
    X, y = rows
    assert found(X[TWICE], np.r_[y, rounded(y)]).tolist() == TWICE.tolist()


def test_a_few_copies_are_found_too(rows):
    X, y = rows
    assert count_copies(found(np.r_[X, np.float32(X[:4])], np.r_[y, np.float32(y[:4])])) == 4


def test_replicates_are_no_copies(rows, rng):
    X, y = rows
    assert found(X[TWICE], y[TWICE] + 0.03 * rng.standard_normal(2 * N)) is None
    assert found(X[TWICE], np.r_[0 * y, np.exp(y)]) is None  # a year without claims, and one with


@pytest.mark.parametrize("origin", [0, 1.7e9, 1.7e12])
def test_distinct_times_are_no_copies(origin, rng):
    times = np.cumsum(rng.integers(1, 9, 400))[:, None]
    assert found(origin + times, np.round(20 * np.sin(times / 300), 1)) is None


def test_rows_without_weight_are_not_seen(rows):
    X, y = rows
    X = np.r_[X, np.float32(X), [[1e30] * 3]]
    assert found(X, np.r_[y, y, 0], np.r_[np.ones(2 * N), 0]).tolist() == [*TWICE, 2 * N]


def test_intervals_cover_beside_rounded_copies(rng):
    X = rng.standard_normal((1200, 5)) + 50
    y = np.sin(X[:, 0]) + 0.5 * rng.standard_normal(1200)
    model = kp.KernelRegressor().fit(
        np.r_[X[:200], X[:200].round(4)], [*y[:200], *y[:200].round(1)]
    )
    lower, upper = model.predict_interval(X[200:])
    assert np.mean((lower < y[200:]) & (y[200:] < upper)) > 0.85


def test_auto_sees_rounded_copies(rows):
    X, y = rows[0][:30], rows[1][:30]
    with pytest.warns(UserWarning, match="have a copy"):
        kp.AutoKernelRegressor(cv=KFold()).fit(np.r_[X, np.float32(X)], np.r_[y, y])
