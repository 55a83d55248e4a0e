"""Cells whose effect a fit could not learn: a new label, or a gap where it saw few or none."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._typing import Floats, Indices
from .columns import Column
from .encoder import Part, features, table_rows
from .numbers import STAND_INS


class UnknownCells(NamedTuple):
    """Of one column."""

    column: int
    variances: Floats  # for each row, as a multiple of the variance that the stand-ins give
    causes: Indices  # rows with the same new label have the same, and rows without any have -1
    stand_ins: Floats  # the features of some usual values


def unknown_cells(parts: list[Part], columns: list[Column]) -> Iterator[UnknownCells]:
    for j, part in {own["column"]: own for own in parts if "novelty" in own}.items():
        column, order = columns[j], np.random.default_rng(j).permutation
        is_gap, is_label = np.isnan(column.values), part["kind"] == "table"
        novelty = (
            part["novelty"][table_rows(part, column)] if is_label else part["novelty"] * is_gap
        )
        if not novelty.any():
            continue
        if is_label:
            known = np.flatnonzero(part["novelty"][:-2] < 1)
            values = (
                np.resize(order(known), STAND_INS) if len(known) else np.full(STAND_INS, np.nan)
            )
            usual = Column(j, "label", values.astype(float), tuple(part["levels"]))
            # Few labels understate their spread, and their mean is in doubt too.
            novelty = novelty * (len(known) + 1) / max(len(known) - 1, 1)
        else:
            usual = Column(j, column.kind, part["usual"][order(STAND_INS)])
        causes = np.where(is_gap, len(column.levels) + np.arange(len(is_gap)), column.values)
        causes = np.where(novelty > 0, causes, -1).astype(np.intp)
        own = [one | {"column": 0} for one in parts if one["column"] == j]
        yield UnknownCells(j, novelty, causes, features(own, [usual]))
