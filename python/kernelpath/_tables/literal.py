"""Text taken letter for letter, under a form that `is_literal`: Python's numbers and ISO dates."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .columns import Column, seconds
from .names import literal_name
from .spelling import LONGEST, SpellingError

_NUMBER = re.compile(r"\s*[-+]?\d*\.?\d+(e[-+]\d+)?\s*")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?(e[-+]\d+)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")


def literal_labels(column: Column, known: Sequence[str] = ()) -> Column:
    """Numbers cannot match `known` labels such as "007", "1.0" or "True". Periods have a name."""
    if known and column.kind != "label" and (column.kind == "number" or column.source is None):
        codes = [own for own in known if len(own) <= LONGEST and _NUMBER.fullmatch(own)]
        if not (column.kind == "number" and codes and all(map(_PLAIN_NUMBER.fullmatch, codes))):
            example = known[0][:LONGEST]
            raise SpellingError(f"has {column.kind}s, where the fit had text such as {example!r}")
    cells = column.as_cells()
    return cells.renamed(list(map(literal_name, cells.levels)))


def literal_value(text: str, kind: str) -> float:
    with suppress(ValueError):
        if kind == "number":
            return float(text)
        if kind == "time" and _ISO_DATE.fullmatch(text):
            return seconds(datetime.datetime.fromisoformat(text.replace("Z", "+00:00")))
    return np.nan
