"""solver="subspace": every method is evaluated on landmarks, which each fold then corrects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import _core
from .._matrices import ExactMatrix
from .._methods import Method
from .._select import constants
from .._select.accuracy import Accuracy
from .._select.judge import Choice, Judge
from .._select.loop import CannotServe
from .._select.path import Path
from .._select.problem import Fold, Problem
from .._select.result import Result
from .._select.rules.rule import Rule
from .._typing import Floats, Indices
from . import costs
from .aims import Aims, Window, aims_of, hoped_times
from .spectral import SpectralSolver, joined
from .subspace_run import SubspaceRun

DEBUG = False


class SubspaceSolver(SpectralSolver):
    """The folds are corrected until the rule has chosen, and then the kept one until it is accurate.

    Where it stalls, it leaves the fit to Lanczos.
    """

    name = "subspace"

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None) -> float:
        return costs.subspace(problem, rule, tol)

    @staticmethod
    def matrix(problem: Problem) -> ExactMatrix:
        assert isinstance(problem.K, ExactMatrix)
        return problem.K

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        self.problem, self.folds, self._rule = problem, problem.folds, rule
        if not rule.searches:
            tol = tol or constants.TIGHT_TOLERANCE[problem.K.single_precision]
        patience = constants.QUICK_PATIENCE if tol is None else constants.TIGHT_PATIENCE
        self.accuracy = Accuracy(tol, patience, constants.DIRECTIONS)
        self._active = list(range(len(problem.folds)))
        self._measured = problem.judged if rule.validates else [problem.kept]
        self._limit: str | None = None
        self._held_out: list[tuple[Fold, Floats]] | None = None  # set once the search is over
        self._window, self._depth = Window(), constants.FIRST_DEPTH
        self._tops: dict[int, _core.Top] = {}

        probes = constants.PROBES if rule.searches and not rule.validates else 0
        self._run = run = SubspaceRun(problem, self.matrix(problem), probes)
        self._make_grid()
        if rule.searches:
            # Landmarks alone tell little past the mean of the eigenvalues that they leave out.
            self._extend(problem.effective_rows / max(run[problem.kept].remainder, 1e-300))
            self._look(self.grid.methods[:1])

    def _top(self, f: int) -> _core.Top:
        if f not in self._tops:
            self._tops[f] = self._run[f].top()
        return self._tops[f]

    def top(self, f: int) -> float:
        largest = self._top(f % len(self.folds)).value
        return self.problem.resolved_top((1 + _core.top_margin) * largest)

    def _top_is_within(self, share: float) -> bool:
        return bool(self._top(self.problem.kept).doubt <= share * self.top(-1))

    def _make_grid(self) -> None:
        problem, top = self.problem, self.top(-1)
        self._path = self.grid = self._rule.candidates(
            problem, self.step(-1), top, problem.longest_time(top)
        )
        self._known = np.zeros(len(self.grid), bool)
        if not self._rule.searches:
            self._reach = max(self.grid.time.max(), 1 / top)

    @property
    def _is_grid_stale(self) -> bool:
        return bool(abs(self.top(-1) / self.grid.top - 1) > constants.TOP_ERROR)

    @property
    def _furthest(self) -> float:
        """The longest time that the products' precision allows."""
        single = self._run.K.single_precision
        return self.problem.longest_time(self.grid.top, single)

    def _extend(self, time: float) -> None:
        self._reach = float(min(max(time, constants.FIRST_WAVES / self.grid.top), self._furthest))

    def _all_spectra(self, folds: Sequence[int]) -> list[list[_core.SubspaceSpectrum]]:
        return self._run.spectra(folds, self._reach, self._depth)

    def spectra(self, f: int) -> list[_core.SubspaceSpectrum]:
        return self._all_spectra([f])[0][: self.problem.k]

    def path(self) -> Path:
        return self._path

    def _judge(self, path: Path) -> Judge:
        return Judge(path, self.accuracy, self._rule.validates)

    def _look(self, methods: list[Method]) -> None:
        """Evaluate these methods' rows within reach, but for those that are settled."""
        if self._is_grid_stale:
            self._make_grid()
        grid, self._watched = self.grid, methods
        settled = self._known.copy()
        if settled.any():
            settled[settled] = self._judge(grid[settled]).within(constants.SETTLED).all(axis=1)
        wanted = np.zeros(len(grid), bool)
        for method in methods:
            rows = grid.curves[method]
            wanted[rows[: max(int((grid.time[rows] <= self._reach * (1 + 1e-9)).sum()), 1)]] = True
        rows = np.flatnonzero(wanted & ~settled)
        self._all_spectra(self._measured)
        self.fill(rows, self._measured)
        self._known |= wanted
        self._path = grid[wanted] if self._rule.validates else self._with_probes(rows, wanted)
        if DEBUG:
            p = self._path; j = self._judge(p)
            print("look", self._run.products, "m", self._run.rank, f"reach {self._reach*grid.top:.2g} depth {self._depth} rho {self._run[0].remainder:.2g}", self._window, [(m.name, f"{p.validation_error[r].min():.5f}@{p.time[r][p.validation_error[r,0].argmin()]*p.top:.2g} ch{p.time[r][j.choosable[r,0]].max(initial=0)*p.top:.2g} vis{p.time[r][j.visible[r,0]].max(initial=0)*p.top:.2g}") for m, r in p.curves.items()] if self._rule.validates else "")

    def _with_probes(self, rows: Indices, wanted: Indices) -> Path:
        """The degrees of freedom come from the probes, whose errors count as a target's would."""
        grid, problem = self.grid, self.problem
        probes = self._all_spectra([problem.kept])[0][problem.k :]
        share = np.count_nonzero(self.folds[-1].row_weights) / len(probes)
        grid.squared_error[rows] = grid.training_error[rows]
        for method, own in grid[rows].curves.items():
            own = rows[own]
            kind, positions = self.filter(problem.kept, method, grid.value[own])
            found = [_core.evaluate(probe, kind, positions) for probe in probes]
            grid.degrees_of_freedom[own] = share * sum(one.degrees_of_freedom for one in found)
            errors = np.max([one.solver_error for one in found], axis=0)
            errors = errors * np.sqrt(grid.training_error[own])
            grid.solver_error[own] = np.maximum(grid.solver_error[own], errors)
        values = np.concatenate([probe.values for probe in probes])
        density = share * np.concatenate([probe.density for probe in probes])
        return replace(grid[wanted], spectrum=(values, density))

    def refine(self, choice: Choice) -> bool:
        if self._rule.searches and self._held_out is None:
            if self._search(choice):
                return True
            self._held_out = super().held_out(choice)
            self._run.release(self._active[:-1])
            self._active = self._active[-1:]
        return self._finish(choice)

    def _search(self, choice: Choice) -> bool:
        path, methods = choice.path, self.grid.methods
        judge = self._judge(path)
        is_sure = choice.decided and Window().is_met(judge, choice)
        if self._limit or (is_sure and self._top_is_within(constants.TOP_ERROR)):
            if len(self._watched) == len(methods):
                return False
            self._look(methods)
            return True

        horizon = self._window.span * hoped_times(judge, choice).max()
        aims = self._window.aims(judge, choice)
        can_extend = self._reach < self._furthest
        if can_extend and horizon > self._reach:
            self._extend(constants.REACH_STEP * horizon)
        elif not self._improve(aims):
            if horizon > self._furthest and self._window.share < constants.LEAST_AIMED_SHARE:
                raise CannotServe
            self._window = self._window.widened()
            self.require_range(horizon)
            return True
        leaders = np.union1d(path.curve[choice.best], path.curve[choice.criterion.argmin(axis=0)])
        self._look([methods[curve] for curve in leaders] if self._rule.validates else self._watched)
        return True

    def require_range(self, time: float) -> None:
        """The search wants to see this effective time."""

    def _needs(self, f: int, aims: Aims, count: int) -> list[tuple[float, _core.Directions]]:
        """For each target and probe: its largest error over its limit, and what would lower it."""
        filters = [(*self.filter(f, method, values), w) for method, (values, w) in aims.items()]
        found = []
        for j, spectrum in enumerate(self._all_spectra([f])[0] if aims else []):
            parts = [spectrum.needs(kind, at, self._weights(w, j)) for kind, at, w in filters]
            excess, needs = spectrum.greatest(np.hstack(parts), count)
            found.append((excess, spectrum.directions(needs)))
        return found

    def _weights(self, weights: Floats, j: int) -> Floats:
        if j < self.problem.k:
            return weights[:, j]
        errors = self._path.training_error  # a probe has length 1
        return np.asarray((weights * np.sqrt(errors[errors > 0].min(initial=1))).max(axis=1))

    def _deepen(self, aims: Aims, folds: Sequence[int]) -> bool:
        """Lengthen the spectra's own bases, if their error is a fair part of the limit."""
        excess = 0.0
        for f, spectra in zip(folds, self._all_spectra(folds), strict=True):
            for method, (values, weights) in aims.items():
                kind, positions = self.filter(f, method, values)
                for j, spectrum in enumerate(spectra):
                    errors = spectrum.basis_error(kind, positions) * self._weights(weights, j)
                    excess = max(excess, errors.max())
        if excess <= constants.BASIS_SHARE:
            return False
        if self._depth >= constants.MOST_DEPTH:
            raise CannotServe
        self._depth += self._depth // 2
        return True

    def _improve(self, aims: Aims) -> bool:
        """Correct the folds until the aims are met, or it is time to look again."""
        run, kept, before = self._run, self.problem.kept, self._run.products
        deepened = self._deepen(aims, self._measured)
        for _ in range(max(round(constants.CORRECTIONS_GROWTH * before), constants.LEAST_CORRECTIONS)):
            self._all_spectra(self._active)
            needs = {f: self._needs(f, aims, run.width) for f in self._active}
            excess = max((own for f in self._measured for own, _ in needs[f]), default=0)
            if DEBUG: print("   excess", excess)
            if excess <= 1 and self._top_is_within(constants.TOP_ERROR):
                break
            if self._grow(excess, aims):
                return True
            directions = {f: [own for _, own in found] for f, found in needs.items()}
            most = {f: run.width * len(found) for f, found in needs.items()}
            if not self._correct(run.new_parts(self._with_top(directions, most)), most):
                break
        return deepened or run.products > before or self._limit is not None

    def _with_top(
        self, directions: dict[int, list[_core.Directions]], most: dict[int, int]
    ) -> dict[int, list[_core.Directions]]:
        """The step must be the one that any other solver would find."""
        kept = self.problem.kept
        if not self._top_is_within(constants.TOP_ERROR):
            directions[kept].append(self._top(kept).direction)
            most[kept] += 1
        for f in [f for f, own in directions.items() if not own]:
            del directions[f], most[f]
        return directions

    def _grow(self, excess: float, aims: Aims) -> bool:
        """Add landmarks, if they cost less than the products that they would save."""
        run, grid = self._run, self.grid
        if not (aims and run.can_grow and run.products):
            return False
        total = self.folds[-1].total_weight
        time = max(m.effective_time(v, grid.step, total).max() for m, (v, _) in aims.items())
        condition = time * max(run[f].remainder for f in self._active)
        if not costs.should_grow(self.problem, run.K, run.rank, run.columns, condition, excess, run.products_on_rank, len(self._active)):
            return False
        run.grow(round(constants.LANDMARKS_GROWTH * run.rank), self._active)
        self._tops = {f: top for f, top in self._tops.items() if f not in self._active}
        return True

    def _correct(self, parts: list[Floats], most: dict[int, int]) -> bool:
        run, budget = self._run, self.problem.budget
        if budget.left < 1:
            self._limit = "max_products"
            return False
        if not run.has_room or not run.correct(list(most), parts, list(most.values())):
            raise CannotServe
        for f in most:
            self._tops.pop(f, None)
            top = self.top(f)
            if run[f].remainder > constants.MOST_REMAINDER * top:
                raise CannotServe  # the top eigenvector may not be among the landmarks
            if run[f].defect * self._reach > constants.MOST_ROUNDING_TIMES_TIME:
                raise CannotServe
        return True

    def _finish(self, choice: Choice) -> bool:
        """Measure the chosen models' error on the rows themselves, and correct what that shows."""
        run, path = self._run, self._path
        if np.isfinite(path.kept_error[choice.rows]).all():
            return False
        judge, chosen = self._judge(path), np.zeros(path.kept_error.shape, bool)
        chosen[choice.rows, np.arange(self.problem.k)] = True
        limits = np.broadcast_to(judge.kept_limit(self._rule.searches), chosen.shape)
        aims = aims_of(judge, chosen / limits)
        count = max(constants.CORRECTION_COLUMNS // (len(self._active) * self.problem.k), 1)
        count = 1 if np.count_nonzero(chosen.any(axis=1) & True) == 1 and all(m.is_ridge for m in aims) else count
        while True:
            while self._deepen(aims, self._active):
                pass
            needs = {f: self._needs(f, aims, count)[: self.problem.k] for f in self._active}
            directions = {f: [own for _, own in found] for f, found in needs.items()}
            most = dict.fromkeys(needs, count * self.problem.k)
            parts = run.new_parts(self._with_top(directions, most))
            has_top = self._top_is_within(constants.TOP_ERROR)
            excess = max(np.linalg.norm(part, axis=0).max(initial=0) for part in parts)
            if DEBUG: print("   finish", run.products, excess, has_top, self._depth)
            if has_top and np.hypot(excess, constants.BASIS_SHARE) <= 1:
                break
            if not self._grow(excess, aims) and not self._correct(parts, most):
                break
        if not self._rule.searches and self._is_grid_stale:
            self._make_grid()
            return True
        path.kept_error[chosen] = np.hypot(excess, constants.BASIS_SHARE) * limits[chosen]
        path.kept_error[choice.rows] = np.nan_to_num(path.kept_error[choice.rows], posinf=0)
        return True

    def held_out(self, choice: Choice) -> list[tuple[Fold, Floats]]:
        return super().held_out(choice) if self._held_out is None else self._held_out

    def mapped(self, spectrum: _core.Spectrum, X: Floats, to: str) -> Floats:
        if to != "sample":
            return super().mapped(spectrum, X, to)
        assert isinstance(spectrum, _core.SubspaceSpectrum)
        return spectrum.predictions(self._sample, X)

    def result(self, choice: Choice) -> Result:
        path, problem = choice.path, self.problem
        if not self._rule.searches:
            self.fill(np.arange(len(path)), [problem.kept])
        for method, rows in path.curves.items() if self._rule.searches else ():
            evaluated = self.evaluate(problem.kept, method, path.value[rows])
            path.training_error[rows] = joined(evaluated, "training_error")
        result = replace(super().result(choice), limit=self._limit, tol=self.accuracy.tol)
        if self._rule.searches and self._run.K.single_precision and not self._limit:
            self._confirm(choice, result)
        return result

    def _confirm(self, choice: Choice, result: Result) -> None:
        """The problem's own K must turn the coefficients into the predictions that were judged."""
        problem, K = self.problem, SubspaceSolver.matrix(self.problem)
        places = (np.arange(constants.CONFIRMED_ROWS) + 0.5) / constants.CONFIRMED_ROWS
        drawn = np.searchsorted(np.cumsum(self.folds[-1].p), places)
        self._sample, counts = np.unique(drawn, return_counts=True)
        (coefficients,), (intercepts,) = result.models
        found = K.rows_times(self._sample, coefficients) + intercepts
        (expected,) = self.models(problem.kept, choice.path, choice.rows, "sample")
        errors = np.sqrt(choice.path.pooled(counts @ np.square(found - expected) / counts.sum()))
        limits = self._judge(choice.path).limit(constants.KEPT)
        scores = np.arange(len(errors))
        if DEBUG: print("confirm", errors / limits[choice.best[scores], scores])
        if (errors > limits[choice.best[scores], scores]).any() and problem.budget.left >= 2:
            raise CannotServe


class MixedSubspaceSolver(SubspaceSolver):
    """A quick search on float64 rows, with products in float32. Where their rounding could show,
    it leaves the fit to the same solver in float64.
    """

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None) -> float:
        K = problem.K
        is_quick = rule.searches and tol is None
        if not (is_quick and isinstance(K, ExactMatrix) and K.can_be_single):
            return np.inf
        return costs.subspace(problem, rule, tol) / 2

    @staticmethod
    def matrix(problem: Problem) -> ExactMatrix:
        return SubspaceSolver.matrix(problem).in_single_precision()

    def require_range(self, time: float) -> None:
        if time > self._furthest:
            raise CannotServe
