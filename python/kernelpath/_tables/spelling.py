"""What the readers of text share: marks for a gap, and the choice among a column's readings."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._typing import Floats, Mask

# What a column was taken for, as plain values. docs/format.md lists the keys.
Form = dict[str, Any]

# No date or number is longer, so no pattern ever sees a long text.
LONGEST = 64

_GAP = re.compile(
    r"[-\u2013\u2014?.]*|n\.?/?a\.?|<na>|na[nt]|null|(?-i:None)|#n/a|#[a-z/0]+[!?]", re.I
)


class SpellingError(ValueError):
    """Its message follows the column's name."""


def plain(cell: Any) -> str:
    """Without outer spaces, or typographic forms of spaces, digits and the minus sign."""
    text = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()
    if len(text) > LONGEST:
        return "long text"
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def is_gap(text: str) -> bool:
    """Whether it is a usual mark for a missing value, or a spreadsheet's error."""
    return _GAP.fullmatch(text) is not None


def readable(readings: dict[str, Floats]) -> Mask:
    return np.asarray(~np.isnan(list(readings.values())).all(axis=0))


def complete(readings: dict[str, Floats], kept: str | None, texts: Sequence[str]) -> list[str]:
    """The names of the readings that read every text that any does, or only the fit's, `kept`.

    A reading has a value for each text, or NaN.
    """
    is_read = readable(readings)
    lost = {name: np.flatnonzero(is_read & np.isnan(own)) for name, own in readings.items()}
    names = [name for name in readings if not len(lost[name])]
    if kept in names:
        return [kept]
    if not names:
        best = min(lost, key=lambda name: len(lost[name]))
        raise SpellingError(
            f"mixes two forms: most of it has {best}, but not {texts[lost[best][0]]!r}"
        )
    # One text is too little to change what the others mean.
    if kept and len(lost[kept]) == 1 and (abs(readings[kept] - readings[names[0]]) > 0).any():
        raise SpellingError(f"has {texts[lost[kept][0]]!r}, where the fit had {kept}")
    return names


def require_agreement(readings: dict[str, Floats], texts: Sequence[str]) -> None:
    (name, first), *others = readings.items()
    for other, own in others:
        if (differs := (first != own) & ~np.isnan(own)).any():
            raise SpellingError(
                f"is ambiguous: {texts[differs.argmax()]!r} may have {name} or {other}, and "
                "nothing in the column settles which"
            )
