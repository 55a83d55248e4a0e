"""What each training column is taken for, and warnings of those that are not what they seem."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from .._typing import Mask
from .._warnings import warn
from .columns import Column

# Up to this many numbers may be codes, and lose little as labels.
_FEW_LEVELS = 10
# Among numbers or dates, so many levels, or this share of them, may be marks such as "?".
_MARKS, _OTHERS = 3, 0.1
# Such as 3.4%, $1,200, 3,14 and 01/31/2020.
_FORMATTED = re.compile(r"[-+(]?[$€£¥]? ?-?\d[\d.,/:' ]*[%$€£¥)]?")
# Labels are identifiers if this share of them is distinct, on at least this many rows.
_DISTINCT, _FEWEST_ROWS = 0.95, 50
# Whole numbers are, if none repeats where chance would have given this many equal pairs.
_EXPECTED_PAIRS = 20
_NAMED_AS_ONE = re.compile(r"(?i:(.*[\W_])?(id|index|key))|.*[a-z]I[dD]")


def interpreted(columns: list[Column], categorical_features: Any) -> list[Column]:
    """The columns as they are to be encoded."""
    taken = []
    for column, is_listed in zip(columns, _listed(columns, categorical_features), strict=True):
        doubt = None
        if is_listed:
            column = column.as_labels()
        elif column.kind == "label" and column.levels and not column.is_declared:
            column, doubt = _read_text(column)
        if doubt is None and len(columns) > 1 and _is_identifier(column):
            doubt = (
                "looks like an identifier: hardly a value in it repeats. Drop it, unless it "
                "measures something."
            )
        if doubt:
            warn(f"Column {column.name!r} {doubt}")
        taken.append(column)
    return taken


def _read_text(text: Column) -> tuple[Column, str | None]:
    """What it holds, and what the user should know of that."""
    if _are_most(_parsed_levels(text, times := text.as_times()), text, fewest=1):
        return times, None
    if _are_most(_parsed_levels(text, numbers := text.as_numbers()), text):
        return numbers, (
            "holds numbers as text. They are used as numbers, and any other text in it as missing. "
            "Convert it, or if they are codes, list it in categorical_features."
        )
    if _are_most(len(found := list(filter(_FORMATTED.fullmatch, text.levels))), text):
        return text, (
            f"holds numbers or dates in a form that is not read, such as {found[-1]!r}, so they "
            "are used as labels. Convert it, or if they are codes, list it in categorical_features."
        )
    return text, None


def _parsed_levels(text: Column, parsed: Column) -> int:
    return len(np.unique(text.codes[np.isfinite(parsed.values)]))


def _are_most(count: int, text: Column, fewest: int = _FEW_LEVELS + 1) -> bool:
    """Whether so many of its levels leave only a few marks."""
    others = len(text.levels) - count
    return count >= fewest and others <= max(min(_MARKS, count - 1), _OTHERS * len(text.levels))


def _is_identifier(column: Column) -> bool:
    values = column.values[np.isfinite(column.values)]
    if len(values) < _FEWEST_ROWS or column.kind in ("time", "duration"):
        return False
    if column.kind == "label":
        return len(column.levels) >= _DISTINCT * len(values)
    if (values != np.rint(values)).any() or len(np.unique(values)) < len(values):
        return False
    is_dense = len(values) ** 2 / 2 >= _EXPECTED_PAIRS * (float(values.max()) - float(values.min()))
    return is_dense or _NAMED_AS_ONE.fullmatch(str(column.name)) is not None


def _listed(columns: list[Column], features: Any) -> Mask:
    """Which columns `categorical_features` names."""
    listed, names = np.zeros(len(columns), bool), [column.name for column in columns]
    if features is None or (isinstance(features, str) and features == "from_dtype"):
        return listed
    if isinstance(features, str) or not isinstance(features, Iterable):
        raise ValueError(
            'categorical_features must be "from_dtype", or a list of names, positions or '
            f"booleans, not {features!r}"
        )
    features = list(features)
    if features and all(isinstance(own, bool | np.bool_) for own in features):
        if len(features) != len(columns):
            raise ValueError(
                f"categorical_features has {len(features)} booleans for {len(columns)} columns"
            )
        return np.array(features)
    for feature in features:
        if isinstance(feature, str | tuple) and feature in names:
            listed[names.index(feature)] = True
        elif isinstance(feature, Integral) and 0 <= int(feature) < len(columns):
            if feature in names and names.index(feature) != feature:
                raise ValueError(
                    f"categorical_features has the position {feature}, which is also the name of "
                    "another column: pass a boolean for each column"
                )
            listed[int(feature)] = True
        else:
            raise ValueError(f"categorical_features names {feature!r}, which is no column of X")
    return listed
