"""The attempts that a fit makes, as `attempts_` records them."""

import copy
import gc
import weakref

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import LeaveOneOut

import kernelpath as kp
from estimator_helpers import attempts
from helpers import regression_problem
from kernelpath import _system
from kernelpath._kernels import Kernel
from kernelpath._matrices import ExactMatrix
from kernelpath._methods import Method
from kernelpath._select import loop
from kernelpath._select.judge import Judge
from kernelpath._select.problem import Fold, Problem
from kernelpath._select.rules.validation import Validation
from kernelpath._solvers import solve

X, y = regression_problem(300)
SMOOTH = np.sin(X[:, 0]) + 1e-4 * np.cos(np.arange(300))

ONE_ATTEMPT = [
    ({"solver": "krylov"}, "krylov"),
    ({"solver": "krylov", "n_iter": 200}, "krylov"),
    ({"solver": "krylov", "n_iter": "gcv"}, "krylov"),
    ({"solver": "subspace"}, "subspace"),
    ({"solver": "subspace", "n_iter": 200}, "subspace"),
    ({"solver": "dense"}, "dense"),
    ({"solver": "dense", "alpha": 1}, "dense"),
    ({"cv": LeaveOneOut()}, "dense"),
    ({"solver": "direct"}, "direct"),
    ({"n_iter": 5}, "direct"),
    ({"loss": "huber", "method": "nesterov"}, "direct"),
    ({"loss": "huber", "method": "ridge"}, "newton"),
    ({"n_components": 30}, "sketch"),
]


def fitted(X, y, **options):
    model = kp.KernelRegressor(**options).fit(X, y)
    assert sum(own.products for own in model.attempts_) == model.n_products_
    assert all(own.seconds > 0 and own.reason for own in model.attempts_)
    return model


@pytest.mark.parametrize(("options", "solver"), ONE_ATTEMPT, ids=str)
def test_a_solver_that_finishes_is_the_only_attempt(options, solver):
    model = fitted(X, y, **options)
    assert attempts(model) == [f"{solver} float64"]
    assert model.attempts_[0].reason == model.path_.stop_reason


def test_a_search_for_gamma_records_every_width():
    assert len(fitted(X, y, gamma="cv", solver="dense").attempts_) >= 3


def test_the_dense_solver_takes_over_once_products_have_cost_as_much():
    model = fitted(*regression_problem(1000, d=8), alpha=1e-6)
    assert attempts(model) == ["krylov float64", "dense float64"]
    assert "as much as the dense solver" in model.attempts_[0].reason


def test_the_users_own_limit_is_not_taken_for_that_cap():
    with pytest.warns(ConvergenceWarning, match="max_products"):
        model = fitted(*regression_problem(1000, d=8), alpha=1e-6, max_products=5)
    assert [own.reason for own in model.attempts_] == ["max_products"]


def test_a_spectrum_takes_over_from_a_cholesky_factor_that_fails():
    with pytest.warns(ConvergenceWarning, match="cannot resolve"):
        model = fitted(X, y, alpha=0, gamma=1e-3, solver="dense")
    assert attempts(model) == ["dense float64"] * 2
    assert "Cholesky" in model.attempts_[0].reason


@pytest.mark.parametrize("options", [{}, {"alpha": 0.01}], ids=str)
def test_the_recursion_follows_a_solver_that_lacks_memory(options, monkeypatch):
    monkeypatch.setattr(_system, "available_memory", lambda: 40_000)
    model = fitted(X, y, **options)
    assert attempts(model) == ["krylov float64", "direct float64"]
    assert model.attempts_[0].reason == "memory"


def test_the_recursion_fits_the_choice_of_a_rule_that_it_does_not_support():
    model = fitted(X, y, solver="direct", n_iter="gcv", method="nu")
    assert attempts(model) == ["krylov float64", "direct float64"]
    assert [own.reason for own in model.attempts_] == [model.path_.stop_reason, "given"]
    assert model.attempts_[1].products >= model.n_iter_


def test_float32_rows_go_on_in_float64_where_their_path_ends_too_soon(backend):
    model = fitted(X.astype(np.float32), SMOOTH, gamma=0.01, solver="krylov", backend=backend)
    assert attempts(model) == ["krylov float32", "krylov float64"]
    assert model.X_fit_.dtype == np.float64


@pytest.mark.parametrize(
    ("name", "gram"), [("cuda", "_cuda.matrix.DeviceGram"), ("dask", "_dask.shares.SharedGram")]
)
def test_an_attempt_frees_the_device_or_the_workers_before_the_next(name, gram, monkeypatch):
    events = []

    class StandIn:
        storage = "free"

        def __init__(self, kernel, X, Z, *others):
            self.operator = lambda: kernel.operator(X, Z)
            self.close = lambda: events.append("closed")
            events.append(X.dtype.name)

    monkeypatch.setattr(f"kernelpath.{gram}", StandIn)
    monkeypatch.setattr("kernelpath._cuda.matrix.require_cupy", lambda: None)
    fitted(X.astype(np.float32), SMOOTH, gamma=0.01, solver="krylov", backend=name)
    assert events == ["float32", "closed", "float64", "closed"]


def test_a_float64_model_that_gains_nothing_is_recorded_and_not_kept():
    model = fitted(X[:, :1].astype(np.float32), y, gamma=0.1, solver="krylov")
    assert attempts(model) == ["krylov float32", "krylov float64"]
    assert model.X_fit_.dtype == np.float32


def test_a_precomputed_kernel_is_never_widened():
    K = kp.reference.gram(X, gamma=0.01).astype(np.float32)
    model = fitted(K, SMOOTH, kernel="precomputed", solver="krylov")
    assert attempts(model) == ["krylov float32"]


@pytest.mark.parametrize("solver", ["krylov", "subspace", "dense", "direct"])
def test_a_result_keeps_neither_its_problem_nor_the_matrix_alive(solver):
    weights, K = np.ones(len(y)), ExactMatrix(Kernel.named("rbf"), X)
    problem = Problem(K, y[:, None], [Fold(weights, np.arange(60)), Fold(weights)])
    references = weakref.ref(problem), weakref.ref(K)
    gc.disable()
    try:
        result = solve(problem, Validation([Method("ridge")]), solver, None)
        del problem, K
        assert [own() for own in references] == [None, None]
    finally:
        gc.enable()
    assert result.solver == solver


@pytest.mark.parametrize("options", [options for options, _ in ONE_ATTEMPT], ids=str)
def test_no_solver_changes_a_path_that_it_has_handed_out(options, monkeypatch):
    seen = []

    def judge(path, *others):
        columns = {name: own for name, own in vars(path).items() if isinstance(own, np.ndarray)}
        seen.append((path, copy.deepcopy(columns | {"lengths": path.lengths})))
        return Judge(path, *others)

    monkeypatch.setattr(loop, "Judge", judge)
    fitted(X, y, **options)
    assert seen
    for path, columns in seen:
        for name, column in columns.items():
            np.testing.assert_array_equal(getattr(path, name), column, name)
