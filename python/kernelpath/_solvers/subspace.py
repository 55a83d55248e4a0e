"""solver="subspace": every method is evaluated on landmarks, which each fold then corrects."""

import weakref
from dataclasses import replace
from functools import partial

import numpy as np

from .. import _core
from .._matrices import ExactMatrix
from .._methods import Method
from .._select.accuracy import SETTLED, TIGHT_TOLERANCE
from .._select.judge import FIRST_ACCELERATED_WAVES, Choice
from .._select.loop import GaveUp, Unsuited
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.rule import Rule
from .._typing import Floats, Indices, Mask
from .aims import LEAST_AIMED_SHARE, Window, aims_of, hoped_times, leaders, room
from .corrector import Corrector
from .growing import GrowingSolver, probes_for
from .landmark_costs import LandmarkCosts
from .precision import PAST_FLOAT32, require_within, sampled_rows
from .spectral import CHEAP_PRODUCTS, Evaluated
from .subspace_run import SubspaceRun

# The rows that are evaluated reach this span further than they must, so that it is seldom raised.
REACH_STEP = 8
# A path that is cheap is followed to its end while it has taken fewer products than this.
CHEAP_CORRECTIONS = 20
# A quick search finds the top eigenvalue to this share, a fiftieth of the step's margin.
TOP_ERROR = 1e-4
# The errors along a path are differences of squares, which cannot show a tighter tolerance.
LEAST_SEARCH_TOLERANCE = 1e-5
# A given model may have this many times the rounding that the exact coefficients would meet.
CONFIRMED_ROUNDING = 4
# Where the landmarks leave this many times alpha of the diagonal, the model interpolates what they
# miss. If twice as many would not halve that, Lanczos took a half to a ninth of the time.
MOST_UNEXPLAINED_ALPHAS = 50


class SubspaceSolver(GrowingSolver):
    """It gives up where the corrections stall."""

    name = "subspace"
    _run: SubspaceRun

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        if rule.searches and tol is not None and tol < LEAST_SEARCH_TOLERANCE:
            return False
        is_exact = isinstance(problem.K, ExactMatrix)
        return is_exact and problem.is_least_squares and not problem.leaves_one_out

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None, single: bool) -> float:
        return LandmarkCosts(problem, single, probes_for(rule)).total()

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        if not rule.searches:
            tol = tol or TIGHT_TOLERANCE[problem.K.single_precision]
        super().__init__(problem, rule, tol)
        self._window = Window()

        self._run = run = SubspaceRun(problem, probes_for(rule))
        top_error = np.clip(tol or 1, TIGHT_TOLERANCE[False], TOP_ERROR)
        # A cycle would keep the factor, which is most of the fit's memory, until it was collected.
        filter_on = partial(SubspaceSolver.filter, weakref.proxy(self))
        self._corrector = Corrector(run, filter_on, float(top_error))
        self._make_grid()
        if rule.searches:
            self._require_range(np.inf if self._falls_fast else 0)
            # Landmarks alone tell little past the mean of the eigenvalues that they leave out.
            self._extend(problem.effective_rows / max(run.folds[problem.kept].remainder, 1e-200))
            self._look(self.grid.methods[: 1 if rule.validates else None])

    def _require_range(self, time: float) -> None:
        """The search wants to see as far as this effective time, which float64 rows may allow."""
        if self.problem.unrounded is not None and time > self.furthest:
            raise GaveUp(PAST_FLOAT32)

    def spectra(self, f: int) -> list[_core.SubspaceSpectrum]:
        return self._corrector.spectra([f])[0][: self.problem.k]

    def evaluate(self, f: int, path: Path) -> Evaluated:
        self._corrector.serve(aims_of(path, np.ones((len(path), 1))))
        return super().evaluate(f, path)

    def top(self, f: int) -> float:
        largest = self._run.top(f % len(self.folds)).value
        return self.problem.resolved_top((1 + _core.top_margin) * largest)

    def _make_grid(self) -> None:
        problem, top = self.problem, self.top(-1)
        longest = problem.longest_time(top, problem.unrounded)
        self.grid = self._rule.candidates(problem, self.step(-1), top, longest)
        self._path, self._known = self.grid.copy(), np.zeros(len(self.grid), bool)
        self.furthest = problem.longest_time(top)
        if not self._rule.searches:
            self._corrector.reach = max(self.grid.time.max(), 1 / top)

    @property
    def _is_grid_stale(self) -> bool:
        return abs(self.top(-1) / self.grid.top - 1) > self._corrector.top_error

    @property
    def _is_steep(self) -> bool:
        """Whether the landmarks hold all the eigenvalues that matter."""
        return self._run.large_values < self._run.rank or not self._run.can_grow

    @property
    def _falls_fast(self) -> bool:
        """Whether those are so few that the whole path is cheap."""
        return self._is_steep and self._run.large_values < CHEAP_PRODUCTS

    def _extend(self, time: float) -> None:
        self._corrector.reach = max(time, FIRST_ACCELERATED_WAVES / self.grid.top)
        self._corrector.reach = min(self._corrector.reach, self.furthest)

    def _look(self, methods: list[Method]) -> None:
        """Evaluate these methods' rows within reach, but for those that are settled."""
        if self._is_grid_stale:
            at_end = self._corrector.reach == self.furthest
            self._make_grid()
            self._extend(np.inf if at_end else self._corrector.reach)
        grid, self._watched, settled = self.grid, methods, self._known.copy()
        if settled.any():
            judge = self.judge(grid[settled])
            settled[settled] = judge.within(SETTLED, room(judge)).all(axis=1)
        wanted = np.zeros(len(grid), bool)
        in_reach = grid.time <= self._corrector.reach * (1 + 1e-9)
        for own in (grid.curves[method] for method in methods):
            wanted[own[: max(int(in_reach[own].sum()), 1)]] = True
        rows = np.flatnonzero(wanted & ~settled)
        self._corrector.serve(aims_of(grid[rows], np.ones((len(rows), 1))))
        self._corrector.spectra(self._measured)
        self.fill(rows, self._measured)
        self._known |= wanted
        self._path = grid[wanted] if self._rule.validates else self._with_probes(rows, wanted)

        is_steep = self._is_steep and self.has_room(self._path, self.judge(self._path).visible)
        is_cheap = self._falls_fast and self._run.products < CHEAP_CORRECTIONS
        self.accuracy = self.accuracy.on_spectrum(is_steep=is_steep, is_cheap=is_steep and is_cheap)

    def _with_probes(self, rows: Indices, wanted: Mask) -> Path:
        """The degrees of freedom come from the probes, whose errors count as a target's would."""
        grid, problem = self.grid, self.problem
        probes = self._corrector.spectra([problem.kept])[0][problem.k :]
        share = np.count_nonzero(self.folds[-1].row_weights) / len(probes)
        grid.squared_error[rows] = grid.training_error[rows]
        found = [_core.evaluate(probe, self.curves(problem.kept, grid[rows])) for probe in probes]
        grid.degrees_of_freedom[rows] = share * sum(one.degrees_of_freedom for one in found)
        errors = np.max([one.solver_error for one in found], axis=0)
        errors = errors * np.sqrt(grid.training_error[rows])
        grid.solver_error[rows] = np.maximum(grid.solver_error[rows], errors)
        values = np.concatenate([probe.values for probe in probes])
        density = share * np.concatenate([probe.density for probe in probes])
        return replace(grid[wanted], spectrum=(values, density))

    def _search(self, choice: Choice) -> bool:
        """Look further, or else correct the rows around the lowest, or else ask more of them."""
        judge, methods, corrector = self.judge(choice.path), self.grid.methods, self._corrector
        is_sure = choice.decided and corrector.knows_top and Window().is_met(judge, choice)
        if is_sure or corrector.limit:
            if len(self._watched) == len(methods):
                return False
            self._look(methods)
            return True

        horizon = self._window.horizon(judge, choice)
        self._require_range(horizon)
        if corrector.reach < min(horizon, self.furthest):
            self._extend(REACH_STEP * horizon)
        elif not corrector.improve(
            self._window.aims(judge, choice, self._run.costs.probes), self._measured
        ):
            if horizon > self.furthest and self._window.share == LEAST_AIMED_SHARE:
                raise GaveUp("the search reached the end of the path undecided")
            self._window = self._window.widened()
            return True
        # The other methods are evaluated again only when the leading ones would end the search.
        self._look([methods[c] for c in np.flatnonzero(leaders(judge, choice).any(axis=1))])
        return True

    def _finish(self, choice: Choice) -> bool:
        path, chosen = self._path, np.zeros(self._path.kept_error.shape, bool)
        chosen[choice.rows, np.arange(self.problem.k)] = True
        if np.isfinite(path.kept_error[chosen]).all():
            return False
        limits = np.broadcast_to(self.judge(path).kept_limit(self._rule.searches), chosen.shape)
        excess = self._corrector.converge(aims_of(path, chosen / limits))
        if self._is_grid_stale and not self._rule.searches:
            self._make_grid()
        else:
            self._path = replace(
                path, kept_error=np.where(chosen, excess * limits, path.kept_error)
            )
        return True

    def result(self, choice: Choice) -> Result:
        problem, limit = self.problem, self._corrector.limit
        if self._rule.searches:
            path = self.with_kept(choice.path, "training_error")
        else:
            path = self._given_path()
            path = replace(path, solver_error=np.minimum(path.solver_error, path.kept_error))
        choice = replace(choice, path=path)
        problem.budget.spend(0 if self._run.products else 1)  # the landmarks alone count as one
        result = replace(super().result(choice), limit=limit, tol=self.accuracy.tol)
        result = replace(result, landmarks=self._run.rank)
        if not limit and (
            self._run.K.single_precision or problem.K.is_sketched or not self._rule.searches
        ):
            self._confirm(choice, result)
        return result

    def mapped(self, spectrum: _core.Spectrum, X: Floats, to: str) -> Floats:
        if to != "confirmed":
            return super().mapped(spectrum, X, to)
        assert isinstance(spectrum, _core.SubspaceSpectrum)
        return spectrum.predictions(self._confirmed, X)

    def _confirm(self, choice: Choice, result: Result) -> None:
        """On a sample of rows, the model's own K must turn the coefficients into the predictions
        that were judged. That shows their rounding, which the estimates leave out.
        """
        problem, path = self.problem, choice.path
        self._confirmed, counts = sampled_rows(problem)
        coefficients, intercepts = (models[-1] for models in result.models)
        (judged,) = self.models(problem.kept, path, choice.rows[-1:], "confirmed")
        K = problem.unrounded or self._run.K
        misses = K.rows_times(self._confirmed, coefficients) + intercepts - judged
        limits = self.judge(path).kept_limit(self._rule.searches)
        if not self._rule.searches:  # the exact coefficients are about time x the residuals
            sizes = path.time[:, None] * np.sqrt(path.pooled(path.training_error))
            limits = limits + CONFIRMED_ROUNDING * self._run.rounding(-1) * sizes
        require_within(choice, misses, counts, limits)


class YieldingSolver(SubspaceSolver):
    """The same for solver="auto", which leaves a search to Lanczos where that is quicker."""

    def _search(self, choice: Choice) -> bool:
        run, time = self._run, hoped_times(self.judge(choice.path), choice).max()
        alphas = run.trace * time / self.problem.effective_rows
        if alphas > MOST_UNEXPLAINED_ALPHAS and run.decay < 1 and not choice.decided:
            raise Unsuited("the model interpolates what landmarks miss, as under a rough kernel")
        return super()._search(choice)
