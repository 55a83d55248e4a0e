"""gamma="learn" and kernel="auto": the finalists, and the best of their fits to all the rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._kernels import Kernel
from .._neighbours.trials import saving
from .._select.likelihood import RidgeLikelihood
from .._select.problem import Budget, Lessons
from .._typing import Floats, Rows
from .gamma import Solved, Trial, search_gamma
from .likelihood import likeliest
from .metric import STARTS, Metric, standardising
from .pool import MOST_FEATURES, STRAY_SPREADS, Pool, Task, fenced
from .race import race, rank

# Where the likeliest model finds no noise, no heavy tail has misled it. On up to this many rows a
# race is then left out: it would seldom win, and takes ten times as long.
UNRACED_ROWS = 100


class Finalist(NamedTuple):
    kernel: Kernel
    optimism: float = 1.0  # see `descent.Candidate`
    likelihood: RidgeLikelihood | None = None


def with_learned_widths(
    kernels: list[Kernel], X: Rows, task: Task, seed: int, budget: Budget
) -> list[Finalist]:
    pool, d = Pool(X, task, seed), X.shape[1]
    kernels[0].require_domain(pool.X)
    is_stationary = kernels[0].traits.frequencies is not None
    spreads = pool.standardise(centre=is_stationary)
    unit, owners = Metric(d * [1], np.full((d, 1), d**-0.5)), np.arange(d)
    starts = [unit]
    if is_stationary:
        starts = [standardising(unit, owners, pool.X, pool.weights, by) for by in STARTS]
        if (fenced(pool.X, STRAY_SPREADS) != pool.X).any():
            starts += [standardising(unit, owners, fenced(pool.X, 1), pool.weights, "deviation")]
    # Of the starts that go by deviations, the last is the one that stray values cannot spoil.
    lines, likely = [], likeliest(pool, kernels[::-1], starts[::2][-1:], owners, 1)
    is_settled = likely and likely[0].interpolates and len(pool.X) <= UNRACED_ROWS
    is_plain = task.deltas is None and not pool.keeps_rows_apart
    if not likely or (pool.can_teach and not (is_settled and is_plain)):
        lines = race(pool, kernels, starts, owners, budget.report, may_turn=False)
    found: list[Any] = [*((own, None) for own in lines), *((own, own.likelihood) for own in likely)]
    return [
        Finalist(_with_widths(own.kernel, own.metric, spreads), own.optimism, likelihood)
        for own, likelihood in found
    ]


def _with_widths(kernel: Kernel, metric: Metric, spreads: Floats) -> Kernel:
    with np.errstate(over="ignore"):
        gamma = (metric.rises[:, 0] / spreads) ** kernel.traits.gamma_power
    if (lost := ~np.isfinite(gamma) | ((gamma < 1e-300) & (spreads > 1e100))).any():
        raise ValueError(
            f'column {lost.argmax()} of X is too large or too small for gamma="learn": its '
            "gamma leaves float64. Rescale it"
        )
    return replace(kernel, gamma=gamma)


def with_given_widths(
    kernels: list[Kernel], X: Rows, task: Task, seed: int, *, are_scaled: bool
) -> list[Finalist]:
    """`are_scaled` says that a search will move all of a kernel's widths together."""
    if (d := X.shape[1]) > MOST_FEATURES:
        return [Finalist(kernel) for kernel in kernels]
    rises = (np.broadcast_to(own.gamma, d) ** (1 / own.traits.gamma_power) for own in kernels)
    metrics = [Metric(d * [1], own[:, None]) for own in rises]
    leaders = rank(Pool(X, task, seed), kernels, metrics, ["level"] if are_scaled else [])
    return [Finalist(kernel) for kernel in leaders]


def best_fit(
    finalists: list[Finalist], fit: Trial, budget: Budget, lessons: Lessons, *, searches_gamma: bool
) -> tuple[Solved, float, str | None]:
    """With its finalist's optimism, and a warning if a limit cut the choice short."""

    def tried(own: Finalist, lessons: Lessons) -> tuple[Solved, float, str | None]:
        if not searches_gamma:
            lessons = replace(lessons, likelihood=own.likelihood)
            return fit(own.kernel, lessons), own.optimism, None
        solved, warning = search_gamma(own.kernel, fit, budget)
        return solved, own.optimism, warning

    best = tried(finalists[0], lessons)
    for finalist in finalists[1:]:
        if budget.left < 2:
            return *best[:2], "The choice of a kernel ended at max_products. Raise it."
        errors = best[0].errors * best[1] / finalist.optimism
        other = tried(finalist, Lessons(errors))
        if saving(errors, other[0].errors) > 0:
            best = other
    return best
