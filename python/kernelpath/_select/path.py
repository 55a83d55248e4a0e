"""The candidates that a solver has passed through, with their errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._methods import Method
from .._typing import AnyArray, Floats, Indices
from .problem import Problem


class Facts(NamedTuple):
    """All that a path knows of its problem, so that it keeps no K alive."""

    scale: Floats  # (k,)
    spread: Floats  # (k,)
    samples: int
    judged_rows: float  # the effective number of those whose errors choose
    effective_rows: float
    is_joint: bool  # whether the targets share one score
    is_least_squares: bool
    is_clustered: Callable[[], bool]

    @classmethod
    def of(cls, problem: Problem) -> "Facts":
        rows = int(np.count_nonzero(problem.folds[-1].row_weights))
        held_out, samples = sum(len(fold.held_out) for fold in problem.folds), rows - problem.copies
        judged = min(samples, problem.effective_rows) * min(held_out / rows or 1, 1)
        sizes = problem.scale, problem.spread, samples, judged, problem.effective_rows
        return cls(*sizes, problem.score.joint, problem.is_least_squares, problem.is_clustered)


@dataclass(frozen=True)
class Path:
    """A row for each candidate. A method's rows are together, in order of effective time.

    Errors are in the solvers' scaled units. There are q scores a row: one for each of the k
    targets, or one for all of them together.
    """

    facts: Facts
    step: float
    top: float  # bounds the eigenvalues of K diag(p), so that top * time counts steps of GD
    methods: list[Method]
    curve: Indices  # (rows,): the row's place in `methods`
    value: Floats  # (rows,): the iteration, or ridge's alpha
    time: Floats  # (rows,)
    degrees_of_freedom: Floats  # (rows,), for rules that do not validate
    training_error: Floats  # (rows, k)
    squared_error: Floats  # (rows, k): the mean on the held-out rows, or else the training error
    absolute_error: Floats  # (rows, k): the same for |error|, if the judge needs it
    fold_errors: Floats  # (rows, judged folds, q)
    solver_error: Floats  # (rows, k): the RMS error in the predictions that these errors rest on
    kept_error: Floats  # (rows, k): the same for the kept fold; infinite until it is asked for
    lengths: list[int]  # the rows that each method's grid has in all
    spectrum: tuple[Floats, Floats] | None = None  # the kept fold's values and their density

    @classmethod
    def blank(
        cls, problem: Problem, step: float, top: float, grids: Mapping[Method, Floats]
    ) -> "Path":
        lengths, total = [len(grid) for grid in grids.values()], problem.folds[-1].total_weight
        rows, k = sum(lengths), problem.k
        return cls(
            *(Facts.of(problem), step, top, list(grids)),
            curve=np.repeat(np.arange(len(grids)), lengths),
            value=np.concatenate(list(grids.values())),
            time=np.concatenate([m.effective_time(v, step, total) for m, v in grids.items()]),
            degrees_of_freedom=np.zeros(rows),
            training_error=np.zeros((rows, k)),
            squared_error=np.zeros((rows, k)),
            absolute_error=np.zeros((rows, k)),
            fold_errors=np.zeros((rows, len(problem.judged), 1 if problem.score.joint else k)),
            solver_error=np.zeros((rows, k)),
            kept_error=np.full((rows, k), np.inf),
            lengths=lengths,
        )

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: AnyArray) -> "Path":
        """A copy. A solver fills in a grid of its own, and hands out only these."""
        columns = (pair for pair in vars(self).items() if isinstance(pair[1], np.ndarray))
        taken = {name: column[rows] for name, column in columns}
        return replace(self, lengths=list(self.lengths), **taken)

    def copy(self) -> "Path":
        return self[np.arange(len(self))]

    @property
    def method(self) -> list[Method]:
        return [self.methods[curve] for curve in self.curve]

    @cached_property
    def curves(self) -> dict[Method, Indices]:
        """The rows of each method that has any."""
        rows = (np.flatnonzero(self.curve == curve) for curve in range(len(self.methods)))
        return {method: own for method, own in zip(self.methods, rows, strict=True) if len(own)}

    @property
    def validation_error(self) -> Floats:
        return np.asarray(self.fold_errors.mean(axis=1))

    @property
    def scale(self) -> Floats:
        """What the targets of each score were divided by."""
        return self.facts.scale[: self.fold_errors.shape[2]]

    @property
    def samples(self) -> int:
        """The distinct training rows of positive weight."""
        return self.facts.samples

    def model_sizes(self) -> Floats:
        """For each row and score, 1 + top |f|^2 / the first training error.

        Along ridge's path, the squared norm |f|^2 is the integral of time over the fall in that
        error. Along the other methods' it is within a small factor of that. Where the error has not
        been measured, the time bounds the size.
        """
        if not self.training_error.any():
            return 1 + self.top * self.time[:, None]
        errors = self.pooled(self.training_error)
        first, sizes = errors.max(axis=0) + 1e-300, np.ones(errors.shape)
        for rows in self.curves.values():
            falls = -np.diff(np.minimum.accumulate(errors[rows] / first), axis=0, prepend=1)
            sizes[rows] += np.cumsum(self.top * self.time[rows, None] * falls, axis=0)
        return sizes

    def pooled(self, squares: Floats) -> Floats:
        """Squared quantities for each target, as one for each score."""
        return squares.mean(axis=-1, keepdims=True) if self.facts.is_joint else squares
