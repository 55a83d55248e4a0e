"""The rules that hold nothing out, against their definitions on the exact spectrum."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import kernelpath as kp
from helpers import assert_close, regression_problem

N, NOISE = 400, 0.3


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (N, 2))
    f = np.sin(3 * X[:, 0]) * X[:, 1]
    return X, f + NOISE * rng.standard_normal(N), f


def fit(data, **options):
    return kp.KernelRegressor(gamma=2, fit_intercept=False, **options).fit(*data[:2])


def exact_path(data, model):
    """The eigenvalues of K / n, and each row's RSS / n and degrees of freedom."""
    values, vectors = np.linalg.eigh(kp.reference.gram(data[0], gamma=2) / N)
    residual = kp.filters.r(model.method_, values, model.path_.iteration, step=model.step_)
    return (
        values,
        ((residual * (vectors.T @ data[1])) ** 2).mean(axis=1),
        (1 - residual).sum(axis=1),
    )


@pytest.mark.parametrize("method", ["gd", "nu", "nesterov"])
def test_gcv_is_near_the_exact_criterions_minimum(data, method):
    model = fit(data, method=method, n_iter="gcv")
    _, rss, freedom = exact_path(data, model)
    exact = rss / (1 - freedom / N) ** 2
    assert_close(model.path_.training_error, rss, 1e-7)
    assert (np.abs(model.path_.degrees_of_freedom - freedom) < 4 * np.sqrt(freedom / 8)).all()
    assert exact[model.path_.best_index] < 1.005 * exact.min()
    assert model.path_.noise_std == pytest.approx(NOISE, rel=0.1)


@pytest.mark.parametrize("method", ["gd", "nu"])
def test_discrepancy_stops_at_the_first_row_within_the_noise(data, method):
    model = fit(data, method=method, n_iter="discrepancy", noise_std=0.33)
    assert model.path_.best_index == np.flatnonzero(exact_path(data, model)[1] <= 0.33**2)[0]


@pytest.mark.parametrize("rkhs_norm", [1, 30])
def test_rademacher_stops_before_the_critical_radius(data, rkhs_norm):
    model = fit(data, n_iter="rademacher", noise_std=NOISE, rkhs_norm=rkhs_norm)
    times, values = model.path_.effective_time, exact_path(data, model)[0]
    complexity = np.sqrt(np.clip(values, 0, 1 / times[:, None]).mean(axis=1))
    first_past = np.flatnonzero(complexity > rkhs_norm / (2 * np.e * NOISE * times))[0]
    assert abs(model.path_.best_index - (first_past - 1)) <= 1  # the spectrum is estimated


@pytest.mark.parametrize("rule", ["gcv", "discrepancy", "rademacher"])
def test_rules_estimate_the_noise_and_agree_between_solvers(data, rule):
    norm = 3 if rule == "rademacher" else 1
    model, direct = (fit(data, n_iter=rule, rkhs_norm=norm, solver=s) for s in ("krylov", "direct"))
    assert np.sqrt(np.mean((model.predict(data[0]) - data[2]) ** 2)) < NOISE / 2
    assert model.path_.noise_std == pytest.approx(NOISE, rel=0.1)
    assert_close(direct.predict(data[0]), model.predict(data[0]), 1e-6)


def test_gcv_warns_where_its_cap_on_the_degrees_of_freedom_binds():
    X = np.random.default_rng(0).standard_normal((100, 6))
    with pytest.warns(ConvergenceWarning, match="degrees of freedom"):
        model = kp.KernelRegressor(method="ridge", n_iter="gcv", gamma=0.3).fit(X, X[:, 0])
    assert model.path_.degrees_of_freedom[model.path_.best_index] <= 95


def test_gcv_ends_soon_after_its_minimum():
    X, y = regression_problem(2100, d=10)
    y += 0.5 * np.cos(np.arange(len(y)))
    model = kp.KernelRegressor(n_iter="gcv", solver="krylov").fit(X, y)
    assert model.path_.stop_reason == "minimum"
    assert model.n_products_ < 50
