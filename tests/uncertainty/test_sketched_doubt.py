"""A sketch's deviations and adaptive intervals, which rest on its features and on no row."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import TimeSeriesSplit

import kernelpath as kp
from helpers import assert_close, regression_problem
from kernelpath._estimators.base import state_of
from kernelpath._storage.state import State, pickled
from kernelpath._uncertainty import summarising
from kernelpath.reference import gram

POINTS, TARGETS = regression_problem(2400)
X, y, NEW, NEW_Y = POINTS[:800], TARGETS[:800], POINTS[1400:], TARGETS[1400:]
VALIDATION = {"X_val": POINTS[800:1400], "y_val": TARGETS[800:1400]}
SKETCHES = ["nystroem", "fourier"]
FITS = {
    "folds": ({}, {}),
    "given": ({"alpha": 0.1}, {}),
    "validation_set": ({}, VALIDATION),
    "groups": ({}, {"groups": np.arange(800) // 20}),
    "time": ({"cv": TimeSeriesSplit(3)}, {}),
    "weights": ({}, {"sample_weight": 500.0 * (np.arange(800) % 4)}),
    "huber": ({"loss": "huber", "cv": 2, "method": "ridge"}, {}),
    "uneven_widths": ({"gamma": np.array([0.4, 0.3, 0.05])}, {}),
    "free": ({"fit_intercept": "free"}, {}),
}


def coverage(model, new=NEW, truth=NEW_Y):
    lower, upper = model.predict_interval(new, adaptive=True)
    return np.mean((lower <= truth) & (truth <= upper), axis=0)


def values_in(stored, points):
    """Whichever of the points' values occur in these bytes, in any layout."""
    found = [np.frombuffer(stored[k : len(stored) - (len(stored) - k) % 8]) for k in range(8)]
    return points[np.isin(points.view(np.int64), np.concatenate(found).view(np.int64))]


@pytest.mark.parametrize("sketch", SKETCHES)
@pytest.mark.parametrize("case", FITS)
def test_it_holds_no_row_but_its_centres_and_is_calibrated(case, sketch, tmp_path):
    options, extra = FITS[case]
    model = kp.KernelRegressor(n_components=40, sketch=sketch, **{"method": "ridge"} | options)
    mean, deviation = model.fit(X, y, **extra).predict(NEW, return_std=True)
    assert np.std((mean - NEW_Y) / deviation) == pytest.approx(1, abs=0.15)
    if case != "given":
        assert coverage(model) == pytest.approx(0.9, abs=0.045)

    kp.save(model, tmp_path / "model.kp")
    centres = set() if model.X_fit_ is None else set(model.X_fit_.ravel())
    for stored in ((tmp_path / "model.kp").read_bytes(), pickle.dumps(vars(model))):
        assert set(values_in(stored, POINTS)) == centres
    np.testing.assert_array_equal(kp.load(tmp_path / "model.kp").predict(NEW, True)[1], deviation)


def test_fouriers_origin_is_near_far_rows_and_is_none_of_them():
    offset, options = np.array([0, 1e12, -3e7]), {"n_components": 30, "sketch": "fourier"}
    points = (X + offset) - offset  # as the offset rounds them
    near, far = (
        kp.KernelRegressor(gamma=0.3, alpha=0.1, **options).fit(points + shift, y)
        for shift in (0, offset)
    )
    assert_close(far.predict(points + offset), near.predict(points), 1e-9)
    assert not near._kept.model.sketch["origin"].any()
    assert not (far._kept.model.sketch["origin"] % 1024).any()


def test_nystroems_deviation_is_the_sparse_gaussian_processs():
    model = kp.KernelRegressor(n_components=25, gamma=0.3, alpha=0.1).fit(X, y)
    Z, new = model.X_fit_, 2 * NEW
    root = np.linalg.inv(np.linalg.cholesky(gram(Z, gamma=0.3))).T
    F, G = (gram(own, Z, gamma=0.3) @ root for own in (X, new))
    linear = 0.1 * (G * np.linalg.solve(F.T @ F + 0.1 * np.eye(25), G.T).T).sum(axis=1)
    missed = np.maximum(1 - (G**2).sum(axis=1), np.sort(1 - (F**2).sum(axis=1))[399])
    ratios = model.predict(new, True)[1] / np.sqrt(0.1 + linear + missed)
    assert np.ptp(ratios) < 1e-3 * ratios.mean()


@pytest.mark.parametrize("sketch", SKETCHES)
def test_a_sample_of_rows_and_some_features_serve_a_large_sketch(sketch, monkeypatch):
    monkeypatch.setattr(summarising, "MOST_FEATURES", 40)
    monkeypatch.setattr(summarising, "SAMPLE_ROWS", (500, 500))
    scales = np.array([1, 1e150])
    Y, truth = (np.outer(own, scales) for own in (TARGETS[:1400], NEW_Y))
    Y[:, 1] += 1e150 * np.random.default_rng(0).standard_normal(1400)
    truth[:, 1] += 1e150 * np.random.default_rng(1).standard_normal(1000)
    model = kp.KernelRegressor(n_components=90, sketch=sketch, method="ridge")
    mean, deviation = model.fit(sparse.csr_array(POINTS[:1400]), Y).predict(NEW, True)
    assert np.std((mean - truth) / deviation, axis=0) == pytest.approx(1, abs=0.15)
    assert coverage(model, truth=truth) == pytest.approx(0.9, abs=0.04)
    assert (
        model.predict(NEW + 9, True)[1].mean(axis=0) > np.quantile(deviation, 0.95, axis=0)
    ).all()


def test_a_summary_that_disagrees_with_the_model_is_refused(tmp_path):
    model = kp.KernelRegressor(n_components=7, alpha=1.0).fit(X, y)
    model._kept.evidence.summary["size"] = 6
    with pytest.raises(ValueError, match="the features' sums"):
        kp.save(model, tmp_path / "model.kp")


def test_a_given_sketch_of_version_3_keeps_the_scale_of_its_residuals():
    """It stored a sample of its rows, and no misses."""
    model = kp.KernelRegressor(n_components=12, gamma=0.3, alpha=0.1).fit(X[:90], y[:90])
    exact = kp.KernelRegressor(alpha=0.1).fit(X[:90], y[:90])._kept.evidence
    parameters, stored = state_of(model)
    stored["_evidence"] = vars(exact) | {"X": X[:90], "weights": np.ones(90)}
    stored["_recipe"] = {"sketch": stored.pop("_features")}
    del stored["_evidence"]["summary"], stored["_origin"]
    old = kp.KernelRegressor()
    old.__setstate__(pickled(State(parameters, stored)) | {"format_version": 3})

    def variances(new):
        K, across = gram(X[:90], gamma=0.3) + 0.1 * np.eye(90), gram(new, X[:90], gamma=0.3)
        return 1 - (across * np.linalg.solve(K, across.T).T).sum(axis=1)

    spent = min(variances(X[:90]).mean() / 0.1, 12 / 90)
    noise = np.mean((model.predict(X[:90]) - y[:90]) ** 2) / (1 - spent)
    assert_close(old.predict(NEW, True)[1], np.sqrt(noise * (1 + variances(NEW) / 0.1)), 1e-7)


def test_adaptive_intervals_cover_after_a_dozen_validation_rows():
    covered = []
    for rng in map(np.random.default_rng, range(80)):
        rows = rng.standard_normal((500, 2))
        targets = np.cos(rows[:, 1]) + np.where(rows[:, 0] > 0, 0.1, 0.6) * rng.standard_normal(500)
        model = kp.KernelRegressor(gamma=1.0, method="ridge", n_components=50)
        model.fit(rows[:200], targets[:200], X_val=rows[200:212], y_val=targets[200:212])
        lower, upper = model.predict_interval(rows[212:], adaptive=True)
        covered.append((lower < targets[212:]) & (targets[212:] < upper))
    assert np.mean(covered) > 0.885
