"""How a table's columns are read, in the fit and in new rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kernelpath as kp
from helpers import assert_close

STEPS = np.arange(60) % 20
SIDES = STEPS % 2
DAYS = np.datetime64("2024-01-01") + STEPS


def table(column):
    return pd.DataFrame({"odd": column, "other": np.cos(np.arange(60) // 2)})


def fitted(column, y=SIDES, **options):
    return kp.AutoKernelRegressor(**options).fit(table(column), y)


def either(first, second):
    return pd.Series([(first, second)[side] for side in SIDES])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.arange(60) + 5000, "looks like an identifier"),
        ([f"row {i}" for i in range(60)], "looks like an identifier"),
        (["?", *map(str, STEPS[1:] / 4)], "holds numbers as text"),
        (["?", "n/a", "-", *map(str, STEPS[3:] % 12)], "holds numbers as text"),
        ([f"${step},200" for step in STEPS], "holds numbers or dates in a form that is not read"),
        ([f"01/{step + 1}/2020" for step in STEPS], "holds numbers or dates in a form"),
    ],
)
def test_a_suspect_column_is_named(column, message):
    with pytest.warns(UserWarning, match=f"Column 'odd' {message}") as caught:
        fitted(column)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("column", "new"),
    [
        (either(2**60, 2**60 + 1), either(2**60, 2**60 + 1).astype("Int64")),
        (either(0.1, 0.7), either(0.1, 0.7).astype(np.float32)),
        (either(3, 4), either(3.0, 4.0)),
        (either("3", "4"), either(3, 4)),
        (either(b"ash", b"elm"), either("ash", "elm")),
    ],
    ids=["long", "float32", "floats", "numbers", "bytes"],
)
def test_codes_keep_apart_and_match_in_another_type(column, new):
    model = fitted(column, categorical_features=["odd"])
    assert_close(model.predict(table(new)), SIDES, 0.05)


@pytest.mark.parametrize("form", [pd.Categorical, lambda days: days.astype(str)])
def test_a_few_dates_are_times_so_that_a_new_one_lies_between(form):
    days = np.datetime64("2024-01-01") + 2 * (STEPS % 3)
    model = fitted(form(days), STEPS % 3)
    assert_close(model.predict(table(form(days + 1)))[:2], [0.5, 1.5], 0.15)


def test_integers_wider_than_numpy_has():
    frame = pl.DataFrame({"odd": pl.Series(STEPS).cast(pl.Int128)})
    assert_close(kp.AutoKernelRegressor().fit(frame, STEPS).predict(frame), STEPS, 0.01)
    with pytest.raises(TypeError, match="column 'odd' cannot be used"):
        fitted(pd.Series([10**400] * 60, dtype=object))


@pytest.mark.parametrize(
    ("column", "new", "message"),
    [
        (either("ash", "elm"), SIDES, "numbers, where the fit had text such as 'ash'"),
        (either("007", "008"), SIDES + 7, "numbers, where the fit had text such as '007'"),
        (either("True", "False"), SIDES == 0, "numbers, where the fit had text"),
        (DAYS - DAYS[0], STEPS, "numbers, where the fit had durations"),
        (STEPS, DAYS - DAYS[0], "durations, where the fit had numbers"),
    ],
)
def test_a_column_of_another_kind_is_refused(column, new, message):
    with pytest.raises(ValueError, match=f"column 'odd' has {message}"):
        fitted(column).predict(table(new))


@pytest.mark.parametrize(
    ("column", "new", "message"),
    [
        (either("ash", "elm"), either("Ash", "Elm"), "none of the fit's labels"),
        (DAYS.astype(str), ["01/31/2024"] * 60, "text such as '01/31/2024', which cannot be read"),
    ],
)
def test_a_column_that_is_spelt_in_another_way_is_named(column, new, message):
    model = fitted(column)
    with pytest.warns(UserWarning, match=f"column 'odd' has {message}"):
        model.predict(table(new))


def test_columns_that_are_named_by_integers():
    frame = table(STEPS).set_axis([1, 0], axis=1)
    with pytest.raises(ValueError, match="in another order"):
        kp.AutoKernelRegressor().fit(frame, STEPS).predict(frame[[0, 1]])
    with pytest.raises(ValueError, match="also the name of another column"):
        kp.AutoKernelRegressor(categorical_features=[1]).fit(frame, STEPS)


@pytest.mark.parametrize("kind", [pd.Index, pd.Series, set])
def test_listed_columns_are_saved_as_a_list(kind, tmp_path):
    kp.save(fitted(SIDES, categorical_features=kind(["odd"])), tmp_path / "model.kp")
    assert kp.load(tmp_path / "model.kp").categorical_features == ["odd"]
