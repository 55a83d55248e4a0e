"""Columns of dates and durations."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kernelpath as kp
from helpers import assert_close

DAYS = np.datetime64("2020-01-01") + np.arange(0, 400, 5)[:, None]
Y = np.sin(np.arange(80) / 8)

CONTAINERS = {
    "array": lambda times: times,
    "list": lambda times: [list(row) for row in times],
    "pandas": lambda times: pd.DataFrame({"when": times[:, 0]}),
    "zoned": lambda times: pd.DataFrame({"when": pd.to_datetime(times[:, 0], utc=True)}),
    "mixed": lambda times: pd.DataFrame({"size": 1.0, "when": times[:, 0]}),
    "polars": lambda times: pl.DataFrame({"size": np.ones(len(times)), "when": times[:, 0]}),
    "pyarrow": lambda times: pa.table({"size": np.ones(len(times)), "when": times[:, 0]}),
}
every_container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)


@every_container
@pytest.mark.parametrize(
    "model",
    [
        kp.KernelRegressor(),
        kp.KernelRegressor(n_components=20),
        kp.OnlineKernelRegressor(shuffle=True),
    ],
    ids=["exact", "sketch", "online"],
)
@pytest.mark.parametrize(("fitted", "asked"), [("ns", "ms"), ("ms", "ns"), ("us", "ms")])
def test_a_prediction_is_the_same_in_any_unit(container, model, fitted, asked, tmp_path):
    times = DAYS.astype(f"M8[{fitted}]")
    numbers = times.astype(float)
    if np.shape(container(times))[1] == 2:
        numbers = np.column_stack([np.ones(80), numbers])
    model.set_params(gamma=4 / times.astype(float).var())
    expected = model.fit(numbers, Y).predict(numbers)
    kp.save(model.fit(container(times), Y), tmp_path / "model.kp")
    predicted = kp.load(tmp_path / "model.kp").predict(container(DAYS.astype(f"M8[{asked}]")))
    assert_close(predicted, expected, 1e-9)


def test_every_way_in_converts_the_unit():
    fine = DAYS.astype("M8[ns]")
    model = kp.KernelRegressor().fit(fine, Y, X_val=DAYS, y_val=Y)
    assert model.path_.validation_error.min() < 1e-3
    lazy = model.predict(da.from_array(DAYS, chunks=30)).compute(scheduler="synchronous")
    assert_close(lazy, model.predict(fine), 1e-9)
    assert kp.KernelRegressor(centers=DAYS[::4]).fit(fine, Y).score(DAYS, Y) > 0.99
    K = kp.Gram(DAYS, fine[:3], gamma=1e-3).toarray()
    assert_close(K, np.exp(-1e-3 * (DAYS - DAYS[:3].T).astype(float) ** 2), 1e-12)


@pytest.mark.parametrize("container", [np.asarray, pd.Series, pd.Index, pl.Series, pa.array])
def test_later_targets_are_converted_to_the_unit_of_the_first(container):
    X, durations = np.arange(80)[:, None] / 20, np.rint(1e4 * Y).astype("m8[ms]")
    coarse, fine, counts = container(durations), container(durations.astype("m8[ns]")), 1e4 * Y
    for kind in kp.KernelRegressor, kp.AutoKernelRegressor:
        model = kind().fit(X[::2], coarse[::2], X_val=X[1::2], y_val=fine[1::2])
        assert_close(model.predict(X), counts, 0.05)
        assert model.score(X, fine) > 0.999
    same, other = (kp.OnlineKernelRegressor().partial_fit(X, coarse) for _ in range(2))
    assert_close(
        other.partial_fit(X, fine).predict(X), same.partial_fit(X, coarse).predict(X), 1e-9
    )


def test_a_dask_frames_partitions_keep_their_times():
    frame = CONTAINERS["zoned"](DAYS).assign(flag=Y > 0)
    model = kp.KernelRegressor(alpha=0.1).fit(frame, np.column_stack([Y, -Y]))
    later = dd.from_pandas(frame.assign(when=frame.when.dt.as_unit("ms")), npartitions=3)
    assert_close(model.predict(later).compute(scheduler="sync"), model.predict(frame), 1e-9)


@pytest.mark.parametrize(
    "typed",
    [
        lambda days: pd.DataFrame({"when": pd.PeriodIndex(days, freq="D")}),
        lambda days: pd.DataFrame({"when": pd.Series(days.tolist(), dtype="date32[pyarrow]")}),
        lambda days: pa.table({"when": pa.array(days.tolist(), pa.date64())}),
    ],
    ids=["periods", "arrow in pandas", "date64"],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # scikit-learn 1.6
def test_other_types_of_date(typed):
    frame, days = CONTAINERS["pandas"](DAYS), DAYS[:, 0].copy()
    plain, auto = kp.KernelRegressor(alpha=0.1).fit(frame, Y), kp.AutoKernelRegressor(cv=2)
    assert_close(plain.predict(typed(days)), plain.predict(frame), 1e-9)
    auto.fit(frame[:20], Y[:20])
    days[3] = frame.loc[3, "when"] = np.datetime64("NaT", "s")
    assert_close(auto.predict(typed(days)), auto.predict(frame), 1e-9)
    with pytest.raises(ValueError, match="column 'when' has missing times"):
        plain.predict(typed(days))


@pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.OnlineKernelRegressor])
@pytest.mark.parametrize("names", [("zoned", "pandas"), ("pandas", "zoned")])
def test_a_zone_on_one_side_only_is_refused(kind, names):
    fitted, asked = (CONTAINERS[name](DAYS[:12]) for name in names)
    with pytest.raises(ValueError, match=r"column 'when' has times with (a|no) time zone"):
        kind().fit(fitted, Y[:12] * (-1) ** np.arange(12)).predict(asked)


def test_parts_of_a_coarse_unit_count():
    months = np.datetime64("2021-01") + np.arange(80)[:, None]
    model = kp.KernelRegressor(alpha=0.1).fit(months, Y)
    halfway = model.predict(np.array([["2021-02-15"]], "M8[D]"))
    assert_close(halfway, model.predict(months[1:2].astype(float) + 0.5), 1e-12)
    model.fit(months.astype("M8[s]"), Y)
    assert_close(model.predict(months), model.predict(months.astype("M8[s]")), 1e-12)
    model.fit(DAYS - DAYS[0], Y)
    assert_close(model.predict(np.array([[36]], "m8[h]")), model.predict([[1.5]]), 1e-12)


@every_container
def test_a_missing_time_names_its_column(container):
    times = DAYS.astype("M8[ms]")
    model = kp.KernelRegressor(n_iter=3, gamma=1e-20).fit(container(times), Y)
    times[7] = np.datetime64("NaT")
    for call in model.predict, kp.Gram, lambda X: model.fit(X, Y):
        with pytest.raises(ValueError, match=r"^X's column (0|'when') has missing times"):
            call(container(times))


def test_times_that_do_not_match_the_fit():
    durations = (DAYS - DAYS[0])[:, 0]
    with pytest.raises(ValueError, match=r"timedelta64.*cannot be expressed in datetime64"):
        kp.KernelRegressor(n_iter=3).fit(DAYS, Y).predict(durations[:, None])
    with pytest.raises(ValueError, match="column 0 has times, where the fit had numbers"):
        kp.KernelRegressor(n_iter=3).fit(DAYS.astype(float), Y).predict(DAYS)
    durations[3] = np.timedelta64("NaT")
    with pytest.raises(ValueError, match=r"^y.*NaT"):
        kp.KernelRegressor().fit(DAYS, durations)


@pytest.mark.parametrize("unit", ["D", "us"])
def test_pythons_own_dates_and_times_are_times(unit):
    objects = pd.DataFrame(
        {"when": pd.Series(DAYS[:, 0].astype(f"M8[{unit}]").tolist(), dtype=object)}
    )
    typed = pd.DataFrame({"when": DAYS[:, 0]})
    expected = kp.KernelRegressor(alpha=0.1).fit(typed, Y).predict(typed)
    assert_close(kp.KernelRegressor(alpha=0.1).fit(objects, Y).predict(typed), expected, 1e-6)


def test_a_lazy_frame_is_to_be_collected():
    with pytest.raises(TypeError, match="X is lazy"):
        kp.KernelRegressor().fit(pl.LazyFrame({"y": Y}), Y)
