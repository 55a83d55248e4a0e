"""The Huber and logistic losses against plain NumPy, and the options that they refuse."""

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

import kernelpath as kp
from estimator_helpers import classification_problem, decision_values, estimator_problem
from helpers import assert_close, regression_problem, top_eigenvalue
from kernelpath import _core

OTHER_LOSSES = [(kp.KernelRegressor, "huber"), (kp.KernelClassifier, "logistic")]
both_searches = pytest.mark.parametrize("method", ["auto", "nesterov"])


def test_huber_formulas_with_a_delta_for_each_target(rng):
    Y, F = 2 * rng.standard_normal((2, 50, 6))
    loss, delta, R = _core.HuberLoss(np.array([0.5, 2.0])), np.tile([0.5, 2.0], 3), Y - F
    expected = np.where(abs(R) <= delta, R**2, 2 * delta * abs(R) - delta**2)
    assert_close(loss.value(Y, F), expected, 1e-15)
    assert_close(loss.residual(Y, F), np.clip(R, -delta, delta), 0)


@pytest.mark.parametrize("size", [1, 30, 1e4, 1e300])
def test_logistic_formulas(rng, size):
    Y, F = rng.choice([-1.0, 1.0], (50, 2)), size * rng.standard_normal((50, 2))
    loss = _core.LogisticLoss()
    np.testing.assert_allclose(loss.value(Y, F), np.logaddexp(0, -Y * F), 1e-14, 1e-300)
    np.testing.assert_allclose(loss.residual(Y, F), Y * expit(-Y * F), 1e-14, 1e-300)


@pytest.mark.parametrize("size", [1, 30, 1e4, 1e300])
def test_multinomial_formulas_keep_the_fits_apart(rng, size):
    truth, F = np.eye(3)[rng.integers(3, size=(50, 2))], size * rng.standard_normal((50, 2, 3))
    arguments = 2 * truth.reshape(50, 6) - 1, F.reshape(50, 6)
    loss, expected = _core.MultinomialLoss(3), logsumexp(F, axis=2) - (truth * F).sum(axis=2)
    assert_close(loss.value(*arguments), np.repeat(expected, 3, axis=1), 1e-14)
    assert_close(loss.residual(*arguments), (truth - softmax(F, axis=2)).reshape(50, 6), 1e-14)


@pytest.mark.parametrize(
    ("loss", "shape"),
    [
        (_core.LogisticLoss(), (3, 4)),
        (_core.MultinomialLoss(3), (2, 4)),
        (_core.MultinomialLoss(0), (2, 4)),
        (_core.HuberLoss(np.empty(0)), (2, 4)),
    ],
)
def test_the_core_refuses_shapes_that_do_not_fit(loss, shape):
    with pytest.raises(ValueError, match="one shape"):
        loss.value(np.ones((2, 4)), np.ones(shape))


@pytest.mark.parametrize("method", ["gd", "nesterov"])
@pytest.mark.parametrize("classes", [None, 2, 4], ids=["huber", "binary", "multinomial"])
def test_iterates_match_a_plain_loop(rng, classes, method):
    options = {"method": method, "n_iter": 25, "gamma": 0.4}
    if classes is None:
        X, y = regression_problem(targets=2)
        y *= [3, 100]
        model = kp.KernelRegressor(loss="huber", huber_delta=1.5, **options)
        curvature, residual = 1, lambda F: np.clip(y - F, -1.5, 1.5)
    else:
        X, y = classification_problem(classes=classes)
        model = kp.KernelClassifier(loss="logistic", **options)
        curvature, residual = {
            2: (1 / 4, lambda F: y[:, None] - expit(F)),
            4: (1 / 2, lambda F: np.eye(4)[y] - softmax(F, axis=1)),
        }[classes]
    p, K = rng.dirichlet(np.ones(len(y))), rbf_kernel(X, gamma=0.4)
    model.fit(X, y, sample_weight=p)
    assert 0.9 < model.step_ * curvature * top_eigenvalue(K, p) <= 1

    c = previous = np.zeros_like(model.dual_coef_.reshape(len(y), -1))
    assert_close(p @ residual(c + model.intercept_), c[0], 1e-10, "the best constant", scale=1)
    for t in range(25):
        ahead = c + (max(t - 1, 0) / (t + 3) if method == "nesterov" else 0) * (c - previous)
        previous, c = c, ahead + model.step_ * p[:, None] * residual(K @ ahead + model.intercept_)
    assert_close(model.dual_coef_.reshape(c.shape), c, 1e-10)


@pytest.mark.parametrize(("kind", "loss"), OTHER_LOSSES)
@pytest.mark.parametrize(
    "options",
    [
        *({"method": name} for name in ("nu", "heavy_ball")),
        *({"n_iter": name} for name in ("gcv", "discrepancy", "rademacher")),
        {"method": "nu", "n_iter": 5},
        {"solver": "krylov"},
    ],
    ids=str,
)
def test_least_squares_options_are_refused(kind, loss, options):
    with pytest.raises(ValueError, match=f'^{next(iter(options))}.* needs loss="squared".*{loss}'):
        kind(loss=loss, **options).fit(*estimator_problem(kind))


@pytest.mark.parametrize(
    "model",
    [
        kp.KernelRegressor(loss="logistic"),
        kp.KernelClassifier(loss="huber"),
        *(kp.KernelRegressor(huber_delta=delta) for delta in (0, np.nan, "mad", None)),
    ],
    ids=str,
)
def test_unknown_losses_and_bad_deltas(model):
    with pytest.raises(ValueError, match=r"^(loss|huber_delta)"):
        model.fit(*classification_problem())


@pytest.mark.parametrize(("kind", "loss"), OTHER_LOSSES)
def test_a_search_uses_ridge_unless_the_solver_is_direct(kind, loss, backend):
    X, y = estimator_problem(kind)
    for solver, method in {"auto": "ridge", "newton": "ridge", "direct": "nesterov"}.items():
        model = kind(loss=loss, solver=solver, backend=backend).fit(X, y)
        assert (model.method_, model.path_.stop_reason) == (method, "minimum")
        named = clone(model).set_params(method=method).fit(X, y)
        np.testing.assert_array_equal(model.dual_coef_, named.dual_coef_)


@pytest.mark.parametrize(("kind", "loss"), OTHER_LOSSES)
def test_the_choice_of_nesterovs_walk_can_be_passed_back(kind, loss, backend):
    X, y = estimator_problem(kind)
    model = kind(loss=loss, method="nesterov", backend=backend).fit(X, y)
    assert (model.method_, model.path_.stop_reason) == ("nesterov", "minimum")
    again = clone(model).set_params(method="nesterov", n_iter=model.n_iter_).fit(X, y)
    assert_close(again.dual_coef_, model.dual_coef_, 1e-10)

    staged = getattr(model, "staged_decision_function", model.staged_predict)
    early = again.set_params(n_iter=model.path_.iteration[3]).fit(X, y)
    assert_close(list(staged(X))[3], decision_values(early, X), 1e-10)


@pytest.mark.parametrize(("kind", "loss"), OTHER_LOSSES)
def test_a_step_that_is_far_too_large_raises(kind, loss):
    X, y = estimator_problem(kind)
    step = kind(loss=loss, n_iter=1).fit(X, y).step_
    with pytest.raises(ValueError, match=r"diverged.*step"):
        kind(loss=loss, n_iter=200, step=100 * step).fit(X, y)


def test_huber_with_an_enormous_delta_is_least_squares():
    X, y = regression_problem()
    huber = kp.KernelRegressor(loss="huber", huber_delta=1e300, method="nesterov").fit(X, y)
    squared = kp.KernelRegressor(method="nesterov", solver="direct").fit(X, y)
    assert squared.huber_delta_ is None
    assert_close(huber.predict(X), squared.predict(X), 1e-10)
    assert_close(huber.path_.validation_error, squared.path_.validation_error, 1e-10)


def test_automatic_delta_counts_weights_as_repeats(rng):
    X, y = regression_problem(targets=2)
    counts = rng.integers(4, size=len(y))
    model = kp.KernelRegressor(loss="huber", n_iter=10).fit(X, y, sample_weight=counts)
    X_long, y_long = np.repeat(X, counts, axis=0), np.repeat(y, counts, axis=0)
    deviation = np.median(abs(y_long - np.median(y_long, axis=0)), axis=0)
    assert_close(model.huber_delta_, 1.345 * 1.4826 * deviation, 1e-12)
    assert_close(model.predict(X), clone(model).fit(X_long, y_long).predict(X), 1e-10)


def test_huber_fits_targets_that_are_mostly_or_wholly_one_value():
    X, _ = regression_problem(300, d=1)
    y = np.column_stack([np.maximum(X[:, 0] - 0.3, 0), np.full(300, 7.0)])
    model = kp.KernelRegressor(loss="huber", method="nesterov", n_iter=200).fit(X, y)
    assert_close(model.predict(X)[:, 0], y[:, 0], 0.1)
    assert (model.predict(X)[:, 1] == 7).all()


@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
@both_searches
def test_huber_follows_the_units_of_y(factor, shift, method):
    X, y = regression_problem()
    model, moved = (
        kp.KernelRegressor(loss="huber", method=method).fit(X, t) for t in (y, y * factor + shift)
    )
    assert (moved.n_iter_, moved.alpha_) == (model.n_iter_, model.alpha_)
    assert_close((moved.predict(X) - shift) / factor, model.predict(X), 1e-7)


@pytest.mark.parametrize("gamma", ["scale", "cv"])
@both_searches
def test_huber_does_not_care_how_far_out_the_outliers_are(rng, gamma, method):
    X = rng.standard_normal((200, 2))
    y = np.sin(3 * X[:, 0]) + 0.2 * rng.standard_normal(200)
    outliers = np.arange(200) % 20 == 0
    near, far = (
        kp.KernelRegressor(loss="huber", method=method, gamma=gamma).fit(X, y + size * outliers)
        for size in (100, 1e9)
    )
    assert near.score(X, y) > 0.7
    assert_close(far.predict(X), near.predict(X), 1e-3)
    # The path still reports the whole loss: a twentieth of the rows, at a slope of 2 delta.
    assert far.path_.validation_error.min() == pytest.approx(1e8 * far.huber_delta_)


def test_huber_beats_least_squares_on_corrupted_targets(load_data, rng):
    X, y, X_test, y_test = load_data("kin8nm", 1000, 1000)
    y[::20] += rng.choice([-10, 10], 50)
    huber, squared = (
        np.mean((kp.KernelRegressor(loss=loss).fit(X, y).predict(X_test) - y_test) ** 2) ** 0.5
        for loss in ("huber", "squared")
    )
    assert huber < 0.75 * squared


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("options", [{}, {"method": "nesterov"}, {"tol": 1e-8}], ids=str)
def test_probabilities_are_close_to_the_true_ones(rng, classes, options):
    X = rng.standard_normal((1500, 2))
    true = softmax(1.5 * np.sin(X @ rng.standard_normal((2, classes))), axis=1)
    y = (rng.random((1500, 1)) > true.cumsum(axis=1)).sum(axis=1)
    model = kp.KernelClassifier(loss="logistic", **options).fit(X[:700], y[:700])
    found = model.predict_proba(X[700:])
    assert_close(found.sum(axis=1), np.ones(800), 1e-12)
    assert_close(model.predict_log_proba(X[700:]), np.log(found), 1e-12)
    np.testing.assert_array_equal(found.argmax(axis=1), model.predict(X[700:]))
    assert abs(found - true[700:]).mean() < 0.06
    if options:  # a default search's path is inexact, and only its kept model is polished
        training = model.path_.training_error[model.path_.best_index]
        assert training == pytest.approx(log_loss(y[:700], model.predict_proba(X[:700])))


@pytest.mark.parametrize("classes", [2, 3])
@both_searches
def test_the_logistic_search_ends_on_separable_classes(rng, classes, method):
    y = np.arange(90) % classes
    X = 10 * np.eye(3)[y] + rng.standard_normal((90, 3))
    model = kp.KernelClassifier(loss="logistic", method=method).fit(X, y)
    assert model.n_products_ < 1000
    assert model.predict_proba(X)[np.arange(90), y].min() > 0.99


def test_probabilities_without_folds_belong_to_the_fitted_logistic_loss():
    assert hasattr(kp.KernelClassifier(loss="logistic", n_iter=2), "predict_proba")
    model = kp.KernelClassifier(n_iter=2).fit(*classification_problem())
    assert not hasattr(model.set_params(loss="logistic"), "predict_proba")


@both_searches
def test_the_choices_for_several_targets_can_be_passed_back(method):
    X, y = regression_problem(targets=2)
    model = kp.KernelRegressor(loss="huber", method=method).fit(X, y)
    choices = {"method": model.method_, "n_iter": model.n_iter_, "alpha": model.alpha_}
    assert_close(clone(model).set_params(**choices).fit(X, y).predict(X), model.predict(X), 1e-10)
