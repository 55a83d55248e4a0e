"""Whether a point on a path can be believed, while the path is inexact and unfinished.

A rule says which point it wants: the lowest of a curve, the first past a bound, or a named one. The
judge alone weighs the solver's error and momentum's waves against that.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._methods import Method
from .._typing import Floats, Indices, Mask
from .accuracy import (
    CHOOSABLE,
    KEPT,
    MANY_DIRECTIONS,
    NEGLIGIBLE,
    NOTHING_LEARNED,
    VISIBLE,
    Accuracy,
)
from .path import Path

# The rows from one end of an octave to the other, over which a curve's slope is read.
OCTAVE_ROWS = 3
# A path is shown to this span past the choice, by which it has long turned or flattened.
SHOWN_SPAN = 300
# An RMSE of over this many mean absolute errors comes from a few rows. Normal noise has 1.25.
HEAVY_TAIL = 2
# So does one under weights that leave this many times fewer effective rows than there are.
UNEVEN_WEIGHTS = 4
# Lanczos bounds its error over the whole spectrum, which on real data is 2 to 4 times too high.
OVERESTIMATE = 3
# With a tolerance only accurate rows are shown, and this many follow a minimum to show the turn.
ROWS_PAST_MINIMUM = 2
# On few rows, the rise and the fall that DIRECTIONS ask for are at most these shares.
MOST_RISE, MOST_FALL = 10, 0.3
# No search ends while the mean absolute error gains this margin in an octave. Past a true minimum
# of real data it gained under 1%.
STILL_LEARNING = 0.03
# A curve has turned once it is this margin above its lowest, and is flat within the second. Both
# are just above what the grid's spacing loses.
RISE, FLAT = 0.003, 0.002
# A plateau can end in a second descent, so it must last a long span. A short one will do once the
# training error is this share of its start, since nothing is then left to fit.
FLAT_SPAN, INTERPOLATING_SPAN, INTERPOLATING = 250, 15, 0.01
# A method whose error falls to this share within an octave may still overtake the leader.
STEEP = 0.8
# A gain of under this margin is not worth more products: a choosable row may be off by as much.
POSSIBLE_GAIN = 0.006
# Errors within this margin differ only by rounding.
TIE = 1e-9
# The steps of GD in which momentum's first waves die down, for constant and for growing momentum.
FIRST_WAVES, FIRST_ACCELERATED_WAVES = 64, 1000
# A width whose leading method is this margin behind an earlier width will not be kept: the best
# method beats the others by under 4% of the RMSE.
BEATEN = 0.08
# On m rows, noise alone often lowers the error by a few m-ths, by way of slopes within clusters.
# The model is then wild between them. So each factor of e in its size must gain this many m-ths, by
# whether it is of classes, where less is at stake.
GROWTH_COST = {False: 3, True: 1}
# This factor is free, which is a row or two of the grid. A gain of this many m-ths is no chance.
FREE_GROWTH, SURE_GAIN = 2, 24


@dataclass(frozen=True)
class Choice:
    path: Path
    rows: Indices  # (models, k): each target's row. A search has one model, and the last is kept.
    reasons: list[str | None]  # for each score: why the path may end here, or None
    excess: float  # the kept models' error over its limit
    visible: Mask  # (rows, q): accurate enough to show where the curve goes
    shown: Mask  # (rows,): worth reporting
    criterion: Floats | None = None  # (rows, q): what was compared
    noise: Floats | None = None  # (q,): the standard deviation that a rule used

    @property
    def best(self) -> Indices:
        return np.asarray(self.rows[-1])

    @property
    def decided(self) -> bool:
        return all(self.reasons)

    @property
    def final(self) -> bool:
        return self.decided and self.excess <= 1

    @property
    def errors(self) -> Floats:
        """What the chosen rows scored."""
        errors = self.path.validation_error if self.criterion is None else self.criterion
        scores = np.arange(errors.shape[1])
        return np.asarray(errors[self.best[scores], scores])

    def is_beaten(self, earlier: Floats | None) -> bool:
        """Whether an earlier kernel's errors are so much lower that this model will not be kept."""
        if earlier is None or self.criterion is None or not self.decided:
            return False
        return bool((self.errors > earlier + BEATEN * abs(earlier)).all())

    def trimmed(self) -> "Choice":
        """The same choice, among the rows that are shown."""
        shown = self.shown.copy()
        shown[self.rows] = True
        return replace(
            self,
            path=self.path[shown],
            rows=np.cumsum(shown)[self.rows] - 1,
            visible=self.visible[shown],
            shown=shown[shown],
            criterion=None if self.criterion is None else self.criterion[shown],
        )


@dataclass(frozen=True)
class Judge:
    """Its masks have a column for each score."""

    path: Path
    accuracy: Accuracy
    validates: bool

    @cached_property
    def _statistical(self) -> Floats:
        """The size of the error that a solver's own is compared with."""
        path = self.path
        if not self.validates:
            return np.sqrt(path.squared_error)
        lowest = np.sqrt(path.squared_error.min(axis=0, initial=np.inf))
        if not self.accuracy.directions or len(path) == 0:
            return np.asarray(lowest)
        # A few rows that make up the error magnify the solver's too, by about the held-out MSE over
        # the training MSE. The power only blends the two measures.
        residuals = HEAVY_TAIL * path.training_error / (lowest + 1e-300)
        return np.asarray(np.minimum(lowest, np.maximum(residuals, lowest * self._evenness**4)))

    @cached_property
    def _evenness(self) -> Floats:
        """For each target: below 1 where a few far or heavy rows make up the held-out error."""
        path = self.path
        ratio = path.absolute_error.min(axis=0) / (np.sqrt(path.squared_error.min(axis=0)) + 1e-300)
        return np.asarray(HEAVY_TAIL * ratio * self._evenness_of_weights)

    @property
    def _evenness_of_weights(self) -> float:
        return min(UNEVEN_WEIGHTS * self.path.facts.effective_rows / self.path.samples, 1)

    def limit(self, share: float, scale: Floats | float = 1) -> Floats:
        return self.accuracy.limit(self.path, share, scale * self._statistical)

    def kept_limit(self, searches: bool) -> Floats:
        """What to aim at. For a given model that is the tolerance, with no slack for rounding."""
        if searches:
            return self.limit(KEPT)
        squares = np.square((self.accuracy.tol or 0) * self.path.facts.spread) + 1e-300
        return np.asarray(np.sqrt(self.path.pooled(squares + 0 * self.path.solver_error)))

    def within(self, share: float, scale: Floats | float = 1) -> Mask:
        return self.accuracy.within(self.path, share, scale * self._statistical)

    @cached_property
    def choosable(self) -> Mask:
        return self.within(CHOOSABLE)

    @cached_property
    def visible(self) -> Mask:
        return self.within(VISIBLE)

    @cached_property
    def _complete(self) -> dict[Method, Mask]:
        """For each score, whether a method is visible to the end of its grid."""
        lengths = dict(zip(self.path.methods, self.path.lengths, strict=True))
        curves = self.path.curves.items()
        return {m: self.visible[rows].sum(axis=0) == lengths[m] for m, rows in curves}

    @cached_property
    def _negligible(self) -> Mask:
        path, facts = self.path, self.path.facts
        if not facts.is_least_squares:  # outliers set the spread, but a class score has no units
            return np.asarray((path.validation_error <= self.accuracy.negligible) & facts.is_joint)
        return self._is_under(self.accuracy.negligible)

    def _is_under(self, share: float) -> Mask:
        """Whether the RMSE is under this share of the target's spread."""
        path = self.path
        floor = path.pooled((share * path.facts.spread) ** 2)
        return np.asarray(path.pooled(path.squared_error) <= floor)

    @cached_property
    def _doubt(self) -> Floats:
        """The share by which the solver's error may have raised each row's error."""
        path = self.path
        squares = path.pooled((path.solver_error / OVERESTIMATE) ** 2)
        return np.asarray(np.minimum(squares / (path.pooled(path.squared_error) + 1e-300), 1))

    def named(self, rows: Indices, reasons: list[str | None]) -> Choice:
        every = np.ones((len(self.path), self.path.fold_errors.shape[2]), bool)
        return Choice(self.path, rows, reasons, self._excess(rows, np.inf), every, every[:, 0])

    def lowest(self, errors: Floats) -> Choice:
        """An infinite error marks a row that is past the rule's range."""
        lowest = self._earliest_lowest(errors, self.choosable)
        if self.accuracy.patience is None:
            reasons = self._shapes(errors, lowest)
        else:
            reasons = [self._reason(errors[:, j], j, row) for j, row in enumerate(lowest.tolist())]
        best = self._earliest_lowest(errors, self._repays_its_size(errors))
        if (best != lowest).any() and not self.path.facts.is_clustered():
            best = lowest
        return self._choice(best, reasons, errors, lowest)

    def first_past(self, ratios: Floats, *, before: bool) -> Choice:
        """The first row whose ratio reaches 1, or the one `before` it."""
        best, reasons = zip(
            *(self._first(own, j, before) for j, own in enumerate(ratios.T)), strict=True
        )
        return self._choice(np.array(best), list(reasons), ratios, np.array(best))

    def _choice(
        self, best: Indices, reasons: list[str | None], criterion: Floats, reached: Indices
    ) -> Choice:
        path, rows = self.path, np.resize(best, (1, len(self.path.facts.scale)))
        shown = (self.visible if self.accuracy.tol is None else self.choosable).any(axis=1)
        shown &= path.time <= SHOWN_SPAN * path.time[np.append(best, reached)].max()
        excess = self._excess(rows, self._statistical)
        return Choice(path, rows, reasons, excess, self.visible, shown, criterion)

    def _excess(self, rows: Indices, statistical: Floats | float) -> float:
        path = self.path
        ratios = self.accuracy.excess(path, path.kept_error, KEPT, np.array(statistical))
        scores = np.arange(ratios.shape[1])
        return float(ratios[rows[:, scores], scores].max())

    def _first(self, ratios: Floats, j: int, before: bool) -> tuple[int, str | None]:
        choosable = self.choosable[:, j]
        if len(crossed := np.flatnonzero((ratios >= 1) & self.visible[:, j])):
            row = max(int(crossed[0]) - before, 0)
            return row, "threshold" if choosable[row] else None
        row = int(np.flatnonzero(choosable).max(initial=0))
        if self._negligible[row, j]:
            return row, "negligible"
        ended = any(complete[j] for complete in self._complete.values()) and choosable.all()
        return row, "precision" if ended else None

    def _repays_its_size(self, errors: Floats) -> Mask:
        """Of the choosable rows."""
        facts = self.path.facts
        logs = facts.judged_rows * np.log(np.where(self.choosable, errors, np.inf).clip(1e-300))
        cost = GROWTH_COST[facts.is_joint]
        charged = logs + cost * np.log(self.path.model_sizes())
        repays = charged <= charged.min(axis=0) + cost * np.log(FREE_GROWTH)
        repays |= logs + SURE_GAIN <= np.where(repays, logs, np.inf).min(axis=0)
        return np.asarray(repays & self.choosable)

    def _earliest_lowest(self, errors: Floats, among: Mask) -> Indices:
        """Of candidates that differ only by rounding, which grows with time, the earliest."""
        path = self.path
        rounding = np.finfo(float).eps * path.top * path.time[:, None]
        eligible = np.where(among, errors * (1 + np.sign(errors) * rounding), np.inf)
        lowest = eligible.min(axis=0)
        tied = eligible <= lowest + TIE * np.where(np.isfinite(lowest), abs(lowest), 0)
        if path.facts.is_least_squares:
            tied |= self.choosable & self._is_under(NEGLIGIBLE)
        order = np.log(path.time + 1e-300).round(6)
        return np.asarray(np.where(tied, order[:, None], np.inf).argmin(axis=0))

    def _shapes(self, errors: Floats, best: Indices) -> list[str | None]:
        """What each curve does after its lowest row, on a path that is known to its end."""
        path, scores = self.path, np.arange(len(best))
        ends = np.searchsorted(path.curve, path.curve[best], side="right") - 1
        own, lowest = path.curve[:, None] == path.curve[best], errors[best, scores]
        later = own & (path.time[:, None] > path.time[best])
        size = np.where(np.isfinite(lowest), abs(lowest), 0)
        earlier = own & (path.time[:, None] * INTERPOLATING_SPAN <= path.time[ends])
        shapes = {
            "negligible": self._negligible[best, scores],
            "degrees_of_freedom": later.any(axis=0)
            & np.isinf(errors[later.argmax(axis=0), scores]),
            "minimum": (later & (errors > lowest + RISE * size)).any(axis=0),
            "flat": (earlier & (errors <= lowest + FLAT * size)).any(axis=0),
        }
        return list(np.select(list(shapes.values()), list(shapes), "precision").tolist())

    def _reason(self, errors: Floats, j: int, best: int) -> str | None:
        if not self.choosable[best, j]:
            return None
        lowest = errors[best]
        size = abs(lowest) if np.isfinite(lowest) else 0.0
        if self._negligible[best, j]:
            return "negligible"

        # An inexact row is a roughly regularised model too: if it does better, there is more.
        if (errors < lowest - FLAT * size).any():
            return None
        after = slice(best + 1, best + 2)
        if (np.isinf(errors[after]) & self.visible[after, j]).any():
            return "degrees_of_freedom"
        if self._any_falls_steeply(errors, j) or not self._has_explored(errors, j, best):
            return None
        return self._end(errors, j, best, size)

    def _has_explored(self, errors: Floats, j: int, best: int) -> bool:
        """Whether some curve has been followed far enough to rule out a second descent."""
        path, accuracy = self.path, self.accuracy
        all_stepped = all(method.is_stepped for method in path.curves)
        for method, rows in path.curves.items():
            if self._complete[method][j] and (all_stepped or not method.is_stepped):
                return True
            seen = rows[self.visible[rows, j]]
            is_far = len(seen) > 0 and path.time[seen[-1]] >= accuracy.least_time
            if is_far and (not accuracy.directions or self._went_on_in_vain(errors, j, best, seen)):
                return True
        return False

    def _went_on_in_vain(self, errors: Floats, j: int, best: int, seen: Indices) -> bool:
        path, last = self.path, seen[-1]
        is_empty = errors[best] > (1 - NOTHING_LEARNED) * errors[seen[0]]
        directions = MANY_DIRECTIONS if is_empty else self.accuracy.directions
        share = directions / path.facts.effective_rows
        start, then, end = path.pooled(path.training_error[[seen[0], best, last]])[:, j]
        # With the training rows all but fitted, no direction is left to find.
        held_out = path.pooled(path.squared_error[best])[j]
        fitted = end < INTERPOLATING * min(start, held_out)
        # A few heavy rows are fitted long before the others. Classes' errors have no far rows.
        evenness = self._evenness_of_weights if path.facts.is_joint else self._evenness[j]
        fitted &= not self.validates or evenness >= 1
        spent = end <= (1 - min(2 * share, MOST_FALL)) * then
        # Outliers that are never fitted may be nearly all of Huber's training loss.
        spent |= not (path.facts.is_least_squares or path.facts.is_joint)
        bar = errors[best] + min(share, MOST_RISE) * abs(errors[best])
        # The solver's own error raises the far rows, so only a rise that outlasts it counts.
        later = seen[path.time[seen] >= min(path.time[best], path.time[last])]
        risen = errors[last] >= bar and (errors[later] * (1 - self._doubt[later, j])).max() >= bar
        # A few far rows can raise the curve for a while, as the model goes on learning the others.
        octave = seen[-OCTAVE_ROWS:]
        before, now = path.pooled(path.absolute_error[[octave[0], last]])[:, j]
        gain = (before - now) / (before or 1)  # 0 where nothing is held out
        return bool((spent and risen and gain <= STILL_LEARNING) or (fitted and gain <= RISE))

    def _any_falls_steeply(self, errors: Floats, j: int) -> bool:
        """Whether some method is still gaining fast at its last visible octave."""
        for method, rows in self.path.curves.items():
            end = errors[rows[self.visible[rows, j]]][-OCTAVE_ROWS:]
            if not self._complete[method][j] and len(end) and 0 < end[-1] < STEEP * end[0]:
                return True
        return False

    def _end(self, errors: Floats, j: int, best: int, size: float) -> str | None:
        """Why the curve that holds the best row need be followed no further."""
        path, lowest, choosable = self.path, errors[best], self.choosable[:, j]
        method = path.methods[path.curve[best]]
        rows, complete = path.curves[method], self._complete[method][j]
        curve = rows[self.visible[rows, j]]
        # The solver's error raises a curve's far end, which looks like a minimum. So the curve ends
        # before the first row that, allowing for it, could be a real gain.
        hoped = errors[curve] * (1 - self._doubt[curve, j])
        doubtful = hoped < lowest - POSSIBLE_GAIN * size
        curve = curve[np.logical_and.accumulate(~doubtful | choosable[curve])]
        times, last = path.time[curve], curve[-1]
        if times[-1] * path.top >= _past_first_waves(method) or complete:
            risen = errors[last] > lowest + RISE * size
            if risen and times[-1] >= (self.accuracy.patience or 0) * path.time[best]:
                turn = choosable[best : best + ROWS_PAST_MINIMUM + 1]
                return "minimum" if self.accuracy.tol is None or turn.all() else None
            start, end = path.pooled(path.training_error[[curve[0], last]])[:, j]
            fitted = end < INTERPOLATING * start
            span = INTERPOLATING_SPAN if fitted else FLAT_SPAN
            if (errors[curve[times <= times[-1] / span]] <= lowest + FLAT * size).any():
                return "flat"
        return "precision" if complete and last == rows[-1] else None


def _past_first_waves(method: Method) -> float:
    """The steps of GD after which momentum's early oscillations have died down."""
    if method.is_stepped:
        return FIRST_ACCELERATED_WAVES
    overshoot = 1 if method.schedule is None else method.schedule.overshoot
    return max(FIRST_WAVES, 3 * overshoot**2)
