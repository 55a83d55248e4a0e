"""The online estimators: their recursion, their race, and chunks of any size."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import SGDRegressor

import kernelpath as kp
from estimator_helpers import classification_problem, decision_values
from helpers import KERNELS, assert_close, cauchy_kernel, kernel_options, regression_problem
from online_helpers import ONLINE, assert_same_model, feed, stream_problem

Regressor, Classifier = ONLINE


def written_out(K, Y, weights, step, decay, average, residual=None, share=0.5):
    """One candidate with an intercept: its coefficients, intercept and progressive predictions."""
    a, bias, centre = np.zeros_like(Y), np.zeros(Y.shape[1]), np.zeros(Y.shape[1])
    sum_a, sum_bias, predictions = np.zeros_like(a), np.zeros_like(bias), np.zeros_like(Y)
    for i in range(len(Y)):
        learned = (K[i] @ sum_a + sum_bias) / (i + 1) if average else K[i] @ a + bias
        predictions[i] = centre + learned
        seen = weights[: i + 1]
        if residual is None:
            centre = np.average(Y[: i + 1], axis=0, weights=seen)
        f = centre + K[i] @ a + bias
        a[i] = Y[i] - f if residual is None else residual(Y[i], f)
        a[i] *= step * (i + 1) ** -decay * weights[i] / seen.mean()
        bias = bias + a[i] * np.average(K.diagonal()[: i + 1], weights=seen) * share
        sum_a, sum_bias = sum_a + a, sum_bias + bias
    if average:
        a, bias = sum_a / (len(Y) + 1), sum_bias / (len(Y) + 1)
    return a, centre + bias, predictions


def some_weights(n):
    return np.random.default_rng(1).uniform(0.5, 2, n)


@pytest.mark.parametrize("average", [True, False])
@pytest.mark.parametrize("kernel", [*KERNELS, cauchy_kernel])
def test_without_an_intercept_it_is_the_plain_recursion(kernel, average):
    X, Y = regression_problem(270, targets=2)
    K = kp.reference.gram(X, kernel=kernel, gamma=0.3)
    options = {"step": 1 / K.diagonal().max(), "decay": 0.2, "average": average}
    model = Regressor(**kernel_options(kernel, gamma=0.3), fit_intercept=False, **options).fit(X, Y)
    expected = kp.reference.stochastic_approximation(K, Y, **options)
    assert_close(model.dual_coef_, expected, 1e-10)
    assert_close(model.predict(X), K @ expected, 1e-10)


@pytest.mark.parametrize("average", [True, False])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_regressor_against_the_recursion_written_out(kernel, average):
    (X, Y), weights = regression_problem(100, targets=2), some_weights(100)
    K = kp.reference.gram(X, kernel=kernel, gamma=0.3)
    a, intercept, predictions = written_out(K, Y + 3, weights, 0.05, 0.1, average)
    model = Regressor(**kernel_options(kernel, gamma=0.3), step=0.05, decay=0.1, average=average)
    model.fit(X, Y + 3, weights)
    assert_close(model.dual_coef_, a, 1e-11)
    assert_close(model.intercept_, intercept, 1e-11)
    errors = np.average((Y + 3 - predictions)[1:] ** 2, axis=0, weights=weights[1:])
    assert_close(model.running_error_, errors, 1e-11)


@pytest.mark.parametrize("average", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_logistic_loss_against_the_recursion_written_out(classes, average):
    (X, y), weights = classification_problem(100, classes), some_weights(100)
    link = expit if classes == 2 else lambda f: softmax(f, axis=-1)
    Y = np.eye(classes)[y][:, int(classes == 2) :]
    K = kp.reference.gram(X, gamma=0.3)
    a, intercept, f = written_out(K, Y, weights, 2.0, 0, average, lambda t, f: t - link(f))
    model = Classifier(gamma=0.3, step=2.0, average=average, loss="logistic").fit(X, y, weights)

    def probabilities(f):
        return np.hstack([1 - link(f), link(f)]) if classes == 2 else link(f)

    assert_close(model.predict_proba(X), probabilities(K @ a + intercept), 1e-11)
    assert_close(np.exp(model.predict_log_proba(X)), model.predict_proba(X), 1e-14)
    log_loss = -np.log(probabilities(f)[np.arange(100), y])
    assert_close(model.race_.loss, [np.average(log_loss[1:], weights=weights[1:])], 1e-11)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_squared_loss_fits_signs_and_races_by_the_margin(classes):
    X, y = classification_problem(100, classes)
    Y = 2 * np.eye(classes)[y] - 1
    a, _, f = written_out(kp.reference.gram(X, gamma=0.3), Y, np.ones(100), 0.5, 0, True)
    model = Classifier(gamma=0.3, step=0.5, average=True).fit(X, y)
    assert_close(model.dual_coef_, a[:, 1] if classes == 2 else a, 1e-11)
    margins = (f[Y > 0] - f.max(axis=1, where=Y < 0, initial=-np.inf))[1:] / 2
    assert_close(model.race_.loss, [np.mean(np.maximum(1 - margins, 0) ** 2)], 1e-11)
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Regressor, {}),
        (Regressor, {"kernel": "poly", "decay": 0.3}),
        (Regressor, {"kernel": "linear", "gamma": "scale", "step": "bound", "average": True}),
        (Classifier, {"class_weight": "balanced"}),
        (Classifier, {"loss": "logistic", "class_weight": {1: 3.0, 2: 0.5}}),
    ],
)
def test_chunks_of_1_and_7_and_all_give_the_same_model(kind, options):
    X, y = stream_problem(kind, 275)
    weights = some_weights(275) * (np.arange(275) % 50 != 9)
    options = {"gamma": 0.3, **options}
    whole = kind(**options).fit(X, y, weights)
    for size in (1, 7, 275):
        assert_same_model(feed(kind(**options), X, y, size, weights), whole, 1e-10)


@pytest.mark.parametrize("kind", ONLINE)
def test_the_running_error_is_that_of_predicting_and_then_learning(kind):
    (X, y), weights = stream_problem(kind, 80), some_weights(80)
    model, errors, leaders = feed(kind(gamma=0.3), X[:1], y[:1], 1, weights), [], set()
    for i in range(1, 80):
        guess = model.predict(X[[i]])[0]
        errors.append(guess != y[i] if kind is Classifier else (guess - y[i]) ** 2)
        leaders.add(model.race_.loss.argmin(axis=0).tobytes())
        model.partial_fit(X[[i]], y[[i]], sample_weight=weights[[i]])
    assert len(leaders) > 1
    assert_close(model.running_error_, np.average(errors, axis=0, weights=weights[1:]), 1e-10)


def test_each_candidate_is_the_recursion_at_its_step_and_the_best_one_predicts():
    X, Y = regression_problem(80, targets=1)
    model, K = Regressor(gamma=0.3).fit(X, Y[:, 0]), kp.reference.gram(X, gamma=0.3)
    race = model.race_
    alone = [
        written_out(K, Y, np.ones(80), step, 0, average, share=share)
        for step, average, share in zip(race.step, race.average, race.intercept_share, strict=True)
    ]
    assert_close(race.loss, [np.mean((Y - predicted)[1:] ** 2) for *_, predicted in alone], 1e-10)
    best = race.loss.argmin()
    assert (model.step_, model.average_) == (race.step[best], race.average[best])
    assert_close(model.predict(X), (K @ alone[best][0] + alone[best][1])[:, 0], 1e-10)


def test_a_level_that_wanders_fast_is_followed_by_the_intercept():
    X, y = regression_problem(500, 8)
    race = Regressor().fit(X, y + np.random.default_rng(1).standard_normal(500).cumsum()).race_
    assert race.intercept_share[race.loss.argmin()] == race.intercept_share.max() > 1


def test_averaging_wins_on_independent_rows_and_loses_on_drifting_ones():
    X, y = regression_problem(1500, 2)
    y += np.random.default_rng(1).standard_normal(1500)
    assert Regressor(step=0.3).fit(X, y).average_
    assert not Regressor(step=0.3).fit(X, y + 3 * np.sin(np.arange(1500) / 100)).average_


def test_noise_shortens_the_step_and_each_target_races_alone():
    X, y = regression_problem(600)
    Y = np.column_stack([y * 1e-6, 1e6 * np.random.default_rng(1).standard_normal(600)])
    model = Regressor().fit(X, Y)
    assert model.step_[0] > 10 * model.step_[1]
    for column, target in zip(model.predict(X).T, Y.T, strict=True):
        assert_close(column, Regressor().fit(X, target).predict(X), 1e-10)
    assert Regressor().fit(X, y[:, None]).predict(X).shape == (600, 1)


def test_a_horizon_makes_the_decay_a_constant_step():
    X, y = regression_problem()
    rule = kp.steps.finite_horizon(120, r=0.75, alpha=0.5)
    model = Regressor(horizon=120, **kp.steps.online(r=0.75, alpha=0.5)).fit(X, y)
    assert_close(model.predict(X), Regressor(**rule).fit(X, y).predict(X), 1e-12)


def test_predictions_shift_with_y_and_a_constant_is_exact():
    X, y = regression_problem()
    shifted = Regressor().fit(X, y + 1e6).predict(X)
    assert_close(shifted - 1e6, Regressor().fit(X, y).predict(X), 1e-8)
    assert (Regressor().fit(X, np.full(120, 0.1)).predict(X) == 0.1).all()


@pytest.mark.parametrize("step", ["auto", "bound", 0.2])
@pytest.mark.parametrize("kind", ONLINE)
def test_a_weight_of_0_drops_the_row_and_the_weights_scale_is_nothing(kind, step):
    X, y = stream_problem(kind)
    weights = some_weights(120) * (np.arange(120) % 3 != 0)
    kept = weights > 0
    dropped = kind(step=step).fit(X[kept], y[kept], weights[kept])
    assert_same_model(kind(step=step).fit(X, y, 1000 * weights), dropped, 1e-10)


def test_weights_move_the_fit_to_the_weighted_mean():
    y = np.arange(2000) % 2.0
    model = Regressor(gamma=1, fit_intercept=False).fit(np.zeros((2000, 1)), y, 1 + 3 * y)
    assert model.predict([[0]]) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_balanced_classes_find_more_of_a_rare_one(loss):
    X, y = regression_problem(1000, 2)
    score = y + 0.5 * np.random.default_rng(1).standard_normal(1000)
    rare = score > np.quantile(score, 0.93)
    plain, balanced = (
        Classifier(loss=loss, class_weight=weight).fit(X, rare).predict(X[rare]).mean()
        for weight in (None, "balanced")
    )
    assert plain < 0.3 < 0.7 < balanced


@pytest.mark.parametrize("step", ["auto", "bound"])
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_a_later_batch_100_times_larger_is_learned_stably(kernel, step):
    X = np.random.default_rng(0).standard_normal((1200, 2))
    X[200:1000] *= 100
    y = X @ [1.0, -2.0]
    model = Regressor(kernel=kernel, gamma=1, step=step).fit(X[:200], y[:200])
    extrapolated = np.linalg.norm(model.predict(X) - y)
    feed(model, X[200:], y[200:], 200)
    assert np.isfinite(model.race_.loss).all()
    # A cubic is far off out there, and has to unlearn that.
    limit = 0.1 * (np.linalg.norm(y) if kernel == "linear" else extrapolated)
    assert np.linalg.norm(model.predict(X) - y) < limit


def test_a_step_that_diverges_drops_out_and_leaves_the_others_alone():
    def indefinite(A, B):
        return np.where(A == B.T, 1.0, -0.05)

    X, y = np.arange(300.0)[:, None], np.ones(300)
    model = Regressor(kernel=indefinite, fit_intercept=False, average=False).fit(X, y)
    race = model.race_
    assert np.isinf(race.loss[0])
    assert np.isfinite(model.predict(X)).all()
    alone = Regressor(kernel=indefinite, fit_intercept=False, average=False, step=race.step[-1])
    assert race.loss[-1] == pytest.approx(alone.fit(X, y).running_error_, rel=1e-10)
    with pytest.raises(ValueError, match="not positive semi-definite"):
        Regressor(kernel=indefinite, fit_intercept=False, step="bound").fit(X, y)


@pytest.mark.parametrize("kind", ONLINE)
def test_a_given_step_that_diverges_is_named(kind):
    with pytest.raises(ValueError, match=r"diverged.*step=10"):
        kind(step=10).fit(*stream_problem(kind))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("kind", ONLINE)
def test_sparse_chunks_give_the_dense_model(kind, kernel):
    X, y = stream_problem(kind)
    X = X * (X > 0)  # the rows of zeros have k(x, x) = 0 under the linear kernel
    model = feed(kind(**kernel_options(kernel, gamma=0.3)), sparse.csr_matrix(X[:100]), y[:100], 7)
    model.partial_fit(X[100:], y[100:])
    assert sparse.issparse(model.X_fit_)
    assert_same_model(model, kind(**kernel_options(kernel, gamma=0.3)).fit(X, y), 1e-10)


def test_float32_points_stay_so_until_a_chunk_is_float64():
    X, y = regression_problem()
    model = feed(Regressor(gamma=0.3), X[:100].astype(np.float32), y[:100], 7)
    assert model.X_fit_.dtype == np.float32
    np.testing.assert_array_equal(model.partial_fit(X[100:], y[100:]).X_fit_[100:], X[100:])
    assert_same_model(model, Regressor(gamma=0.3).fit(X, y), 1e-5)


@pytest.mark.parametrize("kind", ONLINE)
def test_gamma_comes_from_the_first_chunk_and_fit_begins_again(kind):
    X, y = stream_problem(kind)
    model = feed(kind(gamma="scale"), X, y, 50)
    assert model.gamma_ == pytest.approx(1 / (3 * X[:50].var()))
    assert_same_model(model.fit(X[60:], y[60:]), kind().fit(X[60:], y[60:]), 0)
    before = decision_values(model, X[:5])
    X[60:] = 0
    assert_close(decision_values(model, X[:5]), before, 0)


@pytest.mark.parametrize("average", [False, True])
def test_the_benchmark_tunes_the_recursion_that_sgd_regressor_runs(average, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "bench")
    X, y = regression_problem(70)
    settings = {"eta0": 0.1, "power_t": 0.1, "alpha": 0.2}
    model, total = SGDRegressor(average=average, **settings).partial_fit(X[:1], y[:1]), 0
    for i in range(1, 70):
        total += (y[i] - model.predict(X[[i]])[0]) ** 2
        model.partial_fit(X[[i]], y[[i]])
    columns = (np.array([value]) for value in settings.values())
    errors = importlib.import_module("streams")._sgd_errors(X, y, *columns)
    assert errors[int(average), 0] == pytest.approx(total, rel=1e-9)
