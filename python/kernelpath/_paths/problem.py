"""What the solvers are asked to fit, and the work that they may spend."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .. import _core
from .._losses import Loss, SquaredLoss
from .._methods import Method
from .._typing import Floats, Indices


def power_of_two_scale(values: Floats) -> Floats:
    """For each column, the power of two that brings its largest size into [1, 2)."""
    largest = np.abs(values).max(axis=0)
    return np.asarray(np.ldexp(0.5, np.frexp(np.where(largest > 0, largest, 1))[1]))


@dataclass
class Budget:
    """Counts Gram products against `max_products`."""

    limit: float = np.inf
    on_products: Callable[[int], object] | None = None
    used: int = 0

    @property
    def left(self) -> float:
        return self.limit - self.used

    def spend(self, products: int) -> None:
        self.used += products
        if self.on_products is not None:
            self.on_products(products)


@dataclass(frozen=True)
class Fit:
    """One set of weights on the training rows, and the rows of K that it is judged on."""

    weights: Floats
    held_out: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    held_out_weights: Floats = field(default_factory=lambda: np.empty(0))

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def p(self) -> Floats:
        return self.weights / self.total_weight


@dataclass
class Problem:
    """Every fit shares each product with K. The last fit is the model that is kept.

    K has a column for each training row, and a row for each of them and each validation row.
    """

    K: _core.Operator
    targets: Floats  # (rows of K, k)
    fits: list[Fit]
    step: str | float = "auto"
    fit_intercept: bool = False
    loss: Loss = field(default_factory=SquaredLoss)
    budget: Budget = field(default_factory=Budget)
    diagonal: Callable[[], Floats] | None = None
    entry_cost: float = 1.0  # of one product, counted in right-hand sides
    seed: int = 0
    # Shown the full fit's coefficients at each candidate that the direct solver passes.
    on_stage: Callable[[Method, float, Floats], object] | None = None

    def __post_init__(self) -> None:
        # Solvers see Y, the targets scaled by powers of two, so that no square leaves float64.
        self.scale = power_of_two_scale(self.targets)
        self.Y: Floats = self.targets / self.scale
        self.n: int = self.K.cols
        self.k: int = self.Y.shape[1]
        self.intercepts: Floats = np.zeros((len(self.fits), self.k))
        if self.fit_intercept:
            Y = self.Y[: self.n]
            self.intercepts[:] = [self.loss.constant(Y, fit.p, self.scale) for fit in self.fits]

    @property
    def full(self) -> int:
        return len(self.fits) - 1

    @cached_property
    def samples(self) -> int:
        """The training rows of positive weight."""
        return int(np.count_nonzero(self.fits[-1].weights))

    @cached_property
    def folds(self) -> list[int]:
        """The fits that have held-out rows."""
        return [f for f, fit in enumerate(self.fits) if len(fit.held_out)]

    def centred(self, f: int) -> Floats:
        return np.asarray(self.Y[: self.n] - self.intercepts[f])

    @cached_property
    def spread(self) -> Floats:
        """The root mean square of each centred target, which tolerances are relative to."""
        squares = self.fits[-1].p[:, None] * self.centred(self.full) ** 2
        return np.asarray(np.sqrt(squares.sum(axis=0)))

    def unscaled(self, coefficients: Floats) -> Floats:
        with np.errstate(over="ignore"):
            coefficients = coefficients * self.scale
        if not np.isfinite(coefficients).all():
            raise ValueError("y is too large: the dual coefficients overflow float64")
        return coefficients

    def longest_time(self, top: float) -> float:
        """The effective time past which the products' rounding would show in the model."""
        return (3e7 if self.K.single_precision else 1e13) / top

    def step_of(self, f: int, top: float) -> float:
        """The step of a fit whose operator has no eigenvalue above `top`."""
        if not isinstance(self.step, str):
            return self.step
        if self.step == "bound":
            top = float(self._diagonal[self.fits[f].weights > 0].max())
        return 1 / (self.loss.curvature * (top if top > 0 else 1.0))

    @cached_property
    def _diagonal(self) -> Floats:
        if self.diagonal is None:
            raise ValueError('step="bound" needs the diagonal of K, which a LinearOperator hides')
        return self.diagonal()
