"""The table of candidates that a path passed through, and the models taken from it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import groupby

import numpy as np

from .._methods import Method
from .._typing import AnyArray, Floats, Indices


@dataclass
class Table:
    """A row for each candidate. A method's rows are together, in order of effective time.

    Errors are in the solvers' scaled units. There are q scores a row: one for each of the k
    targets, or one for all of them together.
    """

    method: AnyArray  # (rows,) of Method
    value: Floats  # (rows,): the iteration, or ridge's alpha
    time: Floats  # (rows,)
    training_error: Floats  # (rows, k)
    solver_error: Floats  # (rows, k)
    degrees_of_freedom: Floats  # (rows,); zeros where there were no probes
    fold_errors: Floats  # (rows, folds, q)

    @classmethod
    def blank(
        cls, method: Method, value: Floats, time: Floats, k: int, folds: int, q: int
    ) -> "Table":
        rows = len(value)
        return cls(
            np.full(rows, method, dtype=object),
            value,
            time,
            np.zeros((rows, k)),
            np.zeros((rows, k)),
            np.zeros(rows),
            np.zeros((rows, folds, q)),
        )

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        return cls(*(np.concatenate([vars(t)[f.name] for t in tables]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: slice | AnyArray) -> "Table":
        """A slice shares the arrays, so writing to it fills this table."""
        return Table(*(column[rows] for column in vars(self).values()))

    def by_method(self) -> list[tuple[Method, Indices]]:
        runs = groupby(range(len(self)), self.method.__getitem__)
        return [(method, np.fromiter(rows, np.intp)) for method, rows in runs]


@dataclass
class Outcome:
    table: Table
    best: Indices  # (k,): each target's row
    reasons: list[str]  # why each target's path ended
    step: float
    coefficients: Floats  # (models, n, k), in the solvers' scaled units
    held_out: list[Floats]  # each fold's predictions at `best`
    criterion: Floats | None = None  # (rows, q): what a rule compared
    noise: Floats | None = None  # (k,): the standard deviation that a rule used
    warning: str | None = None
