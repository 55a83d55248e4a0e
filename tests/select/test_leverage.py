"""The rules without folds, on rows that differ in leverage."""

import numpy as np
import pytest
from scipy.special import expit

import kernelpath as kp

N = 250


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((2000, 6))
    f = np.sin(X[:, 0]) + X[:, 1]
    rare = rng.random(2000) < expit(2.5 * X[:, 1] - 4)
    return X, f + 0.7 * rng.standard_normal(2000), f, rare


@pytest.mark.parametrize(
    "options",
    [
        *({"n_iter": "gcv", "solver": name} for name in ("dense", "krylov", "subspace", "direct")),
        {"n_iter": "gcv", "n_components": 200},
        {"n_iter": "discrepancy"},
    ],
    ids=str,
)
def test_balanced_classes_are_not_interpolated(data, options):
    X, *_, rare = data
    model = kp.KernelClassifier(class_weight="balanced", **options).fit(X[:N], rare[:N])
    assert model.predict(X[N:][rare[N:]]).mean() > 0.6


@pytest.mark.parametrize("form", ["weights", "repeats", "validation rows"])
def test_gcv_estimates_the_error_of_a_few_heavy_rows(data, form):
    X, y, f, _ = data
    counts = np.where(np.arange(N) % 10, 1, 20)
    rows = np.repeat(np.arange(N), counts if form == "repeats" else 1)
    given = {} if form == "repeats" else {"sample_weight": counts}
    if form == "validation rows":
        given |= {"X_val": X[-200:], "y_val": y[-200:]}
    model = kp.KernelRegressor(n_iter="gcv").fit(X[rows], y[rows], **given)
    assert np.mean((model.predict(X[N:]) - f[N:]) ** 2) < 0.45
    assert model.path_.criterion.min() > 0.7**2 * 0.8


@pytest.mark.parametrize("rule", ["gcv", "discrepancy", "rademacher"])
@pytest.mark.parametrize("spread", [0.1, 1.5])
def test_the_unit_of_the_weights_changes_nothing(data, rule, spread, rng):
    X, y, *_ = data
    weights, model = np.exp(spread * rng.standard_normal(N)), kp.KernelRegressor(n_iter=rule)
    one, other = (model.fit(X[:N], y[:N], unit * weights).predict(X[N:]) for unit in (1, 1e3))
    np.testing.assert_allclose(one, other, atol=1e-6)
    assert model.path_.noise_std is None or 0.5 < model.path_.noise_std < 0.9


def test_rows_of_next_to_no_weight_do_not_count_for_the_rademacher_rule(data):
    X, y, *_ = data
    model = kp.KernelRegressor(n_iter="rademacher", noise_std=0.7, rkhs_norm=10, gamma=0.1)
    alone = model.fit(X[:30], y[:30]).n_iter_
    assert model.fit(X[:N], y[:N], np.where(np.arange(N) < 30, 1, 1e-9)).n_iter_ == alone


def test_gcv_that_falls_to_the_end_of_the_path_leaves_the_choice_to_folds():
    rng = np.random.default_rng(0)
    Z, which = rng.standard_normal((1500, 4)), rng.integers(8, size=1500)
    X = Z + 30 * rng.standard_normal((8, 4))[which]
    y = np.sin(2 * Z[:, 0]) + Z[:, 1] * Z[:, 2] / 2 + 0.2 * rng.standard_normal(1500)
    errors = [
        np.mean((model.fit(X[:400], y[:400]).predict(X[400:]) - y[400:]) ** 2)
        for model in (kp.KernelRegressor(n_iter=rule, gamma="scale") for rule in ("cv", "gcv"))
    ]
    assert errors[1] < 1.1 * errors[0]
