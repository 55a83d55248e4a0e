"""What the solvers that end in a spectrum share: from each fold's spectrum to a path and models."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import _core
from .._methods import Method
from .._select.accuracy import Accuracy
from .._select.judge import UNEVEN_WEIGHTS, Choice
from .._select.path import Path
from .._select.problem import Fold, Problem
from .._select.result import Models, Result
from .._select.scores import held_out_errors
from .._typing import Floats, Indices, Mask

# An eigenvalue of -e, which is an error in K, grows by exp(e time). This keeps that under 1.3.
MOST_ROUNDING_TIMES_TIME = 0.25
# A spectrum that lets this few products resolve this many steps of GD falls so fast that the rest
# of the path is cheap too, and is followed to its end. Real data resolve a tenth of that or less.
CHEAP_PRODUCTS, CHEAP_STEPS = 150, 1e7
# Unless the model interpolates: its training MSE must be this share of its squared held-out MAE.
CHEAP_ROOM = 0.1
# This many rows of a path are predicted together, within 4 to 32 MB, which the allocator reuses.
PREDICTED_ROWS, LEAST_PREDICTIONS, MOST_PREDICTIONS = 40, 2**19, 2**22
# A quick search's held-out predictions may be off by this share of the training RMSE, a twentieth
# of what it counts as settled. That moved the validation errors of real data by under 0.01%.
PATH_ROUGHNESS = 1e-3
# They are exact where the held-out rows' mean absolute error is under this share of that RMSE, as
# with outliers or noise among the training rows alone.
LEAST_HELD_OUT_SHARE = 0.2

Evaluated = list[tuple[_core.Spectrum, _core.PathSummary]]


class SpectralSolver(ABC):
    """`grid` has all the rule's candidates, and `fill` writes some rows' errors into it."""

    name: str
    accuracy: Accuracy
    problem: Problem
    folds: list[Fold]  # with the held-out rows that the spectra predict
    grid: Path

    @abstractmethod
    def spectra(self, f: int) -> Sequence[_core.Spectrum]:
        """A fold's spectrum for each batch of the targets."""

    @abstractmethod
    def top(self, f: int) -> float:
        """A bound on the fold's top eigenvalue, and 1 for a zero matrix."""

    def step(self, f: int) -> float:
        return self.problem.step_of(f, self.top(f))

    def longest_time(self, folds: list[int]) -> float:
        """Past this, a candidate would amplify the error in K."""
        rounding = max(
            (spectrum.rounding for f in folds for spectrum in self.spectra(f)), default=0
        )
        precision = self.problem.longest_time(self.top(-1))
        return min(precision, MOST_ROUNDING_TIMES_TIME / rounding if rounding else np.inf)

    def has_room(self, path: Path, visible: Mask) -> bool:
        """Whether the rest of the path has anything to fit, as it has not after interpolating."""
        lowest = path.training_error[visible.any(axis=1)].min(axis=0, initial=np.inf)
        is_left = (lowest > CHEAP_ROOM * path.absolute_error.min(axis=0) ** 2).any()
        # Uneven weights part the two errors just as much, with no interpolation.
        return bool(is_left or UNEVEN_WEIGHTS * self.problem.effective_rows < path.samples)

    def filter(self, f: int, method: Method, values: Floats) -> tuple[_core.Filter, Floats]:
        """A method on one fold, and the positions of these candidates."""
        if method.schedule is not None:
            return _core.Filter(method.schedule, self.step(f)), values
        return _core.Filter(), method.effective_time(values, 1, self.problem.folds[f].total_weight)

    def curves(self, f: int, path: Path) -> list[tuple[_core.Filter, Floats]]:
        return [self.filter(f, method, path.value[own]) for method, own in path.curves.items()]

    def evaluate(self, f: int, path: Path) -> Evaluated:
        curves = self.curves(f, path)
        return [(own, _core.evaluate(own, curves)) for own in self.spectra(f)]

    def fill(self, rows: Indices, measured: list[int]) -> None:
        """The rows ascend. The training and solver errors are those of the `measured` folds."""
        grid, judged, path = self.grid, self.problem.judged, self.grid[rows]
        if not len(rows):
            return
        summaries, held_out = [], []
        for f in sorted({*measured, *judged}):
            evaluated = self.evaluate(f, path)
            if f in measured:
                summaries.append(evaluated)
            if f in judged:
                *sizes, grid.fold_errors[rows, judged.index(f)] = self.errors(f, evaluated)
                held_out.append(sizes)
        grid.solver_error[rows] = np.max([joined(s, "solver_error") for s in summaries], axis=0)
        training = np.mean([joined(s, "training_error") for s in summaries], axis=0)
        # The intercept adds at most 1, and nothing once the kernel fits constants itself.
        grid.degrees_of_freedom[rows] = summaries[0][0][1].degrees_of_freedom
        grid.training_error[rows] = training
        means = np.mean(held_out, axis=0) if held_out else (training, 0)
        grid.squared_error[rows], grid.absolute_error[rows] = means

    def with_kept(self, path: Path, *kinds: str) -> Path:
        """Replace these kinds of error, which a search took from its folds, by the kept fold's."""
        path, evaluated = path.copy(), self.evaluate(self.problem.kept, path)
        for kind in kinds:
            getattr(path, kind)[:] = joined(evaluated, kind)
        return path

    def errors(self, f: int, evaluated: Evaluated) -> list[Floats]:
        """Each candidate's squared error, absolute error and score on a fold's held-out rows."""
        if self.accuracy.tol is None:
            rough = self._errors(f, evaluated, "held_out_path")
            rmse = np.sqrt(joined(evaluated, "training_error"))
            if (rough[1] >= LEAST_HELD_OUT_SHARE * rmse).all():
                return rough
        return self._errors(f, evaluated, "held_out")

    def _errors(self, f: int, evaluated: Evaluated, to: str) -> list[Floats]:
        problem, fold = self.problem, self.folds[f]
        picks = every_row(evaluated[0][1].gains.shape[1], problem.k)
        entries = problem.k * len(fold.held_out)
        most = min(max(PREDICTED_ROWS * entries, LEAST_PREDICTIONS), MOST_PREDICTIONS)
        count = -(-len(picks) // max(most // entries, 1))
        parts = [
            held_out_errors(problem, fold, self.expand(f, evaluated, some, to))
            for some in np.array_split(picks, count)
        ]
        return [np.vstack(kind) for kind in zip(*parts, strict=True)]

    def mapped(self, spectrum: _core.Spectrum, X: Floats, to: str) -> Floats:
        """`to` names one of the spectrum's maps: "coefficients", "held_out" or "shifts"."""
        return np.asarray(getattr(spectrum, to)(X))

    def expand(self, f: int, evaluated: Evaluated, picks: Indices, to: str) -> Floats:
        """The `mapped` models as (models, rows, k), for picks of shape (models, k)."""
        parts, first = [], 0
        for spectrum, summary in evaluated:
            own = picks[:, first : (first := first + spectrum.target_count)]
            if to == "held_out_path":
                wide = spectrum.held_out_path(summary.gains[:, own[:, 0]], PATH_ROUGHNESS)
            else:
                wide = self.mapped(spectrum, spectrum.coordinates(summary.gains, own), to)
            parts.append(wide.T.reshape(*own.shape, len(wide)))
        stacked = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        if to != "coefficients":
            stacked += self.problem.intercepts[f][:, None]
        return stacked.transpose(0, 2, 1)

    def models(self, f: int, path: Path, rows: Indices, to: str) -> Floats:
        """The same, with entry (m, j) of `rows` naming the path's row of model m and target j."""
        own, picks = np.unique(rows, return_inverse=True)
        found = self.expand(f, self.evaluate(f, path[own]), picks.reshape(rows.shape), to)
        return np.ascontiguousarray(found)

    def held_out(self, choice: Choice) -> list[tuple[Fold, Floats]]:
        return [
            (self.folds[f], self.models(f, choice.path, choice.rows[-1:], "held_out")[0])
            for f in self.problem.judged
        ]

    def with_spectrum(self, path: Path) -> Path:
        spectrum = self.spectra(self.problem.kept)[0]
        return replace(path, spectrum=(spectrum.values, spectrum.density))

    def result(self, choice: Choice) -> Result:
        choice, problem = choice.trimmed(), self.problem

        def kept(rows: Indices) -> Models:
            intercepts = np.broadcast_to(problem.intercepts[-1], rows.shape)
            if problem.is_free:
                intercepts = self.models(problem.kept, choice.path, rows, "shifts")[:, 0]
            return Models(self.models(problem.kept, choice.path, rows, "coefficients"), intercepts)

        every = every_row(len(choice.path), problem.k)
        stages = kept(every) if problem.K.is_dropped else None
        result = Result(self.name, choice, kept(choice.rows), self.held_out(choice), stages)
        return replace(result, is_cheap=self.accuracy.least_time == np.inf)


def joined(evaluated: Evaluated, errors: str) -> Floats:
    """One kind of error for all the targets, from their batches."""
    return np.hstack([getattr(summary, errors) for _, summary in evaluated])


def every_row(rows: int, k: int) -> Indices:
    """The picks with which model m is row m for every target."""
    return np.arange(rows)[:, None].repeat(k, axis=1)
