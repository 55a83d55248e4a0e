"""A model that swings far more than an earlier one is kept only if its gain is more than chance."""

import numpy as np
import pytest

import kernelpath as kp
from kernelpath._select.path import Path

ROUTES = {
    "dense": {},
    "krylov": {"solver": "krylov"},
    "subspace": {"solver": "subspace"},
    "gcv": {"n_iter": "gcv"},
    "huber": {"loss": "huber"},
    "sketch": {"n_components": 60},
    "neighbours": {"n_neighbors": 75},
}


def truth(X):
    return np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2


def replicated(seed, jitter, repeats=5):
    """15 places, each measured at settings that vary a little, and some rows between the places."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(-2, 2, (15, 4))
    X = places.repeat(repeats, axis=0)
    X += jitter * rng.standard_normal(X.shape)
    between = (places + rng.permutation(places)) / 2
    return X, truth(X) + 0.3 * rng.standard_normal(len(X)), between


def distance(first, second):
    return np.sqrt(np.mean((first - second) ** 2))


@pytest.mark.parametrize("jitter", [1e-5, 1e-3])
@pytest.mark.parametrize("route", ROUTES)
def test_replicates_that_vary_a_little_stay_near_the_model_of_exact_ones(route, jitter):
    for seed in range(8):
        X, y, between = replicated(seed, jitter)
        exact = replicated(seed, 0)[0]
        ours, clean = (kp.KernelRegressor(**ROUTES[route]).fit(rows, y) for rows in (X, exact))
        assert distance(ours.predict(between), clean.predict(between)) < y.std(), seed


@pytest.mark.parametrize("validated", [False, True])
def test_so_do_many_rows_however_few_are_held_out(validated):
    for seed in range(4):
        X, y, between = replicated(seed, 1e-4, repeats=140)
        given = (
            {"X_val": X[::70], "y_val": y[::70] + 0.3 * np.cos(np.arange(30))} if validated else {}
        )
        model = kp.KernelRegressor().fit(X, y, **given)
        assert distance(model.predict(between), truth(between)) < y.std(), seed


def test_a_true_slope_within_the_places_is_learned():
    X, y, _ = replicated(0, 1e-3, repeats=20)
    slope = 300 * (X - replicated(0, 0, repeats=20)[0])[:, 0]  # as large as the noise
    model = kp.KernelRegressor().fit(X, y + slope)
    assert distance(model.predict(X), truth(X) + slope) < 0.6 * slope.std()


def test_the_size_follows_the_norm_of_ridge(monkeypatch):
    seen, sizes = [], Path.model_sizes
    monkeypatch.setattr(Path, "model_sizes", lambda path: seen.append(path) or sizes(path))
    X, y, _ = replicated(0, 0.1)
    kp.KernelRegressor(method="ridge", gamma=0.2).fit(X, y)
    path, (values, vectors) = seen[-1], np.linalg.eigh(kp.reference.gram(X, X, gamma=0.2) / len(X))
    shares = (vectors.T @ (y - y.mean())) ** 2 / (len(X) * y.var())
    norms = (values / (values + 1 / path.time[:, None]) ** 2) @ shares
    ratios = sizes(path)[:, 0] / (1 + path.top * norms)
    assert ratios.min() > 0.99
    assert ratios.max() < 2**0.5  # the grid's spacing
