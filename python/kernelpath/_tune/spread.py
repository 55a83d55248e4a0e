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
from .._sketches.blocks import filled_columns, spaced_rows
from .._typing import Floats, Rows
from .._validation import is_default, is_numeric, width
from .._warnings import warn
from .columns import Usual, amounts_gamma, deviations, gammas, usual_values
from .drift import running
from .pool import Pool, Task

# Spreads are alike if their logarithms differ by under this, and three times a sample's error.
_ALIKE = 0.05

# The sample's deviation takes the place of the whole column's if they differ by this factor. Where
# a column has few values, a sample errs more by chance.
_DOMINATED, _FEW_LEVELS, _DOMINATED_IF_FEW = 2, 5, 4

# At this factor the whole column's deviation is no longer the one that wins a tie.
_RUINED = 10

# Where this many columns share the variance, as pixels do, one width wins a tie, and
# no single spread matters much.
_MANY_COLUMNS, _ALIKE_AMONG_MANY = 16, 0.25
# So it does among this many rare columns, such as words, of which a few may have most of it.
_VOCABULARY = 512

# The linear kernel has no widths, so float64 loses a column with this share of the widest spread.
_LOST = 1e-7
# A polynomial is not free of the origin. It loses its higher terms in a column that lies this many
# deviations from 0. The rows show where each column lies.
_FAR_FROM_ZERO, _PLACING_ROWS = 30, 32

# The blocks hold about this many entries, and between these many rows.
_JUDGED_ENTRIES, _FEWEST_JUDGED, _MOST_JUDGED = 2**18, 400, 3200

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
    is_stream: bool = False,
    drifts: bool = False,
) -> list[Kernel]:
    """These kernels, with the other arguments as `given`. `task` is called only if needed.

    A constant column counts for nothing, unless it `is_stream`'s, whose later rows may teach it.
    The start of a stream that `drifts` understates its slow columns, so one width then wins a tie.
    Before that comes a kernel without the running columns, such as a time, whose spread has no end.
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
        filled, columns = filled_columns(X)
        spreads = _Spreads(plain[columns], usual_values(filled, weights))
        if not spreads.varies.any():
            return scale
        if kernel.traits.frequencies is None and kernel.degree > 1 and not is_stream:
            _warn_of_far_columns(X, weights, plain)
        rivals = spreads.rivals(kernel, scale)
        timeless = rivals[0] * ~running(filled, np.flatnonzero(weights)) if drifts else rivals[0]
        rivals = sorted(rivals, key=len) if drifts or spreads.share_a_unit else rivals
        if not timeless.all() and timeless[spreads.varies].any():
            rivals.insert(0, timeless)
        best = rivals[0] if len(rivals) == 1 else _best(rivals, kernel, filled, task(), seed)
        is_whole = is_stream or spreads.are_words or spreads.varies.sum() == X.shape[1]
        if len(best) == 1 and (is_whole or (spreads.share_a_unit and best is scale)):
            return best
        gamma = np.full(X.shape[1], best.min() if is_stream else 0.0)
        gamma[columns] = best * (spreads.varies | is_stream)
        return gamma

    first, d = Kernel.asked(given | {"kernel": names[0]}, width(X), measured), width(X)
    if first.is_linear:
        _warn_of_lost_columns(X, weights)
    others = [replace(first, function=other) for other in names[1:]]
    if isinstance(name, str) and not is_default(name, "learn") and others:  # the same spreads
        inverses = (d * first.gamma) ** (1 / first.traits.gamma_power)
        others = [replace(own, gamma=inverses**own.traits.gamma_power / d) for own in others]
    return [first, *others]


def _warn_of_lost_columns(X: Rows, weights: Floats) -> None:
    filled, columns = filled_columns(X)
    spreads = usual_values(filled, weights).deviations
    if (lost := (spreads > 0) & (spreads < _LOST * spreads.max())).any():
        wide, narrow = np.arange(X.shape[1])[columns][[spreads.argmax(), lost.argmax()]]
        warn(
            f"Beside column {wide} of X, column {narrow} is so narrow that "
            'kernel="linear" loses it to rounding. Standardise X.'
        )


def _warn_of_far_columns(X: Rows, weights: Floats, spreads: Floats) -> None:
    rows = np.flatnonzero(weights)
    means = np.ravel(X[rows[spaced_rows(len(rows), _PLACING_ROWS)]].mean(axis=0))
    if (far := (spreads > 0) & (abs(means) > _FAR_FROM_ZERO * spreads)).any():
        warn(
            f"Column {far.argmax()} of X lies so far from 0, for its spread, that a polynomial "
            "kernel loses its higher terms to rounding. Subtract each column's mean."
        )


class _Spreads:
    """The columns' `plain` deviations, and the `robust` ones that no few rows dominate."""

    def __init__(self, plain: Floats, usual: Usual) -> None:
        factor = np.where(usual.levels < _FEW_LEVELS, _DOMINATED_IF_FEW, _DOMINATED)
        differs = (plain > factor * usual.deviations) | (usual.deviations > factor * plain)
        self._plain, self._usual = plain, usual
        self._robust = np.where(differs & (usual.deviations > 0), usual.deviations, plain)
        self.varies = self._robust > 0
        self._variances = variances = np.square(self._robust / (self._robust.max() or 1))
        are_many = variances.sum() ** 2 > _MANY_COLUMNS * np.square(variances).sum()
        self.are_words = np.count_nonzero(self.varies & (usual.levels <= 2)) > _VOCABULARY
        self.share_a_unit = are_many or self.are_words

    def rivals(self, kernel: Kernel, scale: Floats) -> list[Floats]:
        """The gammas that are not alike, from the one that wins a tie."""
        pooled, power = self._pooled(kernel), kernel.traits.gamma_power
        reach = _ALIKE_AMONG_MANY if self.share_a_unit else _ALIKE
        reach += 3 / np.sqrt(2 * self._usual.rows)

        def alike(one: Floats, other: Floats) -> bool:
            gaps = np.broadcast_to(abs(np.log(one) - np.log(other)), self.varies.shape)
            return bool(gaps[self.varies].max() < reach * power)

        # A kernel of products sees the columns' means, as "scale" does.
        wanted = [*self._own(kernel), pooled] + [scale] * (kernel.traits.frequencies is None)
        rivals: list[Floats] = []
        for gamma in wanted:
            simplest = next(plainer for plainer in (scale, pooled, gamma) if alike(plainer, gamma))
            if not any(alike(simplest, earlier) for earlier in rivals):
                rivals.append(simplest)
        return rivals

    def _pooled(self, kernel: Kernel) -> Floats:
        count, absolutes = int(self.varies.sum()), self._usual.absolutes
        typical = self._robust.max() * np.sqrt(self._variances.sum() / count)
        if kernel.traits.gamma_power == 1 and absolutes.any():  # far less, in sparse columns
            typical = np.sqrt(np.pi / 2) * absolutes.sum() / count
        return gammas(np.array([typical]), count, kernel)

    def _own(self, kernel: Kernel) -> list[Floats]:
        """A width for each column. One that has not varied yet counts no more than the widest."""
        usual, plain, robust = self._usual, self._plain, self._robust
        ranges = usual.ranges[usual.levels > 1]
        if usual.levels.max() == 2 and ranges.min() == ranges.max():  # flags of one size
            return []
        is_ruined = (np.maximum(plain, robust) > _RUINED * np.minimum(plain, robust)).any()
        # A rare flag would dominate, so it may count as an even one of its size. One that the
        # sample missed is about as rare as the sample is large.
        sizes = np.where(usual.levels == 2, usual.ranges, robust * np.sqrt(usual.rows))
        evened = np.where(usual.levels <= 2, sizes / 2, robust)
        count = float(self.varies.sum())
        each = [(robust, count), (plain, count)] if is_ruined else [(plain, count), (robust, count)]
        each.append((evened, np.square(robust[self.varies] / evened[self.varies]).sum()))
        return [gammas(np.where(own > 0, own, robust.max()), size, kernel) for own, size in each]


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
