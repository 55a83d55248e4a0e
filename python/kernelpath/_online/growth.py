"""Arrays that grow by rows in amortised time."""

from typing import Any, Literal

import numpy as np
from scipy import sparse

from .._typing import AnyArray, Points

_GROWTH = 1.5


class Room:
    """Buffers with spare rows, of which a model's arrays are views.

    New rows are only ever written past the end of a view, so a chunk that fails is undone by
    keeping the old views.
    """

    def __init__(self) -> None:
        self._buffers: dict[str, AnyArray] = {}

    def reserve(
        self, name: str, kept: AnyArray, rows: int, order: Literal["C", "F"] = "C"
    ) -> AnyArray:
        """A buffer that starts with `kept`, and has at least `rows` rows more."""
        buffer, size = self._buffers.get(name), len(kept) + rows
        if buffer is None or kept.base is not buffer or len(buffer) < size:
            shape = (max(size, int(_GROWTH * len(kept))), *kept.shape[1:])
            buffer = np.empty(shape, kept.dtype, order)
            buffer[: len(kept)] = kept
            self._buffers[name] = buffer
        return buffer

    def append(self, name: str, kept: AnyArray, new: AnyArray) -> AnyArray:
        kept = kept.astype(np.result_type(kept, new), copy=False)
        grown = self.reserve(name, kept, len(new))[: len(kept) + len(new)]
        grown[len(kept) :] = new
        return grown

    def append_points(self, kept: Points, new: Points) -> Points:
        """The points stay dense or sparse, and become float64 once any chunk is."""
        if not sparse.issparse(kept):
            if sparse.issparse(new):
                raise TypeError("X is sparse, but the stream began with dense rows: pass it dense")
            return self.append("points", kept, new)
        new = sparse.csr_array(new)
        # SciPy's constructor would copy the parts, to drop their spare room or narrow the indices.
        grown: Any = sparse.csr_array((kept.shape[0] + new.shape[0], kept.shape[1]))
        grown.data = self.append("data", kept.data, new.data)
        grown.indices = self.append("indices", kept.indices, new.indices.astype(np.int64))
        grown.indptr = self.append(
            "starts", kept.indptr, new.indptr[1:].astype(np.int64) + kept.nnz
        )
        return grown
