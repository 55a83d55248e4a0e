"""The points of a kernel matrix on the GPU, and its entries."""

from typing import NamedTuple

import numpy as np

from .._kernels import Kernel
from .._typing import AnyArray, Floats
from . import tuning
from .device import DeviceArray, require_cupy
from .programs import Program, bounds, ceil_div, program, struct

_BLOCK_ROWS, _BLOCK_COLS, _BLOCK_THREADS, _WARP = 32, 128, 256, 32  # of source/entries.cu
_CENTRE_SAMPLE = 63
_PROFILE_WORK = 16


class DevicePoints(NamedTuple):
    """The Points of source/matrix.cuh."""

    original: DeviceArray
    mapped: DeviceArray
    offsets: DeviceArray


class Entries:
    """k(X, Z), or the symmetric k(X, X), for C-ordered arrays of one precision."""

    def __init__(self, kernel: Kernel, X: AnyArray, Z: AnyArray | None) -> None:
        self.cupy = cupy = require_cupy()
        self.is_symmetric, self.dtype = Z is None, X.dtype
        Z = X if Z is None else Z
        self.rows, self.cols, self.features = len(X), len(Z), X.shape[1]
        self.is_narrow = self.features * self.dtype.itemsize <= tuning.MOST_FUSED_BYTES
        self._name, self._degree = kernel.function, kernel.degree if kernel.reads("degree") else 0
        self._program, self._is_periodic = self.program("entries.cu"), kernel.traits.is_periodic
        # The multiply-adds of an entry, roughly.
        self.work = self.features * (3 + self._degree * self._is_periodic) + _PROFILE_WORK
        self.processors: int = cupy.cuda.Device().attributes["MultiProcessorCount"]

        gamma = cupy.asarray(np.full(self.features, kernel.gamma, np.float64))
        self._scales, form = cupy.empty(self.features, self.dtype), cupy.empty(1, np.int64)
        self._program.map("describe", self.features, gamma, self.features, self._scales, form)
        self.uses_differences = bool(form.get()[0])

        centre = cupy.asarray(_sample_median(Z))
        self.z = self._uploaded(Z, gamma, centre)
        self.x = self.z if self.is_symmetric else self._uploaded(X, gamma, centre)
        self.matrix = struct(
            *self.x, *self.z, self._scales, self.features, self.is_symmetric, float(kernel.coef0)
        )
        self.overflowed = cupy.zeros(1, np.int64)  # set by `write`

    def program(self, file: str, **constants: int) -> Program:
        is_single = self.dtype == np.float32
        return program(file, is_single, self._name, kDegree=self._degree, **constants)

    def _uploaded(self, X: AnyArray, gamma: DeviceArray, centre: DeviceArray) -> DevicePoints:
        # Removing whole periods is exact, and keeps their rounding out of the differences.
        original = self.cupy.asarray(X - np.rint(X) if self._is_periodic else X, order="C")
        offsets = self.cupy.zeros(len(X), self.dtype)
        if self.uses_differences:
            return DevicePoints(original, original, offsets)
        mapped = self.cupy.empty(X.shape, self.dtype)
        arguments = original, *X.shape, gamma, centre, mapped, offsets
        self._program.map("map_points", _WARP * len(X), *arguments)
        return DevicePoints(original, mapped, offsets)

    def write(self, rows: range, cols: range, out: DeviceArray, picked: DeviceArray = None) -> None:
        """out = K[rows, cols], or K[picked[rows], cols]."""
        affordable = int(tuning.LAUNCH_WORK[self.dtype.itemsize] / (self.work * len(cols)))
        height = _BLOCK_ROWS * min(affordable // _BLOCK_ROWS + 1, 2**16 - 1)  # a grid's limit
        for first in range(0, len(rows), height):
            some = rows[first : first + height]
            grid = ceil_div(len(cols), _BLOCK_COLS), ceil_div(len(some), _BLOCK_ROWS)
            arguments = bounds(some), bounds(cols), picked, out[first:], self.overflowed
            self._program.launch("write_entries", grid, _BLOCK_THREADS, self.matrix, *arguments)
            self.wait()

    def write_inner_products(self, rows: range, cols: range, out: DeviceArray) -> None:
        """out = x'.z', by a routine that no setting of CuPy's turns into TF32."""
        X, Z = self.x.mapped[rows.start : rows.stop], self.z.mapped[cols.start : cols.stop]
        self.cupy.cublas.gemm("N", "T", X, Z, out=out)

    def finish(self, rows: range, cols: range, tile: DeviceArray) -> None:
        """Turn inner products into entries."""
        arguments = self.matrix, bounds(rows), bounds(cols), tile
        self._program.launch("finish_entries", (1, len(rows)), _BLOCK_THREADS, *arguments)

    def wait(self) -> None:
        """Python sees Ctrl-C only between calls, so launches must not pile up ahead of it."""
        self.cupy.cuda.get_current_stream().synchronize()


def _sample_median(Z: AnyArray) -> Floats:
    """The CPU's centre, which no outlier and no test row moves."""
    size = min(_CENTRE_SAMPLE, len(Z))
    return np.array(np.sort(Z[np.arange(size) * len(Z) // size], axis=0)[size // 2], np.float64)
