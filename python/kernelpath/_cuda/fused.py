"""K V for narrow points, in which no entry is ever stored. See source/fused.cu."""

from . import tuning
from .columns import Columns
from .entries import Entries
from .programs import ceil_div, pieces


def can_fuse(K: Entries, columns: int) -> bool:
    is_narrow = K.features * K.dtype.itemsize <= tuning.MOST_FUSED_BYTES
    return is_narrow and columns <= tuning.MOST_FUSED_COLUMNS[K.dtype.itemsize]


def fused_constants(features: int, columns: int, itemsize: int, work: int) -> dict[str, int]:
    """A thread takes as many rows as its registers hold, since they share each column's loads."""
    width = next(width for width in tuning.FUSED_COLUMNS if width >= columns)
    registers = (features + 1 + 2 * width) * itemsize // 4
    rows = min(max(tuning.ROW_REGISTERS // registers, 1), tuning.MOST_ROWS)
    fitting = tuning.LOOP_WORK // (rows * (work + width))
    unrolled = next(count for count in (8, 4, 2, 1) if count <= max(fitting, 1))
    return {"kFeatures": features, "kColumns": width, "kRows": rows, "kUnrolled": unrolled}


def add_fused_product(K: Entries, V: Columns) -> None:
    at_once = ceil_div(V.count, ceil_div(V.count, tuning.FUSED_COLUMNS[-1]))
    constants = fused_constants(K.features, at_once, K.dtype.itemsize, K.work)
    code, height = K.program("fused.cu", **constants), tuning.THREADS * constants["kRows"]
    for which in pieces(V.count, at_once):
        for rows in pieces(K.rows, height * K.processors):
            work = max(len(rows), height) * (K.work + at_once)
            launches = ceil_div(work * K.cols, int(tuning.LAUNCH_WORK[K.dtype.itemsize]))
            for cols in pieces(K.cols, ceil_div(K.cols, launches)):
                V.add_product(code, "fused_product", rows, cols, which, height)
                K.wait()
