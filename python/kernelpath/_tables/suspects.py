"""What each training column is taken for, and warnings of those that are not what they seem."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from .._typing import Mask
from .columns import Column

# Text with more levels than this, of which this share can be parsed, is numbers or dates.
_FEW_LEVELS, _PARSED = 10, 0.9
# Labels are identifiers if this share of them is distinct, on at least this many rows.
_DISTINCT, _FEWEST_ROWS = 0.95, 50
# Whole numbers are, if none repeats where chance would have given this many equal pairs.
_EXPECTED_PAIRS = 20
_NAMED_AS_ONE = re.compile(r"(?i:(.*[\W_])?(id|index|key))|.*[a-z]I[dD]")


def interpreted(columns: list[Column], categorical_features: Any) -> tuple[list[Column], list[str]]:
    """The columns as they are to be encoded, and the warnings."""
    taken, warnings = [], []
    for column, is_listed in zip(columns, _listed(columns, categorical_features), strict=True):
        if is_listed:
            column = column.as_labels()
        elif column.kind == "label" and not column.is_declared and len(column.levels) > _FEW_LEVELS:
            if _mostly_parses(column, numbers := column.as_numbers()):
                column = numbers
                warnings.append(
                    f"Column {column.name!r} holds numbers as text. They are used as numbers, and "
                    "any other text in it as missing. Convert it, or if they are codes, list it in "
                    "categorical_features."
                )
            elif _mostly_parses(column, times := column.as_times()):
                column = times
        if len(columns) > 1 and _is_identifier(column):
            warnings.append(
                f"Column {column.name!r} looks like an identifier: hardly a value in it repeats. "
                "Drop it, unless it measures something."
            )
        taken.append(column)
    return taken, warnings


def kinds_of(read: list[Column], taken: list[Column]) -> list[list[str]]:
    """For each training column, what it came as and what it was taken for."""
    return [
        [old.kind, "anything" if np.isnan(new.values).all() else new.kind]
        for old, new in zip(read, taken, strict=True)
    ]


def conformed(columns: list[Column], kinds: list[list[str]], name: str) -> list[Column]:
    """New rows' columns, as what the training columns were taken for."""
    taken = []
    for column, (came_as, kind) in zip(columns, kinds, strict=True):
        convert = {"number": Column.as_numbers, "time": Column.as_times}.get(kind, Column.as_labels)
        taken.append(own := convert(column))
        is_present, problem = ~np.isnan(column.values), None
        if kind != "anything" and own.kind != kind and is_present.any():
            problem = f"{own.kind}s"
        elif came_as != "label" and (is_lost := is_present & np.isnan(own.values)).any():
            problem = f"the text {column.levels[column.codes[is_lost.argmax()]]!r}"
        if problem:
            raise ValueError(
                f"{name}'s column {column.name!r} has {problem}, where the fit had {kind}s"
            )
    return taken


def _mostly_parses(text: Column, parsed: Column) -> bool:
    return len(np.unique(text.codes[np.isfinite(parsed.values)])) >= _PARSED * len(text.levels)


def _is_identifier(column: Column) -> bool:
    values = column.values[np.isfinite(column.values)]
    if len(values) < _FEWEST_ROWS or column.kind == "time":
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
        if isinstance(feature, str) and feature in names:
            listed[names.index(feature)] = True
        elif isinstance(feature, Integral) and 0 <= int(feature) < len(columns):
            listed[int(feature)] = True
        else:
            raise ValueError(f"categorical_features names {feature!r}, which is no column of X")
    return listed
