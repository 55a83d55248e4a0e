"""New rows' columns, as what the training columns were taken for, or why they cannot be."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from .._typing import Mask
from .._warnings import warn
from .columns import Column
from .labels import MOST_INDICATORS

# So many rows with none of a few known labels are probably spelt in another way.
_FEWEST_ROWS = 10
_NUMBER = re.compile(r"\s*[-+]?\d*\.?\d+(e[-+]\d+)?\s*")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?(e[-+]\d+)?")


def kinds_of(read: list[Column], taken: list[Column]) -> list[list[str]]:
    """For each training column, what it came as and what it was taken for."""
    return [
        [old.kind, "anything" if np.isnan(new.values).all() else new.kind]
        for old, new in zip(read, taken, strict=True)
    ]


def conformed(
    columns: list[Column], kinds: list[list[str]], levels: Mapping[int, list[str]], name: str
) -> list[Column]:
    """`levels` are the known labels of the columns whose labels the model reads."""
    return [
        _conformed(column, came_as, kind, levels.get(j, ()), f"{name}'s column {column.name!r}")
        for j, (column, (came_as, kind)) in enumerate(zip(columns, kinds, strict=True))
    ]


def require_same_order(names: list[str], fitted: list[str], name: str) -> None:
    """scikit-learn compares only names that are text."""
    if names != fitted and sorted(names) == sorted(fitted):
        raise ValueError(f"{name} has the columns that the fit had, but in another order")


def _conformed(
    column: Column, came_as: str, kind: str, known: Collection[str], what: str
) -> Column:
    if kind == "anything" or np.isnan(column.values).all():
        return column.as_labels() if kind == "label" else column
    if kind != "label":
        return _parsed(column, kind, what, had_text=came_as == "label")
    if came_as in ("time", "duration"):
        column = _parsed(column, came_as, what, had_text=False)
    elif column.kind != "label" and known and not _could_be_codes(column, known):
        raise ValueError(
            f"{what} has {column.kind}s, where the fit had text such as {next(iter(known))!r}"
        )
    column = column.as_labels()
    are_many = len(column.levels) > 1 and np.isfinite(column.values).sum() >= _FEWEST_ROWS
    if are_many and 0 < len(known) <= MOST_INDICATORS and set(known).isdisjoint(column.levels):
        warn(
            f"{what} has none of the fit's labels: it has {column.levels[0]!r}, and the fit had "
            f"{next(iter(known))!r}. If they mean the same, spell them as the fit did."
        )
    return column


def _could_be_codes(column: Column, known: Collection[str]) -> bool:
    """Whether numbers can match the known labels, as they cannot match "007", "1.0" or "True"."""
    codes = [level for level in known if _NUMBER.fullmatch(level)]
    return column.kind == "number" and bool(codes) and all(map(_PLAIN_NUMBER.fullmatch, codes))


def _parsed(column: Column, kind: str, what: str, *, had_text: bool) -> Column:
    """Where the fit had text, what cannot be read is missing, as it was then."""
    parsed = column.as_times() if kind == "time" else column.as_numbers()
    is_present = ~np.isnan(column.values)
    is_lost = is_present & np.isnan(parsed.values)
    if is_lost.any() and not had_text:
        raise ValueError(
            f"{what} has the text {_first(column, is_lost)!r}, where the fit had {kind}s"
        )
    if parsed.kind != kind:
        found = "text" if column.kind == "label" else f"{column.kind}s"
        raise ValueError(f"{what} has {found}, where the fit had {kind}s")
    if is_lost.any():  # a mark for a missing value has no digit
        has_digit = [any(map(str.isdigit, level)) for level in column.levels]
        is_lost &= np.array([*has_digit, False])[column.codes]
    if 2 * is_lost.sum() > is_present.sum():
        warn(
            f"{what} has text such as {_first(column, is_lost)!r}, which cannot be read as a "
            f"{kind} and counts as missing. Convert the column."
        )
    return parsed


def _first(column: Column, rows: Mask) -> str:
    return column.levels[int(column.values[rows.argmax()])]
