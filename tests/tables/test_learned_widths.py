"""gamma="learn" and kernel="auto" on the batch estimators."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GroupKFold, LeaveOneOut, TimeSeriesSplit

import kernelpath as kp
from helpers import STATIONARY_KERNELS, assert_close, cauchy_kernel


def two_of_six(n=300, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 6))
    return X, np.sin(X[:, 0] + 1) * np.cos(1.5 * X[:, 1]) + noise * rng.standard_normal(n)


def learner(kind=kp.KernelRegressor, **options):
    return kind(**{"gamma": "learn", "method": "ridge", **options})


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def assert_finds_the_two(model):
    assert model.gamma_.shape == (6,)
    assert model.gamma_[:2].min() > 3 * model.gamma_[2:].max()


@pytest.mark.parametrize("kernel", [*STATIONARY_KERNELS, "auto"])
def test_the_model_is_ridge_on_the_learned_kernel_and_beats_one_width(kernel):
    (X, y), new = two_of_six(), two_of_six(seed=1)
    model = learner(kernel=kernel).fit(X, y)
    assert_finds_the_two(model)
    K, across = (
        kp.reference.gram(A, X, kernel=model.kernel_, gamma=model.gamma_) for A in (X, new[0])
    )
    c = np.linalg.solve(K + model.alpha_ * np.eye(len(y)), y - y.mean())
    assert_close(model.predict(new[0]), y.mean() + across @ c, 1e-5)
    assert rmse(model, *new) < 0.9 * rmse(learner(kernel=kernel, gamma="scale").fit(X, y), *new)


def test_a_polynomial_kernel_learns_which_features_are_in_the_polynomial(rng):
    X = rng.standard_normal((1100, 6))
    y = X[:, 0] * X[:, 1] ** 2 + 0.3 * rng.standard_normal(1100)
    model, plain = (learner(kernel="poly", gamma=own).fit(X[:100], y[:100]) for own in ("learn", 1))
    assert_finds_the_two(model)
    assert rmse(model, X[100:], y[100:]) < 0.7 * rmse(plain, X[100:], y[100:])


def test_useless_features_are_dropped():
    X, y = two_of_six(1000)
    noise = np.random.default_rng(1).standard_normal((1000, 20))
    model = learner().fit(np.hstack([X, noise]), y)
    assert model.gamma_[:2].all()
    assert np.count_nonzero(model.gamma_[2:]) < 12


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 100},
        {"n_components": 200, "sketch": "fourier"},
        {"n_iter": "gcv", "kernel": "auto"},
        {"n_iter": "discrepancy", "kernel": "auto", "method": "gd", "noise_std": 0.15},
        {"alpha": 0.5},
        {"loss": "huber", "method": "auto"},
        {"cv": LeaveOneOut()},
        {"cv": TimeSeriesSplit(3)},
        {"scoring": "neg_mean_absolute_error"},
        {"fit_intercept": False},
    ],
    ids=str,
)
def test_other_routes(options):
    model = learner(**options).fit(*two_of_six())
    assert_finds_the_two(model)
    assert rmse(model, *two_of_six(seed=1)) < 0.3


def test_classes_sparse_rows_float32_and_a_validation_set():
    (X, y), (X_val, y_val) = two_of_six(), two_of_six(seed=1)
    dense = learner().fit(X, y)
    assert_close(learner().fit(sparse.csr_array(X), y).gamma_, dense.gamma_, 1e-9)
    assert_finds_the_two(learner().fit(X.astype(np.float32), y))
    assert_finds_the_two(learner(kp.KernelClassifier).fit(X, np.digitize(y, [-0.5, 0.5])))
    model = learner().fit(X, y, X_val=X_val, y_val=y_val)
    assert_close(model.path_.validation_error.min(), rmse(model, X_val, y_val) ** 2, 1e-6)


def test_the_units_of_a_column_change_nothing():
    (X, y), scales = two_of_six(), np.array([1e-9, -3, 1e7, 1, 0.1, 1e40])
    moved = (X + np.arange(6) * 100) * scales
    models = [learner(kernel="auto").fit(A, y) for A in (X, moved)]
    assert_close(models[1].predict(moved), models[0].predict(X), 1e-6)


def test_rows_of_no_weight_teach_nothing():
    X, y = two_of_six(600)
    y[300:] = 5 * np.sin(2 * X[300:, 5])
    assert_finds_the_two(learner().fit(X, y, sample_weight=np.arange(600) < 300))


@pytest.mark.parametrize("cv", [5, GroupKFold(4)], ids=str)
def test_rows_of_a_group_do_not_predict_each_other(cv, rng):
    """The second feature only tells a row's group, whose offset is of no use for a new group."""
    groups = np.repeat(np.arange(60), 6)
    X = np.column_stack([rng.standard_normal(360), rng.standard_normal(60)[groups]])
    y = np.sin(2 * X[:, 0]) + 0.5 * rng.standard_normal(60)[groups]
    apart = learner(kernel="matern12", cv=cv).fit(X, y, groups=groups).gamma_
    together = learner(kernel="matern12").fit(X, y).gamma_
    assert apart[1] < apart[0]
    assert together[1] > together[0]


def test_widths_do_not_flatter_the_error_or_the_intervals():
    """Few rows and many useless features, where widths can fit the noise."""
    claimed, actual, covered = [], [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((2120, 30))
        y = 0.5 * X[:, :10].mean(axis=1) + rng.standard_normal(2120)
        model = learner(kernel="auto").fit(X[:120], y[:120])
        lower, upper = model.predict_interval(X[120:])
        claimed.append(model.path_.validation_error.min())
        actual.append(rmse(model, X[120:], y[120:]) ** 2)
        covered.append(np.mean((lower <= y[120:]) & (y[120:] <= upper)))
    assert np.mean(actual) < 1.1
    assert np.mean(claimed) > 0.9 * np.mean(actual)
    assert np.mean(covered) > 0.87


@pytest.mark.parametrize("gamma", ["scale", "cv", "learn"])
def test_the_kernel_follows_the_smoothness_of_the_target(gamma, rng):
    X = rng.uniform(-2, 2, (400, 2))
    steps, wave = (
        np.floor(2 * X).sum(axis=1),
        np.sin(X).sum(axis=1) + 0.01 * rng.standard_normal(400),
    )
    assert learner(kernel="auto", gamma=gamma).fit(X, steps).kernel_ == "laplacian"
    assert learner(kernel="auto", gamma=gamma).fit(X, wave).kernel_ in ("rbf", "matern32")


@pytest.mark.parametrize("n", [2, 5, 40])
def test_few_rows_and_constant_columns(n):
    X, y = two_of_six(n)
    X[:, 3] = 7
    model = learner(kernel="auto").fit(X, y)
    assert model.gamma_[3] == 0
    assert rmse(model, X, y) <= y.std() * (1 + 1e-9)
    assert_close(learner().fit(X, 0 * y + 3).predict(X), 0 * y + 3, 1e-12)


@pytest.mark.parametrize("kernel", ["linear", "spline", "precomputed", cauchy_kernel])
def test_a_kernel_without_a_width_is_refused(kernel):
    with pytest.raises(ValueError, match='gamma="learn" needs a built-in kernel that has a gamma'):
        learner(kernel=kernel).fit(np.eye(6), np.arange(6))


def test_limits():
    X, y = two_of_six(50)
    with pytest.raises(ValueError, match="10,001 features, and widths are learned for at most"):
        learner().fit(sparse.csr_array(np.eye(50, 10_001)), y)
    with pytest.raises(ValueError, match="column 2 of X is too large or too small"):
        learner().fit(X * [1, 1, 1e-200, 1, 1, 1], y)


def test_a_learned_model_is_stored(tmp_path):
    X, y = two_of_six(100)
    kp.save(model := learner(kernel="auto").fit(X, y), tmp_path / "model.kp")
    loaded = kp.load(tmp_path / "model.kp")
    assert loaded.kernel_ == model.kernel_
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize(("rows", "stray"), [(1, 9999), (1, 1e12), (30, -1e9)])
def test_a_stray_value_does_not_hide_its_feature(rows, stray):
    X, y = two_of_six()
    X[:rows, 0] = stray
    assert rmse(learner().fit(X, y), *two_of_six(seed=1)) < 0.2
