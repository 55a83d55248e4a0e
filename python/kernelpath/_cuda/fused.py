"""K V for narrow points, in which no entry is ever stored. See source/fused.cu."""

from . import tuning
from .columns import Columns
from .entries import Entries
from .programs import ceil_div, pieces


def can_fuse(K: Entries, columns: int) -> bool:
    return K.is_narrow and columns <= tuning.MOST_FUSED_COLUMNS[K.dtype.itemsize]


def add_fused_product(K: Entries, V: Columns) -> None:
    at_once = ceil_div(V.count, ceil_div(V.count, tuning.FUSED_COLUMNS[-1]))
    shape = _shape(K, at_once)
    function, is_mirrored = (K.program("fused.cu", **shape), "fused_product"), shape["kMirrors"]
    height = tuning.THREADS * shape["kRows"]
    for which in pieces(V.count, at_once):
        for rows in pieces(K.rows, height * K.processors):
            strips, end = ceil_div(len(rows), height), rows.stop if is_mirrored else K.cols
            most = tuning.LAUNCH_WORK[K.dtype.itemsize] / (strips * height * (K.work + at_once))
            if is_mirrored:
                most = min(most, tuning.TILE_SIDE**2 / (strips * at_once))
            width = tuning.THREADS * ceil_div(end, tuning.THREADS * (int(end / most) + 1))
            for cols in pieces(end, width):
                if is_mirrored:
                    mirrors = K.cupy.zeros((strips, len(which), len(cols)), K.dtype)
                    V.add_product(*function, rows, cols, which, height, mirrors, is_triangle=True)
                    V.add(mirrors, cols, which)
                else:
                    V.add_product(*function, rows, cols, which, height, None)
                K.wait()


def _shape(K: Entries, columns: int) -> dict[str, int]:
    """A thread takes as many rows as its registers hold, since they share each column's loads."""
    width, size = next(w for w in tuning.FUSED_COLUMNS if w >= columns), K.dtype.itemsize

    def rows_with(numbers_a_column: int) -> int:
        registers = (K.features + 1 + numbers_a_column * width) * size // 4
        return min(max(tuning.ROW_REGISTERS // registers, 1), tuning.MOST_ROWS[size])

    # For each column of a tile: its Slot, and the mirror sums of four warps.
    shared = (16 * ceil_div((K.features + 1 + width) * size, 16) | 16) + 4 * width * size
    is_mirrored = (
        K.is_symmetric
        and rows_with(3) >= tuning.FEWEST_MIRRORED_ROWS[size]
        and tuning.THREADS * shared <= tuning.SHARED_BYTES
    )
    rows = rows_with(3 if is_mirrored else 2)
    fitting = tuning.LOOP_WORK[size] // (rows * (K.work + width))
    return {
        "kFeatures": K.features,
        "kColumns": width,
        "kRows": rows,
        "kUnrolled": next(count for count in (8, 4, 2, 1) if count <= max(fitting, 1)),
        "kMirrors": int(is_mirrored),
    }
