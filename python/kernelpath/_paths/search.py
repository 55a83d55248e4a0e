"""The models at the candidates that a rule picks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._losses import SquaredLoss
from .._methods import Method
from .._rules.rule import Evidence, Rule, Verdict
from .._typing import Floats, Indices, Mask
from .accuracy import OVERESTIMATE, Accuracy
from .outcome import Outcome, Table
from .problem import Problem
from .scores import Score

# A path is shown up to this many times the chosen effective time.
SHOWN_SPAN = 300

# Replaying iteration t of an accelerated method takes t steps. Beside GD and ridge, which have
# closed forms and go on from there, it is not worth many.
_MOST_STEPS_ALONE, _MOST_STEPS_AMONG_OTHERS = 2**21, 2**14


@dataclass(frozen=True)
class Search:
    """What is searched and how it is judged. The Krylov and direct searches both carry one out."""

    problem: Problem
    methods: Sequence[Method]
    rule: Rule
    score: Score
    accuracy: Accuracy
    patience: float = 3.9  # see Evidence

    def blank_table(self, method: Method, step: float, top: float) -> Table:
        """The method's whole grid."""
        problem = self.problem
        total = problem.fits[-1].total_weight
        values = method.grid(1 / top, problem.longest_time(top), step, total)
        if method.is_stepped:
            alone = len(self.methods) == 1
            values = values[values <= (_MOST_STEPS_ALONE if alone else _MOST_STEPS_AMONG_OTHERS)]
        times = method.effective_time(values, step, total)
        shape = problem.k, len(problem.folds), self.score.count(problem)
        return Table.blank(method, values, times, *shape)

    def pooled(self, squares: Floats) -> Floats:
        """Squared quantities for each target, as one for each score."""
        return squares.sum(axis=-1, keepdims=True) if self.score.joint else squares

    def decide(
        self,
        table: Table,
        squared_error: Floats,
        exact: Mask,
        visible: Mask,
        complete: Sequence[set[Method]],
        top: float,
        spectrum: tuple[Floats, Floats] | None = None,
    ) -> list[Verdict]:
        """Ask the rule about each score. The masks have a column for each."""
        problem = self.problem
        validation = table.fold_errors.sum(axis=1) / max(len(problem.folds), 1)
        training = self.pooled(table.training_error)
        floor = self.pooled((self.accuracy.negligible * problem.spread) ** 2)
        # Under a robust loss, outliers set the spread, and it measures nothing.
        negligible = (self.pooled(squared_error) <= floor) & isinstance(problem.loss, SquaredLoss)
        doubt = self.pooled((table.solver_error / OVERESTIMATE) ** 2) / (
            self.pooled(squared_error) + 1e-300
        )
        return [
            self.rule.decide(
                Evidence(
                    table,
                    validation[:, j],
                    training[:, j],
                    exact[:, j],
                    visible[:, j],
                    np.minimum(doubt[:, j], 1),
                    complete[j],
                    top,
                    self.patience,
                    problem.samples,
                    problem.scale[j],
                    negligible[:, j],
                    spectrum,
                )
            )
            for j in range(validation.shape[1])
        ]

    def chosen_rows(self, verdicts: Sequence[Verdict]) -> Indices:
        """A row for each target."""
        return np.resize(np.array([verdict.row for verdict in verdicts], np.intp), self.problem.k)

    def conclude(
        self, outcome: Outcome, verdicts: Sequence[Verdict], visible: Mask, limit: str | None
    ) -> Outcome:
        """Add the verdicts and any warning, and drop the rows that are not worth showing."""
        table, best, k = outcome.table, outcome.best, self.problem.k
        reasons = [verdict.reason or limit or "precision" for verdict in verdicts]
        criterion = np.column_stack([verdict.criterion for verdict in verdicts])
        noise = [verdict.noise for verdict in verdicts if verdict.noise is not None]
        shown = visible.any(axis=1) & (table.time <= SHOWN_SPAN * table.time[best].max())
        shown[best] = True
        return replace(
            outcome,
            table=table[shown],
            best=np.cumsum(shown)[best] - 1,
            reasons=reasons * (k // len(reasons)),
            criterion=criterion[shown],
            noise=np.resize(noise, k) if noise else None,
            warning=outcome.warning or self._warning(table, verdicts, reasons),
        )

    def _warning(self, table: Table, verdicts: Sequence[Verdict], reasons: list[str]) -> str | None:
        if "max_products" in reasons:
            return (
                f"The search ended at max_products, after {self.problem.budget.used} products, "
                "before it was sure of the best model. Raise max_products."
            )
        if "memory" in reasons:
            return (
                "The search ran out of memory for its Lanczos vectors before it was sure of the "
                'best model. Use n_iter="cv", which can go on without them, or storage="free".'
            )
        if "degrees_of_freedom" in reasons:
            return (
                "GCV was still falling when the model had nearly as many degrees of freedom as "
                'rows, where it is unreliable. Use n_iter="cv".'
            )
        for (row, _, errors, _), reason in zip(verdicts, reasons, strict=True):
            if reason == "precision" and self.problem.K.single_precision and self.rule.compares:
                own = errors[: row + 1][table.method[: row + 1] == table.method[row]]
                if len(own) > 4 and 1e-3 * own[0] < own[-1] < 0.95 * own[-5]:
                    return "The error was still falling at float32's limit. Pass X as float64."
        return None
