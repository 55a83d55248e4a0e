"""Which kernels and metrics are worth a fit to all the rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._blas import one_blas_thread
from .._kernels import Kernel
from .._typing import Floats, Indices
from .descent import FINE_RATES, STEPS, Candidate, judged, learned, mean_loss
from .metric import Metric, Parameters
from .pool import Halves, Pool, Task, on_grid

# kernel="auto" fits the best of each family to all the rows. Blocks tell the members of a family
# apart well, but flatter a smooth kernel, which swings more in the gaps of the whole data.
ROUGH, SMOOTH = ("matern12", "laplacian"), ("matern32", "rbf")
KERNELS = (*ROUGH, *SMOOTH)
# This one finds the features that matter first. Under a rough kernel the others hide them longer.
SCOUT = "matern32"
# So many rows show how far apart the points lie.
GLANCE_ROWS = 1000
# Bends are learned for at most this many features.
MOST_BENT = 128
# Turns are learned among the widest few features, if they hold this share of the variance.
MOST_TURNED, TURNED_SHARE = 16, 0.25
# Equal widths leave the race when their loss is this many times that of learned ones.
OUTRUN = 1.15
# A family of kernels leaves it at this many times the leader's loss.
FAR_BEHIND = 2.0
# A finalist tries to do without the features that together have these shares of its variance.
PRUNED_SHARES = (3e-4, 3e-3, 3e-2)
# The leader of a large table's race learns for so many more rounds, from a pool of so many rows.
POLISHES, DENSE_POOL_ROWS = 3, 100_000
# Among more features than this, a block cannot tell the faint ones that all the rows would use, and
# more learning only loses them.
MOST_POLISHED = 16


def race(
    pool: Pool,
    kernels: list[Kernel],
    starts: list[Metric],
    owners: Indices,
    report: Callable[[str], object],
    most: int = 2,
    *,
    may_turn: bool,
) -> list[Candidate]:
    """At `most` so many finalists, from the best."""
    scout = Kernel.named(SCOUT) if kernels[0].traits.frequencies else kernels[0]
    firsts = [Candidate(scout, 2 * [Parameters.at(start, owners)]) for start in starts]
    if not pool.can_teach:
        return [_handed_to(kernel, firsts[0], pool) for kernel in kernels]

    # BLAS's threads would spin on the cores that the blocks need.
    with one_blas_thread():
        report("learning which features matter")
        blocks = pool.random_blocks()
        equals = [learned(first, blocks, ["level"], STEPS["level"]) for first in firsts]
        scouts = [learned(own, blocks, ["widths"], STEPS["scouting"]) for own in equals]
        equal, scouted = _best(equals), _best(scouts)

        report("racing the kernels")
        blocks = _telling_blocks(pool, scouted)
        lines = [
            learned(_handed_to(kernel, scouted, pool), blocks, ["widths"], STEPS["heat"])
            for kernel in kernels
        ]
        if equal.loss < OUTRUN * scouted.loss:
            lines += [
                learned(_handed_to(kernel, equal, pool), blocks, ["level"], STEPS["level"])
                for kernel in kernels
            ]
        report("refining the leaders")
        finalists = _leaders(lines)[:most]
        blocks = _telling_blocks(pool, finalists[0])
        finalists = _leaders([_refined(line, pool, blocks, may_turn) for line in finalists])
    return [replace(own, optimism=own.optimism**pool.seen_share) for own in finalists]


def polished(line: Candidate, X: Floats, task: Task, seed: int) -> Candidate:
    """A finalist that has gone on learning, from blocks as dense as a large table allows."""
    if np.count_nonzero(line.metric.rises.any(axis=1)) > MOST_POLISHED:
        return line
    pool, half = Pool(X, task, seed + 1, size=DENSE_POOL_ROWS), line.halves[0]
    if not pool.can_teach:
        return line
    pool.X = on_grid(pool.X)
    free = ["widths", *["bends"] * half.bends.any().item(), *["turns"] * (len(half.turned) > 0)]
    with one_blas_thread():
        for _ in range(POLISHES):  # a better metric has other neighbours
            line = learned(line, _telling_blocks(pool, line), free, STEPS["bends"], FINE_RATES)
    return replace(line, optimism=line.optimism ** min(POLISHES * pool.seen_share, 1))


def rank(pool: Pool, kernels: list[Kernel], metrics: list[Metric], free: list[str]) -> list[Kernel]:
    """The leading kernels, each under a metric of its own."""
    if not pool.can_teach:
        return kernels
    with one_blas_thread():
        owners = np.zeros(pool.X.shape[1], np.intp)
        lines = [
            Candidate(kernel, 2 * [Parameters.at(metric, owners)])
            for kernel, metric in zip(kernels, metrics, strict=True)
        ]
        blocks = _telling_blocks(pool, lines[-1])
        leaders = _leaders([learned(line, blocks, free, STEPS["level"]) for line in lines])
        return [line.kernel for line in leaders]


def _refined(line: Candidate, pool: Pool, blocks: Halves, may_turn: bool) -> Candidate:
    best, free, pieces = _pruned(line, pool, blocks), ["widths"], np.array(line.metric.pieces)
    if 0 < np.count_nonzero(pieces > 1) <= MOST_BENT:
        best = _best([best, learned(best, blocks, ["widths", "bends"], STEPS["bends"])])
        free += ["bends"] if best.halves[0].bends.any() else []
    else:
        best = _best([best, learned(best, blocks, free, STEPS["bends"])])
    spreads = best.metric(pool.X[:GLANCE_ROWS]).var(axis=0)
    widest = np.argsort(-spreads, kind="stable")[:MOST_TURNED]
    can_turn = len(widest) > 1 and spreads[widest].sum() > TURNED_SHARE * spreads.sum()
    # The Laplacian kernel's strength is that it follows the axes.
    if may_turn and can_turn and best.kernel.traits.gamma_power == 2:
        turns = np.zeros((len(widest), len(widest)))
        halves = [replace(half, turned=np.sort(widest), turns=turns) for half in best.halves]
        turned = learned(replace(best, halves=halves), blocks, [*free, "turns"], STEPS["turns"])
        best = _best([best, turned])
    return best


def _pruned(line: Candidate, pool: Pool, blocks: Halves) -> Candidate:
    """The descent leaves each useless feature a small width, and many of them add up."""
    best, X = judged(line, blocks), pool.X[:GLANCE_ROWS]
    for share in PRUNED_SHARES:
        halves = [half.pruned(X, share) for half in line.halves]
        best = _best([best, pruned := judged(replace(line, halves=halves), blocks)])
        if pruned.loss > OUTRUN * best.loss:
            break
    return best


def _telling_blocks(pool: Pool, line: Candidate) -> Halves:
    """Neighbours see the small scales, unless they are the very rows that are kept apart."""

    def loss(blocks: Halves) -> float:
        return sum(mean_loss(line.metric, line.alpha, line.kernel, own) for own in blocks)

    near = pool.near_blocks(line.metric(pool.X))
    return min(near, pool.random_blocks(), key=loss) if pool.keeps_rows_apart else near


def _handed_to(kernel: Kernel, line: Candidate, pool: Pool) -> Candidate:
    """With the level at which the rows lie as far apart in this kernel's norm as in the last's."""
    points, p = line.metric(pool.X[:GLANCE_ROWS]), pool.weights[:GLANCE_ROWS]
    gaps = abs(points - p @ points / p.sum())
    old, new = (
        (p @ (2**0.5 * gaps) ** power / p.sum()).sum() ** (1 / power)
        for power in (line.kernel.traits.gamma_power, kernel.traits.gamma_power)
    )
    shift = np.float32(np.log(old / new) if new else 0)
    return Candidate(kernel, [replace(half, level=half.level + shift) for half in line.halves])


def _best(lines: list[Candidate]) -> Candidate:
    return min(lines, key=lambda line: line.loss)


def _leaders(lines: list[Candidate]) -> list[Candidate]:
    """The best of each family that is not far behind, from the best."""
    leaders: dict[bool, Candidate] = {}
    for line in sorted(lines, key=lambda line: line.loss):
        if line.loss <= FAR_BEHIND * _best(lines).loss:
            leaders.setdefault(line.kernel.function in ROUGH, line)
    return list(leaders.values())
