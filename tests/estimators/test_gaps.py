"""NaN in a y of several targets: each gets the model that it would get alone."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, TimeSeriesSplit

import kernelpath as kp
from helpers import assert_close, regression_problem

X, FULL = regression_problem(130, targets=4)
NEW = regression_problem(20, seed=1)[0]
KNOWN = np.random.default_rng(0).random((130, 3))[:, [0, 1, 0, 2]] > [0.2, 0.4, 0.2, 0]
Y = np.where(KNOWN, FULL, np.nan)


def alone(model, j, **more):
    rows = KNOWN[:, j]
    return clone(model).fit(X[rows], Y[rows, j], **{name: own[rows] for name, own in more.items()})


@pytest.mark.parametrize(
    "options",
    [{}, {"alpha": 0.3}, {"kernel": "linear"}, {"loss": "huber"}, {"scoring": "r2"}, {"n_iter": 9}],
)
def test_each_target_gets_the_model_that_it_would_get_alone(options):
    weights = 1.0 + np.arange(130) % 3
    model = kp.KernelRegressor(**options).fit(X, Y, weights)
    for j in range(4):
        own = alone(model, j, sample_weight=weights)
        assert_close(model.predict(NEW)[:, j], own.predict(NEW), 1e-4)
        assert_close(model.predict_gradient(NEW)[:, j], own.predict_gradient(NEW), 1e-3)
        assert model.effective_time_[j] == pytest.approx(own.effective_time_, rel=0.02)
    assert not model.dual_coef_[~KNOWN].any()


@pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.AutoKernelRegressor])
def test_a_splitter_cuts_the_rows_of_a_series_that_starts_late(kind):
    late = np.column_stack([FULL[:, 0], np.where(np.arange(130) < 90, np.nan, FULL[:, 1])])
    model, own = (kind(cv=TimeSeriesSplit(3)) for _ in range(2))
    found = model.fit(X, late).oof_prediction_
    expected = own.fit(X[90:], late[90:, 1]).oof_prediction_
    assert_close(found[100:, 1], expected[10:], 1e-4)


def test_every_answer_and_attribute_has_the_targets_in_order(tmp_path):
    model = kp.KernelRegressor(method="ridge").fit(X, Y)
    kp.save(model, tmp_path / "model.kp")
    assert len(model.attempts_) == 3  # the first and the third target share theirs
    for j, stored in enumerate([model, kp.load(tmp_path / "model.kp")] * 2):
        own = alone(model, j)
        for answer in (
            lambda m: np.moveaxis(m.predict(NEW, return_std=True), 0, -1),
            lambda m: np.moveaxis(m.predict(NEW, return_cov=True)[1], 1, -1),
            lambda m: np.moveaxis(m.predict_interval(NEW), 0, -1),
            lambda m: m.predict_quantiles(NEW),
        ):
            assert_close(answer(stored)[:, j], answer(own), 1e-6)
        assert_close(stored.oof_prediction_[KNOWN[:, j], j], own.oof_prediction_, 1e-6)
        assert stored.gamma_[j] == pytest.approx(own.gamma_)
        assert stored.path_[j].best_index == own.path_.best_index
        assert_close(stored.path_[j].fold_errors[:9], own.path_.fold_errors[:9], 1e-6)
        assert stored.X_fit_.shape == X.shape
    assert np.array_equal(np.isnan(model.oof_prediction_), ~KNOWN)
    assert pickle.dumps(model).count(X.tobytes()) == 1
    assert_close(model.predict(da.from_array(NEW, (7, 3))).compute(), model.predict(NEW), 1e-12)
    assert (
        f"{model.alpha_[2]:.3g}" in kp.plot_path(model, target=2).get_legend_handles_labels()[1][-1]
    )


def test_what_was_chosen_can_be_passed_back():
    model = kp.KernelRegressor(gamma=0.4, cv=KFold(3).split(X)).fit(X, Y)
    choice = {"method": model.method_, "n_iter": model.n_iter_, "alpha": model.alpha_}
    again = kp.KernelRegressor(gamma=model.gamma_, **choice).fit(X, Y)
    assert_close(again.predict(NEW), model.predict(NEW), 1e-6)
    expected = model.intercept_ + kp.reference.gram(NEW, X, gamma=0.4) @ model.dual_coef_
    assert_close(model.predict(NEW), expected, 1e-9)


@pytest.mark.parametrize("options", [{}, {"n_components": 130}, {"n_neighbors": 16}])
def test_gaps_in_the_validation_rows(options):
    model = kp.KernelRegressor(method="ridge", gamma=0.4, **options)
    model.fit(X[:90], FULL[:90], X_val=X[90:], y_val=Y[90:])
    rows = 90 + np.flatnonzero(KNOWN[90:, 1])
    own = clone(model).fit(X[:90], FULL[:90, 1], X_val=X[rows], y_val=Y[rows, 1])
    assert_close(np.array(model.predict_interval(NEW))[..., 1], own.predict_interval(NEW), 1e-6)


def test_a_score_skips_the_gaps():
    model = kp.KernelRegressor().fit(X, pd.DataFrame(Y).astype("Float64"))
    each = [r2_score(Y[rows, j], model.predict(X)[rows, j]) for j, rows in enumerate(KNOWN.T)]
    assert model.score(X, Y) == pytest.approx(np.mean(each))
    few = FULL[:9] * [1, 1, 1, np.nan]  # nothing is known of the last target
    assert model.score(X[:9], few) == pytest.approx(
        r2_score(few[:, :3], model.predict(X[:9])[:, :3])
    )


def test_a_table_with_gaps_in_its_targets():
    model = kp.AutoKernelRegressor(warm_start=True).fit(X, Y[:, [1, 3]])
    own = kp.AutoKernelRegressor().fit(X, FULL[:, 1], sample_weight=KNOWN[:, 1])
    assert_close(model.predict(NEW)[:, 0], own.predict(NEW), 1e-6)
    assert_close(model.predict_quantiles(NEW)[:, 0], own.predict_quantiles(NEW), 1e-6)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.validation_scores_.r2 == pytest.approx(
        r2_score(FULL[:, 1], own.predict(X)), abs=0.2
    )
    assert len(model.estimator_) == 2
    cold = model.n_products_
    assert model.fit(X, Y[:, [1, 3]]).n_products_ < cold


def test_what_is_refused():
    model = kp.KernelRegressor()
    for y in (Y[:, 0], Y[:, :1]):
        with pytest.raises(ValueError, match="y contains NaN"):
            model.fit(X, y)
    with pytest.raises(ValueError, match="infinity"):
        model.fit(X, np.where(KNOWN, FULL, np.inf))
    with pytest.raises(ValueError, match="column 1 of y has fewer than two rows"):
        model.fit(X, Y, sample_weight=~KNOWN[:, 1])
    with pytest.raises(ValueError, match="column 2 of y_val has only NaN"):
        model.fit(X, Y, X_val=X[:5], y_val=FULL[:5] * [1, 1, np.nan, 1])
    with pytest.raises(ValueError, match=r"alpha has shape \(2,\), but y has 4"):
        kp.KernelRegressor(alpha=[1, 2]).fit(X, Y)
    with pytest.raises(ValueError, match="staged_predict needs one path"):
        model.fit(X, Y).staged_predict(X)
    with pytest.raises(ValueError, match="y contains NaN"):
        kp.OnlineKernelRegressor().fit(X, Y)
