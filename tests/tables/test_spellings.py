"""Dates, numbers, flags and labels as people spell them give the clean column's values."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import kernelpath as kp
from fixtures import everyday
from helpers import assert_close
from kernelpath._tables import dates
from kernelpath._tables.columns import read_columns
from kernelpath._tables.forms import conformed, interpreted

K = np.arange(40)
DAYS = pd.Timestamp("1961-11-23") + pd.to_timedelta(K * 401, "D")
MONTHS = pd.date_range("1998-03-01", periods=40, freq="MS")
TIMES = pd.Timestamp("2021-12-25") + pd.to_timedelta(K * 53_460, "s")
ZONED = TIMES.tz_localize("UTC")
AMOUNTS = 1234.25 * (K - 9) ** 3


def columns(cells):
    return read_columns(
        pa.table({"odd": cells}) if isinstance(cells, pa.Array) else frame(cells), "X"
    )


def frame(cells):
    return pd.DataFrame({"odd": cells})


def read(cells, new=None, listed=None):
    """The fit's column, or else the new rows'."""
    taken, forms = interpreted(columns(cells), listed)
    return taken[0] if new is None else conformed(columns(new), forms, {0: taken[0].levels}, "X")[0]


def amounts(pattern, marks=",.", negative="-{}"):
    table = dict(zip(b",.", marks, strict=True))
    texts = (pattern.format(abs(own)).translate(table) for own in AMOUNTS)
    return [negative.format(text) if k < 9 else text for k, text in enumerate(texts)]


DAY_FORMS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%d-%b-%y", "%A, %B %d, %Y", "%d%b%Y")
TIME_FORMS = ("%m/%d/%y %I:%M %p", "%d.%m.%Y, %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f")
SPELLINGS = [
    *((DAYS, DAYS.strftime(form)) for form in DAY_FORMS),
    *((MONTHS, MONTHS.strftime(form)) for form in ("%Y-%m", "%m/%Y", "%B %Y", "%b-%y")),
    *((TIMES, TIMES.strftime(form)) for form in TIME_FORMS),
    (MONTHS, MONTHS.to_period()),
    (DAYS, pa.array(DAYS.strftime("%Y-%m-%d").tolist(), pa.string_view())),
    (ZONED, ZONED.strftime("%Y-%m-%d %H:%M UTC")),
    (ZONED, ZONED.tz_convert("America/St_Johns").strftime("%d %b %Y %H:%M:%S GMT%z")),
    (TIMES.time, TIMES.strftime("%I:%M %p")),
    (TIMES - TIMES[5], (TIMES - TIMES[5]).astype(str)),
    (AMOUNTS, amounts(" £{:,.2f} ", negative="({})")),
    (AMOUNTS, amounts("{:,.2f} €", ".,", "\u2212{}")),
    (AMOUNTS, amounts("{:,.2f}", "\u202f,", "{}-")),
    (AMOUNTS, amounts("CHF {:,.2f}", "'.")),
    (AMOUNTS, amounts("{} km/h")),
    (AMOUNTS, amounts("{:.12E}")),
    (DAYS, [f"{day.day}.{day.month}.{day:%y}" for day in DAYS]),
    (DAYS, [f"{day.year}\u5e74{day.month}\u6708{day.day}\u65e5" for day in DAYS]),
    (AMOUNTS, amounts("{} sq ft")),
    (AMOUNTS, amounts("${:,.2f}/mo")),
    (1000 + 70 * K, [f"${1000 + 70 * k:,}" for k in K]),
    (70 * K, [f"{70 * k:,} miles" for k in K]),
    (70 * K, [f"{70 * k:,}".replace(",", ".") for k in K]),
    (K % 3, [f"${k % 3}" for k in K]),
    (K % 3 == 0, np.where(K % 3, "FALSE", " true")),
    (K % 3 == 0, np.where(K % 3, "n", "Y")),
]


@pytest.mark.parametrize(("clean", "spelt"), SPELLINGS, ids=[str(own[0]) for _, own in SPELLINGS])
def test_a_spelling_gives_the_clean_values_in_the_fit_and_in_new_rows(clean, spelt):
    expected = read(clean)
    for found in read(spelt), read(clean, spelt), read(spelt, clean), read(spelt, spelt):
        assert found.kind == expected.kind
        np.testing.assert_array_equal(found.values, expected.values)
    for row in range(0, 40, 7):
        assert read(spelt, spelt[row : row + 1]).values == expected.values[row]


def test_new_rows_may_be_in_another_form_than_the_fit_if_they_settle_it():
    for one, other in itertools.permutations(DAY_FORMS[:4], 2):
        found = read(DAYS.strftime(one), DAYS.strftime(other))
        np.testing.assert_array_equal(found.values, read(DAYS).values)
    assert read(["1.200,5", "3"], ["7.25"]).values == 7.25


def test_the_fits_form_or_else_its_range_settles_a_single_row():
    assert read(["0,5", "9000"], ["1,234"]).values == 1.234
    assert read([500.0, 9000.0], ["1,234"]).values == 1234
    assert read([0.01, 0.4], ["25%"]).values == 0.25
    assert read(["1%", "40%"], [0.25]).values == 25
    assert read([1.0, 40.0], ["25%"]).values == 25


@pytest.mark.parametrize("mark", ["Total", "n/a", "", "#DIV/0!", " - "])
@pytest.mark.parametrize("clean", [DAYS, DAYS[:3], AMOUNTS, np.array([1.234, 5.678])])
def test_a_mark_is_a_missing_value(clean, mark):
    np.testing.assert_array_equal(read([*clean, mark]).values, [*read(clean).values, np.nan])


def test_text_with_digits_that_is_no_number_is_named():
    cells = [*map(str, K), "under 5"]
    with pytest.warns(UserWarning, match="'odd' holds numbers, but also text such as 'under 5'"):
        assert np.isnan(read(cells, cells).values[-1])


@pytest.mark.parametrize(
    "cells",
    [
        ["Jan", "Feb", "March", "May"],
        ["Mon", "Tuesday", "Sat"],
        ["A1", "T5", "Z", "3rd"],
        ["1-2", "3-4", "10-20"],
        ["1.2.10", "1.3.11"],
        ["4_56", "45_6"],
        ["2010-11", "2011-12", "2012-13", "2012-13"],
        ["2", "4", "more", "more"],
        ["02134", "90210"],
        ["6 months", "1 year", "2 years"],
        [f"{row}{seat}" for row in range(1, 9) for seat in "AEF"],
        [str(10**17 + k) for k in range(20)],
        ["1" * 10_000 + end for end in ("", "x", ",")],
    ],
    ids=lambda cells: cells[0][:12],
)
def test_labels_stay_labels(cells):
    assert read(cells, cells).levels == tuple(dict.fromkeys(cells))


@pytest.mark.parametrize(
    ("cells", "new", "message"),
    [
        (["03/04/2021", "11/12/2021"], None, "is ambiguous: '03/04/2021' may have the day first"),
        (DAYS, ["03/04/1980"], "is ambiguous"),
        (["21-03-14", "21-04-30"], None, "is ambiguous: .* the year first"),
        (["Jan-21", "Feb-21"], None, "is ambiguous: .* a day or in a year"),
        (["13/04/2021", "04/13/2021"], None, "mixes two forms"),
        (
            ["13/04/2021"],
            ["04/13/2021", "05/06/2021"],
            "has '04/13/2021', where the fit had the day",
        ),
        (["1.234", "56"], None, "is ambiguous: '1.234' may have a decimal point"),
        ([1.0, 9000.0], ["1,234"], "is ambiguous"),
        ([0.0, 90.0], ["25%"], "is ambiguous"),
        ([f"{k} kg" for k in K] + ["5 lb"], None, "mixes units"),
        (["1 kg", "2 kg"], ["5 lb"], "has '5 lb', where the fit's unit was 'kg'"),
        ([1.0, 9000.0], ["5k"], "has '5k', where the fit's unit was none"),
        (["$1", "$2"], ["about 5"], "has the text 'about 5', where the fit had numbers"),
        (ZONED, TIMES, "has times with no time zone"),
        (TIMES.astype(str), ZONED.astype(str), "has times with a time zone"),
        ([ZONED[0], TIMES[1]], None, "has times with a time zone and times with none"),
        (["2021-03-04 10:00 IST"], None, "names its time zone by letters"),
    ],
)
def test_what_is_ambiguous_is_refused(cells, new, message):
    with pytest.raises(ValueError, match=f"^X's column 'odd' {message}"):
        read(cells, new)


@pytest.mark.parametrize(
    ("cells", "new", "expected"),
    [
        (["Ash ", "Ash", "Red elm"], [" ASH", "red\xa0elm", "oak"], ["Ash", "Red elm", "oak"]),
        (["a", "A", "b"], ["A ", "a", "B"], ["A", "a", "b"]),
        (["ash", None], ["", " ", "N/A", "ash"], [None, None, None, "ash"]),
        ([True, False], ["no", "TRUE"], ["0", "1"]),
        (["3.0", "4.5"], [4.5, 3], ["4.5", "3.0"]),
        (pa.array(["a", "b"]), pa.array(["b", None]).dictionary_encode(), ["b", None]),
    ],
)
def test_a_label_in_another_spelling_is_the_known_one(cells, new, expected):
    found = read(cells, new, ["odd"])
    assert [(*found.levels, None)[code] for code in found.codes] == expected


@pytest.mark.parametrize(
    ("cells", "new", "message"),
    [
        (2**60 + 999 * K, [2.0**60], "rounded to floats here"),
        (2**60 + 999 * K, ["1.15292E+18"], "rounded to floats here"),
        (2**30 + K, np.float32([2**30 + 1]), "rounded to floats here"),
        (2.0**60 + 999 * K, [2**60 + 999], "rounded to floats in the fit"),
        (2100 + K, ["02134"], "lost its leading zeros"),
        ([f"0{2100 + k}" for k in K], ["2134"], "lost its leading zeros"),
    ],
)
def test_codes_that_lost_digits_are_refused(cells, new, message):
    with pytest.raises(ValueError, match=f"^X's column 'odd' .*{message}"):
        read(cells, new, ["odd"])


def test_the_slow_parser_sees_each_day_once_and_no_label(monkeypatch):
    calls, parse = [], dates.parser.parser.parse
    monkeypatch.setattr(
        dates.parser.parser, "parse", lambda *a, **k: calls.append(a) or parse(*a, **k)
    )
    read(pd.date_range("2021-03-14", periods=2000, freq="431s").strftime("%d/%m/%Y %I:%M:%S %p"))
    read([f"Market {k}" for k in range(2000)])
    assert len(calls) == 10


def test_the_form_is_stored_with_the_model(tmp_path):
    model = kp.AutoKernelRegressor().fit(frame(TIMES.strftime("%d/%m/%Y %H:%M")), K)
    kp.save(model, tmp_path / "model.kp")
    found = kp.load(tmp_path / "model.kp").predict(frame(["01/02/2022 10:00", "02/01/2022 10:00"]))
    expected = model.predict(frame(pd.to_datetime(["2022-02-01 10:00", "2022-01-02 10:00"])))
    assert_close(found, expected, 1e-12)


def test_a_model_of_version_3_takes_labels_letter_for_letter():
    model = kp.load(everyday.__file__.replace("everyday.py", "v3/auto_text.kp"))
    row = everyday.MODELS["auto_text"][1][:1]
    upper, new, known = (model.predict(row.assign(town=own)) for own in ("YORK", "Ely", "York"))
    assert upper == new != known
