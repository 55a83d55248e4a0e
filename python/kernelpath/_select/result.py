"""The chosen models, and what the user should be told of how they were reached."""

from dataclasses import dataclass

from .._typing import Floats
from .judge import Choice
from .problem import Fold


@dataclass(frozen=True)
class Result:
    """Arrays are in the solvers' scaled units."""

    choice: Choice  # among the rows that are shown
    coefficients: Floats  # (models, rows of the basis, k)
    intercept: Floats  # (k,), of the last model
    held_out: list[tuple[Fold, Floats]]  # each judged fold, and the last model's predictions on it
    stages: Floats | None = None  # the coefficients at every row, if K cannot be had again
    limit: str | None = None  # what cut the solver short: "max_products" or "memory"

    @property
    def reasons(self) -> list[str]:
        """For each score, why its path ended."""
        if self.limit and self.choice.excess > 1:
            return [self.limit] * len(self.choice.reasons)
        return [reason or self.limit or "precision" for reason in self.choice.reasons]

    @property
    def warning(self) -> str | None:
        return self._given_warning() if self.choice.criterion is None else self._search_warning()

    def _given_warning(self) -> str | None:
        choice, path, problem = self.choice, self.choice.path, self.choice.path.problem
        reasons = self.reasons
        if self.limit in reasons:
            short = f"with an estimated error {choice.excess:.2g} times tol"
            if not choice.decided:
                short = f"at iteration {path.value[choice.best].max():.0f}"
            return (
                f"The fit ended after {problem.budget.used} products, {short}. "
                "Raise max_products, or regularise more."
            )
        if "precision" not in reasons:
            return None
        row = path.time[choice.rows].argmax()
        row, single = choice.rows.flat[row], problem.K.single_precision
        ridge, last = path.method[row].is_ridge, path.value[row]
        setting = f"alpha={last:.3g}" if ridge else f"n_iter={last:.0f}"
        advice = "a larger alpha" if ridge else "a smaller n_iter"
        return (
            f"float{32 if single else 64} cannot resolve a model past {setting}, so that one was "
            f"fitted. Use {advice}{', or pass X as float64' if single else ''}."
        )

    def _search_warning(self) -> str | None:
        choice, path, reasons = self.choice, self.choice.path, self.reasons
        if "max_products" in reasons:
            return (
                f"The search ended at max_products, after {path.problem.budget.used} products, "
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
        assert choice.criterion is not None
        for row, reason, errors in zip(choice.best, reasons, choice.criterion.T, strict=False):
            if reason == "precision" and path.problem.K.single_precision:
                own = errors[: row + 1][path.curve[: row + 1] == path.curve[row]]
                if len(own) > 4 and 1e-3 * own[0] < own[-1] < 0.95 * own[-5]:
                    return "The error was still falling at float32's limit. Pass X as float64."
        return None
