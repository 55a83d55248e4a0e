"""Sorted rows, and `shuffle`."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine

import kernelpath as kp
from online_helpers import ONLINE, assert_same_model, feed, stream_problem


@pytest.mark.parametrize("options", [{}, {"loss": "logistic"}, {"n_components": 20}])
def test_sorted_classes_are_shuffled(options):
    X, y = load_wine(return_X_y=True)
    assert kp.OnlineKernelClassifier(**options).fit(X, y).score(X, y) >= 0.9
    assert kp.OnlineKernelClassifier(shuffle=False, **options).fit(X, y).score(X, y) < 0.7


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("key", ["target", "feature", "size", "files", "roughly"])
def test_rows_in_any_telling_order_are_shuffled(rng, key, convert):
    X = rng.uniform(-3, 3, (400, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + 0.2 * rng.normal(size=400)
    keys = {"target": y, "feature": X[:, 0], "size": abs(X[:, 1])}
    keys |= {
        "files": y + 100 * rng.integers(4, size=400),
        "roughly": X[:, 1] + rng.normal(size=400),
    }
    order = np.argsort(keys[key])
    X, y = convert(X[order]), y[order]
    shuffled = kp.OnlineKernelRegressor(shuffle=True).fit(X, y)
    assert_same_model(kp.OnlineKernelRegressor().fit(X, y), shuffled, 0)


@pytest.mark.parametrize("options", [{"shuffle": False}, {"forgetting": 0.1}])
def test_an_order_that_is_meant_is_kept(rng, options):
    X = np.sort(rng.uniform(-3, 3, (300, 1)), axis=0)
    y, make = np.sin(2 * X[:, 0]), lambda: kp.OnlineKernelRegressor(**options)
    assert_same_model(make().fit(X, y), make().partial_fit(X, y), 0)


@pytest.mark.parametrize("kind", ONLINE)
def test_only_fit_shuffles_and_the_seed_gives_the_order(kind, rng):
    (X, y), weights = stream_problem(kind), rng.uniform(0.5, 2, 120)
    order = np.random.default_rng(3).permutation(120)
    shuffled = kind(gamma=0.3, shuffle=True, random_state=3).fit(X, y, weights)
    assert_same_model(shuffled, kind(gamma=0.3).fit(X[order], y[order], weights[order]), 1e-12)
    assert_same_model(feed(kind(shuffle=True), X, y, 120), kind().fit(X, y), 1e-12)
    with pytest.raises(ValueError, match=r"^shuffle"):
        kind(shuffle="yes").fit(X, y)
