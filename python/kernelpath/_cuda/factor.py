"""The landmarks' factor on a GPU. The core's factor.hpp says what each method returns."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._typing import Floats, Indices
from . import tuning
from .device import DeviceArray, device_memory, require_cupy
from .gram import DeviceGram
from .programs import pieces

_PURPOSE = "The landmarks' factor"


class DeviceFactor:
    """It holds F', as a slab of rows for each round of pivots, in the precision of the entries.

    Side by side, the `grams` have a column for each row of F.
    """

    def __init__(self, grams: Sequence[DeviceGram]) -> None:
        self._cupy, self._grams = require_cupy(), grams
        self._slabs: list[DeviceArray] = []
        self.rows = sum(gram.shape[1] for gram in grams)

    @property
    def _rank(self) -> int:
        return sum(len(slab) for slab in self._slabs)

    def _blocks(self, some: Indices) -> Iterator[tuple[slice, DeviceArray]]:
        """F[some]' in float64, a part of `some` at a time."""
        is_run = len(some) > 0 and bool((np.diff(some) == 1).all())
        there = None if is_run else self._cupy.asarray(some)
        for part in pieces(len(some), max(tuning.FACTOR_ENTRIES // max(self._rank, 1), 1)):
            own, first = slice(part.start, part.stop), 0
            start = int(some[part.start])
            columns = slice(start, start + len(part)) if there is None else there[own]
            block = self._cupy.empty((self._rank, len(part)))
            for slab in self._slabs:
                block[first : (first := first + len(slab))] = slab[:, columns]
            yield own, block

    def _transposed(self, A: Floats) -> DeviceArray:
        """The core's matrices lie column by column, so this moves them as they are."""
        return self._cupy.asarray(np.ascontiguousarray(A.T))

    @device_memory(_PURPOSE)
    def append(self, pivots: Indices, known: Floats, L: Floats) -> Floats:
        from cupyx.scipy.linalg import solve_triangular

        cupy = self._cupy
        slab = cupy.concatenate([gram.block(pivots) for gram in self._grams], axis=1)
        earlier, triangle = cupy.asarray(known), cupy.asarray(L)
        explained = cupy.empty(self.rows)
        for own, block in self._blocks(np.arange(self.rows)):
            added = slab[:, own].astype(np.float64)
            if len(block):
                added -= earlier @ block
            added = solve_triangular(triangle, added, lower=True)
            slab[:, own], explained[own] = added, (added * added).sum(axis=0)
        slab[:, cupy.asarray(pivots)] = triangle.T.astype(slab.dtype)
        self._slabs.append(slab)
        return np.asarray(explained.get())

    @device_memory(_PURPOSE)
    def at(self, some: Indices) -> Floats:
        return np.hstack([block.get() for _, block in self._blocks(some)]).T

    @device_memory(_PURPOSE)
    def times(self, some: Indices, A: Floats) -> Floats:
        weights, product = self._transposed(A), self._cupy.empty((A.shape[1], len(some)))
        for own, block in self._blocks(some):
            product[:, own] = weights @ block
        return np.asarray(product.get().T)

    @device_memory(_PURPOSE)
    def transposed_times(self, V: Floats) -> Floats:
        values, product = self._transposed(V), self._cupy.zeros((self._rank, V.shape[1]))
        for own, block in self._blocks(np.arange(len(V))):
            product += block @ values[:, own].T
        return np.asarray(product.get())

    @device_memory(_PURPOSE)
    def moments(self, some: Indices, weights: Floats) -> Floats:
        roots, sums = self._cupy.asarray(np.sqrt(weights)), self._cupy.zeros((self._rank,) * 2)
        for own, block in self._blocks(some):
            block *= roots[own]
            sums += block @ block.T
        return np.asarray(sums.get().T)

    def close(self) -> None:
        self._slabs = []
