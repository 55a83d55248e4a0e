"""How large a solver's error may be."""

from dataclasses import dataclass

import numpy as np

from .._typing import Floats, Mask
from . import constants
from .path import Path


@dataclass(frozen=True)
class Accuracy:
    """With a `tol`, every row that is chosen or shown is within that share of the target's spread.
    Without one the limits are shares of the model's own statistical error.
    """

    tol: float | None
    patience: float = constants.TIGHT_PATIENCE  # the span to look past a minimum

    @property
    def negligible(self) -> float:
        """The share of the target's spread below which an error is not worth improving."""
        return min(constants.NEGLIGIBLE_TOLERANCES * (self.tol or 1), constants.NEGLIGIBLE)

    def excess(self, path: Path, errors: Floats, share: float, statistical: Floats) -> Floats:
        """The solver's `errors` over their limit, for each row and score."""
        spread = path.problem.spread
        if self.tol is None:
            limit = share * statistical + 1e-14 * spread
        else:
            # The small matrix's rounding grows with the steps of GD.
            rounding = 4 * np.finfo(float).eps * path.top * path.time[:, None] * spread
            slight = constants.KEPT * statistical
            # Rows that only show the trend are not reported, and to `tol` would double the work.
            slack = slight if share == constants.VISIBLE else np.minimum(rounding, slight)
            limit = self.tol * spread + slack
        return np.asarray(np.sqrt(path.pooled(errors**2) / (path.pooled(limit**2) + 1e-300)))

    def within(self, path: Path, share: float, statistical: Floats) -> Mask:
        """For each curve and score, the rows up to the first that exceeds the limit."""
        within = self.excess(path, path.solver_error, share, statistical) <= 1
        for rows in path.curves.values():
            within[rows] = np.logical_and.accumulate(within[rows])
        return within
