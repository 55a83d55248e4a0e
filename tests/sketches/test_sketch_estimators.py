"""The batch estimators on a sketch. With every row as a centre, the exact fit is the oracle."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, ShuffleSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import estimator_checks_generator

import kernelpath as kp
from estimator_helpers import classification_problem, decision_values, estimator_problem
from helpers import assert_close, regression_problem
from kernelpath._sketches import reduction

ESTIMATORS = [kp.KernelRegressor, kp.KernelClassifier]
SKETCHES = ["nystroem", "fourier"]
N = 80
X, Y = regression_problem(N, targets=2)
NEW = regression_problem(20, seed=1)[0]
WEIGHTS = np.random.default_rng(0).integers(0, 4, N) * 10.0
BOOTSTRAP = [(np.random.default_rng(s).integers(0, 60, 60), np.arange(60, N)) for s in range(3)]


def assert_same_fit(sketched, exact):
    assert_close(decision_values(sketched, NEW), decision_values(exact, NEW), 1e-6)
    for name in ("method_", "n_iter_"):
        np.testing.assert_array_equal(getattr(sketched, name), getattr(exact, name))
    assert sketched.step_ == pytest.approx(exact.step_, rel=1e-6)
    for name in ("training_error", "validation_error", "fold_errors"):
        if exact.path_[name] is not None:
            ours, theirs = (m.path_[name][m.path_.best_index] for m in (sketched, exact))
            assert_close(ours, theirs, 1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "heavy_ball"},
        {"method": "nesterov", "step": "bound"},
        {"n_iter": 0},
        {"n_iter": 300, "method": "nu", "fit_intercept": False},
        {"n_iter": [None, 40], "alpha": [3.0, None]},
        {"n_iter": "discrepancy", "noise_std": 0.3},
        {"scoring": "neg_mean_absolute_error", "method": "nu", "cv": 2},
        {"cv": ShuffleSplit(6, random_state=0)},
        {"cv": TimeSeriesSplit(3)},
        {"cv": BOOTSTRAP},
        {"gamma": "cv", "alpha": 3.0},
        {"kernel": "poly", "gamma": 0.3, "alpha": 3.0},
        {"kernel": lambda A, B: rbf_kernel(A, B, gamma=0.5), "alpha": 3.0},
        {"loss": "huber", "n_iter": [10, 30], "method": ["gd", "nesterov"], "step": "bound"},
        {"loss": "huber", "cv": 2},
        {"loss": "huber", "cv": 2, "method": "nesterov"},
    ],
    ids=lambda options: "-".join(options),
)
def test_every_row_as_a_centre_gives_the_exact_regressor(options):
    exact, sketched = (
        kp.KernelRegressor(n_components=m, **options).fit(X, Y + 3, WEIGHTS) for m in (None, N)
    )
    assert_same_fit(sketched, exact)
    if exact.path_.validation_error is not None:
        assert_close(sketched.predict_interval(NEW, 0.8), exact.predict_interval(NEW, 0.8), 1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"class_weight": {0: 3}},
        {"loss": "logistic", "cv": 2},
        {"loss": "logistic", "cv": 2, "method": "nesterov"},
        {"n_iter": 20},
    ],
    ids=lambda options: "-".join(options),
)
def test_every_row_as_a_centre_gives_the_exact_classifier(options, classes):
    points, y = classification_problem(N, classes)
    y[::7] = 0
    exact, sketched = (
        kp.KernelClassifier(centers=Z, **options).fit(points, y) for Z in (None, points)
    )
    assert_same_fit(sketched, exact)
    if "loss" in options or "n_iter" not in options:
        assert_close(sketched.predict_proba(NEW), exact.predict_proba(NEW), 1e-5)


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_a_validation_set_and_the_stages_match_the_exact_fit(loss):
    exact, sketched = (
        kp.KernelRegressor(n_components=m, method="nesterov", loss=loss).fit(
            X[:60], Y[:60], X_val=X[60:], y_val=Y[60:]
        )
        for m in (None, 60)
    )
    assert_same_fit(sketched, exact)
    ours, theirs = (list(model.staged_predict(NEW)) for model in (sketched, exact))
    assert len(ours) == len(sketched.path_.method)
    assert_close(ours[:10], theirs[:10], 1e-6)
    assert_close(ours[sketched.path_.best_index[1]][:, 1], sketched.predict(NEW)[:, 1], 1e-10)


def test_leave_one_out():
    exact, sketched = (
        kp.KernelRegressor(n_components=m, cv=LeaveOneOut(), method="ridge").fit(X[:30], Y[:30])
        for m in (None, 30)
    )
    assert_same_fit(sketched, exact)


def test_gcv_and_the_rademacher_rule_count_the_rows_and_not_the_features():
    points, y = regression_problem(400)
    Z, options = points[:25], {"gamma": 0.5, "fit_intercept": False}
    B = rbf_kernel(points, Z, gamma=0.5)
    K = B @ np.linalg.solve(rbf_kernel(Z, gamma=0.5), B.T)
    values = np.linalg.eigvalsh(K).clip(0)

    model = kp.KernelRegressor(centers=Z, n_iter="gcv", method="ridge", **options).fit(points, y)
    fitted = K @ np.linalg.solve(K + model.alpha_ * np.eye(400), y)
    freedom = (values / (values + model.alpha_)).sum()
    assert_close(model.predict(points), fitted, 1e-8)
    gcv = np.mean((y - fitted) ** 2) / (1 - freedom / 400) ** 2
    assert model.path_.criterion.min() == pytest.approx(gcv, rel=1e-8)

    model = kp.KernelRegressor(centers=Z, n_iter="rademacher", noise_std=0.1, **options)
    times = model.fit(points, y).path_.effective_time
    complexity = np.sqrt(np.minimum(values / 400, 1 / times[:, None]).mean(axis=1))
    assert model.effective_time_ == times[complexity < 1 / (2 * np.e * 0.1 * times)][-1]


@pytest.mark.parametrize("sketch", SKETCHES)
def test_a_small_sketch_is_nearly_as_good_as_the_exact_model(sketch):
    points, y = regression_problem(1500)
    exact, sketched = (
        kp.KernelRegressor(**options, alpha=0.1)
        .fit(points[:1000], y[:1000])
        .score(points[1000:], y[1000:])
        for options in ({}, {"n_components": 150, "sketch": sketch})
    )
    assert sketched > exact - 0.02


def test_repeated_centres_and_float32_cost_no_accuracy():
    points = X.astype(np.float32)
    Z, model = points[:30].astype(float), kp.KernelRegressor(alpha=1e-6, gamma=0.1)
    expected = model.set_params(centers=Z).fit(points.astype(float), Y).predict(NEW)
    model.set_params(centers=np.tile(points[:30], (3, 1))).fit(points, Y)
    assert model.X_fit_.shape == Z.shape
    assert_close(model.predict(NEW), expected, 1e-7)


def test_nearly_dependent_centres_cost_no_accuracy():
    x = np.linspace(0, 1, 2000)[:, None]
    y = np.sin(12 * x[:, 0])
    model = kp.KernelRegressor(centers=x[::10], gamma=10).fit(x, y)
    assert len(model.X_fit_) < 30
    assert abs(model.predict(x) - y).max() < 2e-5


@pytest.mark.parametrize("sketch", SKETCHES)
def test_any_layout_of_x_gives_the_same_model(sketch):
    whole = np.round(2 * X)
    model = kp.KernelRegressor(n_components=20, sketch=sketch, alpha=0.1)
    expected = model.fit(whole, Y).predict(whole)
    for points in (whole.astype(">i2"), np.asfortranarray(whole), whole.tolist()):
        assert_close(model.fit(points, Y).predict(points), expected, 1e-10)
    matrix = sparse.csr_array(whole)
    dense = model.set_params(n_components=N).fit(whole, Y).predict(whole)
    # Sparse rows are not shifted, which turns each pair of Fourier features and nothing more.
    assert_close(model.fit(matrix, Y).predict(matrix), dense, 1e-7)


@pytest.mark.parametrize("sketch", SKETCHES)
def test_extreme_and_constant_data(sketch):
    model = kp.KernelRegressor(n_components=20, sketch=sketch, gamma=0.3)
    expected = model.fit(X, Y).predict(NEW)
    assert_close(model.fit(X, Y * 1e200, np.full(N, 1e-200)).predict(NEW) / 1e200, expected, 1e-6)
    assert_close(model.fit(X + 1e6, Y + 1e6).predict(NEW + 1e6) - 1e6, expected, 1e-6)
    assert (model.fit(X, np.full(N, 0.3)).predict(NEW) == 0.3).all()
    assert_close(model.fit(0 * X, Y).predict(0 * NEW)[0], Y.mean(axis=0), 1e-6)


def test_a_zero_kernel_predicts_the_mean():
    model = kp.KernelRegressor(n_components=5, kernel="linear").fit(0 * X, Y)
    assert_close(model.predict(NEW)[0], Y.mean(axis=0), 1e-12)


@pytest.mark.parametrize("options", [{}, {"loss": "huber", "n_iter": 2, "step": "bound"}])
def test_a_mapped_file_is_never_copied_or_kept(tmp_path, options, monkeypatch):
    monkeypatch.setattr(reduction, "MOST_HELD_OUT", 500)
    monkeypatch.setattr("kernelpath._sketches.blocks._BLOCK_ENTRIES", 2**17)
    rng = np.random.default_rng(0)
    np.save(tmp_path / "X.npy", rng.integers(0, 9, (10_000, 500), np.int32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = kp.KernelRegressor(centers=mapped[:8], gamma=1e-4, **options)
    tracemalloc.start()
    try:
        model.fit(mapped, mapped[:, 0]).predict(mapped)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.8 * mapped.nbytes  # a copy in float64 is twice the file
    assert len(pickle.dumps(model)) < 150_000


def test_sampled_held_out_rows_give_intervals_and_keep_a_rare_class(monkeypatch):
    monkeypatch.setattr(reduction, "MOST_HELD_OUT", 1500)
    points, y = regression_problem(20_000)
    model = kp.KernelRegressor(n_components=30).fit(points[:15_000], y[:15_000])
    lower, upper = model.predict_interval(points[15_000:], 0.8)
    assert len(model._kept.residuals["weights"]) < 1700
    assert np.mean((lower <= y[15_000:]) & (y[15_000:] <= upper)) == pytest.approx(0.8, abs=0.03)

    rare = y > np.sort(y)[-11]
    model = kp.KernelClassifier(n_components=30, scoring="roc_auc", alpha=1.0, gamma="cv", cv=2)
    assert model.fit(points, rare).path_.validation_error[0] < 0.2


@pytest.mark.parametrize("sketch", SKETCHES)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_the_default_gamma_makes_the_columns_units_idle(kind, sketch):
    points, y = estimator_problem(kind, 300)
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    raw, model = points * [1e-3, 40, 1] + [7, 0, -1e4], kind(n_components=30, sketch=sketch)
    expected = decision_values(model.fit(points, y), points)
    assert_close(decision_values(model.fit(raw, y), raw), expected, 1e-6)


@pytest.mark.parametrize("sketch", SKETCHES)
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_stored_models_predict_the_same(kind, sketch, tmp_path):
    points, y = estimator_problem(kind)
    model = kind(n_components=15, sketch=sketch).fit(points, y)
    kp.save(model, tmp_path / "model.kp")
    for copy in (kp.load(tmp_path / "model.kp"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(decision_values(copy, NEW), decision_values(model, NEW))
        np.testing.assert_array_equal(*(list(m.staged_predict(NEW)) for m in (copy, model)))

    # Neither does a fit outlast the next, nor do later arguments change it.
    expected = decision_values(kind(n_iter=5).fit(points, y), NEW)
    model.set_params(n_components=None, sketch="nystroem", n_iter=5).fit(points, y).set_params(
        n_components=3
    )
    np.testing.assert_array_equal(decision_values(model, NEW), expected)


@pytest.mark.parametrize("sketch", SKETCHES)
def test_a_sketch_that_disagrees_with_its_coefficients_is_refused(sketch, tmp_path):
    model = kp.KernelRegressor(n_components=7, sketch=sketch, alpha=1.0).fit(X, Y)
    model.dual_coef_ = model.dual_coef_[:5]
    with pytest.raises(ValueError, match=r"(X_fit_|frequencies) has shape"):
        kp.save(model, tmp_path / "model.kp")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "n_components must be at least 1"),
        ({"sketch": "hadamard"}, "sketch='hadamard' is unknown"),
        ({"sketch": "fourier", "kernel": "poly"}, "needs one of the kernels"),
        ({"sketch": "fourier", "centers": X[:9]}, "centers belong to"),
        ({"centers": X[:4]}, "n_components=9, but centers has 4 rows"),
        ({"centers": X[:9, :1]}, "centers has 1 features"),
        ({"centers": X[:9] * np.nan}, "centers is not valid"),
        ({"kernel": "precomputed"}, "need points"),
        ({"storage": "cached"}, "a sketch has none"),
        ({"step": 100.0, "n_iter": 1000}, "diverged .* step=100"),
        ({"kernel": "poly", "coef0": -1.0}, "not positive semi-definite"),
        ({"kernel": "poly", "coef0": -0.1, "centers": X[:9] + 1, "degree": 2}, "not positive"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        kp.KernelRegressor(**{"n_components": 9, **options}).fit(X, Y)


def test_limits_are_reported():
    with pytest.warns(ConvergenceWarning, match="cannot resolve"):
        kp.KernelRegressor(n_components=9, alpha=0).fit(X, Y)
    with pytest.raises(MemoryError, match="lower n_components"):
        kp.KernelRegressor(n_components=10**6, sketch="fourier").fit(X, Y)
    with pytest.raises(ValueError, match=r"X is not valid.*NaN"):
        kp.KernelRegressor(n_components=9).fit(np.where(X > 2, np.nan, X), Y)


@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        *estimator_checks_generator(kp.KernelRegressor(n_components=60, method="ridge")),
        *estimator_checks_generator(
            kp.KernelClassifier(n_components=60, sketch="fourier", method="gd")
        ),
    ],
    ids=lambda value: value.func.__name__ if hasattr(value, "func") else type(value).__name__,
)
def test_estimator_checks(estimator, check):
    check(estimator)
