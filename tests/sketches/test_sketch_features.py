"""Feature maps, centres, and the sums of their moments."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, RepeatedKFold

import kernelpath as kp
from helpers import assert_close
from kernelpath import _core
from kernelpath._kernels import Kernel
from kernelpath._select.groups import groupings
from kernelpath._select.problem import Fold
from kernelpath._sketches.blocks import sample
from kernelpath._sketches.choice import Sketch
from kernelpath._sketches.features import FOURIER_KERNELS, Nystroem
from kernelpath._sketches.moments import block_moments


def kernel_of(name="rbf", gamma=0.5, d=3):
    return Kernel.checked(name, gamma, 3, 1.0, d)


def feature_map(X, size, sketch="nystroem", kernel=None, seed=0):
    kernel = kernel or kernel_of(d=X.shape[1])
    choice = Sketch.checked(size, sketch, None, kernel.function, X.shape[1])
    return choice.feature_map(kernel, X, np.ones(X.shape[0]), seed)


@pytest.mark.parametrize("rows", [0, 1, 17, 257, 600])
@pytest.mark.parametrize("columns", [1, 5, 22, 23, 46, 301])
def test_outer_products_add_to_the_lower_triangle(rows, columns):
    rng = np.random.default_rng(0)
    A, weights = rng.standard_normal((rows, columns + 2)), rng.random(rows)
    before = rng.standard_normal((columns + 2, columns + 2))
    sums = before.copy()
    _core.add_outer_products(sums, A[:, :columns], A[:, columns:], weights)
    assert_close(sums, before + np.tril(A.T * weights @ A), 1e-13)


@pytest.mark.parametrize("name", ["rbf", "laplacian", "poly", "linear", "matern32"])
def test_nystroem_features_reproduce_the_kernel_at_the_centres(name):
    X, new = np.split(np.random.default_rng(0).standard_normal((230, 3)), [200])
    features = pickle.loads(pickle.dumps(Nystroem.on(kernel_of(name), X)))
    expected = kp.reference.gram(new, X, kernel=name, gamma=0.5)
    assert_close(features.transform(new) @ features.transform(X).T, expected, 1e-7)
    assert features.size == {"poly": 20, "linear": 3}.get(name, 200)


@pytest.mark.parametrize("name", FOURIER_KERNELS)
def test_fourier_features_tend_to_the_kernel(name):
    X, gamma = np.random.default_rng(0).standard_normal((15, 3)), np.array([0.6, 0.2, 0.05])
    features = feature_map(X, 40_001, "fourier", kernel_of(name, gamma))
    phi = features.transform(X)
    assert abs(phi @ phi.T - kp.reference.gram(X, kernel=name, gamma=gamma)).max() < 0.02
    assert (np.square(phi).sum(axis=1) <= features.squared_norms(X)).all()
    assert_close(features.transform(sparse.csr_array(X)), phi, 1e-8)


@pytest.mark.parametrize("sketch", ["nystroem", "fourier"])
def test_products_agree_with_the_features(sketch):
    rng = np.random.default_rng(0)
    X, V, w = (rng.standard_normal(shape) for shape in ((17_000, 3), (17_000, 2), (20, 2)))
    features = feature_map(X[:100], 20, sketch)
    phi = features.transform(X)
    assert_close(features.project(X, V), phi.T @ V, 1e-10)
    assert_close(features.evaluate(X, features.coefficients(w)), phi @ w, 1e-10)


def test_centres_find_a_rare_distant_cluster_and_do_not_chase_single_outliers():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60_000, 3))
    X[:300] = 20 + X[:300] / 4  # uniform draws of 60 centres miss it three times in four
    X[300:400] *= 1000  # greedy pivots would go to these alone
    for seed in range(3):
        centres = feature_map(X, 60, kernel=kernel_of(gamma=0.2), seed=seed).centres
        assert (abs(centres - 20).max(axis=1) < 2).any()
        assert (abs(centres).max(axis=1) < 6).sum() >= 45


def test_samples_take_heavy_rows_for_certain_and_are_unbiased():
    importance = np.concatenate([np.full(50, 1e9), np.linspace(0, 1, 20_000)])
    rows, chances = sample(importance, 2000, np.random.default_rng(0))
    assert abs(len(rows) - 2000) < 150
    assert rows[49] == 49
    assert (importance[rows] / chances)[50:].sum() == pytest.approx(10_000, rel=0.06)


def test_moments_are_the_weighted_products_and_add_over_any_blocks():
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((500, 3)), rng.standard_normal((500, 2))
    weights, labels = rng.integers(0, 3, 500).astype(float), rng.integers(0, 3, 500)
    features, origin = feature_map(X, 30), np.array([0.1, 0.0])
    sums = sum(
        block_moments(4, origin, 2.0, features, X[rows], Y[rows], weights[rows], labels[rows])
        for rows in np.split(np.arange(500), [1, 1, 130])
    )
    A = np.column_stack([features.summand(X), np.ones(500), Y - origin])
    for group in range(4):
        assert_close(sums[group], np.tril(A.T * (weights / 2 * (labels == group)) @ A), 1e-13)


def test_disjoint_folds_take_one_pass_and_overlapping_folds_more():
    def passes_of(splits):
        return groupings([Fold(np.ones(100), test) for _, test in splits], 100)

    assert [g.count for g in passes_of(KFold(10).split(range(100)))] == [10]
    splits = list(RepeatedKFold(n_repeats=3, random_state=0).split(range(100)))
    passes = passes_of(splits)
    assert 1 < len(passes) <= 4
    found = [counts[g.labels] for g in passes for counts in g.training]
    np.testing.assert_array_equal(found, [np.bincount(rows, minlength=100) for rows, _ in splits])
