"""The rows and the arguments that a user's kernel function gets."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp
from sklearn.metrics.pairwise import chi2_kernel, polynomial_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV

import kernelpath as kp
from helpers import assert_close, regression_problem


def shared_items(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A])


def tanimoto(A, B):
    return ((A[:, None] & B).sum(axis=2) + 1) / ((A[:, None] | B).sum(axis=2) + 1)


def shared_bits(A, B):
    return sum((A & B.T) >> np.uint64(bit) & np.uint64(1) for bit in (0, 1, 2, 62, 63))


def equal_cells(A, B):
    return (A[:, None] == B).sum(axis=2)


def rows_and_kernel(name):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), rng.integers(1, 6))) for _ in range(60)]
    table = pd.DataFrame({"word": [word[0] for word in words], "size": map(len, words)})
    return {
        "strings": (words, shared_items),
        "string array": (np.array(words), shared_items),
        "series": (pd.Series(words), shared_items),
        "sets": ([set(word) for word in words], shared_items),
        "ragged": ([list(map(ord, word)) for word in words], shared_items),
        "booleans": (rng.random((60, 9)) < 0.4, tanimoto),
        "bit masks": (rng.integers(2**64, size=(60, 1), dtype=np.uint64), shared_bits),
        "close ids": (2**60 + rng.integers(4, size=(60, 2)), equal_cells),
        "mixed frame": (table, equal_cells),
    }[name]


def matrix(kernel, X):
    rows = X if isinstance(X, list) else np.asarray(X)
    return kernel(rows, rows).astype(float)


every_kind_of_row = pytest.mark.parametrize(
    "name",
    [
        *("strings", "string array", "series", "sets", "ragged"),
        *("booleans", "bit masks", "close ids", "mixed frame"),
    ],
)


@every_kind_of_row
def test_rows_of_any_type_give_the_precomputed_model(name):
    X, kernel = rows_and_kernel(name)
    K = matrix(kernel, X)
    y = K[0] + np.random.default_rng(1).normal(size=60)
    expected = kp.KernelRegressor(kernel="precomputed").fit(K, y)
    model = pickle.loads(pickle.dumps(kp.KernelRegressor(kernel=kernel).fit(X, y)))
    assert_close(model.predict(X), expected.predict(K), 1e-6)
    assert_close(model.predict(X[:1]), expected.predict(K[:1]), 1e-6)
    assert_close(next(model.staged_predict(X)), next(expected.staged_predict(K)), 1e-6)

    expected.fit(K[:40, :40], y[:40], X_val=K[40:, :40], y_val=y[40:])
    model.fit(X[:40], y[:40], X_val=X[40:], y_val=y[40:])
    assert_close(model.predict(X), expected.predict(K[:, :40]), 1e-6)


@every_kind_of_row
def test_rows_of_any_type_in_grams_sketches_and_streams(name):
    X, kernel = rows_and_kernel(name)
    K = matrix(kernel, X)
    y = K[0]
    assert_close(pickle.loads(pickle.dumps(kp.Gram(X, kernel=kernel))) @ y, K @ y, 1e-12)
    assert_close(kp.Gram(X, X[:1], kernel=kernel).T @ y, K[:1] @ y, 1e-12)

    exact = kp.KernelRegressor(kernel="precomputed", alpha=1).fit(K, y)
    for sketch in {"n_components": 60}, {"centers": X}:
        model = kp.KernelRegressor(kernel=kernel, alpha=1, **sketch).fit(X, y)
        assert_close(model.predict(X), exact.predict(K), 1e-6)

    options = {"kernel": kernel, "step": 0.05, "average": False, "fit_intercept": False}
    expected = K @ kp.stochastic_approximation(K, y, step=0.05, average=False)
    for sketch in {}, {"centers": X}:
        stream = kp.OnlineKernelRegressor(**options, **sketch).partial_fit(X[:59], y[:59])
        assert_close(stream.partial_fit(X[59:], y[59:]).predict(X), expected, 1e-6)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int64, object])
@pytest.mark.parametrize(
    "kernel",
    [
        lambda A, B: A @ B.T,
        lambda A, B: np.exp(-abs(A[:, None] - B).sum(axis=2) / 50),
        lambda A, B: np.divide(A, 9, out=A) @ B.T,
        lambda A, B: np.sqrt(A) @ np.sqrt(B).T,
    ],
)
def test_a_kernel_for_real_numbers_does_not_overflow_on_integers(rng, dtype, kernel):
    X = rng.integers(2, size=(200, 4))
    X[101] = 100
    X = X.astype(dtype)
    expected = kernel(X.astype(float), X.astype(float))
    assert_close(kp.Gram(X, kernel=kernel).toarray(), expected, 1e-12)


def test_numbers_are_still_checked():
    frame = pd.DataFrame({"a": [1, None], "b": [True, False]}).astype({"a": "Int64"})
    for X in [[1.0, np.nan], [0, 1]], frame, [], np.ones(2):
        with pytest.raises(ValueError, match=r"^X "):
            kp.KernelRegressor(kernel=equal_cells, alpha=1).fit(X, [0, 1])


@pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.OnlineKernelRegressor])
@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (chi2_kernel, {}),
        (rbf_kernel, {}),
        (chi2_kernel, {"gamma": 0.1}),
        (polynomial_kernel, {"gamma": 0.2, "degree": 2, "coef0": 0.5}),
    ],
)
def test_a_function_gets_the_arguments_that_are_set(kind, kernel, options):
    X, y = regression_problem(60)
    X = abs(X)
    expected = kind(kernel=lambda A, B: kernel(A, B, **options)).fit(X, y).predict(X)
    model = pickle.loads(pickle.dumps(kind(kernel=kernel, **options).fit(X, y)))
    assert_close(model.predict(X), expected, 1e-10)
    assert_close(clone(model).set_params(gamma=model.gamma_).fit(X, y).predict(X), expected, 1e-10)
    gram = pickle.loads(pickle.dumps(kp.Gram(X, kernel=kernel, **options)))
    assert_close(gram.toarray(), kernel(X, **options), 1e-12)


def test_a_functions_gamma_is_searched(rng):
    X = rng.uniform(size=(150, 1))
    y = np.sin(25 * X[:, 0]) + 0.1 * rng.normal(size=150)
    model = kp.KernelRegressor(kernel=rbf_kernel, gamma="cv", alpha=0.1).fit(X, y)
    bound = kp.KernelRegressor(kernel=partial(rbf_kernel, gamma=model.gamma_), alpha=0.1).fit(X, y)
    assert model.score(X, y) > 0.9
    assert_close(model.predict(X), bound.predict(X), 1e-6)


def test_a_gaussian_process_kernel_gives_that_process(rng):
    X = rng.uniform(0, 6, (90, 1))
    y, new = 0.5 * X[:, 0] + np.sin(2 * np.pi * X[:, 0]), np.linspace(0, 8, 30)[:, None]
    kernel = gp.DotProduct() + 2 * gp.RBF(5.0) * gp.ExpSineSquared(periodicity=1.0)
    process = GaussianProcessRegressor(kernel + gp.WhiteKernel(0.1), alpha=0, optimizer=None)
    model = kp.KernelRegressor(kernel=kernel, alpha=0.1, fit_intercept=False)
    ours, theirs = (own.fit(X, y).predict(new, return_std=True) for own in (model, process))
    assert_close(ours[0], theirs[0], 1e-7)
    assert_close(ours[1] / ours[1][0], theirs[1] / theirs[1][0], 1e-7)

    periods = {"kernel__k2__k2__periodicity": [0.7, 1.0]}
    search = GridSearchCV(kp.KernelRegressor(kernel=kernel), periods, cv=2).fit(X, y)
    assert search.best_params_ == {"kernel__k2__k2__periodicity": 1.0}
