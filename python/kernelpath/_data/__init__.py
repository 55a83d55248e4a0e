"""The user's rows and targets, checked once: `Data`, and the folds that divide them."""

from dataclasses import dataclass
from typing import Any

from .._select.likelihood import RidgeLikelihood
from .._select.problem import Fold
from .._typing import Rows
from .schema import Schema
from .targets import Targets


@dataclass(frozen=True)
class Data:
    schema: Schema
    X: Rows
    targets: Targets
    X_val: Rows | None = None
    # The X and y that held-out rows come from, as the user gave them. A scorer sees these.
    given: tuple[Any, Any] = (None, None)
    is_pairwise: bool = False  # whether X holds a kernel's values
    # How many times too low held-out errors will be, if the features were learned on these rows.
    optimism: float = 1.0
    likelihood: RidgeLikelihood | None = None  # if they were learned by it
    folds: list[Fold] | None = None  # if several share out the rows of X_val
