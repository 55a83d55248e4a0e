"""How a table's columns are read, in the fit and in new rows."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import TimeSeriesSplit

import kernelpath as kp
from helpers import assert_close
from kernelpath._tables.columns import read_columns
from kernelpath._tables.forms import interpreted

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
        (DAYS - DAYS[0], STEPS, "numbers, where the fit had durations"),
        (STEPS, DAYS - DAYS[0], "durations, where the fit had numbers"),
    ],
)
def test_a_column_of_another_kind_is_refused(column, new, message):
    with pytest.raises(ValueError, match=f"column 'odd' has {message}"):
        fitted(column).predict(table(new))


def test_labels_that_are_all_new_are_named():
    model = fitted(either("m", "w"))
    with pytest.warns(UserWarning, match="column 'odd' has none of the fit's labels") as caught:
        model.predict(table(either("man", "woman")))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("column", [either(np.inf, 4.0), either(np.inf, -np.inf)])
def test_infinity_is_a_value(column):
    assert_close(fitted(column).predict(table(column)), SIDES, 0.05)


ROWS = np.arange(60)
WAVE = np.cos(ROWS**2.0)
SORTED = np.sort(np.random.default_rng(0).normal(size=60))


@pytest.mark.parametrize(
    ("name", "column", "y"),
    [
        ("orderID", 5000 + 91 * ROWS[::-1], WAVE),
        ("Unnamed: 0", 7 * ROWS % 60, WAVE),
        ("ticket", 300 + ROWS, SORTED),
        ("ticket", [f"t{row}" for row in ROWS], SORTED),
    ],
)
def test_an_identifier_is_left_out(name, column, y):
    frame = pd.DataFrame({name: column, "size": y + WAVE / 10})
    with pytest.warns(UserWarning, match=f"'{name}' looks like an identifier, and is left out"):
        model = kp.AutoKernelRegressor().fit(frame, y)
    expected = kp.AutoKernelRegressor().fit(frame[["size"]], y).predict(frame[["size"]])
    assert_close(model.predict(frame.assign(**{name: "any"})), expected, 1e-9)


@pytest.mark.parametrize(
    ("name", "y", "cv"),
    [
        ("dose", ROWS + WAVE / 3, 5),
        ("atomic_number", np.sin(ROWS / 5), 5),
        ("year", SORTED, 5),
        ("Id", ROWS + WAVE, TimeSeriesSplit(3).split(ROWS)),
    ],
)
def test_a_running_measurement_or_time_is_used(name, y, cv):
    model = kp.AutoKernelRegressor(cv=cv).fit(pd.DataFrame({name: ROWS, "size": SIDES}), y)
    assert model.feature_importances_[0] > 0.9


def test_a_sweep_that_decides_the_class_is_used():
    frame = pd.DataFrame({"dose": ROWS, "size": SIDES})
    assert kp.AutoKernelClassifier().fit(frame, ROWS > 20).score(frame, ROWS > 20) > 0.95


def test_an_identifier_may_have_a_repeat():
    frame = pd.DataFrame({"Id": np.maximum(ROWS, 1), "size": SORTED + WAVE / 10})
    with pytest.warns(UserWarning, match="'Id' looks like an identifier"):
        kp.AutoKernelRegressor().fit(frame, SORTED)


def test_too_many_features_are_refused_before_they_are_made(rng):
    labels = np.array(list("abcdefghijklmnopqrstuvwxyz"), object)[rng.integers(26, size=(300, 420))]

    def fit():
        with pytest.raises(ValueError, match=r"make 10,9\d\d features"):
            kp.AutoKernelRegressor().fit(labels, rng.random(300))

    assert peak_bytes(fit) < 300 * 10_000 * 8 / 2


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
def test_a_long_text_costs_only_its_own_length(library):
    frame = library({"note": ["7" * 200_000 + "x", *(["a", "b"] * 100)]})
    assert peak_bytes(lambda: interpreted(read_columns(frame, "X"), None)) < 5e6


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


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
