"""One given alpha, by conjugate gradients that landmarks precondition."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import kernelpath as kp
from helpers import assert_close, cauchy_kernel, regression_problem
from kernelpath._select import accuracy
from kernelpath._solvers import preconditioned
from kernelpath.reference import gram

X, Y = regression_problem(700, d=5, targets=2)
NEW, NEW_Y = regression_problem(50, d=5, targets=2, seed=1)
WEIGHTS = np.arange(700) % 4 * 1.5


@pytest.fixture(autouse=True)
def on_few_rows(monkeypatch):
    monkeypatch.setattr(accuracy, "SMALL_ROWS", 100)


def ridge(**options):
    return kp.KernelRegressor(**{"solver": "krylov", "gamma": 0.2, "alpha": 0.01} | options)


def exact(K, Y, alpha, weights):
    roots, mean = np.sqrt(weights)[:, None], np.average(Y, 0, weights)
    return roots * np.linalg.solve(roots * K * roots.T + alpha * np.eye(len(K)), roots * (Y - mean))


def precisions(model):
    return [attempt.precision for attempt in model.attempts_]


@pytest.mark.parametrize(
    ("kernel", "precision"),
    [("rbf", "float32"), ("matern12", "float32"), ("laplacian", "float32"), ("poly", "float64")],
)
@pytest.mark.parametrize("weights", [np.ones(700), WEIGHTS])
def test_it_gives_the_exact_coefficients(kernel, precision, weights):
    model = ridge(kernel=kernel).fit(X, Y, weights)
    K = gram(X, kernel=kernel, gamma=0.2)
    assert_close(model.dual_coef_, expected := exact(K, Y, 0.01, weights), 1e-6)
    assert_close(model.predict(X) - model.intercept_, K @ expected, 1e-7)
    assert precisions(model) == [precision]
    errors = np.average((model.predict(X) - Y) ** 2, 0, weights)
    assert_close(model.path_.training_error[0], errors, 1e-6)
    assert_close(next(model.staged_predict(NEW)), model.predict(NEW), 1e-12)


def test_landmarks_save_most_of_the_products(monkeypatch):
    fewer = ridge(gamma=0.05).fit(X, Y[:, 0]).n_products_
    monkeypatch.setattr(preconditioned, "MOST_TARGETS", 0)
    assert fewer < ridge(gamma=0.05).fit(X, Y[:, 0]).n_products_ / 2


def test_other_kinds_of_rows():
    expected, K = ridge().fit(X, Y).predict(NEW), gram(X, gamma=0.2)
    assert_close(ridge().fit(sparse.csr_array(X), Y).predict(NEW), expected, 1e-7)
    assert_close(ridge().fit(X.astype(np.float32), Y).predict(NEW), expected, 2e-3)
    stored = ridge(kernel="precomputed", gamma="spread").fit(K, Y)
    assert_close(next(stored.staged_predict(gram(NEW, X, gamma=0.2))), expected, 1e-7)
    own = ridge(kernel=cauchy_kernel, gamma="spread").fit(X, Y)
    assert_close(own.dual_coef_, exact(cauchy_kernel(X, X), Y, 0.01, np.ones(700)), 1e-6)


def test_validation_rows_and_constant_targets():
    targets, truth = (np.column_stack([own, np.full(len(own), 3.0)]) for own in (Y, NEW_Y))
    model = ridge().fit(X, 1e100 * targets, X_val=NEW, y_val=1e100 * truth)
    errors = np.mean((model.predict(NEW) - 1e100 * truth) ** 2, axis=0)
    assert_close(model.path_.validation_error[0], errors, 1e-9)
    assert not model.dual_coef_[:, 2].any()


def test_a_tiny_alpha_goes_on_in_float64():
    model = ridge(alpha=1e-6).fit(X, Y[:, 0])
    assert precisions(model) == ["float32", "float64"]
    expected = exact(gram(X, gamma=0.2), Y[:, :1], 1e-6, np.ones(700))[:, 0]
    assert_close(model.dual_coef_, expected, 1e-5)


def test_max_products_binds_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="Raise max_products"):
        assert ridge(max_products=4).fit(X, Y).n_products_ == 4


def test_an_indefinite_matrix_is_refused():
    with pytest.raises(ValueError, match="indefinite"):
        ridge(kernel="precomputed", gamma="spread").fit(np.cos(X @ X.T) + 2 * np.eye(700), Y)
