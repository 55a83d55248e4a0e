"""Quick searches that take a cheaper route, against the dense solver."""

import numpy as np
import pytest

import kernelpath as kp
from estimator_helpers import attempts
from helpers import regression_problem
from kernelpath._solvers.subspace import SubspaceSolver

(X, NEW), (y, NEW_Y) = (np.split(part, [500]) for part in regression_problem(600, d=5))
WEIGHTS = np.random.default_rng(0).integers(0, 4, 500) * 0.7


@pytest.fixture(autouse=True)
def _as_on_many_rows(monkeypatch):
    for name, value in {
        "_select.accuracy.SMALL_ROWS": 100,
        "_solvers.landmark_costs.MOST_LANDMARKS": 64,
        "_solvers.lanczos.CHEAP_PRODUCTS": 20,
        "_solvers.subspace.CHEAP_PRODUCTS": 20,
        "_solvers.plan.LEAST_MIXED_SECONDS": 0,
    }.items():
        monkeypatch.setattr(f"kernelpath.{name}", value)


def check(X, y, weights=None, *, fit=None, solver="krylov", **options):
    """The choice is as good as the whole path's, and the kept model is the one that it names."""
    model = kp.KernelRegressor(solver=solver, **options).fit(X, y, weights, **fit or {})
    whole = kp.KernelRegressor(solver="dense", **options).fit(X, y, weights, **fit or {})
    lowest = whole.path_.validation_error.min()
    assert model.path_.validation_error.min() == pytest.approx(lowest, rel=0.01)
    chosen = {"method": model.method_, "alpha": model.alpha_}
    chosen |= {} if model.alpha_ else {"n_iter": model.n_iter_, "step": model.step_}
    exact = kp.KernelRegressor(solver="dense", **options | chosen).fit(X, y, weights)
    misses = np.square(model.predict(X) - exact.predict(X))
    assert np.average(misses, weights=weights) < 0.02**2 * lowest  # as docs/solvers.md promises
    return model


def test_a_long_lanczos_search_computes_in_float32_and_predicts_in_float64():
    model = check(X + 1.7e9, y, WEIGHTS, gamma=0.2)
    assert attempts(model) == ["krylov float32"]
    assert model.X_fit_.dtype == model.predict(NEW).dtype == np.float64


def test_the_kept_model_takes_the_products_that_its_own_limit_needs(monkeypatch):
    """With no products to spare, ten times that limit leaves an error of 3.6% here."""
    monkeypatch.setattr("kernelpath._solvers.lanczos.ROWS_IN_A_LOOK", 1)
    smooth = np.sin(X).sum(axis=1) + 0.05 * np.cos(np.arange(500) ** 2)
    check(X, smooth, kernel="matern32", method="nu")


def test_a_block_that_finds_many_eigenvalues_in_few_products_has_no_cheap_path(monkeypatch):
    monkeypatch.setattr("kernelpath._solvers.lanczos.CHEAP_PRODUCTS", 100)
    Y = np.sin(X @ np.random.default_rng(0).normal(0, 0.5, (5, 8))) + 0.3 * np.cos(y * 1e3)[:, None]
    model = kp.KernelRegressor(solver="krylov", gamma=0.05).fit(X, Y)
    assert attempts(model) == ["krylov float32"]


def test_lanczos_goes_on_in_float64_past_the_end_of_float32():
    model = check(X[:, :2], np.sin(X[:, 0]) + 1e-3 * np.cos(np.arange(500)), gamma=0.05)
    assert attempts(model) == ["krylov float32", "krylov float64"]
    assert "float32" in model.attempts_[0].reason


def test_a_lanczos_model_that_float64_does_not_confirm_is_fitted_again(monkeypatch):
    monkeypatch.setattr("kernelpath._solvers.precision.SINGLE_WIDTHS", np.inf)
    model = check(X + 3e6 * np.sign(X[:, :1]), y, gamma=0.1)
    assert attempts(model) == ["krylov float32", "krylov float64"]
    assert "rounding showed" in model.attempts_[0].reason


def test_a_search_for_gamma_finishes_only_widths_that_may_be_kept(monkeypatch):
    options = {"gamma": "cv", "solver": "subspace", "tol": 1e-4}
    finished, finish = set(), SubspaceSolver._finish

    def noted(solver, choice):
        finished.add(float(np.mean(solver.problem.K.kernel.gamma)))
        return finish(solver, choice)

    monkeypatch.setattr(SubspaceSolver, "_finish", noted)
    hasty = kp.KernelRegressor(**options).fit(X, y)
    # The second width is too narrow, so no product goes to its kept model.
    assert hasty.attempts_[0].gamma in finished
    assert hasty.attempts_[1].gamma not in finished
    monkeypatch.setattr("kernelpath._select.judge.BEATEN", np.inf)
    patient = kp.KernelRegressor(**options).fit(X, y)
    assert hasty.gamma_ == pytest.approx(patient.gamma_, rel=0.05)
    assert patient.attempts_[1].gamma in finished
    assert hasty.attempts_[1].products < patient.attempts_[1].products
    assert hasty.n_products_ < patient.n_products_
    check(X, y, gamma=hasty.gamma_)


def test_a_narrower_width_starts_with_the_landmarks_of_a_wider_one(monkeypatch):
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.MOST_LANDMARKS", 400)
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.FIRST_LANDMARKS_COST", 0)
    monkeypatch.setattr("kernelpath._solvers.landmark_costs.STEP_SECONDS", 1)
    monkeypatch.setattr("kernelpath._select.judge.BEATEN", np.inf)  # which saves products too
    searched = kp.KernelRegressor(gamma="cv", solver="subspace").fit(X, y)
    wider = kp.KernelRegressor(solver="subspace").fit(X, y)
    narrower = kp.KernelRegressor(gamma=3 * wider.gamma_, solver="subspace").fit(X, y)
    first, second = searched.attempts_[:2]
    assert first.products == wider.n_products_
    assert second.products < narrower.n_products_


def extrapolation(seed, k, noise):
    """Rows with little noise, and validation rows that lie twice as far out."""
    rng = np.random.default_rng(seed)
    X, far = rng.standard_normal((900, 5)), 2 * rng.standard_normal((300, 5))
    W = 1.3 / 5**0.5 * rng.standard_normal((5, k))
    Y = np.sin(X @ W) + noise * rng.standard_normal((900, k))
    return X, Y, {"X_val": far, "y_val": np.sin(far @ W)}


def validation_mse(model, fit):
    return np.square(model.predict(fit["X_val"]) - fit["y_val"]).mean(axis=0)


@pytest.mark.parametrize(("seed", "k", "noise"), [(0, 1, 1e-3), (2, 4, 1e-3), (3, 4, 1e-2)])
def test_lanczos_finds_the_best_model_for_rows_that_magnify_its_error(seed, k, noise):
    X, Y, fit = extrapolation(seed, k, noise)
    model, whole = (
        kp.KernelRegressor(solver=solver, gamma=0.15).fit(X, Y, **fit)
        for solver in ("krylov", "dense")
    )
    assert validation_mse(model, fit) == pytest.approx(validation_mse(whole, fit), rel=0.02)


@pytest.mark.parametrize("solver", ["krylov", "subspace"])
def test_noise_in_the_training_rows_alone_does_not_blur_the_validation_error(solver, rng):
    """Each row comes twice, with opposite noise that is far larger than the validation error."""
    twice, noise = np.r_[X, X], 1000 * rng.standard_normal(500)
    fit = {"X_val": NEW, "y_val": NEW_Y}
    model, whole = (
        kp.KernelRegressor(solver=own, gamma=0.2).fit(twice, np.r_[y + noise, y - noise], **fit)
        for own in (solver, "dense")
    )
    assert validation_mse(model, fit) == pytest.approx(validation_mse(whole, fit), rel=0.01)
    assert model.path_.validation_error.min() == pytest.approx(validation_mse(model, fit), rel=0.01)


@pytest.mark.parametrize(
    ("noise", "expected"),
    [(0, ["subspace float32", "krylov float32"]), (1, ["subspace float32"])],
)
def test_auto_leaves_a_rough_kernels_interpolation_to_lanczos(noise, expected, monkeypatch, rng):
    monkeypatch.setattr(SubspaceSolver, "cost", staticmethod(lambda *_: 0))
    monkeypatch.setattr("kernelpath._solvers.plan._may_be_dense", lambda _: False)
    targets = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + noise * rng.standard_normal(500)
    model = check(X, targets, solver="auto", kernel="matern12", gamma=0.2)
    assert attempts(model) == expected
