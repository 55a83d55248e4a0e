"""Sorted rows, and `shuffle`."""

import numpy as np
import pytest
from sklearn.datasets import load_iris

import kernelpath as kp
from online_helpers import ONLINE, assert_same_model, feed, stream_problem


@pytest.mark.parametrize("options", [{}, {"loss": "logistic"}, {"n_components": 20}])
def test_sorted_classes_warn_and_shuffling_mends_them(options):
    X, y = load_iris(return_X_y=True)
    with pytest.warns(UserWarning, match="shuffle=True") as caught:
        kp.OnlineKernelClassifier(**options).fit(X, y)
    assert caught[0].filename == __file__
    assert kp.OnlineKernelClassifier(shuffle=True, **options).fit(X, y).score(X, y) >= 0.9


@pytest.mark.parametrize("by_target", [True, False])
def test_rows_sorted_by_the_target_or_a_feature_warn(rng, by_target):
    X = rng.uniform(-3, 3, (300, 1))
    y = np.sin(2 * X[:, 0]) + 0.4 * rng.normal(size=300)
    order = np.argsort(y if by_target else X[:, 0])
    X, y = X[order], y[order]
    with pytest.warns(UserWarning, match="shuffle=True"):
        unshuffled = kp.OnlineKernelRegressor().fit(X, y)
    assert (
        kp.OnlineKernelRegressor(shuffle=True).fit(X, y).score(X, y) > 0.5 > unshuffled.score(X, y)
    )
    assert_same_model(kp.OnlineKernelRegressor().partial_fit(X, y), unshuffled, 0)


@pytest.mark.parametrize("kind", ONLINE)
def test_only_fit_shuffles_and_the_seed_gives_the_order(kind, rng):
    (X, y), weights = stream_problem(kind), rng.uniform(0.5, 2, 120)
    order = np.random.default_rng(3).permutation(120)
    shuffled = kind(gamma=0.3, shuffle=True, random_state=3).fit(X, y, weights)
    assert_same_model(shuffled, kind(gamma=0.3).fit(X[order], y[order], weights[order]), 1e-12)
    assert_same_model(feed(kind(shuffle=True), X, y, 120), kind().fit(X, y), 1e-12)
    with pytest.raises(ValueError, match=r"^shuffle"):
        kind(shuffle="yes").fit(X, y)
