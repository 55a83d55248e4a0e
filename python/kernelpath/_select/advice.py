"""What the user should be told of how a result was reached."""

from dataclasses import replace

import numpy as np

from .._matrices import ExactMatrix
from .accuracy import NEGLIGIBLE, TIGHT_TOLERANCE
from .problem import Problem
from .result import Result

# The small matrix's rounding is at most 4 eps |A| |x|, and was seen to be under a hundredth of it.
ROUNDING_FACTOR = 0.04
# A falling path was cut short if its error is still over this share of the first, by whether it is
# of classes, whose error falls slowly to the end.
STILL_LARGE = {False: 1e-3, True: 0.5}


def with_advice(result: Result, problem: Problem) -> Result:
    if result.choice.criterion is None:
        return replace(result, warning=_given_warning(result, problem))
    shortfall = _shortfall(result, problem)
    return replace(result, shortfall=shortfall, warning=" ".join(shortfall) if shortfall else None)


def misses_tolerance(result: Result, problem: Problem) -> bool:
    """Whether rounding has left a given model further than `tol` from the exact one."""
    if result.tol is None or result.choice.criterion is not None or problem.K.is_sketched:
        return False
    p = problem.folds[-1].p[:, None]
    sizes = np.hypot.reduce(result.models.coefficients / np.sqrt(np.where(p > 0, p, 1)), axis=1)
    rounding = ROUNDING_FACTOR * np.finfo(float).eps * result.choice.path.top * sizes
    allowed = max(result.tol, TIGHT_TOLERANCE[False]) * problem.spread
    return bool(result.tol < problem.K.epsilon or (rounding > allowed).any())


def _given_warning(result: Result, problem: Problem) -> str | None:
    choice, path, reasons = result.choice, result.choice.path, result.reasons
    if result.limit in reasons:
        short = f"with an estimated error {choice.excess:.2g} times tol"
        if not choice.decided:
            short = f"at iteration {path.value[choice.best].max():.0f}"
        return (
            f"The fit ended at product {problem.budget.used}, {short}. "
            "Raise max_products, or regularise more."
        )
    if "precision" not in reasons and misses_tolerance(result, problem):
        return (
            f'Rounding kept solver="{result.solver}" from reaching tol={result.tol:g}. Regularise '
            'more, raise tol, or use solver="dense" on float64 input.'
        )
    if "precision" not in reasons:
        return None
    row = choice.rows.flat[path.time[choice.rows].argmax()]
    ridge, last = path.method[row].is_ridge, path.value[row]
    setting = f"alpha={last:.3g}" if ridge else f"n_iter={last:.0f}"
    advice = "a larger alpha" if ridge else "a smaller n_iter"
    return (
        f"{problem.K.precision} cannot resolve a model past {setting}, so that one was "
        f"fitted. Use {advice}{', or pass X as float64' if problem.K.single_precision else ''}."
    )


def _shortfall(result: Result, problem: Problem) -> tuple[str, str] | None:
    K, reasons = problem.K, result.reasons
    if "max_products" in reasons:
        return (
            f"The search ended at max_products, with product {problem.budget.used}, "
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
    # A long search gives up on a small error, which is still far above rounding.
    if problem.is_least_squares and result.falls("negligible", (10 * NEGLIGIBLE) ** 2):
        return (
            f"The search ended after {problem.budget.used} products, with an error that is "
            "under 0.1% of the spread of y but still falling.",
            "Set tol to go on.",
        )
    if result.falls("precision", STILL_LARGE[problem.score.joint]):
        # The linear kernel has no gamma, so nothing has evened out the columns' units.
        is_linear = isinstance(K, ExactMatrix) and K.kernel.is_linear
        advice = "Standardise X" if is_linear else 'The kernel may be too wide: use gamma="cv"'
        return (
            f"The error was still falling where {K.precision}, or the rounding "
            "in the kernel matrix, ends the path.",
            f"{advice}{', or pass X as float64' if K.single_precision else ''}.",
        )
    return None
