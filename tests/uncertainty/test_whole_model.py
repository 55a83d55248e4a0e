"""An Auto model's doubt allows for its members' disagreement, and for cells that it never saw."""

import numpy as np
import pandas as pd
import pytest

import kernelpath as kp


def coverage(model, table, y):
    lower, upper = model.predict_interval(table)
    return np.mean((lower <= y) & (y <= upper))


def sales(rng, shops, effects):
    table = pd.DataFrame({"shop": np.char.add("shop ", shops.astype(str))})
    table[["price", "idle"]] = rng.uniform(-1, 1, (len(shops), 2))
    return table, (effects[shops] - 3 * table.price + 0.2 * rng.normal(size=len(shops))).to_numpy(
        copy=True
    )


@pytest.mark.filterwarnings("ignore:.*has none of the fit's labels")
@pytest.mark.parametrize(("levels", "options"), [(12, {}), (60, {}), (12, {"n_components": 100})])
def test_a_new_label_or_a_first_gap_widens_the_interval_by_its_columns_effect(levels, options, rng):
    effects = 2 * np.cos(np.arange(500))
    table, y = sales(rng, rng.integers(levels, size=700), effects)
    model = kp.AutoKernelRegressor(**options).fit(table, y)
    known, y_known = sales(rng, rng.integers(levels, size=400), effects)
    new, y_new = sales(rng, np.arange(100, 500), effects)
    for rows, truth in (
        (new, y_new),
        (new.assign(price=np.nan), y_new),
        (known.assign(shop=None), y_known),
        (known.assign(price=np.nan), y_known),
    ):
        assert coverage(model, rows, truth) > 0.75
        mean, std = model.predict(rows, return_std=True)
        assert 0.6 < np.sqrt(np.mean(np.square((truth - mean) / std))) < 1.4

    # Neither the other rows of a call, nor a gap in a column without an effect, are widened.
    usual = model.predict(known, return_std=True)[1]
    assert model.predict(pd.concat([known, new]), return_std=True)[1][:400] == pytest.approx(usual)
    assert model.predict(known.assign(idle=np.nan), return_std=True)[1].mean() < 1.1 * usual.mean()


def test_a_gap_that_one_training_row_had_is_still_unknown(rng):
    table, y = sales(rng, np.zeros(900, int), np.zeros(1))
    table.loc[0, "price"], y[0] = np.nan, 0
    model = kp.AutoKernelRegressor().fit(table[:500], y[:500])
    assert coverage(model, table[500:].assign(price=np.nan), y[500:]) > 0.8


@pytest.mark.parametrize("rows", [40, 400])
def test_beyond_the_training_range_the_doubt_follows_the_slope_that_was_cut_off(rows, rng):
    X, new = rng.random((rows, 3)), np.array([[1.2, 0.5, 0.5], [0.5, -0.4, 0.5], [0.5, 0.5, 9]])
    model = kp.AutoKernelRegressor().fit(X, X @ [3, -1, 0] + 0.003 * rng.normal(size=rows))
    mean, std = model.predict(new, return_std=True)
    assert (abs(mean - new @ [3, -1, 0]) / std)[:2] == pytest.approx(0.9, abs=0.6)
    lower, upper = model.predict_interval(new)
    assert ((lower < new @ [3, -1, 0]) & (new @ [3, -1, 0] < upper))[:2].all()
    assert std[2] < std[:2].min()


def test_the_deviation_is_at_least_a_share_of_the_members_own(rng):
    X = rng.uniform(-1, 1, (35, 3))
    model = kp.AutoKernelRegressor().fit(X, abs(X[:, 0]) + np.sin(3 * X[:, 1] * X[:, 2]) - 0.5)
    fit = model._kept
    blend, features = fit.panel.blend, fit.encoder.features(fit.schema, X)
    each = np.array([term.unlinked(features)[:, 0] for term in blend.terms])
    mean, std = model.predict(X, return_std=True)
    between = np.sqrt(blend.shares @ (each - mean) ** 2)
    assert len(each) > 1
    assert np.median(std / between) > 0.5
