"""gamma="spread" and gamma="scale": widths that are measured on X.

Under "spread" each column gets the width that standardising would give it, with far values left
out. Where the columns differ, their sizes may also mean something, as those of pixels or principal
components do. So one width for all takes over if it predicts clearly better in blocks of rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from .._blas import one_blas_thread
from .._kernels import Kernel
from .._typing import Floats, Rows
from .._validation import is_default, is_numeric, width
from .._warnings import warn
from .columns import Usual, amounts_gamma, deviations, gammas, usual_values
from .pool import Pool, Task

# Spreads are alike if their logarithms differ by under this, and three times a sample's error.
_ALIKE = 0.05

# The sample's deviation takes the place of the whole column's if they differ by this factor. Where
# a column has few values, a sample errs more by chance.
_DOMINATED, _FEW_LEVELS, _DOMINATED_IF_FEW = 2, 5, 4

# At this factor the whole column's deviation is no longer the one that wins a tie.
_RUINED = 10

# Where this many columns share the variance, as words and pixels do, one width wins a tie, and
# no single spread matters much.
_MANY_COLUMNS, _ALIKE_AMONG_MANY = 16, 0.25

# The linear kernel has no widths, so float64 loses a column with this share of the widest spread.
_LOST = 1e-7

# The blocks hold about this many entries, and between these many rows.
_JUDGED_ENTRIES, _FEWEST_JUDGED, _MOST_JUDGED = 2**20, 400, 3200

# A lower loss counts if the absolute errors fall too, by this many standard errors. A gain that
# rests on a few rows often comes with wild swings at others.
_CLEARLY = 3

# Of alpha, in units of k(x, x). A search of all the rows seldom gets below the first.
_LOG_ALPHAS = (-14.0, 5.0)

# The loss of a row whose matrix is not definite, which a larger alpha mends.
_HOPELESS = 1e6


def starting_kernels(
    names: Sequence[Any],
    given: dict[str, Any],
    X: Rows,
    weights: Floats,
    task: Callable[[], Task],
    seed: int,
    *,
    drifts: bool = False,
) -> list[Kernel]:
    """These kernels, with the other arguments as `given`. `task` is called only if needed.

    The start of a stream that `drifts` understates its slow columns, so one width then wins a tie.
    """
    name = given["gamma"]

    def measured(kernel: Kernel) -> Floats:
        if name == "learn" or not is_numeric(X):  # "learn" standardises each column itself
            return np.ones(1)
        if kernel.traits.needs_amounts:  # which share a unit
            return amounts_gamma(kernel, X, weights)
        plain, whole = deviations(X, weights)
        scale = gammas(np.array([whole]), X.shape[1], kernel) if whole else np.ones(1)
        if name == "scale" or not kernel.has_width:
            return scale
        rivals = _rivals(kernel, scale, plain, usual_values(X, weights), drifts)
        return rivals[0] if len(rivals) == 1 else _best(rivals, kernel, X, task(), seed)

    first, d = Kernel.asked(given | {"kernel": names[0]}, width(X), measured), width(X)
    if first.is_linear:
        _warn_of_lost_columns(usual_values(X, weights).deviations)
    others = [replace(first, function=other) for other in names[1:]]
    if isinstance(name, str) and not is_default(name, "learn") and others:  # the same spreads
        spreads = (d * first.gamma) ** (-1 / first.traits.gamma_power)
        others = [replace(own, gamma=gammas(spreads, d, own)) for own in others]
    return [first, *others]


def _warn_of_lost_columns(spreads: Floats) -> None:
    if (lost := (spreads > 0) & (spreads < _LOST * spreads.max())).any():
        warn(
            f"Beside column {spreads.argmax()} of X, column {lost.argmax()} is so narrow that "
            'kernel="linear" loses it to rounding. Standardise X.'
        )


def _rivals(
    kernel: Kernel, scale: Floats, plain: Floats, usual: Usual, drifts: bool
) -> list[Floats]:
    """The gammas that are not alike, from the one that wins a tie."""
    factor = np.where(usual.levels < _FEW_LEVELS, _DOMINATED_IF_FEW, _DOMINATED)
    differs = (plain > factor * usual.deviations) | (usual.deviations > factor * plain)
    robust = np.where(differs & (usual.deviations > 0), usual.deviations, plain)
    if not (varies := robust > 0).any():
        return [scale]
    count, widest = int(varies.sum()), robust.max()
    variances = np.square(robust / widest)
    typical = widest * np.sqrt(variances.sum() / count)
    if kernel.traits.gamma_power == 1 and usual.absolutes.any():  # far less, in sparse columns
        typical = np.sqrt(np.pi / 2) * usual.absolutes.sum() / count
    pooled = gammas(np.array([typical]), count, kernel)
    # A column that has not varied yet counts no more than the widest.
    own = [gammas(np.where(each > 0, each, widest), count, kernel) for each in (plain, robust)]
    if (np.maximum(plain, robust) > _RUINED * np.minimum(plain, robust)).any():
        own.reverse()
    ranges = usual.ranges[usual.levels > 1]
    if usual.levels.max() == 2 and ranges.min() == ranges.max():  # a rare flag must not dominate
        own = []

    share_a_unit = variances.sum() ** 2 > _MANY_COLUMNS * np.square(variances).sum()
    reach = (_ALIKE_AMONG_MANY if share_a_unit else _ALIKE) + 3 / np.sqrt(2 * usual.rows)

    def alike(one: Floats, other: Floats) -> bool:
        gaps = np.broadcast_to(abs(np.log(one) - np.log(other)), varies.shape)
        return bool(gaps[varies].max() < reach * kernel.traits.gamma_power)

    # A kernel of products sees the columns' means, as "scale" does.
    wanted = [*own, pooled] + [scale] * (kernel.traits.frequencies is None)
    rivals: list[Floats] = []
    for gamma in wanted:
        simplest = next(plainer for plainer in (scale, pooled, gamma) if alike(plainer, gamma))
        if not any(alike(simplest, earlier) for earlier in rivals):
            rivals.append(simplest)
    return sorted(rivals, key=len) if drifts or share_a_unit else rivals


def _best(rivals: list[Floats], kernel: Kernel, X: Rows, task: Task, seed: int) -> Floats:
    most = int(np.clip(_JUDGED_ENTRIES // X.shape[1], _FEWEST_JUDGED, _MOST_JUDGED))
    pool = Pool(X, task, seed, most)
    if not pool.can_teach:
        return rivals[0]
    with one_blas_thread():
        losses = np.array([_row_losses(pool, replace(kernel, gamma=gamma)) for gamma in rivals])
    gains = np.sqrt(losses[0]) - np.sqrt(losses)
    is_clear = gains.mean(axis=1) > _CLEARLY * gains.std(axis=1) / np.sqrt(gains.shape[1])
    totals = losses.sum(axis=1)
    return rivals[int(np.argmin(np.where(is_clear, totals, totals[0])))]


def _row_losses(pool: Pool, kernel: Kernel) -> Floats:
    """Ridge's held-out losses at its best alpha, in blocks of rows that are near under `kernel`."""
    factors = np.broadcast_to(kernel.gamma, pool.X.shape[1]) ** (1 / kernel.traits.gamma_power)
    points = pool.X @ sparse.diags(factors) if sparse.issparse(pool.X) else pool.X * factors
    halves = pool.random_blocks() if pool.keeps_rows_apart else pool.near_blocks(points)
    batches = [(batch, batch.entries(kernel)) for half in halves for batch in half]
    unit = np.median(batches[0][1][0].diagonal())

    @cache
    def losses(log_alpha: float) -> Floats:
        found = np.zeros(len(pool.weights))
        for batch, entries in batches:
            found[batch.rows] = batch.native.losses(entries, unit * np.exp(log_alpha))
        return np.minimum(found, _HOPELESS - log_alpha)

    best = minimize_scalar(lambda x: losses(x).sum(), bounds=_LOG_ALPHAS, options={"xatol": 1})
    return losses(best.x)
