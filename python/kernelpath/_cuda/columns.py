"""The right-hand sides of one product on the GPU, and the float64 sums that become K V."""

import numpy as np

from .._typing import Floats
from . import tuning
from .device import DeviceArray
from .entries import Entries
from .programs import Program, bounds, ceil_div, program, struct

_SCAN_THREADS = 1024  # of source/columns.cu


class Columns:
    """`packed` is V in the points' precision, row by row, with each column scaled to about 1."""

    def __init__(self, K: Entries, V: Floats) -> None:
        self._K, cupy, self.count = K, K.cupy, V.shape[1]
        self._program = program("columns.cu", K.dtype == np.float32)
        # Either order goes up as it lies.
        by_column = V.flags.f_contiguous
        given = cupy.asarray(V.T if by_column else V, order="C")
        steps = (1, len(V)) if by_column else (self.count, 1)
        self._units, self.packed = cupy.empty(self.count, np.float64), cupy.empty(V.shape, K.dtype)
        scan = given, len(V), *steps, self._units
        self._program.launch("find_units", (self.count,), _SCAN_THREADS, *scan)
        self._program.map("pack", V.size, given, *V.shape, *steps, self._units, self.packed)
        self._totals = cupy.zeros((self.count, K.rows), np.float64)

    def add_product(
        self,
        code: Program,
        name: str,
        rows: range,
        cols: range,
        which: range,
        height: int,
        *others: object,
        is_triangle: bool = False,
    ) -> None:
        """Add K[rows, cols] V[cols, which], by a function whose blocks take `height` rows each.

        The columns of K are split among as many blocks as fill the GPU, so few rows are fast too.
        """
        K, strips = self._K, ceil_div(len(rows), height)
        each = (
            tuning.BLOCKS_PER_PROCESSOR_IN_TRIANGLE if is_triangle else tuning.BLOCKS_PER_PROCESSOR
        )
        wanted = max(each * K.processors // strips, 1)
        span = tuning.THREADS * ceil_div(len(cols), wanted * tuning.THREADS)
        parts = ceil_div(len(cols), span)
        partials = K.cupy.empty((parts, len(which), len(rows)), np.float64)
        V = struct(self.packed[0, which.start :], self.count, len(which))
        arguments = K.matrix, bounds(rows), bounds(cols), span, V, partials, *others
        code.launch(name, (strips, parts), tuning.THREADS, *arguments)
        self.add(partials, rows, which)

    def add(self, partials: DeviceArray, rows: range, which: range) -> None:
        """Add an array of shape (parts, which, rows), summed over its parts."""
        name = "add_wide" if partials.dtype == np.float64 else "add_real"
        arguments = partials, *partials.shape, self._totals[which.start, rows.start :], self._K.rows
        self._program.map(name, len(which) * len(rows), *arguments)

    def product(self) -> Floats:
        """Once everything has been added."""
        totals = self._totals
        self._program.map("restore_units", totals.size, totals, *totals.shape, self._units)
        return np.asarray(totals.get().T)
