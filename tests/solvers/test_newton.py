"""Ridge with the logistic and Huber's loss, by its defining equation and against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit, huber, softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

import kernelpath as kp
from estimator_helpers import classification_problem, decision_values, estimator_problem
from helpers import assert_close, regression_problem

LOSSES = [(kp.KernelRegressor, "huber"), (kp.KernelClassifier, "logistic")]


def residuals(model, X, y):
    f = decision_values(model, X)
    if isinstance(model, kp.KernelRegressor):
        return np.clip(y - f, -model.huber_delta_, model.huber_delta_)
    return y - expit(f) if f.ndim == 1 else np.eye(f.shape[1])[y] - softmax(f, axis=1)


def assert_optimal(model, X, y, weights, tolerance=1e-6):
    """alpha c = weight x residual, and a free intercept leaves residuals that sum to 0."""
    pulls = (weights * residuals(model, X, y).T).T
    assert_close(model.alpha_ * model.dual_coef_, pulls, tolerance)
    if model.fit_intercept == "free":
        assert abs(pulls.sum(axis=0)).max() < tolerance * abs(pulls).sum()


@pytest.mark.parametrize("intercept", [True, "free"])
@pytest.mark.parametrize("alpha", [1e-3, 3.0])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_given_alpha_solves_its_equation(classes, alpha, intercept, rng):
    X, y = classification_problem(150, classes) if classes else regression_problem(150, targets=2)
    model = kp.KernelClassifier(loss="logistic")
    model = model if classes else kp.KernelRegressor(loss="huber", huber_delta=0.05)
    weights = rng.integers(3, size=150)
    model.set_params(alpha=alpha, fit_intercept=intercept).fit(X, y, weights)
    assert (model.solver_, model.method_ if classes else model.method_[0]) == ("newton", "ridge")
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize("seed", range(6))
def test_a_stall_is_not_taken_for_the_solution(seed):
    """A rough kernel that interpolates all but its outliers, under weights far apart."""
    rng = np.random.default_rng(seed)
    X, weights = rng.standard_normal((300, 10)), np.exp(3 * rng.standard_normal(300))
    y = np.sin(2 * X[:, 0]) + 0.3 * rng.standard_cauchy(300)
    model = kp.KernelRegressor(kernel="matern12", loss="huber", huber_delta=0.1, alpha=1e-4)
    assert_optimal(model.fit(X, y, weights), X, y, weights, 1e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_linear_kernel_is_logistic_regression(classes, form, rng):
    (X, y), weights = classification_problem(200, classes), rng.random(200)
    ours = kp.KernelClassifier(kernel="linear", loss="logistic", alpha=0.5)
    theirs = LogisticRegression(C=2, tol=1e-12, solver="newton-cg").fit(X + 2, y, weights)
    ours.fit(form(X + 2), y, weights)
    assert_close(ours.coef_, theirs.coef_, 1e-6)
    assert_close(ours.predict_proba(form(X)), theirs.predict_proba(X), 1e-6)


@pytest.mark.parametrize(("kind", "loss"), LOSSES)
def test_a_search_shows_the_true_curve_and_keeps_the_exact_model(kind, loss, backend):
    X, y = estimator_problem(kind, 200)
    model = kind(loss=loss, method="ridge", cv=KFold(4), backend=backend).fit(X, y)
    tight = clone(model).set_params(tol=1e-8).fit(X, y)
    assert (model.path_.stop_reason, model.alpha_) == ("minimum", tight.alpha_)
    assert model.n_products_ < tight.n_products_ / 2
    rows = model.path_.best_index + 2
    np.testing.assert_allclose(
        model.path_.validation_error[:rows], tight.path_.validation_error[:rows], rtol=0.01
    )
    assert_optimal(model, X, y, np.ones(200))


def test_a_fold_s_error_is_that_of_a_fit_to_its_rows():
    X, y = regression_problem(120)
    model = kp.KernelRegressor(loss="huber", huber_delta=0.1, gamma=0.3, tol=1e-8)
    path = clone(model).set_params(method="ridge", cv=KFold(3)).fit(X, y).path_
    alone = model.set_params(alpha=path.alpha[6]).fit(X[40:], y[40:], X_val=X[:40], y_val=y[:40])
    assert path.fold_errors[6, 0] == pytest.approx(alone.path_.validation_error[0], rel=1e-6)


@pytest.mark.parametrize(("kind", "loss"), LOSSES)
def test_stages_and_other_forms_of_the_matrix_agree(kind, loss):
    X, y = estimator_problem(kind, 80)
    exact, K = kind(loss=loss, method="ridge", gamma=0.5).fit(X, y), kp.reference.gram(X, gamma=0.5)
    sketched = clone(exact).set_params(centers=X).fit(X, y)
    stored = kind(loss=loss, method="ridge", kernel="precomputed").fit(K, y)
    first = clone(exact).set_params(alpha=exact.path_.alpha[3]).fit(X, y)
    for model, points in ((exact, X), (sketched, X), (stored, K)):
        assert_close(decision_values(model, points), decision_values(exact, X), 1e-5)
        stages = list(getattr(model, "staged_decision_function", model.staged_predict)(points))
        assert_close(stages[3], decision_values(first, X), 1e-6 if model is exact else 0.02)


def test_a_search_goes_past_a_plateau(rng):
    X = rng.uniform(-1, 1, (400, 2))
    y = (X[:, 0] * X[:, 1] > 0) ^ (rng.random(400) < 0.05)
    assert (
        kp.KernelClassifier(loss="logistic", method="ridge", gamma=1e-3).fit(X, y).score(X, y)
        > 0.85
    )


def reweighted_errors(model, K, y, n, alphas):
    """The error past row n at each alpha, by dense reweighted least squares on the rows before."""
    is_huber, c, b = model.loss == "huber", np.zeros(n), model.intercept_
    for alpha in alphas:
        for _ in range(8):
            f = K[:n, :n] @ c
            if is_huber:
                w, z = np.minimum(model.huber_delta_ / abs(y[:n] - f - b), 1), y[:n] - b
            else:
                w = np.maximum(expit(f + b) * expit(-f - b), 1e-9)
                z = f + (y[:n] - expit(f + b)) / w
            c = np.linalg.solve(K[:n, :n] + np.diag(alpha / w), z)
        f = K[n:, :n] @ c + b
        if is_huber:
            yield 2 * huber(model.huber_delta_, y[n:] - f).mean()
        else:
            yield np.logaddexp(0, np.where(y[n:], -f, f)).mean()


@pytest.mark.parametrize(("kind", "loss", "d", "seed"), [(*LOSSES[0], 5, 4), (*LOSSES[1], 3, 0)])
def test_a_search_passes_the_false_minimum_of_clusters(kind, loss, d, seed):
    """The slopes and curvatures within the clusters are of no use, and the cubes explain y."""
    rng = np.random.default_rng(seed)
    Z, which = rng.standard_normal((900, d)), rng.integers(3, size=900)
    X = Z + 20 * rng.standard_normal((3, d))[which]
    y = Z[:, 0] ** 3 / 2 - 1.5 * Z[:, 0] + which / 2 + 0.2 * rng.standard_normal(900)
    y = y if loss == "huber" else y > 0.5
    model = kind(loss=loss, gamma="scale").fit(X[:500], y[:500], X_val=X[500:], y_val=y[500:])
    K, path = kp.reference.gram(X, gamma=model.gamma_), model.path_
    errors = reweighted_errors(model, K, y, 500, path.alpha[0] / 4.0 ** np.arange(22))
    assert path.validation_error.min() < 1.02 * min(errors)


def test_a_search_ends_once_a_rough_kernel_interpolates(rng):
    X = rng.standard_normal((200, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.standard_normal(200)
    assert kp.KernelRegressor(loss="huber", kernel="matern12").fit(X, y).n_products_ < 300


@pytest.mark.parametrize(("d", "digits"), [(1, 7), (1, 5), (3, 3)])
@pytest.mark.parametrize(("kind", "loss"), LOSSES)
def test_a_matrix_of_few_digits_is_searched_like_the_exact_one(kind, loss, d, digits, rng):
    X = rng.standard_normal((200, d))
    K, y = kp.reference.gram(X), np.sin(2 * X[:, 0]) + 0.3 * rng.standard_normal(200)
    y = y if loss == "huber" else y > 0
    exact, rounded = (
        kind(loss=loss, kernel="precomputed", cv=3).fit(own, y) for own in (K, K.round(digits))
    )
    assert rounded.path_.validation_error.min() < 1.02 * exact.path_.validation_error.min()
    assert rounded.score(K.round(digits), y) > exact.score(K, y) - 0.02
    assert rounded.n_products_ < 300


@pytest.mark.parametrize("kernel", ["poly", lambda A, B: 1.0 * (cdist(A, B) < 2)])
def test_an_indefinite_kernel_is_not_taken_for_a_rounded_one(kernel):
    options = {} if callable(kernel) else {"coef0": -1.0}
    with pytest.raises(ValueError, match="indefinite"):
        kp.KernelRegressor(loss="huber", kernel=kernel, **options).fit(*regression_problem())


def test_targets_may_mix_methods():
    X, Y = regression_problem(targets=2)
    model = kp.KernelRegressor(loss="huber", huber_delta=0.1)
    both = clone(model).set_params(method=["ridge", "gd"], alpha=[0.5, None], n_iter=[None, 7])
    for j, options in enumerate([{"alpha": 0.5}, {"n_iter": 7}]):
        alone = clone(model).set_params(**options).fit(X, Y[:, j])
        assert_close(both.fit(X, Y).predict(X)[:, j], alone.predict(X), 1e-6)


@pytest.mark.parametrize("options", [{"alpha": 1e-3}, {"method": "ridge"}], ids=str)
def test_a_limit_on_the_products_warns(options):
    model = kp.KernelClassifier(loss="logistic", max_products=9, **options)
    with pytest.warns(ConvergenceWarning, match="max_products"):
        model.fit(*classification_problem())
    assert model.n_products_ <= 9


def test_a_given_alpha_cannot_run_for_ever(monkeypatch):
    monkeypatch.setattr("kernelpath._solvers.newton.MOST_NEWTON_PRODUCTS", 3)
    with pytest.warns(ConvergenceWarning, match="Raise max_products"):
        kp.KernelClassifier(loss="logistic", alpha=1e-3).fit(*classification_problem())


def test_a_kernel_of_zeros_leaves_the_intercept():
    X, y = classification_problem(90)
    model = kp.KernelClassifier(loss="logistic", kernel="linear", alpha=1.0).fit(0 * X, y)
    assert_close(model.predict_proba(X), np.full((90, 3), 1 / 3), 1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "newton", "alpha": 1.0},
        {"solver": "newton", "loss": "huber", "method": "nesterov"},
        {"solver": "direct", "loss": "huber", "method": "ridge"},
    ],
    ids=str,
)
def test_a_solver_that_cannot_serve_is_refused(options):
    with pytest.raises(ValueError, match=f'^solver="{options["solver"]}".*solver="auto"'):
        kp.KernelRegressor(**options).fit(*regression_problem())
