"""A stream's first rows, which it keeps until there are enough to settle gamma="spread"."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .._sketches.blocks import float_rows
from .._typing import Floats, Points, Rows
from .._validation import require_floats
from .growth import Room

# So many rows give a spread to about 5%. A row that repeats the last does not count, up to a limit.
_SETTLING_ROWS, MOST_ROWS = 256, 4096


@dataclass(frozen=True)
class Opening:
    """Its fields are part of the stored format."""

    X: Points
    Y: Floats
    weights: Floats
    seed: int
    measured: int  # how many of the rows the present gamma comes from

    @property
    def is_settled(self) -> bool:
        changes = np.count_nonzero((self.X[1:] != self.X[:-1]).sum(axis=1))
        return len(self.Y) >= MOST_ROWS or 1 + int(changes) >= _SETTLING_ROWS

    @property
    def is_due(self) -> bool:
        """Measuring whenever the rows have doubled learns each of them only a few times."""
        return len(self.Y) >= 2 * self.measured or self.is_settled

    def extended(self, X: Rows, Y: Floats, weights: Floats) -> "Opening":
        X = X if X.dtype.kind == "f" else float_rows(X)
        X = X.toarray() if sparse.issparse(X) and not sparse.issparse(self.X) else X
        return replace(
            self,
            X=Room().append_points(self.X, X).copy(),
            Y=np.vstack([self.Y, Y]),
            weights=np.append(self.weights, weights),
        )

    def require_consistent(self, rows: int, features: int, targets: int) -> None:
        points = self.X.toarray() if sparse.issparse(self.X) else self.X
        require_floats(points, "the first rows", (rows, features))
        require_floats(self.Y, "the first targets", (rows, targets))
        require_floats(self.weights, "the first weights", (rows,))
