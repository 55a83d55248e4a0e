"""How large a solver's error may be."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .._typing import Floats, Mask
from .path import Path
from .problem import Problem

if TYPE_CHECKING:
    from .rules.rule import Rule

# Searches on up to this many rows are cheap, so they run at the tight tolerance.
SMALL_ROWS = 2000
# That tolerance, by whether K is float32: about half of the digits that a product has, or more.
TIGHT_TOLERANCE = {True: 1e-5, False: 1e-8}
# A given model's tolerance is loosened for the small matrix's rounding, by at most this.
MOST_SLACK = 1e-6
# Without a tolerance, the limits are shares of the model's own statistical error: for a row that
# needs no further replay, one that may be chosen, one that may show the trend, and the kept model.
# On real data a share of 0.15 moved a fold's MSE by 0.3 to 1%.
SETTLED, CHOOSABLE, VISIBLE, KEPT = 0.02, 0.15, 0.7, 0.02
# The span to look past a minimum, just under 3, 4 and 6 rows of the grid. Looking costs products,
# and the recursion's more than a replay's, so a quick search and a walk look less far.
QUICK_PATIENCE, WALK_PATIENCE, TIGHT_PATIENCE = 2.7, 3.9, 7.9
# An RMSE of this share of y's spread is rounding.
NEGLIGIBLE = 1e-7
# A second descent begins where the model reaches a direction that y depends on. So a search goes
# past its minimum until it has fitted this many more directions for nothing. Each raises the
# held-out error by about 1 / n of itself, and lowers the training error by 2 / n.
DIRECTIONS = 40
# It takes many more while the best error is within this margin of the first, and most is left.
# So it does on a steep spectrum, where they are cheap. That is the spectrum of a kernel that is far
# wider than the rows' spacing, as in clusters: it falls in stairs, one for each degree of a local
# polynomial, and a whole stair may be of no use to y.
MANY_DIRECTIONS, NOTHING_LEARNED = 400, 0.2


def is_small(problem: Problem) -> bool:
    return problem.n <= SMALL_ROWS


def is_quick(problem: Problem, rule: "Rule", tol: float | None) -> bool:
    """Whether a search trades some accuracy for time."""
    return rule.searches and tol is None and not is_small(problem)


def tolerance(problem: Problem, rule: "Rule", tol: float | None, single: bool) -> float | None:
    """`tol` or its default, by whether K is float32. A quick search has none."""
    return None if is_quick(problem, rule, tol) else tol or TIGHT_TOLERANCE[single]


@dataclass(frozen=True)
class Accuracy:
    """With a `tol`, every row that is chosen or shown is within that share of the target's spread.
    With or without one, it is within a share of the model's own statistical error.
    """

    tol: float | None
    # The span to look past a minimum. None means the whole path.
    patience: float | None = TIGHT_PATIENCE
    directions: float = 0  # how many more the model must have fitted in vain, past a minimum
    least_time: float = 0  # before which no search ends
    negligible: float = NEGLIGIBLE  # the share of the spread that is not worth improving

    def on_spectrum(self, *, is_steep: bool, is_cheap: bool) -> "Accuracy":
        """A search looks further on a steep spectrum, and to the end of a path that is cheap."""
        directions = MANY_DIRECTIONS if is_steep else DIRECTIONS
        return replace(self, directions=directions, least_time=np.inf if is_cheap else 0)

    def limit(self, path: Path, share: float, statistical: Floats) -> Floats:
        """On the solver's error, for each row and score."""
        spread = path.facts.spread
        limit = share * statistical + 1e-14 * spread
        if self.tol is not None:
            # The small matrix's rounding grows with the steps of GD.
            rounding = 4 * np.finfo(float).eps * np.minimum(path.top * path.time, 1e300)[:, None]
            slight = KEPT * statistical
            slight = np.where(np.isfinite(slight), slight, MOST_SLACK * spread)
            # Rows that only show the trend are not reported, and to `tol` would double the work.
            slack = slight if share == VISIBLE else np.minimum(rounding * spread, slight)
            limit = np.minimum(limit, self.tol * spread + slack)
        limit = np.broadcast_to(limit, path.solver_error.shape)
        return np.asarray(np.sqrt(path.pooled(limit**2) + 1e-300))

    def excess(self, path: Path, errors: Floats, share: float, statistical: Floats) -> Floats:
        """The solver's `errors` over their limit, for each row and score."""
        return np.asarray(np.sqrt(path.pooled(errors**2)) / self.limit(path, share, statistical))

    def within(self, path: Path, share: float, statistical: Floats) -> Mask:
        """For each curve and score, the rows up to the first that exceeds the limit."""
        within = self.excess(path, path.solver_error, share, statistical) <= 1
        for rows in path.curves.values():
            within[rows] = np.logical_and.accumulate(within[rows])
        return within
