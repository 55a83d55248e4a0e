"""Several labels for a row, and classes that have no weight."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.utils.class_weight import compute_sample_weight

import kernelpath as kp
from estimator_helpers import classification_problem
from helpers import assert_close

C = kp.KernelClassifier
both_losses = pytest.mark.parametrize("loss", ["squared", "logistic"])


def multilabel_problem(labels=3):
    X = np.random.default_rng(0).normal(size=(400, 3))
    return X, (X[:, :labels] > [0, 0.5, -0.3][:labels]).astype(int)


@pytest.mark.parametrize("convert", [np.asarray, np.bool_, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("class_weight", [None, "balanced", [{1: 3}, {0: 2}, {}]])
def test_several_labels_are_ridge_on_signed_columns(convert, class_weight):
    X, Y = multilabel_problem()
    model = C(alpha=1, gamma=0.3, fit_intercept=False, class_weight=class_weight).fit(X, convert(Y))
    weights = np.where(Y[:, 0], 3, 1) * np.where(Y[:, 1], 1, 2)
    if not isinstance(class_weight, list):
        weights = class_weight and compute_sample_weight(class_weight, Y)
    values = KernelRidge(kernel="rbf", gamma=0.3).fit(X, 2 * Y - 1, weights).predict(X)
    assert_close(model.decision_function(X), values, 1e-6)
    np.testing.assert_array_equal(model.predict(X), values > 0)
    assert model.classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"loss": "logistic"}, {"n_components": 60, "cv": KFold(3)}]
)
def test_a_search_on_several_labels(labels, options, tmp_path):
    X, Y = multilabel_problem(labels)
    kp.save(C(**options).fit(X[:300], Y[:300]), tmp_path / "model.kp")
    model = kp.load(tmp_path / "model.kp")
    assert (model.predict(X[300:]) == Y[300:]).mean() > 0.95
    stages = list(model.staged_predict(X))
    np.testing.assert_array_equal(stages[model.path_.best_index], model.predict(X))


def test_each_label_has_its_own_probability_and_a_scorer_sees_them_all():
    X, Y = multilabel_problem()
    model = C(loss="logistic", n_iter=30)
    alone = np.column_stack([model.fit(X, y).predict_proba(X)[:, 1] for y in Y.T])
    assert_close(model.fit(X, Y).predict_proba(X), alone, 1e-9)
    model = C(scoring="f1_macro").fit(X[:50], Y[:50], X_val=X[50:], y_val=Y[50:])
    expected = 1 - f1_score(Y[50:], model.predict(X[50:]), average="macro")
    assert model.path_.validation_error.min() == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"^y_val has shape"):
        model.fit(X, Y, X_val=X, y_val=Y[:, :2])


@both_losses
@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("kind", [C, kp.OnlineKernelClassifier])
def test_a_weightless_class_is_listed_and_never_predicted(kind, classes, loss, tmp_path):
    X, y = classification_problem(classes=classes)
    kept, options = y != 1, {"n_iter": 20} if kind is C else {}
    dropped = kind(loss=loss, **options).fit(X[kept], y[kept])
    kp.save(kind(loss=loss, **options).fit(X, y, kept), tmp_path / "model.kp")
    model = kp.load(tmp_path / "model.kp")
    assert model.classes_.tolist() == list(range(classes))
    np.testing.assert_array_equal(model.predict(X), dropped.predict(X))
    np.testing.assert_array_equal(model.decision_function(X).argmax(axis=1), dropped.predict(X))
    if loss == "logistic":
        assert_close(model.predict_proba(X), np.insert(dropped.predict_proba(X), 1, 0, 1), 1e-10)
        assert np.isfinite(model.predict_log_proba(X)).all()


@both_losses
@pytest.mark.parametrize("kind", [C, kp.OnlineKernelClassifier])
@pytest.mark.parametrize("label", [0, 1])
def test_the_only_class_with_weight_is_always_predicted(kind, loss, label):
    X, y = classification_problem(classes=2)
    model = kind(loss=loss, class_weight="balanced").fit(X, y, y == label)
    assert (model.predict(X) == label).all()
    assert ((model.decision_function(X) > 0) == label).all()


def test_weightless_classes_among_the_validation_rows_do_not_count():
    X, y = classification_problem()
    kept = y != 1
    model = C(scoring="accuracy").fit(X[:60], y[:60], kept[:60], X[60:], y[60:])
    expected = 1 - model.score(X[60:], y[60:], kept[60:])
    assert model.path_.validation_error.min() == pytest.approx(expected)


def test_ensembles_line_up_the_classes():
    X, y = load_iris(return_X_y=True)
    model, kept = C(loss="logistic", n_iter=50), y != 1
    for ensemble in VotingClassifier([("kp", model)], voting="soft"), CalibratedClassifierCV(model):
        ensemble.fit(X, y, sample_weight=kept.astype(float))
        np.testing.assert_array_equal(ensemble.predict(X[kept]), y[kept])
    for rows in slice(102), slice(52):
        bag = BaggingClassifier(model, n_estimators=20, random_state=0).fit(X[rows], y[rows])
        assert not all(member._kept.coding.fitted.all() for member in bag.estimators_)
        assert bag.score(X[rows], y[rows]) > 0.95


def test_a_null_among_arrow_labels_is_no_class():
    y = pa.array(["ash", "elm", None, "ash"]).dictionary_encode()
    with pytest.raises(ValueError, match="none missing"):
        kp.KernelClassifier().fit(np.eye(4), y)
