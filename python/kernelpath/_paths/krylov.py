"""One Lanczos run for all the fits, on which any method's candidates are replayed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core, _system
from .._methods import Method
from .._typing import Floats, Indices
from .problem import Problem

# Targets in one block. They speed each other up, but the small matrix grows with the block.
_BLOCK_TARGETS = 32

# Bytes for each entry of the small matrix: a little over two rotations of 24 bytes.
_REPLAY_BYTES = 56

# A look took as long as 40 products of 500 rows, or 10 of 2,000.
_ROWS_IN_A_CHECK = 20_000


class Summary(NamedTuple):
    training_error: Floats  # (candidates, k)
    solver_error: Floats  # (candidates, k)
    degrees_of_freedom: Floats  # (candidates,)


def block_widths(problem: Problem) -> list[int]:
    """How many columns each fit's block should have; random ones make up the number.

    A block of b columns needs about 1 / sqrt(b) of the products, so the best total is as many
    columns as the entries cost. The kept model is wanted more accurately, and gets a double share.
    Reorthogonalisation grows with b too, and outweighs the gain on small problems.
    """
    columns = min(problem.entry_cost * 1.4, 48) * min(problem.n / 8000, 1)
    share = columns / (len(problem.fits) + 1)
    return [max(round(share), 1)] * problem.full + [min(max(round(2 * share), 1), 16)]


class KrylovRun:
    """Lanczos processes that share each product.

    Their vectors and small matrices may take half of the memory that is free at the start. `limit`
    names what ended the run early: "memory" or "max_products".
    """

    def __init__(self, problem: Problem, *, radau: bool, probes: int = 0) -> None:
        self.problem = problem
        self.limit: str | None = None
        self.products = 0
        self._radau = radau
        self._memory = _system.available_memory() / 2
        self._batches = np.array_split(np.arange(problem.k), -(-problem.k // _BLOCK_TARGETS))
        self._eigenvalues = [_core.TopEigenvalue(problem.K, fit.p) for fit in problem.fits]
        self._replays: dict[int, list[_core.Replay]] = {}

        generator = np.random.default_rng(problem.seed)
        self._processes = []
        for f, (fit, width) in enumerate(zip(problem.fits, block_widths(problem), strict=True)):
            counts = [max(width - problem.k, probes)] + [0] * (len(self._batches) - 1)
            signs = [generator.choice([-1.0, 1.0], (problem.n, count)) for count in counts]
            targets = problem.centred(f)
            self._processes.append(
                [
                    _core.Lanczos(problem.K, fit.p, targets[:, batch], random, fit.held_out)
                    for batch, random in zip(self._batches, signs, strict=True)
                ]
            )

    def top(self, f: int) -> float:
        """A bound on the top eigenvalue of a fit's operator, and 1 for a zero matrix."""
        return self._eigenvalues[f].upper_bound or 1.0

    def step(self, f: int) -> float:
        return self.problem.step_of(f, self.top(f))

    def running(self, fits: Sequence[int]) -> bool:
        return any(process.running for f in fits for process in self._processes[f])

    def advance(self, products: int, fits: Sequence[int]) -> None:
        """Spend this many products on these fits, and more if the steps are still unknown."""
        processes = [process for f in fits for process in self._processes[f]]
        while products > 0 or any(process.running for process in self._eigenvalues):
            active = [process for process in processes + self._eigenvalues if process.running]
            if not active:
                break
            if self.problem.budget.left < 1:
                self.limit = "max_products"
            elif self.products > 0 and self._bytes_after_next_product() > self._memory:
                self.limit = "memory"
            if self.limit:
                break
            _core.advance(self.problem.K, active)
            self.problem.budget.spend(1)
            self.products += 1
            products -= 1
            for f in fits:
                self._replays.pop(f, None)

    @property
    def products_in_a_check(self) -> int:
        """The products that take as long as a look at the path. On small problems they are many."""
        return int(np.clip(_ROWS_IN_A_CHECK / self.problem.n, 4, 48))

    def products_until_next_check(self, excess: float) -> int:
        """Checks are sparse while the error is far too large."""
        share = 0.3 if excess > 1000 else 0.15 if excess > 3 else 0.07
        return max(round(share * self.products), self.products_in_a_check * 3 // 4)

    def release(self, fits: Sequence[int]) -> None:
        """Free these fits' memory for the others."""
        for f in fits:
            self._processes[f] = []
            self._replays.pop(f, None)

    def _bytes_after_next_product(self) -> float:
        vector = self.problem.K.rows * (4 if self.problem.K.single_precision else 8)
        sizes = [p.size + 2 * p.width for processes in self._processes for p in processes]
        return sum(size * vector + _REPLAY_BYTES * size**2 for size in sizes)

    def prepare(self, fits: Sequence[int]) -> None:
        """Decompose these fits' small matrices, in parallel."""
        stale = [f for f in fits if f not in self._replays]
        processes = [process for f in stale for process in self._processes[f]]
        tops = [self.top(f) for f in stale for _ in self._batches]
        replays = iter(_core.replay_all(processes, tops, self._radau))
        self._replays.update({f: [next(replays) for _ in self._batches] for f in stale})

    def _replays_of(self, f: int) -> list[_core.Replay]:
        if f not in self._replays:
            self.prepare([f])
        return self._replays[f]

    def _filter(
        self, f: int, method: Method, values: Floats
    ) -> tuple[_core.Schedule | None, float, Floats]:
        if method.is_ridge:
            top = self.top(f)
            return None, 1 / top, top * self.problem.fits[f].total_weight / values
        return method.schedule, self.step(f), values

    def summary(self, f: int, method: Method, values: Floats) -> Summary:
        parts = [replay.summary(*self._filter(f, method, values)) for replay in self._replays_of(f)]
        return Summary(
            np.hstack([part.training_error for part in parts]),
            np.hstack([part.solver_error for part in parts]),
            parts[0].degrees_of_freedom,
        )

    def spectrum(self, f: int) -> tuple[Floats, Floats]:
        """Nodes and weights with which sum(weights * h(nodes)) estimates the trace of h(A)."""
        replay = self._replays_of(f)[0]
        return replay.nodes, replay.density

    def rounding_level(self, f: int) -> float:
        """The size of the most negative Ritz value, which only rounding in K produces."""
        return -min(float(replay.nodes.min(initial=0.0)) for replay in self._replays_of(f))

    def expand(
        self, f: int, method: Method, values: Floats, *, held_out: bool, rows: Indices | None = None
    ) -> Floats:
        """Dual coefficients, or predictions on the held-out rows, as (candidates, n, k).

        With `rows`, entry m of the result holds the candidate rows[m, j] of each target j.
        """
        parts = []
        for batch, process, replay in zip(
            self._batches, self._processes[f], self._replays_of(f), strict=True
        ):
            X = replay.coordinates(*self._filter(f, method, values))
            if rows is not None:
                X = X[:, (rows[:, batch] * len(batch) + np.arange(len(batch))).ravel()]
            wide = process.held_out_predictions(X) if held_out else process.coefficients(X)
            parts.append(wide.T.reshape(X.shape[1] // len(batch), len(batch), len(wide)))
        stacked = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        if held_out:
            stacked += self.problem.intercepts[f][:, None]
        return stacked.transpose(0, 2, 1)
