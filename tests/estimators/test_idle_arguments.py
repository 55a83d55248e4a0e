"""An argument that is set either changes the fit or warns."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics.pairwise import linear_kernel
from sklearn.model_selection import GroupKFold

import kernelpath as kp
from estimator_helpers import decision_values, estimator_problem
from helpers import assert_close, regression_problem

R, C, ONLINE = kp.KernelRegressor, kp.KernelClassifier, kp.OnlineKernelRegressor


@pytest.mark.parametrize(
    ("kind", "others", "name", "value"),
    [
        (R, {"kernel": "linear"}, "gamma", np.array([1.0, 2, 3])),
        (C, {"kernel": "spline"}, "gamma", 0.5),
        (R, {"kernel": linear_kernel}, "gamma", 0.5),
        (R, {"kernel": lambda A, B, degree=2: (A @ B.T) ** degree}, "degree", 4),
        (R, {}, "degree", 2),
        (ONLINE, {"kernel": "matern32"}, "coef0", 0),
        (R, {"method": "gd"}, "nu", 2),
        (C, {"loss": "logistic", "n_iter": 5}, "beta", 4),
        (R, {}, "momentum", 0.5),
        (R, {"alpha": 1}, "step", 0.1),
        (R, {"alpha": 1}, "n_iter", "gcv"),
        (R, {}, "noise_std", 0.1),
        (R, {"n_iter": "discrepancy"}, "rkhs_norm", 2),
        (C, {"n_iter": 5}, "cv", 3),
        (R, {"alpha": 1}, "scoring", "r2"),
        (R, {}, "huber_delta", 0.5),
        (R, {}, "sketch", "fourier"),
        (ONLINE, {}, "sketch", "fourier"),
        (R, {"n_components": 9}, "tol", 1e-3),
        (C, {"n_components": 9}, "solver", "direct"),
        (ONLINE, {}, "horizon", 100),
    ],
)
def test_an_idle_argument_warns_and_changes_nothing(kind, others, name, value):
    X, y = estimator_problem(kind, 60)
    plain = kind(**others).fit(X, y)
    with pytest.warns(UserWarning, match=f"^{name} has no effect") as caught:
        model = kind(**others, **{name: value}).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert_close(decision_values(model, X), decision_values(plain, X), 1e-12)
    assert model.gamma_ == plain.gamma_


def test_folds_and_groups_that_are_not_used_warn():
    X, y = regression_problem(60)
    pairs = [(np.arange(40), np.arange(40, 60))]
    for model in R(alpha=1), R(cv=pairs):
        with pytest.warns(UserWarning, match=r"^groups has no effect"):
            model.fit(X, y, groups=np.arange(60) // 6)
    with pytest.warns(UserWarning, match=r"^cv has no effect.*X_val"):
        R(cv=3).fit(X, y, X_val=X, y_val=y)
    with pytest.warns(UserWarning, match=r"^gamma has no effect"):
        kp.Gram(X, kernel=linear_kernel, gamma=2)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear", "gamma": None},
        {"kernel": linear_kernel},
        {"kernel": "poly", "degree": 2, "coef0": 2, "gamma": 0.1},
        {"nu": 2, "beta": 4, "scoring": "r2", "cv": GroupKFold(3), "step": "bound"},
        {"n_iter": "rademacher", "noise_std": 0.3, "rkhs_norm": 2},
        {"method": "heavy_ball", "momentum": 0.5},
    ],
)
def test_arguments_that_work_and_choices_passed_back_are_silent(options):
    X, y = regression_problem(60)
    groups = np.arange(60) // 6 if "cv" in options else None
    model = R(**options).fit(X, y, groups=groups)
    choices = {name: getattr(model, f"{name}_") for name in ("method", "n_iter", "alpha", "gamma")}
    again = clone(model).set_params(**choices).fit(X, y, groups=groups)
    assert_close(again.predict(X), model.predict(X), 1e-6)


@pytest.mark.parametrize("name", ["scoring", "momentum", "huber_delta", "noise_std", "sketch"])
def test_a_bad_value_is_refused_even_if_it_is_idle(name):
    with pytest.raises(ValueError, match=name):
        R(method="gd", n_iter=5, gamma=1.0, **{name: "nope"}).fit(*regression_problem(30))
