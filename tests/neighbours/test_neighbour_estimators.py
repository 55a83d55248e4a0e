"""What the estimators take and refuse with neighbours, and when the Auto ones use them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import kernelpath as kp
from helpers import assert_close, regression_problem
from kernelpath._auto import route
from kernelpath._fit.arguments import Arguments
from kernelpath._tune import race

X, y = regression_problem(150)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"n_neighbors": "auto"}, "Only AutoKernelRegressor"),
        ({"n_neighbors": 2.5}, "n_neighbors must be a whole number"),
        ({"n_components": -1}, "n_components"),
        ({"centers": X[:4, :2]}, "centers has 2 features"),
        ({"kernel": "poly"}, "needs a kernel of distance"),
        ({"kernel": lambda A, B: A @ B.T}, "needs a kernel of distance"),
        ({"loss": "huber"}, 'which loss="huber" needs'),
        ({"method": "nu"}, 'which method="nu" needs'),
        ({"n_iter": 5}, "which n_iter=5 needs"),
        ({"n_iter": "gcv"}, "which n_iter='gcv' needs"),
        ({"n_iter": ["soon"]}, "which n_iter='soon' needs"),
        ({"backend": "dask"}, 'backend="dask" serves products'),
        ({"storage": "cached"}, 'storage="cached" serves products'),
    ],
)
def test_what_cannot_be_served_is_refused_with_the_reason(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kp.KernelRegressor(**{"n_neighbors": 8} | options).fit(X, y)


def test_sparse_rows_and_too_many_neighbours_are_refused():
    with pytest.raises(TypeError, match="needs dense rows"):
        kp.KernelRegressor(n_neighbors=8).fit(sparse.csr_array(X), y)
    with pytest.raises(ValueError, match="n_neighbors=2049 is over the limit"):
        kp.KernelRegressor(n_neighbors=2049).fit(*regression_problem(2100))


@pytest.mark.parametrize("option", [{"solver": "dense"}, {"tol": 0.1}, {"sketch": "fourier"}])
def test_the_other_solvers_arguments_warn(option):
    with pytest.warns(UserWarning, match="has no effect.*n_neighbors"):
        kp.KernelRegressor(n_neighbors=8, **option).fit(X, y)


def test_it_has_no_coefficients_to_mistake_for_the_model():
    with pytest.raises(AttributeError, match="each prediction solves for its own"):
        _ = kp.KernelRegressor(n_neighbors=8).fit(X, y).dual_coef_


def test_a_memory_map_gives_the_same_model_and_is_not_kept(tmp_path):
    np.save(tmp_path / "X.npy", np.asfortranarray(X, np.float32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r+")
    model = kp.KernelRegressor(n_neighbors=8, gamma=0.3).fit(mapped, y)
    expected = (
        kp.KernelRegressor(n_neighbors=8, gamma=0.3).fit(mapped.astype(float), y).predict(mapped)
    )
    rows, mapped[:] = mapped.copy(), 0
    assert_close(model.predict(rows), expected, 1e-12)
    assert_close(model.predict(sparse.csr_array(rows)), expected, 1e-12)


def test_the_progress_bar_names_each_size(capsys):
    kp.KernelRegressor(n_neighbors=8, verbose=True).fit(X, y)
    assert "trying 64 landmarks" in capsys.readouterr().err


@pytest.mark.parametrize("part", ["weights", "targets", "centres", "roots"])
def test_a_damaged_model_is_not_saved(part, tmp_path):
    model = kp.KernelRegressor(n_neighbors=8).fit(X, y)
    local = model._kept.model.local
    vars(local)[part] = vars(local)[part][1:]
    with pytest.raises(ValueError, match="shape"):
        kp.save(model, tmp_path / "model.kp")


@pytest.fixture
def _small_is_large(monkeypatch):
    monkeypatch.setattr(route, "_CHEAP_ROWS", 1000)


def rough_table(rng, n=1900):
    table = rng.random((n, 3))
    return table, abs(np.sin(9 * table[:, 0] * table[:, 1])) + 0.2 * rng.standard_normal(n)


@pytest.mark.usefixtures("_small_is_large")
def test_auto_takes_neighbours_where_they_lose_little(rng):
    (table, new), (targets, truth) = (np.split(part, [1500]) for part in rough_table(rng))
    model = kp.AutoKernelRegressor().fit(table, targets)
    exact = kp.AutoKernelRegressor(n_neighbors=None).fit(table, targets)
    assert model.n_neighbors_ == model.estimator_.n_neighbors in (32, 64)
    assert model.n_components_ == model.estimator_.n_components_ >= 64
    assert exact.n_neighbors_ is exact.n_components_ is None
    assert model.score(new, truth) > exact.score(new, truth) - 0.02
    lower, upper = model.predict_interval(new)
    assert np.mean((lower < truth) & (truth < upper)) == pytest.approx(0.9, abs=0.04)
    assert model.feature_importances_[2] < 0.01


@pytest.mark.usefixtures("_small_is_large")
@pytest.mark.parametrize("is_affordable", [True, False])
def test_auto_notices_where_neighbours_fall_short(is_affordable, monkeypatch, rng):
    monkeypatch.setattr(route, "_AFFORDABLE_ROWS", 1500 if is_affordable else 1499)
    monkeypatch.setattr("kernelpath._neighbours.sizing._MOST_LANDMARKS", 256)
    table = rng.random((1500, 6))
    targets = np.sin(table @ rng.normal(0, 1.5, (6, 8))).sum(axis=1) + 0.003 * rng.random(1500)
    model = kp.AutoKernelRegressor().fit(table, targets)
    assert (model.n_neighbors_ is None) == is_affordable
    assert is_affordable or model.n_components_ == 256
    assert (model.attempts_[0].solver, model.attempts_[0].weight == 0) == (
        "neighbors",
        is_affordable,
    )


def test_neighbours_double_while_that_pays(monkeypatch, rng):
    """The kernel is given, since a race ends otherwise on each kind of processor."""
    monkeypatch.setattr("kernelpath._neighbours.sizing._MOST_NEIGHBOURS", 32)
    monkeypatch.setattr(
        Arguments,
        "neighbourhood",
        lambda *given, own=Arguments.neighbourhood: replace(own(*given), may_resize=True),
    )
    table = rng.random((1500, 4))
    model = kp.KernelRegressor(n_neighbors=8, n_components=0, gamma=1.0)
    model.fit(table, np.sin(3 * table.sum(axis=1)) + 0.003 * rng.random(1500))
    assert model.path_.sizes.n_neighbors.tolist() == [8, 4, 16, 32]
    assert model.n_neighbors_ == 32


@pytest.mark.usefixtures("_small_is_large")
@pytest.mark.parametrize(("features", "has_neighbours"), [(1, True), (12, False)])
def test_auto_is_stricter_with_classes(features, has_neighbours, rng):
    table = rng.random((1200, features))
    sums = np.sin(3 * table).sum(axis=1)
    labels = sums + 0.3 * rng.standard_normal(1200) > np.median(sums)
    assert (kp.AutoKernelClassifier().fit(table, labels).n_neighbors_ is not None) == has_neighbours


@pytest.mark.usefixtures("_small_is_large")
@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"n_components": None}, (None, None)),
        ({"n_components": 30}, (None, 30)),
        ({"n_neighbors": 10, "n_components": 0}, (10, 0)),
        ({"n_neighbors": 10, "n_components": 20}, (10, 20)),
    ],
)
def test_auto_keeps_the_sizes_that_it_is_given(options, sizes, rng):
    model = kp.AutoKernelRegressor(**options).fit(*rough_table(rng, 1001))
    assert (model.n_neighbors_, model.n_components_) == sizes


def test_the_importances_of_a_wide_table(monkeypatch, rng):
    model = kp.AutoKernelRegressor(n_neighbors=10).fit(*rough_table(rng, 300))
    expected = model.feature_importances_
    monkeypatch.setattr("kernelpath._auto.importances._WIDE", 1)
    assert_close(model.feature_importances_, expected, 1e-9)


def test_auto_keeps_neighbours_for_classes_that_they_separate(rng):
    """Beside so small an error, any move of the values would look large."""
    table = rng.standard_normal((15_001, 2))
    model = kp.AutoKernelClassifier().fit(table, table[:, 0] + table[:, 1] ** 2 > 1)
    assert model.n_neighbors_ is not None


@pytest.mark.parametrize(("features", "learns_on"), [(4, True), (30, False)])
def test_only_a_leader_with_few_features_learns_on(features, learns_on, monkeypatch, rng):
    found = []

    def polished(line, *others):
        found.extend([line, race.polished(line, *others)])
        return found[-1]

    monkeypatch.setattr("kernelpath._auto.entrants.polished", polished)
    table = rng.standard_normal((800, features))
    kp.AutoKernelRegressor(n_neighbors=8).fit(table, table.sum(axis=1) + rng.standard_normal(800))
    assert (found[0] is not found[1]) == learns_on
