"""On clustered rows, a far larger model is kept only if its gain is more than chance."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import kernelpath as kp
from kernelpath._data import folds
from kernelpath._data.places import are_clustered
from kernelpath._select import judge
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


@pytest.mark.parametrize(("repeats", "unevenness"), [(3, 0), (50, 2)], ids=["few rows", "weights"])
def test_so_do_few_effective_rows(repeats, unevenness):
    between = np.linspace(-1.5, 1.5, 50)[:, None]
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = np.linspace(-1.5, 1.5, 4).repeat(repeats) + 1e-3 * rng.standard_normal(4 * repeats)
        y = np.sin(x) + 0.3 * rng.standard_normal(len(x))
        weights = np.exp(unevenness * rng.standard_normal(len(x)))
        model = kp.KernelRegressor().fit(x[:, None], y, weights)
        assert distance(model.predict(between), np.sin(between[:, 0])) < 2 * y.std(), seed


def test_so_do_classes():
    for seed in range(12):
        X, y, between = replicated(seed, 1e-5)
        model = kp.KernelClassifier().fit(X, y > np.median(y))
        assert abs(model.decision_function(between)).max() < 10, seed


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_scattered_rows_get_the_lowest_error_however_large_its_model(kernel):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        starts, durations = rng.uniform(0, 30_000, 60), rng.normal(5, 1, 60)
        X, y = np.column_stack([starts, starts + durations]), durations + rng.standard_normal(60)
        path = kp.KernelRegressor(kernel=kernel).fit(X, y).path_
        assert path.validation_error[path.best_index] < 1.001 * path.validation_error.min()


def test_rows_are_clustered_where_those_in_use_have_close_neighbours():
    X = replicated(0, 0)[0]
    is_used = np.ones(len(X), bool)
    assert are_clustered(X, is_used)
    assert are_clustered(sparse.csr_array(replicated(0, 1e-2)[0]), is_used)
    assert not are_clustered(replicated(0, 1)[0], is_used)
    assert not are_clustered(X, np.arange(len(X)) % 5 == 0)
    assert not are_clustered(0 * X, is_used)
    assert not are_clustered(X, np.arange(len(X)) == 0)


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


def test_a_raw_table_is_judged_clustered_by_its_features(monkeypatch):
    answers = []
    monkeypatch.setattr(
        folds, "are_clustered", lambda *given: answers.append(are_clustered(*given)) or answers[-1]
    )
    monkeypatch.setattr(judge, "GROWTH_COST", {False: 100})  # so that the answer always matters
    monkeypatch.setattr(judge, "SURE_GAIN", np.inf)
    X, y, _ = replicated(0, 1e-3, repeats=25)
    table = pd.DataFrame(X[:, :2], columns=["heat", "time"]).assign(
        oven=np.where(X[:, 2] > 0, "a", "b")
    )
    kp.AutoKernelRegressor().fit(table, y)
    assert answers
    assert all(answers)
