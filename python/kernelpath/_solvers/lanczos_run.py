"""Lanczos processes for all the folds, which share each product."""

from collections.abc import Sequence

import numpy as np

from .. import _core, _system
from .._select.problem import Problem

# A block of b columns needs about 1 / sqrt(b) of the products, so the best total is about as many
# columns as the entries cost. Reorthogonalisation grows with b, and outweighs the gain past the
# most columns, or on fewer rows than these.
COLUMNS_PER_ENTRY_COST, MOST_COLUMNS, MOST_KEPT_COLUMNS, ROWS_FOR_WIDE_BLOCKS = 1.4, 48, 16, 8000
# Targets in one block. They speed each other up, but the small matrix grows with the block, and a
# search applies it to every candidate. So there a target needs this many rows, within the bounds.
BLOCK_TARGETS, LEAST_BLOCK_TARGETS, ROWS_FOR_A_TARGET = 32, 14, 300
# Bytes for each entry of the small matrix: a little over two rotations of 20 bytes.
RITZ_BYTES = 48


def block_count(problem: Problem, *, searches: bool) -> int:
    most = np.clip(problem.n // ROWS_FOR_A_TARGET, LEAST_BLOCK_TARGETS, BLOCK_TARGETS)
    return -(-problem.k // int(most if searches else BLOCK_TARGETS))


class LanczosRun:
    """The vectors and small matrices may take half of the memory that is free at the start. `limit`
    names what ended the run early: "memory" or "max_products".
    """

    def __init__(self, problem: Problem, *, radau: bool, probes: int) -> None:
        self.problem, self._radau = problem, radau
        self.limit: str | None = None
        self.products = 0
        self._K = K = problem.K.operator(len(problem.folds) * problem.k)
        self._memory = _system.available_memory() * _system.MEMORY_SHARE
        self._eigenvalues = [
            _core.TopEigenvalue(K, fold.p, problem.centring) for fold in problem.folds
        ]
        self._spectra: dict[int, list[_core.Spectrum]] = {}

        batches = np.array_split(np.arange(problem.k), block_count(problem, searches=radau))
        generator = np.random.default_rng(problem.seed)
        self._processes = []
        for f, (fold, width) in enumerate(zip(problem.folds, self._widths(), strict=True)):
            counts = [max(width - problem.k, probes)] + [0] * (len(batches) - 1)
            signs = [generator.choice([-1.0, 1.0], (problem.n, count)) for count in counts]
            targets = problem.centred(f)
            self._processes.append(
                [
                    _core.Lanczos(
                        K, fold.p, targets[:, batch], random, fold.held_out, problem.centring
                    )
                    for batch, random in zip(batches, signs, strict=True)
                ]
            )

    def _widths(self) -> list[int]:
        """Each fold's block, which random columns fill. The kept fold gets a double share."""
        problem = self.problem
        columns = min(problem.K.entry_cost * COLUMNS_PER_ENTRY_COST, MOST_COLUMNS)
        columns *= min(problem.n / ROWS_FOR_WIDE_BLOCKS, 1)
        share = columns / (len(problem.folds) + 1)
        kept = min(max(round(2 * share), 1), MOST_KEPT_COLUMNS)
        return [max(round(share), 1)] * problem.kept + [kept]

    def top(self, f: int) -> float:
        return self.problem.resolved_top(self._eigenvalues[f].upper_bound)

    def can_advance(self, folds: Sequence[int]) -> bool:
        return not self.limit and any(p.running for f in folds for p in self._processes[f])

    def advance(self, products: int, folds: Sequence[int]) -> None:
        """Spend this many products on these folds, and more if the steps are still unknown."""
        processes = [process for f in folds for process in self._processes[f]]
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
            _core.advance(self._K, active)
            self.problem.budget.spend(1)
            self.products += 1
            products -= 1
            for f in folds:
                self._spectra.pop(f, None)

    def release(self, folds: Sequence[int]) -> None:
        """Free these folds' memory for the others."""
        for f in folds:
            self._processes[f] = []
            self._spectra.pop(f, None)

    def _bytes_after_next_product(self) -> float:
        vector = self._K.rows * (4 if self._K.single_precision else 8)
        sizes = [p.size + 2 * p.width for processes in self._processes for p in processes]
        return sum(size * vector + RITZ_BYTES * size**2 for size in sizes)

    def spectra(self, folds: Sequence[int]) -> list[list[_core.Spectrum]]:
        """The folds' small matrices are decomposed in parallel, and kept until they grow."""
        if stale := [f for f in folds if f not in self._spectra]:
            processes = [process for f in stale for process in self._processes[f]]
            tops = [self.top(f) for f in stale for _ in self._processes[f]]
            spectra = iter(_core.ritz_spectra(processes, tops, self._radau))
            self._spectra |= {f: [next(spectra) for _ in self._processes[f]] for f in stale}
        return [self._spectra[f] for f in folds]
