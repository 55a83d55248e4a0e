"""An estimator only keeps a fit, and takes a new one whole."""

import gc
import pickle
import sys
import weakref

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import validate_data

import kernelpath as kp
from helpers import assert_close, regression_problem

KINDS = [
    *(kp.KernelRegressor, kp.AutoKernelRegressor, kp.OnlineKernelRegressor),
    *(kp.KernelClassifier, kp.AutoKernelClassifier, kp.OnlineKernelClassifier),
]
X, y = regression_problem(90)
NEW = X[:4] + 0.1


def problems(model):
    """Two that differ in their rows, their scale, and their classes or the shape of y."""
    if is_classifier(model):
        return (X[:40], y[:40] > 0), (
            3 * X[40:] + 1,
            np.digitize(y[40:], np.quantile(y, [0.3, 0.7])),
        )
    return (X[:40], y[:40]), (3 * X[40:] + 1, np.column_stack([y[40:], -y[40:]]))


def answers(model):
    if is_classifier(model):
        return model.decision_function(NEW)
    return model.predict(NEW, True)[1] if hasattr(model, "predict_interval") else model.predict(NEW)


def watching(work, look):
    """Calls `look` before each line of an estimator's own code, where a thread could take over."""

    def on_line(frame, event, argument):
        look()
        return on_line

    def on_call(frame, event, argument):
        return on_line if "_estimators" in frame.f_code.co_filename else None

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        return work()
    finally:
        sys.settrace(earlier)


@pytest.mark.parametrize("kind", KINDS)
def test_a_prediction_during_a_refit_is_the_old_models_or_the_new_ones(kind):
    model, seen = kind(), []
    first, second = problems(model)
    old = answers(model.fit(*first))
    watching(lambda: model.fit(*second), lambda: seen.append(answers(model)))
    is_old = [np.array_equal(own, old) for own in seen]
    is_new = [np.array_equal(own, answers(model)) for own in seen[sum(is_old) :]]
    assert sum(is_old) > 10
    assert is_new
    assert all(is_new)


@pytest.mark.parametrize("kind", KINDS)
def test_a_refit_during_a_prediction_leaves_it_one_models(kind):
    old, new = (kind().fit(*own) for own in problems(kind()))
    expected, lines = [own.predict(NEW) for own in (old, new)], []
    watching(lambda: old.predict(NEW), lambda: lines.append(None))
    assert len(lines) > 5
    for line in range(len(lines)):
        model, left = pickle.loads(pickle.dumps(old)), iter(range(line, -len(lines), -1))

        def refit(model=model, left=left):
            if next(left, None) == 0:
                model._kept = new._kept

        found = watching(lambda model=model: model.predict(NEW), refit)
        assert any(np.array_equal(found, own) for own in expected)


def test_a_chunk_leaves_the_stream_before_it_whole():
    model = kp.OnlineKernelRegressor(gamma=0.3, forgetting="auto").partial_fit(X[:40], y[:40])
    stream, before = model._kept, pickle.dumps(model)
    model.partial_fit(X[40:], y[40:])._kept = stream
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("kind", [kp.AutoKernelRegressor, kp.AutoKernelClassifier])
@pytest.mark.parametrize("options", [{"cv": 3, "random_state": 7}, {"cv": GroupKFold(4)}])
def test_a_members_arguments_describe_its_fit(kind, options):
    targets = y > 0 if kind is kp.AutoKernelClassifier else y
    groups = np.arange(90) % 8 if len(options) == 1 else None
    for member in kind(**options).fit(X, targets, groups=groups).estimators_:
        again = clone(member).fit(member.X_fit_, targets, groups=groups)
        if member.alpha is None:
            # The member's errors allow for its metric, which was learned on the same rows.
            ratios = member.path_.fold_errors / again.path_.fold_errors
            assert_close(ratios, np.full_like(ratios, ratios.max()), 1e-9)
        assert_close(again.dual_coef_, member.dual_coef_, 1e-9)


def test_a_subclass_may_hide_arguments_and_check_its_input():
    class Narrow(kp.KernelRegressor):
        def __init__(self, width=0.5):
            super().__init__(gamma=1 / width)
            self.width = width

        def fit(self, X, y):
            return super().fit(*validate_data(self, X, y))

    class Early(kp.KernelClassifier):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return super().fit(X, y)

    assert Early().fit(X, y > 0).fit(X, 1 + (y > 0)).classes_.tolist() == [1, 2]
    expected = kp.KernelRegressor(gamma=2.0).fit(X, y).predict(NEW)
    assert_close(clone(Narrow()).fit(X, y).predict(NEW), expected, 0)


def test_setting_a_fitted_attribute_changes_the_model_or_is_refused():
    model = kp.KernelRegressor(alpha=1).fit(X, y)
    expected = model.predict(NEW) + 2
    model.intercept_ += 2
    assert_close(model.predict(NEW), expected, 1e-14)
    with pytest.raises(AttributeError, match="cannot be set"):
        model.gamma_ = 1.0


def test_a_members_folds_are_saved_whatever_made_them(tmp_path):
    class Halves:
        def split(self, X, y, groups):
            return [(np.arange(45), np.arange(45, 90)), (np.arange(45, 90), np.arange(45))]

    kp.save(kp.AutoKernelRegressor(cv=Halves()).fit(X, y).set_params(cv=5), tmp_path / "model.kp")
    np.testing.assert_equal(kp.load(tmp_path / "model.kp").estimator_.cv, Halves().split(X, y, 0))


@pytest.mark.parametrize("options", [{}, {"n_components": 9}, {"gamma": "cv", "loss": "huber"}])
def test_a_fit_lets_go_of_the_rows_at_once(options):
    rows = X.copy()
    reference = weakref.ref(rows)
    gc.disable()
    try:
        kp.KernelRegressor(**options).fit(rows, y)
        del rows
        assert reference() is None
    finally:
        gc.enable()


def test_linear_predictions_follow_the_coefficients():
    model = kp.KernelRegressor(kernel="linear", alpha=1).fit(X, y)
    slopes = model.predict(NEW) - model.intercept_
    model.dual_coef_[:] *= 2
    assert_close(model.predict(NEW) - model.intercept_, 2 * slopes, 1e-12)


class Shifted(kp.KernelRegressor):
    def fit(self, X, y):
        self.classes_, self._fitted = np.unique(y > 0), True
        return super().fit(X, y)

    def predict(self, X):
        return super().predict(X) + 100


def test_a_subclass_keeps_its_attributes_and_its_intervals_follow_its_predictions():
    model = pickle.loads(pickle.dumps(Shifted().fit(X, y)))
    assert model.classes_.tolist() == [False, True]
    assert_close(np.mean(model.predict_interval(NEW), axis=0), model.predict(NEW), 1e-14)


@pytest.mark.parametrize("kind", KINDS)
def test_names_that_are_set_after_a_fit_are_checked_until_they_are_deleted(kind):
    frame = pytest.importorskip("pandas").DataFrame(NEW, columns=list("cba"))
    model = kind().fit(*problems(kind())[0])
    model.feature_names_in_ = np.array(list("abc"), object)
    with pytest.raises(ValueError, match="feature names should match"):
        pickle.loads(pickle.dumps(model)).predict(frame)
    del model.feature_names_in_
    assert not hasattr(model, "feature_names_in_")
    assert len(model.predict(NEW)) == 4
