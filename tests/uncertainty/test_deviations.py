"""return_std, against scikit-learn's Gaussian process and the dense formula."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, PredefinedSplit, TimeSeriesSplit

import kernelpath as kp
from helpers import assert_close, cauchy_kernel, regression_problem
from kernelpath._uncertainty import summarising
from kernelpath.reference import gram

X, y = regression_problem(150)
NEW = 1.5 * regression_problem(200, seed=1)[0]


def dense_deviation(points, new, alpha, weights=None, constant=0.0, **kernel):
    """Unscaled. A large `constant` in the kernel is a free intercept."""
    weights = np.ones(len(points)) if weights is None else weights
    points, weights = points[weights > 0], weights[weights > 0]
    K, across = (gram(A, points, **kernel) + constant for A in (points, new))
    explained = (across * np.linalg.solve(K + np.diag(alpha / weights), across.T).T).sum(axis=1)
    return np.sqrt(gram(new, **kernel).diagonal() + constant - explained + alpha / weights.mean())


def spread_of(ratios):
    return abs(ratios / np.median(ratios) - 1)


def std(model, new=NEW):
    return model.predict(new, return_std=True)[1]


@pytest.fixture
def local(monkeypatch):
    """Landmarks and neighbours, on few rows."""
    monkeypatch.setattr("kernelpath._uncertainty.posterior.EXACT_ROWS", 100)
    monkeypatch.setattr("kernelpath._uncertainty.posterior.FIRST_LANDMARKS", 16)


@pytest.mark.parametrize("options", [{"alpha": 1e-6}, {"alpha": 0.3}, {"method": "ridge"}], ids=str)
def test_ridge_is_proportional_to_the_gaussian_process(options):
    model = kp.KernelRegressor(gamma=0.5, **options).fit(X, y)
    process = GaussianProcessRegressor(
        RBF(1.0) + WhiteKernel(model.alpha_), alpha=0, optimizer=None
    )
    mean, deviation = model.predict(NEW, return_std=True)
    np.testing.assert_array_equal(mean, model.predict(NEW))
    assert spread_of(deviation / std(process.fit(X, y))).max() < 1e-6


def test_without_held_out_rows_the_scale_is_the_likeliest():
    model, centred = kp.KernelRegressor(gamma=0.5, alpha=0.1).fit(X, y), y - y.mean()
    scale = np.sqrt(
        centred @ np.linalg.solve(gram(X, gamma=0.5) + 0.1 * np.eye(150), centred) / 150
    )
    assert_close(std(model), scale * dense_deviation(X, NEW, 0.1, gamma=0.5), 1e-7)


@pytest.mark.parametrize(
    "cv", [KFold(3), LeaveOneOut(), TimeSeriesSplit(3)], ids=lambda cv: type(cv).__name__
)
def test_the_scale_standardises_the_held_out_residuals(cv):
    model = kp.KernelRegressor(gamma=0.5, method="ridge", fit_intercept=False, cv=cv).fit(X, y)
    alpha, K, ratios = model.alpha_, gram(X, gamma=0.5), []
    for train, test in cv.split(X):
        c = np.linalg.solve(K[np.ix_(train, train)] + alpha * np.eye(len(train)), y[train])
        misses = y[test] - K[np.ix_(test, train)] @ c
        ratios.extend(misses / dense_deviation(X[train], X[test], alpha, gamma=0.5))
    scale = np.sqrt(np.mean(np.square(ratios)))
    assert_close(std(model), scale * dense_deviation(X, NEW, alpha, gamma=0.5), 1e-6)


def test_random_folds_need_no_posteriors_of_their_own():
    model = kp.KernelRegressor(method="ridge").fit(X, y)
    folds = model._kept.evidence.folds
    listed = kp.KernelRegressor(method="ridge", cv=PredefinedSplit(folds)).fit(X, y)
    assert model._kept.evidence.trained is None
    assert_close(std(model), std(listed), 1e-6)


def test_each_target_has_the_ridge_that_its_model_resembles(rng):
    Y, weights = (
        np.column_stack([y, 1e200 * (y + rng.standard_normal(150))]),
        rng.integers(3, size=150),
    )
    model = kp.KernelRegressor(gamma=0.5, method="nu").fit(X, Y, weights)
    assert len(set(model.effective_time_)) == 2
    for own, time in zip(std(model).T, model.effective_time_, strict=True):
        expected = dense_deviation(X, NEW, weights.sum() / time, weights, gamma=0.5)
        assert spread_of(own / expected).max() < 1e-6


@pytest.mark.parametrize("exact_rows", [2000, 100])
def test_a_free_intercept_adds_its_variance(exact_rows, monkeypatch):
    monkeypatch.setattr("kernelpath._uncertainty.posterior.EXACT_ROWS", exact_rows)
    model = kp.KernelRegressor(kernel="linear", alpha=2.0).fit(X + 3, y)
    expected = dense_deviation(X + 3, NEW, 2.0, constant=1e7, kernel="linear")
    assert spread_of(std(model) / expected).max() < 1e-5


@pytest.mark.parametrize(
    ("kernel", "form"),
    [
        ("rbf", np.asarray),
        ("matern12", np.asarray),
        ("matern32", sparse.csr_array),
        ("poly", np.float32),
        (cauchy_kernel, np.asarray),
    ],
)
def test_landmarks_and_neighbours_come_close(kernel, form, local, rng):
    (points, targets), weights = regression_problem(600), rng.integers(4, size=600)
    model = kp.KernelRegressor(kernel=kernel, gamma=None, alpha=0.05).fit(
        form(points), targets, weights
    )
    expected = dense_deviation(points, NEW, 0.05, weights, kernel=kernel)
    assert np.quantile(spread_of(std(model, form(NEW)) / expected), 0.95) < 0.06


@pytest.mark.parametrize(
    "cv", [5, GroupKFold(3), TimeSeriesSplit(3)], ids=["random", "groups", "time"]
)
@pytest.mark.parametrize("kernel", ["rbf", "matern12"])
def test_landmarks_and_neighbours_find_the_same_scale(kernel, cv, rng, monkeypatch):
    points, targets = (np.repeat(part[:15], 40, axis=0) for part in (X, y))
    points = points + 0.05 * rng.standard_normal(points.shape)
    groups = np.arange(600) // 40 if isinstance(cv, GroupKFold) else None
    model = kp.KernelRegressor(kernel=kernel, method="ridge", cv=cv)
    model.fit(points, targets + 0.02 * rng.standard_normal(600), groups=groups)
    copy, exact = pickle.loads(pickle.dumps(model)), std(model)
    monkeypatch.setattr("kernelpath._uncertainty.posterior.EXACT_ROWS", 140)
    assert np.median(std(copy) / exact) == pytest.approx(1, abs=0.06)


def test_a_table_s_deviation_grows_where_its_prediction_has_stopped(rng):
    points = rng.uniform(0, 5, (200, 2))
    targets = np.sin(points[:, 0]) + points[:, 1] + 0.05 * rng.standard_normal(200)
    model, beyond = kp.AutoKernelRegressor().fit(points, targets), np.array([2.5, 6, 8, 12])
    new = np.column_stack([np.full(4, 2.5), beyond])
    (mean, deviation), (lower, upper) = model.predict(new, True), model.predict_interval(new)
    assert (np.diff(deviation) > 0).all()
    assert (abs(mean - np.sin(2.5) - beyond) < 5 * deviation).all()
    assert (upper - lower)[3] > 10 * (upper - lower)[0]


@pytest.mark.parametrize("sketch", ["nystroem", "fourier"])
@pytest.mark.parametrize("options", [{}, {"alpha": 0.05}], ids=["searched", "given"])
def test_a_sketch_is_calibrated_and_doubts_far_rows(sketch, options, monkeypatch):
    monkeypatch.setattr(summarising, "SAMPLE_ROWS", (400, 400))
    points, targets = regression_problem(3000)
    model = kp.KernelRegressor(n_components=80, sketch=sketch, gamma=0.1, **options)
    mean, deviation = model.fit(points[:2000], targets[:2000]).predict(points[2000:], True)
    assert np.std((mean - targets[2000:]) / deviation) == pytest.approx(1, abs=0.15)
    level = (1 + model.effective_time_ / 2000) ** 0.5  # far away, all of k(x, x) = 1 is unknown
    mean, far = model.predict(3 * points + 20, True)
    if sketch == "nystroem":
        assert far / deviation.min() == pytest.approx(level, 0.03)
    else:  # the waves do not die away, and their own swings add to the error
        assert np.median(far) / deviation.min() > level
        assert 0.5 < np.std(mean) / np.median(far) < 2


@pytest.mark.parametrize("options", [{}, {"n_components": 20}], ids=["exact", "sketch"])
def test_a_stored_model_gives_the_same_and_stores_no_posterior(options, tmp_path):
    model = kp.KernelRegressor(**options).fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    size, before = len(pickle.dumps(model)), std(model)
    kp.save(model, tmp_path / "model.kp")
    assert len(pickle.dumps(model)) == size
    np.testing.assert_array_equal(std(kp.load(tmp_path / "model.kp")), before)
    fresh = kp.KernelRegressor(**options).fit(X, y)
    np.testing.assert_array_equal(std(model.fit(X, y)), std(fresh))


@pytest.mark.parametrize("exact_rows", [2000, 100])
@pytest.mark.parametrize(
    ("options", "points"),
    [
        ({"n_iter": 0}, X),
        ({"kernel": "linear"}, 0 * X),
        ({"kernel": "matern12", "alpha": 0}, X),
        ({"alpha": 1e-3}, np.ones_like(X)),
    ],
    ids=["nothing_fitted", "zero_kernel", "no_noise", "one_point"],
)
def test_degenerate_fits_give_finite_deviations(options, points, exact_rows, monkeypatch):
    monkeypatch.setattr("kernelpath._uncertainty.posterior.EXACT_ROWS", exact_rows)
    deviations = std(kp.KernelRegressor(**options).fit(points, y))
    assert np.isfinite(deviations).all()
    assert deviations.min() > 0


def test_what_cannot_be_doubted_says_why():
    with pytest.raises(ValueError, match=r"return_std needs k\(x, x\).*precomputed"):
        std(kp.KernelRegressor(kernel="precomputed").fit(gram(X), y), gram(NEW, X))
    with pytest.raises(ValueError, match="return_std must be True or False"):
        kp.KernelRegressor().fit(X, y).predict(NEW, "yes")


MODELS = [{}, {"n_components": 30}, {"n_components": 30, "sketch": "fourier"}]


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("n_iter", ["cv", 40])
def test_the_unit_of_the_weights_changes_no_deviation_or_interval(n_iter, model, rng):
    weights = rng.uniform(0.5, 1.5, 150)
    small, large = (
        kp.KernelRegressor(n_iter=n_iter, **model).fit(X, y, unit * weights) for unit in (1e-3, 1e3)
    )
    assert_close(std(large), std(small), 1e-7)
    if n_iter == "cv":
        assert_close(*(own.predict_interval(NEW, adaptive=True) for own in (large, small)), 1e-7)


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize(
    "extra", [{}, {"X_val": NEW / 1.5, "y_val": NEW[:, 0]}], ids=["alone", "X_val"]
)
def test_a_weight_of_2_is_a_repeat(extra, model, rng):
    counts, regressor = rng.integers(4, size=150), kp.KernelRegressor(gamma=0.3, n_iter=40, **model)
    if model == MODELS[1]:
        regressor.set_params(centers=X[:30])
    weighted = std(regressor.fit(X, y, counts, **extra))
    repeated = std(regressor.fit(np.repeat(X, counts, axis=0), np.repeat(y, counts), **extra))
    assert_close(weighted, repeated, 1e-7)
