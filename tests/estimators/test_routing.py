"""Validation rows and groups on their way through scikit-learn's pipelines and searches."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import kernelpath as kp
from estimator_helpers import estimator_problem
from helpers import assert_close, regression_problem


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize(
    ("scale", "shift"), [(10, 0), (0.01, 0), (1, 5), ([1, 1, 1000], 0), (1, [0, 2000, 0])]
)
def test_validation_rows_that_missed_the_scaler_warn(scaler, scale, shift):
    X, y = regression_problem(200)
    X = X * scale + shift
    pipeline = Pipeline([("scale", scaler()), ("model", kp.KernelRegressor(alpha=1))])
    with pytest.warns(UserWarning, match=r"^X_val is on another scale.*transform_input"):
        pipeline.fit(X[50:], y[50:], model__X_val=X[:50], model__y_val=y[:50])


def test_later_rows_and_small_samples_are_on_the_same_scale(rng):
    model, times = kp.KernelRegressor(n_iter=1), np.arange(200.0)[:, None]
    model.fit(times[:150], times[:150], X_val=times[150:], y_val=times[150:])
    for _ in range(20):
        X = np.column_stack([rng.lognormal(size=110), rng.random(110) < 0.05, rng.random(110)])
        model.fit(X[:100], X[:100, 0], X_val=X[100:], y_val=X[100:, 0])


def test_a_pipeline_can_scale_the_validation_rows(routing):
    X, y = regression_problem(200)
    model = kp.KernelRegressor().set_fit_request(X_val=True, y_val=True)
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)], transform_input=["X_val"])
    pipeline.fit(100 * X[50:], y[50:], X_val=100 * X[:50], y_val=y[:50])
    error = np.mean((pipeline.predict(100 * X[:50]) - y[:50]) ** 2)
    assert model.path_.validation_error.min() == pytest.approx(error)


@pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.KernelClassifier])
@pytest.mark.parametrize("name", ["groups", "sites"])
def test_the_splitter_requests_its_groups(routing, kind, name, tmp_path):
    (X, y), groups = estimator_problem(kind), np.arange(120) % 12
    cv = GroupKFold(3) if name == "groups" else GroupKFold(3).set_split_request(groups=name)
    kp.save(kind(cv=cv), tmp_path / "model.kp")
    model = kp.load(tmp_path / "model.kp")
    outer = [(np.arange(90), np.arange(90, 120))]
    result = cross_validate(model, X, y, cv=outer, params={name: groups}, return_estimator=True)
    expected = clone(model).fit(X[:90], y[:90], groups=groups[:90])
    assert_close(result["estimator"][0].path_.fold_errors, expected.path_.fold_errors, 1e-12)


@pytest.mark.parametrize("kind", [kp.KernelClassifier, kp.OnlineKernelRegressor])
def test_requests_are_stored(routing, kind, tmp_path):
    model = kind().set_fit_request(sample_weight="w").set_score_request(sample_weight=False)
    kp.save(model.fit(*estimator_problem(kind)), tmp_path / "model.kp")
    for copy in kp.load(tmp_path / "model.kp"), pickle.loads(pickle.dumps(model)):
        request = clone(copy).get_metadata_routing()
        assert request.fit.requests["sample_weight"] == "w"
        assert request.score.requests["sample_weight"] is False
