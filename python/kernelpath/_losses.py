"""What the solvers need to know of a loss. Its formulas are in cpp/kernelpath/solvers."""

from abc import ABC, abstractmethod

import numpy as np

from . import _core
from ._typing import Floats


class Loss(ABC):
    """A loss on targets of shape (n, k), which solvers have divided by `scale`."""

    # A bound on the second derivative, which divides the automatic step.
    curvature = 1.0

    @abstractmethod
    def constant(self, Y: Floats, p: Floats) -> Floats:
        """The best constant prediction under the weights p: the intercept."""

    @abstractmethod
    def native(self, scale: Floats) -> _core.Loss:
        """The core's loss, for any number of copies of the k columns."""


class SquaredLoss(Loss):
    def constant(self, Y: Floats, p: Floats) -> Floats:
        # Measured from one row, the mean of a constant target is exact.
        anchor = Y[p.argmax()]
        return np.asarray(anchor + (p[:, None] * (Y - anchor)).sum(axis=0))

    def native(self, scale: Floats) -> _core.Loss:
        return _core.SquaredLoss()
