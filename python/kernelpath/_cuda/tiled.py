"""K V for wide points or many columns, a stored tile at a time. A tile of a symmetric matrix also
serves as its mirror image.

cuBLAS computes the inner products of wide points, and multiplies a tile by many columns.
"""

from collections.abc import Iterator

from . import tuning
from .columns import Columns
from .device import DeviceArray
from .entries import Entries
from .programs import pieces


def add_tiled_product(K: Entries, V: Columns) -> None:
    if V.count <= tuning.STORED_COLUMNS[-1]:
        _add_few_columns(K, V)
    else:
        _add_many_columns(K, V)


def _add_few_columns(K: Entries, V: Columns) -> None:
    width = next(width for width in tuning.STORED_COLUMNS if width >= V.count)
    function, which = (K.program("stored.cu", kColumns=width), "stored_product"), range(V.count)
    for rows, cols, tile in _tiles(K, tuning.TILE_SIDE):
        if K.uses_differences:
            K.write(rows, cols, tile)
        else:
            K.write_inner_products(rows, cols, tile)
        V.add_product(*function, rows, cols, which, tuning.THREADS, tile, False)
        if K.is_symmetric and rows != cols:
            V.add_product(*function, cols, rows, which, tuning.THREADS, tile, True)


def _add_many_columns(K: Entries, V: Columns) -> None:
    def add(rows: range, cols: range, tile: DeviceArray, transpose: str) -> None:
        part = K.cupy.empty((1, V.count, len(rows)), K.dtype)
        K.cupy.cublas.gemm("T", transpose, V.packed[cols.start : cols.stop], tile, out=part[0])
        V.add(part, rows, range(V.count))

    for rows, cols, tile in _tiles(K, tuning.SUMMED_TILE_SIDE):
        if K.uses_differences or K.is_narrow:
            K.write(rows, cols, tile)
        else:
            K.write_inner_products(rows, cols, tile)
            K.finish(rows, cols, tile)
        add(rows, cols, tile, "T")
        if K.is_symmetric and rows != cols:
            add(cols, rows, tile, "N")


def _tiles(K: Entries, side: int) -> Iterator[tuple[range, range, DeviceArray]]:
    """The rows and columns of each tile, with the memory for it, which all of them share."""
    scratch = K.cupy.empty(min(side, K.rows) * min(side, K.cols), K.dtype)
    queued = 0
    for rows in pieces(K.rows, side):
        for cols in pieces(rows.stop if K.is_symmetric else K.cols, side):
            yield rows, cols, scratch[: len(rows) * len(cols)].reshape(len(rows), len(cols))
            queued += len(rows) * len(cols) * K.work
            if queued > tuning.LAUNCH_WORK[K.dtype.itemsize]:
                K.wait()
                queued = 0
