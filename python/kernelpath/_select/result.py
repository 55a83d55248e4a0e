"""The chosen models, and what the user should be told of how they were reached."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._matrices import ExactMatrix
from .._typing import Floats
from . import constants
from .judge import Choice
from .problem import Fold


class Models(NamedTuple):
    coefficients: Floats  # (models, rows of the basis, k)
    intercepts: Floats  # (models, k)


@dataclass(frozen=True)
class Result:
    """Arrays are in the solvers' scaled units."""

    solver: str
    choice: Choice  # among the rows that are shown
    models: Models
    held_out: list[tuple[Fold, Floats]]  # each judged fold, and the last model's predictions on it
    stages: Models | None = None  # the model at every row, if K cannot be had again
    limit: str | None = None  # what cut the solver short: "max_products" or "memory"
    tol: float | None = None  # what an iterative solver aimed at
    landmarks: int = 0
    is_cheap: bool = False  # whether few products reached the end of the path
    is_widened: bool = False

    @property
    def misses_tolerance(self) -> bool:
        """Whether rounding has left a given model further than `tol` from the exact one."""
        path, problem = self.choice.path, self.choice.path.problem
        if self.tol is None or self.choice.criterion is not None or problem.K.is_sketched:
            return False
        p = problem.folds[-1].p[:, None]
        sizes = np.hypot.reduce(self.models.coefficients / np.sqrt(np.where(p > 0, p, 1)), axis=1)
        rounding = constants.ROUNDING_FACTOR * np.finfo(float).eps * path.top * sizes
        allowed = max(self.tol, constants.TIGHT_TOLERANCE[False]) * problem.spread
        return bool(self.tol < problem.K.epsilon or (rounding > allowed).any())

    @property
    def reasons(self) -> list[str]:
        """For each score, why its path ended."""
        if self.limit and self.choice.excess > 1:
            return [self.limit] * len(self.choice.reasons)
        return [reason or self.limit or "precision" for reason in self.choice.reasons]

    @property
    def outruns_precision(self) -> bool:
        """Whether a search in float32 may have been cut short by the products' rounding."""
        choice, path = self.choice, self.choice.path
        if choice.criterion is None:
            return False
        # A cheap path is followed to its end, since a second descent may lie anywhere on it.
        if self.is_cheap and path.problem.judged and "minimum" in self.reasons:
            return True
        # A slow fall adds up over the decades that are left, unless the model nearly interpolates.
        training, held_out = path.training_error[choice.best], path.squared_error[choice.best]
        has_room = training.sum() > constants.ROOM_TO_FALL * held_out.sum()
        is_affordable = path.problem.K.speed <= 1  # most cards are far slower in float64
        gain = constants.POSSIBLE_GAIN if has_room and is_affordable else constants.STILL_FALLING
        return self._falls("precision", 0, gain)

    @property
    def warning(self) -> str | None:
        if self.choice.criterion is None:
            return self._given_warning()
        return " ".join(self.shortfall) if self.shortfall else None

    def _given_warning(self) -> str | None:
        choice, path, problem = self.choice, self.choice.path, self.choice.path.problem
        reasons = self.reasons
        if self.limit in reasons:
            short = f"with an estimated error {choice.excess:.2g} times tol"
            if not choice.decided:
                short = f"at iteration {path.value[choice.best].max():.0f}"
            return (
                f"The fit ended at product {problem.budget.used}, {short}. "
                "Raise max_products, or regularise more."
            )
        if "precision" not in reasons and self.misses_tolerance:
            return (
                f'Rounding kept solver="{self.solver}" from reaching tol={self.tol:g}. Regularise '
                'more, raise tol, or use solver="dense" on float64 input.'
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

    @property
    def shortfall(self) -> tuple[str, str] | None:
        """Why a search ended too soon, and the remedy in a batch estimator's arguments."""
        path, reasons = self.choice.path, self.reasons
        if "max_products" in reasons:
            return (
                f"The search ended at max_products, with product {path.problem.budget.used}, "
                "before it was sure of the best model.",
                "Raise max_products.",
            )
        if "memory" in reasons:
            return (
                "The search ran out of memory for its Lanczos vectors before it was sure of the "
                "best model.",
                'Use n_iter="cv", which can go on without them, or storage="free".',
            )
        if "degrees_of_freedom" in reasons:
            return (
                "GCV was still falling when the model had nearly as many degrees of freedom as "
                "rows, where it is unreliable.",
                'Use n_iter="cv".',
            )
        problem, single = path.problem, path.problem.K.single_precision
        # A long search gives up on a small error, which is still far above rounding.
        if problem.is_least_squares and self._falls("negligible", (10 * constants.NEGLIGIBLE) ** 2):
            return (
                f"The search ended after {problem.budget.used} products, with an error that is "
                "under 0.1% of the spread of y but still falling.",
                "Set tol to go on.",
            )
        if self._falls("precision", constants.STILL_LARGE[problem.score.joint]):
            advice = 'The kernel may be too wide: use gamma="cv"'
            advice = "Standardise X" if self._is_linear else advice
            return (
                f"The error was still falling where float{32 if single else 64}, or the rounding "
                "in the kernel matrix, ends the path.",
                f"{advice}{', or pass X as float64' if single else ''}.",
            )
        return None

    @property
    def _is_linear(self) -> bool:
        """That kernel has no gamma, so nothing has evened out the columns' units."""
        K = self.choice.path.problem.K
        return isinstance(K, ExactMatrix) and K.kernel.is_linear

    def _falls(self, reason: str, share: float, gain: float = constants.STILL_FALLING) -> bool:
        """Whether a curve ended for this reason while falling, above this share of its start."""
        choice, path = self.choice, self.choice.path
        assert choice.criterion is not None
        for j in np.flatnonzero(np.array(self.reasons) == reason):
            row, errors = choice.best[j], choice.criterion[:, j]
            own = path.curve == path.curve[row]
            before = errors[own & (path.time * constants.FALLING_SPAN <= path.time[row])]
            if len(before) and share * before[0] < errors[row] < (1 - gain) * before[-1]:
                return True
        return False
