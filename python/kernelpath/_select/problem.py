"""What the solvers are asked to fit, and the work that they may spend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._losses import Loss, SquaredLoss
from .._matrices import ExactMatrix, KernelMatrix
from .._typing import AnyArray, Floats, Indices
from .likelihood import RidgeLikelihood
from .scores import MeanSquaredError, Score

# The steps of GD past which the products' rounding would show, by whether they are float32.
LONGEST_STEPS = {True: 3e7, False: 1e13}
# A centred K keeps the rounding of the whole, whose top is taken as this share of its trace.
CENTRING_SHARE = 0.1


def power_of_two_scale(values: Floats) -> Floats:
    """For each column, the power of two that brings its largest size into [1, 2)."""
    largest = np.abs(values).max(axis=0)
    return np.asarray(np.ldexp(0.5, np.frexp(np.where(largest > 0, largest, 1))[1]))


def row_counts(rows: Indices, n: int) -> AnyArray:
    """How often each of n rows is listed, in the smallest type that holds it."""
    counts = np.bincount(rows, minlength=n)
    return counts.astype(np.min_scalar_type(counts.max()))


class Outcome(NamedTuple):
    """Of one solver's run."""

    solver: str
    precision: str  # of its products
    products: int
    seconds: float
    reason: str  # why it ended


@dataclass
class Budget:
    """Counts Gram products against `max_products`."""

    limit: float = np.inf
    on_products: Callable[[int], object] | None = None
    on_status: Callable[[str], object] | None = None
    on_outcome: Callable[[Outcome], object] | None = None
    used: int = 0

    @property
    def left(self) -> float:
        return self.limit - self.used

    @contextmanager
    def at_most(self, products: float) -> Iterator[None]:
        limit, self.limit = self.limit, min(self.limit, self.used + products)
        try:
            yield
        finally:
            self.limit = limit

    def spend(self, products: int) -> None:
        self.used += products
        if self.on_products is not None:
            self.on_products(products)

    def report(self, status: str) -> None:
        if self.on_status is not None:
            self.on_status(status)

    def report_excess(self, excess: float, *, is_kept: bool) -> None:
        subject = "the final model" if is_kept else "the best candidates"
        self.report(f"the solver's error in {subject} is {excess:.3g} times its limit")


@dataclass(frozen=True)
class Lessons:
    """What fits of the same rows with other kernels have shown."""

    errors: Floats | None = None  # for each score, those of the best of them
    start: Floats | None = None  # the same with neighbours, at the first size
    landmarks: int = 0  # that this one will need at least
    alpha: float | None = None  # which the best is seldom above
    likelihood: RidgeLikelihood | None = None  # of this very kernel, if it came from one
    amounts: Floats | None = None  # whose far rows neighbours judge, if not the targets'


@dataclass(frozen=True)
class Fold:
    """The rows that one model is trained on, and the rows of K that it is judged on.

    The folds share `row_weights`, so that together they take about one more vector of n.
    """

    row_weights: Floats
    held_out: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    counts: AnyArray | None = None  # how often each row trains; None is once, unless held out
    shares: Floats | None = None  # the held-out rows' weights, if not their `row_weights`
    one_at_a_time: bool = False  # whether it stands for a fold for each of its held-out rows

    @property
    def training_counts(self) -> AnyArray:
        if self.counts is not None:
            return self.counts
        counts = np.ones(len(self.row_weights), np.uint8)
        counts[self.held_out[self.held_out < len(counts)]] = self.one_at_a_time
        return counts

    @property
    def weights(self) -> Floats:
        return np.asarray(self.row_weights * self.training_counts)

    @property
    def held_out_weights(self) -> Floats:
        return self.row_weights[self.held_out] if self.shares is None else self.shares

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def p(self) -> Floats:
        return self.weights / self.total_weight


@dataclass
class Problem:
    """The folds share each product with K. The last fold trains on every row, and is kept."""

    K: KernelMatrix
    targets: Floats  # (rows of K, k)
    folds: list[Fold]
    step: str | float = "auto"
    fit_intercept: bool | str = False  # True is the best constant, and "free" moves with the model
    loss: Loss = field(default_factory=SquaredLoss)
    score: Score = field(default_factory=MeanSquaredError)
    budget: Budget = field(default_factory=Budget)
    seed: int = 0
    copies: int = 0  # rows that only repeat another, and so are no further observations
    lessons: Lessons = field(default_factory=Lessons)
    unrounded: ExactMatrix | None = None  # what the model will predict with, if K is its rounding
    is_clustered: Callable[[], bool] = lambda: False  # it reads the rows, so it is seldom asked

    def __post_init__(self) -> None:
        # Solvers see Y, the targets scaled by powers of two, so that no square leaves float64.
        self.scale = power_of_two_scale(self.loss.typical(self.targets))
        # The user's loss over theirs, and the user's alpha over theirs.
        with np.errstate(over="ignore", under="ignore"):
            self.loss_unit = self.scale if self.loss.has_log_link else self.scale**2
        self.alpha_unit = self.scale if self.loss.has_log_link else np.ones_like(self.scale)
        self.Y: Floats = self.targets / self.scale
        self.n, self.k = len(self.folds[-1].row_weights), int(self.Y.shape[1])
        self.kept = len(self.folds) - 1
        self.judged = [f for f, fold in enumerate(self.folds) if len(fold.held_out)]
        self.is_least_squares = isinstance(self.loss, SquaredLoss)
        self.is_free = self.fit_intercept == "free"
        self.leaves_one_out = self.folds[0].one_at_a_time

    @cached_property
    def intercepts(self) -> Floats:
        """The best constant prediction of each fold and target, or zeros without an intercept."""
        if not self.fit_intercept:
            return np.zeros((len(self.folds), self.k)) - np.log(self.alpha_unit)
        Y = self.Y[: self.n]
        return np.array([self.loss.constant(Y, fold.p, self.scale) for fold in self.folds])

    def centred(self, f: int) -> Floats:
        return np.asarray(self.Y[: self.n] - self.loss.means(self.intercepts[f]))

    @cached_property
    def spread(self) -> Floats:
        """The root mean square of each centred target, which tolerances are relative to."""
        squares = self.folds[-1].p[:, None] * self.centred(self.kept) ** 2
        return np.asarray(np.sqrt(squares.sum(axis=0)))

    def unscaled(self, coefficients: Floats) -> Floats:
        with np.errstate(over="ignore"):
            coefficients = coefficients * (self.scale / self.alpha_unit)
        if not np.isfinite(coefficients).all():
            raise ValueError("y is too large: the dual coefficients overflow float64")
        return coefficients

    @cached_property
    def effective_rows(self) -> float:
        """The number of equally weighted rows whose mean would be as noisy."""
        return float(1 / np.square(self.folds[-1].p).sum())

    @cached_property
    def centring(self) -> float | None:
        """With a free intercept: a bound on K diag(p) before it is centred, which sets its
        rounding.
        """
        return float(self.folds[-1].p @ abs(self._diagonal)) if self.is_free else None

    def resolved_top(self, top: float) -> float:
        """A bound on a fold's eigenvalues that is above their rounding, and 1 for a zero matrix."""
        return max(top, (self.centring or 0) / LONGEST_STEPS[self.K.single_precision]) or 1.0

    def longest_time(self, top: float, K: KernelMatrix | None = None) -> float:
        """The effective time past which the rounding of K's products would show in the model."""
        steps = LONGEST_STEPS[(K or self.K).single_precision]
        return steps / max(top, CENTRING_SHARE * (self.centring or 0))

    def step_of(self, f: int, top: float) -> float:
        """The step of a fold whose operator has no eigenvalue above `top`."""
        if not isinstance(self.step, str):
            return self.step
        if self.step == "bound":
            top = float(self._diagonal[self.folds[f].weights > 0].max())
        return 1 / (self.loss.curvature * (top if top > 0 else 1.0))

    @cached_property
    def _diagonal(self) -> Floats:
        return self.K.diagonal()
