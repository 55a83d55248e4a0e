"""Text as times and durations.

dateutil reads a date and its zone. It is slow, and takes almost anything for a date, so it gets
only what has a year and a month, with the clock taken out: one text for each day.
"""

import datetime
import itertools
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from dateutil import parser

from .._typing import Floats
from .calendar import YEAR, Zone, zone_of
from .columns import seconds
from .spelling import Form, SpellingError, complete, plain, require_agreement

_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = "the day first", "the month first", "the year first"
_FIELDS = {_DAY_FIRST: "dmy", _MONTH_FIRST: "mdy", _YEAR_FIRST: "ymd"}

# Years of two digits start here, as in strptime, unless the column shows otherwise.
_FIRST_YEAR = 1969

_TIME = r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?!\d)(?: ?([ap])\.?m\b\.?)?"
_CLOCK = re.compile(r"(?<![\d+])" + _TIME, re.I)
_DURATION = re.compile(r"(?:(-?\d+) days?,? \+?)?" + _TIME, re.I)

_THREE_NUMBERS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d/])\.?(.*)")
_VERSION = re.compile(r"(?!\d\d\D\d\d)\d\d?[-.]\d\d?[-.]\d\d")
_YEAR_LEADS = re.compile(r"([12]\d{3})(?:([-/.])(\d\d?)\2(\d\d?)|(\d\d)(\d\d))(?!\d)(.*)")
_MONTH = re.compile(r"([12]\d{3})[-/](\d\d?)|(\d\d?)[-/]([12]\d{3})")
_NAME = f"(?<![a-z])(?:{'|'.join(itertools.chain(*parser.parserinfo.MONTHS))})(?![a-z])"
_NAMED = re.compile(
    rf"(?=.*{_NAME})(?:.*(?<!\d)[12]\d{{3}}(?!\d)|\D*\d\d?[^\d:]+\d\d(?![\d:])).*", re.I
)
_NAME_AND_TWO_DIGITS = re.compile(rf"({_NAME})-(\d\d)", re.I)  # a spreadsheet's month
_EAST_ASIAN = str.maketrans("\u5e74\u6708", "--", "\u65e5")  # the signs for year, month and day
_AFTER_DATE = re.compile(r"|[T ,]+\d.*|Z| UTC")


class _Century(parser.parserinfo):
    """dateutil's own century moves with today's date."""

    def __init__(self, first_year: int) -> None:
        super().__init__()
        self.first_year = first_year

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if year >= 100 else self.first_year + (year - self.first_year) % 100


def looks_like_time(cell: Any) -> bool:
    day = _without_clock(plain(cell))[0]
    return any(_in_full(day, order, _FIRST_YEAR) for order in _FIELDS)


def may_be_version(cell: Any) -> bool:
    """As 1.2.10, which is a date only among many."""
    return _VERSION.fullmatch(plain(cell)) is not None


def read_durations(cells: Sequence[Any]) -> Floats:
    """Such as 14:30, 2:30 PM and 1 days 02:00:00."""
    found = (_DURATION.fullmatch(plain(cell)) for cell in cells)
    return np.array([86_400 * int(own[1] or 0) + _clock(own) if own else np.nan for own in found])


class Times:
    """The cells of one column. `values` is NaN where no order of day and month reads a cell."""

    def __init__(self, cells: Sequence[Any], fitted: Form | None) -> None:
        days: dict[str, int] = {}
        pieces = [_without_clock(plain(cell)) for cell in cells]
        self._places = np.array([days.setdefault(day, len(days)) for day, _ in pieces], np.intp)
        self._clocks = np.array([clock for _, clock in pieces])
        self._days, self._fitted = list(days), fitted
        self._texts = [plain(cells[k]) for k in np.unique(self._places, return_index=True)[1]]
        self._first_year = (fitted or {}).get("first_year") or _FIRST_YEAR
        self._parse()
        self.values = np.fmax.reduce(list(self._readings.values()))[self._places] + self._clocks

    def _parse(self) -> None:
        parse = lru_cache(None)(_parser(self._first_year))
        self._times = {
            order: [parse(_in_full(day, order, self._first_year)) for day in self._days]
            for order in _FIELDS
        }
        self._readings = {
            order: np.array([np.nan if time is None else seconds(time) for time in times])
            for order, times in self._times.items()
        }

    def settled(self) -> tuple[Floats, Form]:
        """The seconds, in the one form that suits the whole column."""
        orders = complete(self._readings, (self._fitted or {}).get("order"), self._texts)
        if self._fitted is None:
            self._require_years()
        # 31/01/22 could be in 2031. That is an option only if it brings the dates closer.
        spans = {order: _span(self._readings[order]) for order in orders}
        is_settled = len(orders) == 1
        if _YEAR_FIRST in orders[1:] and spans[_YEAR_FIRST] >= min(spans[o] for o in orders[:-1]):
            orders, is_settled = orders[:-1], len(orders) == 2
        require_agreement({order: self._readings[order] for order in orders}, self._texts)

        times = [time for time in self._times[orders[0]] if time is not None]
        zones = {time.tzinfo is not None for time in times}
        if len(zones) > 1:
            raise SpellingError("has times with a time zone and times with none")
        if any(time.tzname() == _UNKNOWN_ZONE for time in times):
            raise SpellingError(
                "names its time zone by letters, which several zones may share: write the offset"
            )
        if self._fitted is None and times:
            first_year = _first_year({time.year for time in times})
            if any(not first_year <= time.year < first_year + 100 for time in times):
                self._first_year = first_year
                self._parse()
        form = {"order": orders[0] if is_settled else None, "is_zoned": next(iter(zones), None)}
        self._order = orders[0]
        return self._readings[orders[0]][self._places] + self._clocks, form

    def zone(self) -> Zone:
        """Of the settled times."""
        times, firsts = self._times[self._order], np.unique(self._places, return_index=True)[1]
        known = [k for k, time in enumerate(times) if time is not None and time.tzinfo]
        instants = (self._readings[self._order] + self._clocks[firsts])[known]
        offsets = np.array([times[k].utcoffset().total_seconds() for k in known])
        return zone_of(instants, offsets) if known else 0.0

    def _require_years(self) -> None:
        found = [own for own in map(_NAME_AND_TWO_DIGITS.fullmatch, self._days) if own]
        if found and all(1 <= int(own[2]) <= 31 for own in found):
            raise SpellingError(f"is ambiguous: {found[0][0]!r} may end in a day or in a year")


def century_around(times: Floats) -> int:
    """Its first year, for the years of two digits that later rows may have."""
    middle = (times.min() + times.max()) / 2
    return int(1970 + middle // YEAR) - 50


def _span(values: Floats) -> float:
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))


def _first_year(years: set[int]) -> int:
    """Of the century that starts in the middle of the longest run of unused endings."""
    endings = np.unique([year % 100 for year in years])
    runs = np.diff(endings, append=endings[0] + 100)
    return 1900 + int(endings[runs.argmax()] + (runs.max() + 1) // 2) % 100


def _clock(found: re.Match[str]) -> float:
    hours, minutes, rest, half = found.groups()[-4:]
    hour = int(hours) if half is None else int(hours) % 12 + 12 * (half in "pP")
    return 3600 * hour + 60 * int(minutes) + (float(rest.replace(",", ".")) if rest else 0)


def _without_clock(text: str) -> tuple[str, float]:
    """The text at midnight, and the seconds since."""
    if (found := _CLOCK.search(text)) is None or int(found[1]) > 24:
        return text, 0
    return f"{text[: found.start()]}00:00{text[found.end() :]}", _clock(found)


def _in_full(text: str, order: str, first_year: int) -> str:
    """The text in a form that dateutil reads in one way, or "" if it is no date in this order."""
    year: Any
    text = text.translate(_EAST_ASIAN)
    if found := _YEAR_LEADS.fullmatch(text):
        year, month, day, rest = found[1], found[3] or found[5], found[4] or found[6], found[7]
    elif found := _THREE_NUMBERS.fullmatch(text):
        fields, rest = dict(zip(_FIELDS[order], found.group(1, 3, 4), strict=True)), found[5]
        year, month, day = (fields[key] for key in "ymd")
        if len(year) == 1:
            return ""
        year = year if len(year) == 4 else first_year + (int(year) - first_year) % 100
    elif found := _MONTH.fullmatch(text):
        year, month, day, rest = found[1] or found[4], found[2] or found[3], "1", ""
    elif found := _NAME_AND_TWO_DIGITS.fullmatch(text):
        return f"1 {found[1]} {found[2]}"
    else:
        return text if _NAMED.fullmatch(text) else ""
    is_date = 1 <= int(month) <= 12 and 1 <= int(day) <= 31 and _AFTER_DATE.fullmatch(rest)
    rest = f" 00:00{rest}" if rest in ("Z", " UTC") else rest
    return f"{year}-{int(month):02}-{int(day):02}{rest}" if is_date else ""


_UNKNOWN_ZONE = "?"


def _zone(name: str | None, offset: int | None) -> datetime.tzinfo | None:
    if offset is not None:
        return datetime.timezone(datetime.timedelta(seconds=offset))
    return datetime.timezone(datetime.timedelta(0), _UNKNOWN_ZONE) if name else None


def _parser(first_year: int) -> Callable[[str], Any]:
    reader, default = parser.parser(_Century(first_year)), datetime.datetime(2000, 1, 1)

    def parse(text: str) -> Any:
        text = re.sub(r"(UTC|GMT)(?=[-+])", "", text)  # dateutil would reverse the sign
        try:
            return reader.parse(text, default, tzinfos=_zone) if text else None
        except (ValueError, ArithmeticError):
            return None

    return parse
