"""`scoring=` beside what scikit-learn's own searches do with it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss, mean_poisson_deviance
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score

import kernelpath as kp
from estimator_helpers import classification_problem
from helpers import assert_close, regression_problem

R, C = kp.KernelRegressor, kp.KernelClassifier


def error_on_the_right(model, X, y):
    """It reads X, and predicts some of its rows."""
    right = np.asarray(X.toarray() if sparse.issparse(X) else X)[:, 0] > 0.01
    return -np.abs(model.predict(X[right]) - y[right]).mean()


def chosen_errors(model):
    return model.path_.fold_errors[model.path_.best_index]


def refit(model, **options):
    choices = {name: getattr(model, f"{name}_") for name in ("method", "n_iter", "alpha", "gamma")}
    return type(model)(kernel=model.kernel, **choices, **options)


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("kind", [R, C])
def test_a_function_gets_the_held_out_rows(kind, convert):
    X, y = classification_problem(60)
    X = convert(X)
    model = kind(scoring=error_on_the_right, cv=KFold(3), method="ridge").fit(X, y)
    expected = cross_val_score(refit(model), X, y, cv=KFold(3), scoring=error_on_the_right)
    assert_close(chosen_errors(model), -expected, 1e-6)


def test_a_function_gets_frames_validation_rows_and_kernel_values():
    X, y = regression_problem(60)
    frame, series = pd.DataFrame(X, columns=list("abc")), pd.Series(y)

    def by_name(model, X, y):
        assert X.index.equals(y.index)
        return -(X["a"] ** 2 * (model.predict(X) - y) ** 2).mean()

    model = R(scoring=by_name).fit(frame[:40], series[:40], X_val=frame[40:], y_val=series[40:])
    assert chosen_errors(model)[0] == pytest.approx(-by_name(model, frame[40:], series[40:]))

    def by_kernel(model, K, y):
        return -(K.sum(axis=1) * (model.predict(K) - y) ** 2).mean()

    K = rbf_kernel(X)
    model = R(kernel="precomputed", scoring=by_kernel, cv=KFold(3)).fit(K, y)
    expected = cross_val_score(refit(model), K, y, cv=KFold(3), scoring=by_kernel)
    assert_close(chosen_errors(model), -expected, 1e-6)

    with pytest.raises(NotImplementedError, match=r"^scoring may predict only"):
        R(scoring=lambda model, X, y: model.score(X + 1, y)).fit(X, y)


def test_weights_reach_the_scorers_that_take_them(rng):
    (X, y), weights = regression_problem(60), rng.uniform(0.5, 2, 60)
    train, test = np.arange(40), np.arange(40, 60)

    def weighted(model, X, y, sample_weight=None):
        return -np.average(abs(model.predict(X) - y), weights=sample_weight)

    model = R(scoring=weighted, cv=[(train, test)]).fit(X, y, weights)
    fold = refit(model).fit(X[train], y[train], weights[train])
    assert chosen_errors(model)[0] == pytest.approx(
        -weighted(fold, X[test], y[test], weights[test])
    )

    for scoring in "neg_max_error", lambda model, X, y: -abs(model.predict(X) - y).max():
        with pytest.warns(UserWarning, match="does not support sample_weight"):
            model.set_params(scoring=scoring).fit(X, y, weights)
        fold = refit(model).fit(X[train], y[train], weights[train])
        assert chosen_errors(model)[0] == pytest.approx(abs(fold.predict(X[test]) - y[test]).max())


@pytest.mark.parametrize(
    "options", [{}, {"solver": "direct"}, {"n_components": 50}, {"gamma": "cv"}]
)
def test_a_candidate_outside_the_domain_loses(rng, options):
    X = rng.normal(size=(300, 2))
    y = rng.poisson(np.exp(X[:, 0]))
    model = R(scoring="neg_mean_poisson_deviance", **options)
    model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    stages = list(model.staged_predict(X[200:]))
    expected = np.array(
        [mean_poisson_deviance(y[200:], f) if f.min() > 0 else np.inf for f in stages]
    )
    assert np.isinf(expected).any()
    np.testing.assert_allclose(model.path_.validation_error, expected, rtol=1e-4)
    assert mean_poisson_deviance(y[200:], model.predict(X[200:])) == pytest.approx(expected.min())


def test_a_score_that_is_never_defined_is_an_error():
    X, y = regression_problem(20)
    with pytest.raises(ValueError, match=r"^scoring is undefined.*non-negative"):
        R(scoring="neg_mean_poisson_deviance").fit(X, -abs(y))
    with pytest.raises(ValueError, match=r"^scoring is undefined"):
        R(scoring="r2", cv=LeaveOneOut()).fit(X, y)
    with pytest.raises(ValueError, match=r"^scoring is undefined"):
        R(scoring=lambda model, X, y: 0 if (model.predict(X) == y).all() else np.nan).fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_fold_may_lack_a_class(classes):
    X, y = classification_problem(90, classes)
    test = np.flatnonzero(y != 1)[:20]
    train = np.setdiff1d(np.arange(90), test)
    model = C(loss="logistic", method="nesterov", scoring="neg_log_loss", cv=[(train, test)])
    model.fit(X, y)
    fold = refit(model, loss="logistic").fit(X[train], y[train])
    expected = log_loss(y[test], fold.predict_proba(X[test]), labels=range(classes))
    assert chosen_errors(model)[0] == pytest.approx(expected)


def test_a_fold_without_a_score_is_left_out():
    X, y = classification_problem(90, 2)
    good, one_class = (np.arange(30, 90), np.arange(30)), (np.arange(90), np.flatnonzero(y)[:5])
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        model = C(scoring="roc_auc", cv=[good, one_class]).fit(X, y)
    assert "undefined on some folds" in str(caught[-1].message)
    assert_close(model.dual_coef_, C(scoring="roc_auc", cv=[good]).fit(X, y).dual_coef_, 1e-6)
