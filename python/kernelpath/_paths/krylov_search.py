"""A search by replay: advance Lanczos until the rule is sure, then finish the kept model."""

import numpy as np

from .._methods import Method
from .._rules.rule import Verdict
from .._typing import Floats, Indices, Mask
from .accuracy import Accuracy
from .krylov import KrylovRun
from .outcome import Outcome, Table
from .scores import MeanSquaredError
from .search import SHOWN_SPAN, Search

# Products before the first look: enough to see past an early plateau.
_FIRST_PRODUCTS = 24

# Sign vectors that estimate the degrees of freedom, to about sqrt(df / 8).
_PROBES = 16

# Rows replayed beyond the last visible one, which is 8 times its effective time.
_LOOK_AHEAD = 6

# With few targets, this many further columns cost less than coming back for them.
_SPARE_COLUMNS = 16

# With a `tol`, only exact rows are shown, and this many follow a minimum to show the curve turn.
_EXACT_ROWS = 2


class _Curve:
    """One method's grid, of which the first `known` rows have been replayed."""

    def __init__(self, table: Table) -> None:
        self.method: Method = table.method[0]
        self.table = table
        self.known = 0
        self.products = 0  # when it was last looked at
        self.fresh = 0  # rows before this are settled, or were replayed at that look
        self.squared_error = np.zeros_like(table.training_error)


class KrylovSearch:
    def __init__(self, search: Search) -> None:
        self.search, self.problem = search, search.problem
        self.fits = range(len(self.problem.fits))
        self.judged = self.problem.folds if search.rule.validates else [self.problem.full]
        self.run = KrylovRun(
            self.problem, radau=True, probes=0 if search.rule.validates else _PROBES
        )
        self.run.advance(max(_FIRST_PRODUCTS, self.run.products_in_a_check), self.fits)
        self.top, self.step = self.run.top(self.problem.full), self.run.step(self.problem.full)
        self.curves = [
            _Curve(search.blank_table(method, self.step, self.top)) for method in search.methods
        ]

    def choose(self) -> list[Verdict]:
        """Advance until every verdict is final, or the run meets a limit."""
        every_curve, verdicts = self.curves, self._look()
        while self._may_go_on(verdicts):
            # The visible time grows about as the square of the products.
            share = 0.25 if self._still_falling(verdicts) else 0.08
            leading = set(self._known()[0].method[self.search.chosen_rows(verdicts)])
            products = max(round(share * self.run.products), self.run.products_in_a_check)
            self.run.advance(products, self.fits)
            # The other methods are replayed again only when the leading ones would end the search.
            self.curves = [curve for curve in every_curve if curve.method in leading]
            verdicts = self._look()
            if not self._may_go_on(verdicts):
                self.curves = every_curve
                verdicts = self._look()
        return verdicts

    def _may_go_on(self, verdicts: list[Verdict]) -> bool:
        undecided = any(verdict.reason is None for verdict in verdicts)
        return undecided and not self.run.limit and self.run.running(self.judged)

    def _still_falling(self, verdicts: list[Verdict]) -> bool:
        """Whether some undecided curve is lowest within its last visible octave."""
        methods = self._known()[0].method
        for j, (row, reason, errors, _) in enumerate(verdicts):
            own = np.flatnonzero((methods == methods[row]) & self.visible[:, j])
            if reason is None and (len(own) == 0 or errors[own].argmin() >= len(own) - 2):
                return True
        return False

    def _known(self) -> tuple[Table, Floats]:
        return (
            Table.joined([curve.table[: curve.known] for curve in self.curves]),
            np.concatenate([curve.squared_error[: curve.known] for curve in self.curves]),
        )

    def _ratios(self, share: float, table: Table, squared_error: Floats) -> Floats:
        """The solver's error over its limit, for each row and score."""
        if self.search.rule.validates:
            squared_error = squared_error.min(axis=0, initial=np.inf)
        limit = self.search.accuracy.limit(
            share, np.sqrt(squared_error), self.problem.spread, self.top * table.time
        )
        pooled = self.search.pooled
        return np.asarray(np.sqrt(pooled(table.solver_error**2) / (pooled(limit**2) + 1e-300)))

    def _within(self, share: float) -> list[Mask]:
        """For each curve, the rows up to the first that exceeds the limit."""
        within = self._ratios(share, *self._known()) <= 1
        ends = np.cumsum([curve.known for curve in self.curves])
        return [np.logical_and.accumulate(part) for part in np.split(within, ends[:-1])]

    def _look(self) -> list[Verdict]:
        """Replay what has changed, and further rows for as long as they come out accurate."""
        self.run.prepare(self.judged)
        for curve, settled in zip(self.curves, self._within(Accuracy.SETTLED), strict=True):
            if curve.products < self.run.products:
                curve.fresh, curve.products = int(settled.all(axis=1).sum()), self.run.products
        ends = {curve: max(curve.known, self._expected_rows(curve)) for curve in self.curves}
        while True:
            for curve, end in ends.items():
                self._replay(curve, min(end, len(curve.table)))
            visible = self._within(Accuracy.VISIBLE)
            verdicts = self._decide(visible)
            best_time = self._known()[0].time[self.search.chosen_rows(verdicts)].max()
            decided = all(verdict.reason for verdict in verdicts)
            ends = {
                curve: self._horizon(curve, seen, best_time if decided else np.inf)
                for curve, seen in zip(self.curves, visible, strict=True)
            }
            if all(end <= curve.known for curve, end in ends.items()):
                return verdicts

    def _expected_rows(self, curve: _Curve) -> int:
        """Each replay has a fixed cost, so a look starts with as many rows as may be visible."""
        # m products resolve m^2 steps of GD on any spectrum, and far more on a kernel's.
        rows = int(np.searchsorted(self.top * curve.table.time, 8 * self.run.products**2))
        return max(rows, 1)

    def _horizon(self, curve: _Curve, visible: Mask, best_time: float) -> int:
        seen = int(visible.any(axis=1).sum())
        wanted = len(curve.table)
        if curve.method.is_stepped:
            wanted = int(np.searchsorted(curve.table.time, SHOWN_SPAN * best_time))
        if min(seen + _LOOK_AHEAD, wanted) <= curve.known:
            return curve.known
        spare = _SPARE_COLUMNS
        if seen == curve.known and not curve.method.is_stepped:
            spare *= 2  # the end of what is visible may be far, and a closed form is cheap
        return min(seen + max(_LOOK_AHEAD, spare // self.problem.k), wanted)

    def _replay(self, curve: _Curve, end: int) -> None:
        rows = slice(curve.fresh, end)
        part = curve.table[rows]
        if len(part) == 0:
            return
        problem, score = self.problem, self.search.score
        summaries = [self.run.summary(f, curve.method, part.value) for f in self.judged]
        part.solver_error[:] = np.max([summary.solver_error for summary in summaries], axis=0)
        part.training_error[:] = np.mean([summary.training_error for summary in summaries], axis=0)
        # The intercept adds at most 1, and nothing once the kernel fits constants itself.
        part.degrees_of_freedom[:] = summaries[0].degrees_of_freedom
        squares = []
        for fold, f in enumerate(problem.folds):
            predictions = self.run.expand(f, curve.method, part.value, held_out=True)
            squares.append(MeanSquaredError()(problem, problem.fits[f], predictions))
            same = type(score) is MeanSquaredError
            part.fold_errors[:, fold] = (
                squares[-1] if same else score(problem, problem.fits[f], predictions)
            )
        validates = self.search.rule.validates
        curve.squared_error[rows] = np.mean(squares, axis=0) if validates else part.training_error
        curve.fresh, curve.known = end, max(end, curve.known)

    def _decide(self, visible: list[Mask]) -> list[Verdict]:
        # Past the reciprocal of K's own rounding, a candidate would amplify it.
        rounding = max(self.run.rounding_level(f) for f in self.judged)
        usable = [curve.table.time * rounding <= 0.25 for curve in self.curves]
        for curve, keep in zip(self.curves, usable, strict=True):
            curve.table = curve.table[: max(int(keep.sum()), 1)]
            curve.known = min(curve.known, len(curve.table))
        visible = [seen[: curve.known] for curve, seen in zip(self.curves, visible, strict=True)]
        self.visible = np.concatenate(visible)

        pairs = list(zip(self.curves, visible, strict=True))
        complete = [
            {curve.method for curve, seen in pairs if seen[:, j].sum() == len(curve.table)}
            for j in range(self.visible.shape[1])
        ]
        exact = np.concatenate(self._within(Accuracy.EXACT))
        spectrum = None if self.search.rule.validates else self.run.spectrum(self.problem.full)
        table, squared_error = self._known()
        verdicts = self.search.decide(
            table, squared_error, exact, self.visible, complete, self.top, spectrum
        )
        if self.search.accuracy.tol is None:
            self.shown = self.visible
            return verdicts
        self.shown = exact
        for j, (row, reason, *_) in enumerate(verdicts):
            if reason == "minimum" and not exact[row : row + _EXACT_ROWS + 1, j].all():
                verdicts[j] = verdicts[j]._replace(reason=None)
        return verdicts

    def finish(self, verdicts: list[Verdict]) -> tuple[Outcome, bool]:
        """Return the outcome, and whether the kept model reached its accuracy."""
        problem, run, full = self.problem, self.run, self.problem.full
        table, squared_error = self._known()
        best = self.search.chosen_rows(verdicts)
        limit = run.limit
        held_out = [self._at(f, table, best, held_out=True) for f in problem.folds]
        run.release(range(full))

        while True:
            chosen = table[np.arange(len(table))]
            chosen.solver_error[:] = 0
            for method, rows in table.by_method():
                rows = np.intersect1d(rows, best)
                if len(rows):
                    summary = run.summary(full, method, table.value[rows])
                    chosen.solver_error[rows] = summary.solver_error
            ratios = self._ratios(Accuracy.KEPT, chosen, squared_error)
            excess = max(ratios[verdict.row, j] for j, verdict in enumerate(verdicts))
            if excess <= 1 or run.limit or not run.running([full]):
                break
            run.advance(run.products_until_next_check(excess), [full])

        for method, rows in table.by_method():
            summary = run.summary(full, method, table.value[rows])
            table.training_error[rows] = summary.training_error
            if problem.folds == [full] or not problem.folds:
                table.solver_error[rows] = summary.solver_error
        coefficients = self._at(full, table, best, held_out=False)[None]
        outcome = Outcome(table, best, [], self.step, coefficients, held_out)
        if excess > 1 and run.limit == "max_products":
            verdicts, limit = [v._replace(reason=None) for v in verdicts], run.limit
        return self.search.conclude(outcome, verdicts, self.shown, limit), excess <= 1

    def _at(self, f: int, table: Table, best: Indices, *, held_out: bool) -> Floats:
        """One fit's coefficients or held-out predictions, with each target at its own row."""
        length = len(self.problem.fits[f].held_out) if held_out else self.problem.n
        result = np.empty((length, self.problem.k))
        for method, rows in table.by_method():
            rows, targets = np.intersect1d(rows, best), np.isin(best, rows)
            if len(rows):
                taken = np.minimum(np.searchsorted(rows, best), len(rows) - 1)[None]
                values = self.run.expand(
                    f, method, table.value[rows], held_out=held_out, rows=taken
                )
                result[:, targets] = values[0][:, targets]
        return result
