"""solver="krylov": every method is replayed on one Lanczos run, which goes on while it must."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._matrices import ExactMatrix
from .._methods import Method
from .._select.accuracy import (
    CHOOSABLE,
    MANY_DIRECTIONS,
    SETTLED,
    TIGHT_TOLERANCE,
    Accuracy,
    tolerance,
)
from .._select.judge import OCTAVE_ROWS, POSSIBLE_GAIN, SHOWN_SPAN, Choice
from .._select.loop import GaveUp
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.rule import Rule
from .._typing import Indices, Mask
from . import costs
from .growing import GrowingSolver, probes_for
from .lanczos_run import LanczosRun, block_count
from .precision import PAST_FLOAT32, require_within, sampled_rows
from .spectral import CHEAP_PRODUCTS, CHEAP_STEPS, joined

# An RMSE of this share of y's spread is an R^2 of 0.999999, which a quick search stops improving,
# with a warning, once it has taken twice the products of any real data.
NOT_WORTH_MORE, MANY_PRODUCTS = 1e-3, 600
# Products before the first look: for a search, enough to see past an early plateau.
FIRST_SEARCH_PRODUCTS, FIRST_GIVEN_PRODUCTS = 24, 8
# m products resolve m^2 steps of GD on any spectrum, and about this many times that on a kernel's.
RESOLVED_STEPS = 8
# At a cheap path's rate of steps for each squared product, a spectrum is steep however far it has
# been seen.
STEEP_STEPS = CHEAP_STEPS / CHEAP_PRODUCTS**2
# Products between looks, as a share of those so far: while the error is still falling, and near
# the end, where any spare product is wasted.
GROWTH_WHILE_FALLING, GROWTH_NEAR_END = 0.25, 0.08
# The same for the kept model, by how many times its limit the error still is.
GROWTH_BY_EXCESS = ((1000, 0.3), (3, 0.15), (0, 0.07))
# A look took as long as 40 products of 500 rows, or 10 of 2,000. Products between looks are this
# over the rows, within the bounds.
ROWS_IN_A_LOOK, PRODUCTS_IN_A_LOOK = 20_000, (4, 48)
# Rows replayed beyond the last visible one, which is a span of 8. With few targets, the spare
# columns cost less than coming back for them.
LOOK_AHEAD_ROWS, SPARE_COLUMNS = 6, 16
# A held-out error that is still moving may go this many times as far as it did since the last look.
MOVES_TO_COME = 4
# The products that real data take with one target, by whether the tolerance is tight.
TYPICAL_PRODUCTS = {True: 110, False: 70}


class LanczosSolver(GrowingSolver):
    """A given model is chosen from the start, and its folds advance with the kept one."""

    name = "krylov"
    _run: LanczosRun

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        return problem.is_least_squares and not problem.leaves_one_out

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None, single: bool) -> float:
        # A block of b targets needs about 1 / sqrt(b) of the products, and a tolerance its
        # logarithm.
        tol = tolerance(problem, rule, tol, single)
        width = problem.k / block_count(problem, searches=rule.searches)
        products = TYPICAL_PRODUCTS[tol is not None] / width**0.5
        products *= 1 if tol is None else np.log(tol) / np.log(TIGHT_TOLERANCE[False])
        least = FIRST_SEARCH_PRODUCTS if rule.searches else FIRST_GIVEN_PRODUCTS
        return costs.lanczos(problem, rule, max(products, least))

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        super().__init__(problem, rule, tolerance(problem, rule, tol, problem.K.single_precision))
        self._all = list(range(len(problem.folds)))
        self._look_products = int(np.clip(ROWS_IN_A_LOOK / problem.n, *PRODUCTS_IN_A_LOOK))
        self._run = LanczosRun(problem, radau=rule.searches, probes=probes_for(rule))
        first = max(FIRST_SEARCH_PRODUCTS, self._look_products)
        self._run.advance(first if rule.searches else FIRST_GIVEN_PRODUCTS, self._all)

        self.grid = rule.candidates(problem, self.step(-1), self.top(-1), self.longest_time([]))
        self._known = dict.fromkeys(self.grid.curves, 0)  # each method's rows that are replayed
        self._seen = dict.fromkeys(self.grid.curves, 0)  # the products when they last were
        self._path = self.grid.copy()
        self._earlier = self.grid.copy()  # as it stood before the latest products
        if rule.searches:
            self._look(self.grid.methods)

    def spectra(self, f: int) -> list[_core.Spectrum]:
        return self._run.spectra([f])[0]

    def top(self, f: int) -> float:
        return self._run.top(f)

    def refine(self, choice: Choice) -> bool:
        if self.problem.unrounded is not None:
            if "precision" in choice.reasons or self.accuracy.least_time > 0:
                raise GaveUp(PAST_FLOAT32)
            # By then a steep spectrum has been seen nearly to the end of float32.
            is_steep = self.accuracy.directions == MANY_DIRECTIONS
            most = CHEAP_PRODUCTS if is_steep else MANY_PRODUCTS
            if self._run.products > most:
                raise GaveUp(f"the search was unfinished after {most} products in float32")
        return super().refine(choice)

    def _search(self, choice: Choice) -> bool:
        """Replay further rows while they come out accurate, and then take more products."""
        ends = {method: self._horizon(method, choice) for method in self._watched}
        is_sure = choice.decided and not self._drifts(choice)
        if (accuracy := self._affordable(choice)) != self.accuracy:
            self.accuracy = accuracy
        elif any(end > self._known[method] for method, end in ends.items()):
            self._replay({method: (self._known[method], end) for method, end in ends.items()})
        elif not is_sure and self._run.can_advance(self._measured):
            self._report_search(choice)
            self._earlier = self.grid.copy()
            falling = _still_falling(choice)
            share = GROWTH_WHILE_FALLING if falling else GROWTH_NEAR_END
            self._run.advance(
                max(round(share * self._run.products), self._look_products), self._all
            )
            # The other methods are replayed again only when the leading ones would end the search.
            self._look([self.grid.methods[c] for c in np.unique(choice.path.curve[choice.best])])
        elif len(self._watched) < len(self.grid.methods):
            self._look(self.grid.methods)
        else:
            return False
        return True

    def _drifts(self, choice: Choice) -> bool:
        """Whether the latest products moved a held-out error enough that the choice may change."""
        path = choice.path
        in_doubt = _may_be_magnified(path) & (np.array(choice.reasons) != "negligible")
        if not (self._rule.validates and in_doubt.any()):
            return False
        errors, lowest = path.validation_error, path.validation_error.min(axis=0)
        moves = abs(errors - self._earlier[self._known_rows()].validation_error)
        matters = moves > np.maximum(POSSIBLE_GAIN * abs(lowest), (errors - lowest) / MOVES_TO_COME)
        return bool((matters & in_doubt & self.judge(path).choosable).any())

    def _report_search(self, choice: Choice) -> None:
        """Of the leading methods' rows, up to the span past the best that the search needs."""
        path, judge = choice.path, self.judge(choice.path)
        near = path.time <= (self.accuracy.patience or 1) * path.time[choice.best].max()
        errors = np.sqrt(path.pooled(path.solver_error**2))
        excess = errors / judge.limit(CHOOSABLE)
        rows = near & np.isin(path.curve, path.curve[choice.best])
        self.problem.budget.report_excess(float(excess[rows].max()), is_kept=False)

    def _affordable(self, choice: Choice) -> Accuracy:
        """The search goes further where products are few, and gives up once they are many."""
        accuracy, products = self.accuracy, self._run.products
        path = choice.path
        reach = path.top * path.time[choice.visible.any(axis=1)].max(initial=0)
        has_room = self.has_room(path, choice.visible)
        # A block of b targets reaches b times as far.
        width = self.problem.k / block_count(self.problem, searches=True)
        is_steep = has_room and reach > STEEP_STEPS * width * products**2
        end = path.top * max(self.grid.time[self._rows(method)[-1]] for method in path.methods)
        is_far = reach > CHEAP_STEPS or (is_steep and reach >= end)
        is_fast = (accuracy.least_time > 0 or is_far) and has_room
        # A block finds many eigenvalues with each product, so those are counted too.
        large = (self.spectra(self._measured[0])[0].values > path.top / CHEAP_STEPS).sum()
        is_cheap = bool(is_fast and max(products, large) < CHEAP_PRODUCTS)
        if accuracy.tol is None and products > MANY_PRODUCTS:
            accuracy = replace(accuracy, negligible=NOT_WORTH_MORE)
        return accuracy.on_spectrum(is_steep=is_steep, is_cheap=is_cheap)

    def _look(self, methods: list[Method]) -> None:
        """Replay the rows that more products may have changed, and those they may have resolved."""
        self._watched, run = methods, self._run
        run.spectra(self._measured)
        longest = self.longest_time(self._measured)
        for curve, (method, rows) in enumerate(self.grid.curves.items()):
            usable = max(int((self.grid.time[rows] <= longest * (1 + 1e-12)).sum()), 1)
            self.grid.lengths[curve] = min(self.grid.lengths[curve], usable)
            self._known[method] = min(self._known[method], usable)

        path, spans = self.grid[self._known_rows()], {}
        settled = self.judge(path).within(SETTLED) & ~_may_be_magnified(path)
        resolved = RESOLVED_STEPS * run.products**2 / path.top
        for method in methods:
            first = known = self._known[method]
            if known and self._seen[method] < run.products:
                first = int(settled[path.curves[method]].all(axis=1).cumprod().sum())
            expected = int(np.searchsorted(self.grid.time[self._rows(method)], resolved))
            spans[method], self._seen[method] = (first, max(known, expected, 1)), run.products
        self._replay(spans)

    def _horizon(self, method: Method, choice: Choice) -> int:
        """How many of a method's rows are worth replaying with the products so far."""
        path, known, times = choice.path, self._known[method], self.grid.time[self._rows(method)]
        seen, wanted = int(choice.visible[path.curves[method]].any(axis=1).sum()), len(times)
        if method.is_stepped and choice.decided:
            wanted = int(np.searchsorted(times, SHOWN_SPAN * path.time[choice.best].max()))
        if min(seen + LOOK_AHEAD_ROWS, wanted) <= known:
            return known
        # The end of what is visible may be far, and a closed form is cheap.
        spare = SPARE_COLUMNS * (2 if seen == known and not method.is_stepped else 1)
        # Rows that are settled are far from that end, and a few filters give them all.
        is_far = self.judge(path).within(SETTLED)[path.curves[method][-1]].any()
        return min(seen + max(LOOK_AHEAD_ROWS * (1 + is_far), spare // self.problem.k), wanted)

    def _rows(self, method: Method) -> Indices:
        return self.grid.curves[method][: self.grid.lengths[self.grid.methods.index(method)]]

    def _known_rows(self) -> Indices:
        return np.concatenate([self._rows(m)[: self._known[m]] for m in self._watched])

    def _replay(self, spans: dict[Method, tuple[int, int]]) -> None:
        rows = np.concatenate([self._rows(method)[slice(*span)] for method, span in spans.items()])
        self.fill(rows, self._measured)
        if not self._rule.validates:
            self.grid.squared_error[rows] = self.grid.training_error[rows]
        self._known |= {method: end for method, (_, end) in spans.items()}
        path = self.grid[self._known_rows()]
        self._path = path if self._rule.validates else self.with_spectrum(path)

    def _finish(self, choice: Choice) -> bool:
        """Measure the chosen models' error, after more products if it was too large."""
        folds = self._all[-1:] if self._rule.searches else self._all
        run, path = self._run, self._path.copy()
        if np.isfinite(path.kept_error[choice.rows]).all():
            if choice.excess <= 1 or not run.can_advance(folds):
                return False
            self.problem.budget.report_excess(choice.excess, is_kept=True)
            share = next(share for over, share in GROWTH_BY_EXCESS if choice.excess > over)
            run.advance(max(round(share * run.products), self._look_products * 3 // 4), folds)
        run.spectra(folds)
        if (
            not self._rule.searches
            and (longest := self.longest_time(folds)) < 0.99 * path.time.max()
        ):
            # The run has found a defect in K that the given model would amplify.
            grid = self._rule.candidates(self.problem, path.step, path.top, longest)
            if grid.time.max() < path.time.max():
                self.grid, self._path = grid, grid.copy()
                return True
        rows = np.unique(choice.rows)
        errors = [joined(self.evaluate(f, path[rows]), "solver_error") for f in folds]
        path.kept_error[rows] = np.nan_to_num(np.max(errors, axis=0), nan=1e100, posinf=1e100)
        self._path = path
        return True

    def result(self, choice: Choice) -> Result:
        if not self._rule.searches:
            path = self._given_path()
        elif self.problem.judged in ([], [self.problem.kept]):
            path = self.with_kept(choice.path, "training_error", "solver_error")
        else:
            path = self.with_kept(choice.path, "training_error")
        choice = replace(choice, path=path)
        result = replace(super().result(choice), limit=self._run.limit, tol=self.accuracy.tol)
        if self.problem.unrounded is not None:
            self._confirm(choice, result, self.problem.unrounded)
        return result

    def _confirm(self, choice: Choice, result: Result, unrounded: ExactMatrix) -> None:
        """On a sample of rows, a model from float32 products must predict the same in float64."""
        if "precision" in result.reasons:
            raise GaveUp(PAST_FLOAT32)
        assert isinstance(self.problem.K, ExactMatrix)
        (rows, counts), c = sampled_rows(self.problem), result.models.coefficients[-1]
        misses = unrounded.rows_times(rows, c) - self.problem.K.rows_times(rows, c)
        require_within(choice, misses, counts, self.judge(choice.path).kept_limit(searches=True))


def _may_be_magnified(path: Path) -> Mask:
    """A solver's error that is over the training RMSE can be far larger on the held-out rows."""
    return path.pooled(path.solver_error**2) > path.pooled(path.training_error)


def _still_falling(choice: Choice) -> bool:
    """Whether some undecided curve is lowest within its last visible octave."""
    assert choice.criterion is not None
    curve = choice.path.curve
    for j, reason in enumerate(choice.reasons):
        errors = choice.criterion[(curve == curve[choice.best[j]]) & choice.visible[:, j], j]
        if reason is None and (len(errors) == 0 or errors.argmin() > len(errors) - OCTAVE_ROWS):
            return True
    return False
