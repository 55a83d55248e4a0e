"""Cells as labels, and the labels of new rows as those of the fit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .amounts import TRUTHS
from .columns import Column
from .spelling import LONGEST, Form, SpellingError, is_gap, plain

_NUMBER = re.compile(r"[-+]?[0-9]{1,64}(\.[0-9]{1,64})?(e[-+][0-9]{1,3})?")
_PADDED = re.compile(r"0[0-9]+")
_SHORTENED = re.compile(r"[0-9](\.[0-9]{1,32})?e\+(0?[7-9]|[1-9][0-9])", re.I)
# float32 cannot hold every code of this length.
_LONG = re.compile(r"[0-9]{8,}")


def literal_name(cell: Any) -> str:
    """1, 1.0 and "1" are one label, since a missing value turns a column of integers to floats."""
    if isinstance(cell, float | np.floating | bool | np.bool_):  # either width gives one code
        with np.errstate(over="ignore"):
            return str(int(cell) if float(cell).is_integer() else np.float32(cell))
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def as_labels(column: Column) -> tuple[Column, Form]:
    """Outer spaces and the width of letters mean nothing, and blank is missing."""
    cells = column.as_cells()
    names = (unicodedata.normalize("NFKC", literal_name(own)).strip() for own in cells.levels)
    form = {"is_rounded": any(map(_is_rounded, cells.levels))}
    return cells.renamed([name or None for name in names]), form


def as_known_labels(column: Column, fitted: Form, known: Sequence[str]) -> Column:
    """A label that the fit lacked is the one known label that it is another spelling of, if any."""
    labels, form = as_labels(column)
    exact = set(known)
    new = [name for name in labels.levels if name not in exact]
    if column.kind != "label" and fitted["came_as"] == "label":
        _require_codes(column.kind, known)
    if not known or not (new or form["is_rounded"]):
        return labels
    _require_same_digits(new, known, form["is_rounded"], fitted["is_rounded"])
    matches: dict[str, str | None] = {name: None for name in new if is_gap(plain(name))}
    for key in (_as_value, _folded):
        spellings = _by_key(known, key)
        matches |= {name: spellings[own] for name in new if (own := key(name)) in spellings}
    return labels.renamed([matches.get(name, name) for name in labels.levels])


def _by_key(known: Sequence[str], key: Callable[[str], str]) -> dict[str, str]:
    """Without the keys that several labels share: the fit told those apart."""
    keys = list(map(key, known))
    counts = Counter(keys)
    return {own: name for own, name in zip(keys, known, strict=True) if counts[own] == 1}


def _folded(name: str) -> str:
    return " ".join(name.casefold().split()).removesuffix(".")


def _as_value(name: str) -> str:
    """The same for 1, 1.0, True and yes."""
    name = _folded(name)
    if "." in name and _NUMBER.fullmatch(name):
        return literal_name(float(name))
    return str(TRUTHS.get(name, name))


def _is_rounded(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isfinite(cell) and np.spacing(np.abs(cell)) > 1)
    return isinstance(cell, str) and _SHORTENED.fullmatch(cell) is not None


def _require_codes(kind: str, known: Sequence[str]) -> None:
    """Numbers cannot stand for words, for "007", or for both "1.1" and "1.10"."""
    codes = {name: own for name in known if _NUMBER.fullmatch(own := _as_value(name))}
    padded = [name for name in codes if _PADDED.fullmatch(name)]
    are_apart = len(set(codes.values())) == len(codes)
    if known and not (kind == "number" and codes and are_apart and not padded):
        example = (padded or known)[0][:LONGEST]
        raise SpellingError(f"has {kind}s, where the fit had text such as {example!r}")


def _require_same_digits(
    new: list[str], known: Sequence[str], is_rounded: bool, was_rounded: bool
) -> None:
    if is_rounded != was_rounded and any(map(_LONG.fullmatch, known if is_rounded else new)):
        raise SpellingError(
            f"has long codes that were rounded to floats {'here' if is_rounded else 'in the fit'}, "
            "as happens beside an empty cell, so they no longer match: read them as text"
        )
    unpadded = {name.lstrip("0"): name for name in known if name.isdigit()}
    for name in filter(str.isdigit, new):
        if (other := unpadded.get(name.lstrip("0"))) is not None:
            raise SpellingError(
                f"has {name[:LONGEST]!r}, where the fit had {other[:LONGEST]!r}, so one of them "
                "has lost its leading zeros: read both as text"
            )
