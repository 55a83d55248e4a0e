"""Randomly pivoted Cholesky."""

import numpy as np
import pytest
from scipy import sparse

from helpers import assert_close, cauchy_kernel, limit_threads
from kernelpath import _core
from kernelpath._kernels import Kernel


def landmarks_of(X, count, function="rbf", shares=None, seed=0, dependent=1e-12):
    kernel = Kernel.checked(function, 0.5, 3, 1.0, X.shape[1])
    shares = np.ones(X.shape[0]) if shares is None else shares
    diagonal = kernel.operator(X).diagonal()
    K = kernel.submatrices(X)
    factor = _core.host_factor(K, X.dtype == np.float32)
    landmarks = _core.Landmarks(K, factor, diagonal, shares, dependent)
    landmarks.grow(count, np.random.default_rng(seed).random)
    return landmarks, factor.at(np.arange(X.shape[0])), kernel.operator(X).entries().astype(float)


@pytest.mark.parametrize("kind", ["dense", "float32", "sparse", "callable", "precomputed"])
def test_the_factor_is_the_nystroem_approximation_on_its_pivots(rng, kind):
    X = rng.standard_normal((701, 6))
    X, function = {
        "dense": (X, "rbf"),
        "float32": (X.astype(np.float32), "rbf"),
        "sparse": (sparse.csr_array(X), "rbf"),
        "callable": (X, cauchy_kernel),
        "precomputed": (cauchy_kernel(X, X), "precomputed"),
    }[kind]
    landmarks, F, K = landmarks_of(X, 450, function)
    pivots, tolerance = landmarks.pivots, 1e-4 if kind == "float32" else 1e-10
    assert F.shape == (701, 450)
    assert len(set(pivots)) == 450
    assert_close(F @ F[pivots].T, K[:, pivots], tolerance)
    assert_close(F[pivots], np.linalg.cholesky(K[np.ix_(pivots, pivots)]), tolerance)
    assert_close(landmarks.unexplained, np.diag(K - F @ F.T), tolerance, scale=1)


def test_pivots_follow_the_law_of_drawing_them_one_by_one():
    X, shares, draws = np.array([[0.0], [0.5], [2.0], [3.0]]), np.array([1.0, 2, 3, 0]), 2000
    seen = np.zeros((4, 4))
    for seed in range(draws):
        landmarks, _, K = landmarks_of(X, 2, shares=shares, seed=seed)
        seen[tuple(landmarks.pivots)] += 1
    second = shares * (1 - K**2)
    chances = shares[:, None] / shares.sum() * second / second.sum(axis=1, keepdims=True)
    assert (abs(seen - draws * chances) <= 4 * np.sqrt(draws * abs(chances))).all()


def test_growth_ends_at_the_rank(rng):
    _, F, K = landmarks_of(rng.standard_normal((300, 4)), 50, "linear")
    assert F.shape == (300, 4)
    assert_close(F @ F.T, K, 1e-11)


def test_growing_again_keeps_the_earlier_columns(rng):
    X, kernel = rng.standard_normal((300, 4)), Kernel.named("rbf")
    K = kernel.submatrices(X)
    factor = _core.host_factor(K, False)
    landmarks = _core.Landmarks(K, factor, np.ones(300), np.ones(300), 1e-12)
    landmarks.grow(30, rng.random)
    before = factor.at(np.arange(300))
    landmarks.grow(90, rng.random)
    F, pivots = factor.at(np.arange(300)), landmarks.pivots
    assert (before.shape, F.shape) == ((300, 30), (300, 90))
    np.testing.assert_array_equal(F[:, :30], before)
    assert_close(F @ F[pivots].T, kernel.operator(X, X[pivots]).entries(), 1e-12)


def test_the_factor_does_not_depend_on_the_threads(rng):
    X = rng.standard_normal((1500, 6))
    with limit_threads(1):
        alone = landmarks_of(X, 400)[1]
    np.testing.assert_array_equal(landmarks_of(X, 400)[1], alone)


def test_an_indefinite_kernel_is_refused():
    K = np.full((5, 5), 2.0) - np.eye(5)
    with pytest.raises(ValueError, match="indefinite"):
        landmarks_of(K, 3, "precomputed")


@pytest.mark.parametrize("shares", [[1.0, 1], [1, -1, 1], [1, np.nan, 1]])
def test_bad_shares_are_refused(shares):
    with pytest.raises(ValueError, match="share"):
        landmarks_of(np.eye(3), 2, shares=np.array(shares, float))
