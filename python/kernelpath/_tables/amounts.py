"""Text as numbers and flags.

Babel knows where each convention puts its separators. It is slow, so it judges each layout once.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from babel.numbers import is_currency, parse_decimal

from .._typing import Floats
from .columns import NUMBERS
from .spelling import Form, SpellingError, complete, is_gap, plain, require_agreement

# The separator of thousands, and the locales that write so.
_MARKS = {"a decimal point": (",", ("en", "en_IN")), "a decimal comma": (".", ("de",))}

_CURRENCY = r"[$\xa2-\xa5\u0e3f\u20a0-\u20c0]"
_UNIT = r"(?:\xb0? ?|/|(?:sq|cu|fl)\.? )[^\W\d_]+(?:/[^\W\d_]+)?\.?"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+(]?) *(?P<before>[A-Z]{{0,2}}{_CURRENCY}|[A-Z]{{3}} )? *(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?[0-9]+(?:[.,'\u2019 ][0-9]+)*\.?)(?P<power>[eE][-+]?[0-9]+)?"
    rf"(?P<space> ?)(?P<after>%|{_CURRENCY}|{_UNIT}|\xb0|[ck]?m[23])?"
    r"(?P<end>[-)]?)"
)
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY} *-|- *{_CURRENCY}")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.I)
# Zeros in front, or more digits than a float holds.
_CODE = re.compile(r"0[0-9]{2,}|[0-9]{16,}")
_ONES = str.maketrans("0123456789", 10 * "1")
_MULTIPLIERS = ("k", "K", "M", "B", "mn", "bn", "thousand", "million", "billion")

_TRUTHS = (
    {"true": 1, "false": 0, "t": 1, "f": 0},
    {"yes": 1, "no": 0, "y": 1, "n": 0},
    {"on": 1, "off": 0},
)
TRUTHS = {word: value for family in _TRUTHS for word, value in family.items()}

# A reading suits the fit if this share of its values lies in the fit's range.
_WITHIN = 0.9


class _Amount(NamedTuple):
    values: tuple[float, ...]  # under each of _MARKS
    unit: str = ""
    is_scaled: bool = False  # whether the unit changes the number, as % and k do
    may_be_code: bool = False  # as 12B


_NO_AMOUNT = _Amount((np.nan, np.nan))


def looks_like_number(cell: Any) -> bool:
    return not np.isnan(_amount(cell).values).all()


def are_flags(cells: Sequence[Any]) -> bool:
    """Whether they are words for true and false, of one family."""
    words = {text.lower() for text in map(plain, cells) if not is_gap(text)} - {"0", "1"}
    return bool(words) and any(words <= family.keys() for family in _TRUTHS)


def with_flags(cells: Sequence[Any]) -> list[Any]:
    return [TRUTHS.get(plain(cell).lower(), cell) for cell in cells]


class Amounts:
    """The cells of one column. `values` is NaN where neither decimal mark reads a cell."""

    def __init__(self, cells: Sequence[Any], fitted: Form | None) -> None:
        self._texts, self._fitted = list(map(plain, cells)), fitted or {}
        amounts = list(map(_amount, cells))
        columns = np.array([own.values for own in amounts]).reshape(-1, 2).T
        self._readings = dict(zip(_MARKS, columns, strict=True))
        self.values: Floats = np.fmax(*columns)
        # Zero is the same in any unit.
        self._units = {
            amounts[k].unit: (k, amounts[k]) for k in np.flatnonzero(abs(self.values) > 0)
        }
        named = [own for _, own in self._units.values() if own.unit]
        self.mixes_units = len(self._units) > 1 and (len(named) > 1 or named[0].is_scaled)
        self.are_codes = any(map(_CODE.fullmatch, self._texts)) or (
            len(self._units) > 1 and all(own.may_be_code for own in amounts if own.unit)
        )

    def settled(self) -> tuple[Floats, Form]:
        """The numbers, in the one form that suits the whole column."""
        marks = complete(self._readings, self._fitted.get("mark"), self._texts)
        if len(marks) > 1 and (thousands := self._mark_of_whole_numbers()):
            marks = [thousands]
        unit = self._unit()
        values = _suiting({mark: self._readings[mark] for mark in marks}, self._fitted, self._texts)
        if self._units:
            values = in_fitted_percent(values, unit == "%", self._fitted)
        return values, {"mark": marks[0] if len(marks) == 1 else None, "unit": unit}

    def _mark_of_whole_numbers(self) -> str | None:
        """2,644 is whole after a dollar or pound sign, or beside a bare 830."""
        point, comma = self._readings.values()
        differs = abs(point - comma) > 0
        if not differs.any():
            return None
        is_point = (abs(point) > abs(comma))[differs]
        is_money = is_point.all() and any(own.startswith(("$", "\xa3")) for own in self._units)
        has_hundreds = (abs(point[~differs]) >= 100).any() and is_point.all() == is_point.any()
        return list(_MARKS)[int(not is_point[0])] if is_money or has_hundreds else None

    def _unit(self) -> str:
        named = {unit: own for unit, own in self._units.items() if unit}
        if not named:
            return ""
        (unit, (k, amount)), had = next(iter(named.items())), self._fitted.get("unit")
        if self.mixes_units:
            other = next(j for own, (j, _) in self._units.items() if own != unit)
            raise SpellingError(f"mixes units, as in {self._texts[k]!r} and {self._texts[other]!r}")
        if self._fitted and unit != had and (had or (amount.is_scaled and unit != "%")):
            raise SpellingError(
                f"has {self._texts[k]!r}, where the fit's unit was {repr(had) if had else 'none'}"
            )
        return unit


def in_fitted_percent(values: Floats, is_percent: bool, fitted: Form) -> Floats:
    """Where only one side has the sign, 5% may be 5 or 0.05."""
    if not fitted or is_percent == (fitted.get("unit") == "%"):
        return values
    other = values / 100 if is_percent else values * 100
    readings = {"percentages for the fit's numbers": values, "a hundredfold scale": other}
    return _suiting(readings, fitted, [f"{own:g}{'%' * is_percent}" for own in values])


def _suiting(readings: dict[str, Floats], fitted: Form, texts: Sequence[str]) -> Floats:
    """The reading that all agree on, or the only one that lies in the fit's range."""
    if fitted.get("range"):
        low, high = fitted["range"]
        within = {
            name: own
            for name, own in readings.items()
            if np.sum((low <= own) & (own <= high)) >= _WITHIN * np.isfinite(own).sum()
        }
        readings = within or readings
    require_agreement(readings, texts)
    return next(iter(readings.values()))


def _amount(cell: Any) -> _Amount:
    if isinstance(cell, NUMBERS):
        return _Amount((float(cell), float(cell)))
    text = plain(cell)
    if (found := _AMOUNT.fullmatch(text)) is None:
        if _INFINITY.fullmatch(text):
            return _Amount((float(text), float(text)))
        return _Amount((0, 0)) if _ACCOUNTING_ZERO.fullmatch(text) else _NO_AMOUNT
    sign, before, inner, digits, power, space, after, end = found.groups("")
    signs = sign + inner + end
    if signs not in ("", "+", "-", "()") or (before[-1:] == " " and not is_currency(before[:-1])):
        return _NO_AMOUNT
    layout = digits[0].replace("0", "o").translate(_ONES) + digits[1:].translate(_ONES)
    factor = 1 if signs in ("", "+") else -1
    values = tuple(
        factor * float(digits.translate(table) + power) if table else np.nan
        for table in _tables(layout)
    )
    if not (before or after):
        return _Amount(values)
    word = after.lower().rstrip(".")
    unit = before.strip().lower() + (word.removesuffix("s") if len(word) > 3 else word)
    may_be_code = after.isalpha() and digits.isdigit() and not (before or space)
    return _Amount(values, unit, after == "%" or after in _MULTIPLIERS, may_be_code)


@lru_cache(1024)
def _tables(layout: str) -> list[dict[int, Any] | None]:
    """For each of _MARKS, what turns such digits into Python's, or None if it never writes so.

    In a layout each digit is 1, and a leading zero is "o".
    """
    tables: list[dict[int, Any] | None] = []
    for separator, locales in _MARKS.values():
        text, spaces = re.subn("[ '\u2019]", separator, layout.replace("o", "0"))
        is_valid = not (spaces and separator in layout) and any(
            _suits(text, own) for own in locales
        )
        table = {",": ".", **dict.fromkeys(separator + " '\u2019")}
        tables.append(str.maketrans(table) if is_valid else None)
    return tables


def _suits(text: str, locale: str) -> bool:
    try:
        parse_decimal(text, locale, strict=True)
    except (ValueError, ArithmeticError):
        return False
    return True
