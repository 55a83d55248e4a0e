"""The compiled core's interface. The headers under cpp/kernelpath say what each part does."""

from collections.abc import Callable, Sequence
from typing import Any

from ._typing import AnyArray, Floats, Indices

usable_instruction_sets: list[str]
instruction_set: str
register_bytes: int
has_openmp: bool
compiler: str
eigen_version: str
kernel_names: list[str]
top_margin: float
schedule_names: list[tuple[str, str | None]]

def max_threads() -> int: ...

class KernelTraits:
    has_width: bool
    holds_constant: bool
    is_linear: bool
    is_periodic: bool
    needs_amounts: bool
    suits_bits: bool
    suits_gpu: bool
    gamma_power: float
    lowest_degree: int
    highest_degree: int
    feature_cost: float
    profile_cost: float
    frequencies: str | None
    freedom: int

def kernel_traits(name: str, degree: int, coef0: float, /) -> KernelTraits: ...

class Operator:
    rows: int
    cols: int
    single_precision: bool
    def apply(self, V: Floats, /) -> Floats: ...

class Gram(Operator):
    def diagonal(self) -> Floats: ...
    def entries(self) -> AnyArray: ...
    def cached(self) -> Gram: ...
    def share(self, index: int, count: int, cached: bool, /) -> Operator: ...

class PythonOperator(Operator):
    def __init__(
        self, rows: int, cols: int, single: bool, multiply: Callable[[Floats], Floats], /
    ) -> None: ...

class Stacked(Operator):
    def __init__(self, top: Operator, bottom: Operator, /) -> None: ...

class Submatrices:
    def __init__(
        self, size: int, among: Callable[[Indices], Gram], rows: Callable[[Indices], Gram], /
    ) -> None: ...

class Factor:
    rank: int
    def at(self, some: Indices, /) -> Floats: ...
    def times(self, some: Indices, A: Floats, /) -> Floats: ...
    def transposed_times(self, V: Floats, /) -> Floats: ...
    def moments(self, some: Indices, weights: Floats, /) -> Floats: ...

class PythonFactor(Factor):
    def __init__(self, rows: int, held: object, /) -> None: ...

def host_factor(K: Submatrices, single: bool, /) -> Factor: ...

class Landmarks:
    pivots: Indices
    unexplained: Floats
    def __init__(
        self, K: Submatrices, F: Factor, diagonal: Floats, shares: Floats, dependent: float, /
    ) -> None: ...
    def grow(self, count: int, uniform: Callable[[int], Floats], /) -> None: ...

class Preconditioned:
    def __init__(self, F: Factor, p: Floats, Y: Floats, ridge: float, /) -> None: ...
    def advance(self, K: Operator, /) -> bool: ...
    def restart(self, K: Operator, /) -> Floats: ...
    def residuals(self) -> Floats: ...
    def coefficients(self) -> Floats: ...

class Newton:
    running: bool
    def __init__(
        self,
        K: Operator,
        F: Factor,
        loss: Loss,
        Y: Floats,
        P: Floats,
        C: Floats,
        intercepts: Floats,
        free: bool,
        /,
    ) -> None: ...
    def aim(self, lambdas: Floats, tolerance: float, top: float, /) -> None: ...
    def advance(self) -> None: ...
    def coefficients(self) -> Floats: ...
    def predictions(self) -> Floats: ...
    def intercepts(self) -> Floats: ...
    def training_loss(self) -> Floats: ...
    def errors(self) -> Floats: ...

def nearest_columns(
    K: Gram, factors: Floats, of_rows: Indices, of_columns: Indices, same: bool, count: int, /
) -> tuple[Indices, Floats]: ...
def calibration_curve(Y: Floats, F: Floats, p: Floats, count: float, /) -> Floats: ...
def class_offsets(Y: Floats, logits: Floats, p: Floats, count: float, /) -> Floats: ...

class LocalPosterior:
    def __init__(self, F: Factor, landmarks: Landmarks, noise: Floats, free: bool, /) -> None: ...
    def variances(
        self,
        to_pivots: Floats,
        own: Floats,
        neighbours: Indices,
        entries: Floats,
        among: Gram,
        unseen: Indices,
        /,
    ) -> Floats: ...

def fit_trends(
    parts: Sequence[Floats], shares: Floats, rank: int, intercept: Floats | None, /
) -> tuple[Floats, Floats]: ...

# See cpp/kernelpath/posterior/neighbours.hpp for the fields of `hoods` and of `functions`.
class Detail:
    def __init__(self, name: str, gamma: Floats, landmarks: Floats, /) -> None: ...
    def features(self, X: Floats, /) -> Floats: ...
    def values(self, hoods: tuple[Any, ...], functions: tuple[Any, ...], /) -> Floats: ...
    def values_and_errors(
        self, hoods: tuple[Any, ...], functions: tuple[Any, ...], /
    ) -> tuple[Floats, Floats, Floats]: ...
    def gradients(self, hoods: tuple[Any, ...], functions: tuple[Any, ...], /) -> Floats: ...

class Directions:
    def __init__(self, parts: Sequence[Directions], /) -> None: ...

class Top:
    value: float
    doubt: float
    direction: Directions

class Reduction:
    def __init__(self, values: Floats, vectors: Floats, /) -> None: ...
    def to_band(self, X: Floats, /) -> Floats: ...
    def from_band(self, X: Floats, /) -> Floats: ...
    def band_times(self, X: Floats, /) -> Floats: ...
    def counts_above(self, levels: Floats, /) -> Indices: ...

def product(B: Floats, C: Floats, /) -> Floats: ...
def reduced_sums(parts: Sequence[Floats], shares: Floats, means: Floats, /) -> list[Reduction]: ...

class Subspace:
    corrections: int
    remainder: float
    defect: float
    def __init__(
        self,
        F: Factor,
        p: Floats,
        Y: Floats,
        held_out: Indices,
        centred: bool,
        reduced: Reduction,
        sums: Floats,
        trace: float,
        rounding: float,
        /,
    ) -> None: ...
    def inherit(self, earlier: Subspace, /) -> None: ...
    def top(self) -> Top: ...

def new_parts(folds: Sequence[Subspace], directions: Sequence[Directions], /) -> list[Floats]: ...
def correct(K: Operator, folds: Sequence[Subspace], parts: Sequence[Floats], /) -> bool: ...

class SubspaceSpectrum(Spectrum):
    def predictions(self, rows: Indices, X: Floats, /) -> Floats: ...
    def needs(self, filter: Filter, positions: Floats, weights: Floats, /) -> Floats: ...
    def greatest(
        self, needs: Floats, count: int, least_share: float, /
    ) -> tuple[float, Floats]: ...
    def directions(self, needs: Floats, /) -> Directions: ...
    def basis_error(self, filter: Filter, positions: Floats, /) -> Floats: ...

def subspace_spectra(
    folds: Sequence[Subspace], pivots: Indices, shortest: float, longest: float, depth: int, /
) -> list[list[SubspaceSpectrum]]: ...
def kernel_gram(
    X: AnyArray,
    Z: AnyArray,
    symmetric: bool,
    name: str,
    gamma: Floats,
    degree: int,
    coef0: float,
    /,
) -> Gram: ...
def sparse_gram(
    X: Any,
    Z: Any,
    width: int,
    symmetric: bool,
    name: str,
    gamma: Floats,
    degree: int,
    coef0: float,
    /,
) -> Gram: ...
def kernel_gradient(
    X: Floats, Z: Floats, C: Floats, name: str, gamma: Floats, degree: int, coef0: float, /
) -> Floats: ...
def dense_gram(K: AnyArray, symmetric: bool, /) -> Gram: ...
def callback_gram(
    rows: int,
    cols: int,
    symmetric: bool,
    single: bool,
    block: Callable[[int, int, int, int], AnyArray],
    /,
) -> Gram: ...
def require_symmetric_and_bounded(K: AnyArray, name: str, /) -> None: ...
def add_outer_products(sums: Floats, left: Floats, right: Floats, weights: Floats, /) -> None: ...

class Schedule:
    is_constant: bool
    overshoot: float
    def __init__(self, name: str, parameter: float, /) -> None: ...
    def time(self, t: Floats, /) -> Floats: ...

class Loss:
    def residual(self, Y: Floats, F: Floats, /) -> Floats: ...
    def value(self, Y: Floats, F: Floats, /) -> Floats: ...

class SquaredLoss(Loss): ...
class LogisticLoss(Loss): ...
class PoissonLoss(Loss): ...

class HuberLoss(Loss):
    def __init__(self, deltas: Floats, /) -> None: ...

class MultinomialLoss(Loss):
    def __init__(self, classes: int, /) -> None: ...

def summed_misses(predictions: Floats, Y: Floats, weights: Floats, /) -> tuple[Floats, Floats]: ...
def margins(predictions: Floats, Y: Floats, /) -> Floats: ...

class Recursion:
    iteration: int
    def __init__(
        self,
        K: Operator,
        schedule: Schedule,
        loss: Loss,
        Y: Floats,
        P: Floats,
        intercepts: Floats,
        steps: Floats,
        intercept_step: float,
        /,
    ) -> None: ...
    def advance(self, iterations: int, /) -> None: ...
    def coefficients(self) -> Floats: ...
    def predictions(self) -> Floats: ...
    def intercepts(self) -> Floats: ...
    def training_loss(self) -> Floats: ...

class RidgeSolution:
    coefficients: Floats
    fitted: Floats
    shifts: Floats
    residuals: Floats
    products: int

def solve_ridge(
    K: Operator,
    Y: Floats,
    P: Floats,
    lambdas: Floats,
    tolerances: Floats,
    max_products: int,
    centred: bool,
    /,
) -> RidgeSolution: ...
def one_pass(K: Gram, Y: Floats, step: float, decay: float, average: bool, /) -> Floats: ...
def sampled_passes(
    K: Submatrices,
    Y: Floats,
    step: float,
    decay: float,
    average: bool,
    wanted: Sequence[int],
    draw: Callable[[], Indices],
    /,
) -> list[Floats]: ...
def shrinking_pass(K: Gram, Y: Floats, step: float, decay: float, /) -> Floats: ...
def accelerated_pass(K: Gram, Y: Floats, step: float, dimension: float, /) -> Floats: ...

class Stream:
    columns: int
    def __init__(
        self,
        steps: Floats,
        shares: Floats,
        unit: str,
        decay: float,
        horizon: float,
        last: bool,
        averaged: bool,
        intercept: bool,
        loss: str,
        targets: int,
        keeps: Floats,
    ) -> None: ...
    def state(self) -> dict[str, Any]: ...
    def resume(self, state: dict[str, Any], /) -> None: ...
    def sweep(
        self, K: Gram, W: Floats, Y: Floats, weights: Floats, diagonal: Floats, /
    ) -> None: ...
    def sweep_features(self, Phi: Floats, Theta: Floats, Y: Floats, weights: Floats, /) -> None: ...
    def coefficients(self, W: Floats, /) -> Floats: ...
    def intercepts(self) -> Floats: ...
    def current_steps(self) -> Floats: ...

class Lanczos:
    running: bool
    size: int
    width: int
    def __init__(
        self,
        K: Operator,
        p: Floats,
        Y: Floats,
        probes: Floats,
        held_out: Indices,
        centring: float | None,
        /,
    ) -> None: ...

class TopEigenvalue(Lanczos):
    upper_bound: float
    def __init__(self, K: Operator, p: Floats, centring: float | None, /) -> None: ...

def advance(K: Operator, processes: Sequence[Lanczos], /) -> bool: ...

class Filter:
    def __init__(self, schedule: Schedule = ..., step: float = ..., /) -> None: ...
    def values(self, x: Floats, positions: Floats, /) -> Floats: ...

class PathSummary:
    gains: Floats
    training_error: Floats
    solver_error: Floats
    degrees_of_freedom: Floats

class Spectrum:
    values: Floats
    density: Floats
    rounding: float
    target_count: int
    def coordinates(self, gains: Floats, picks: Indices, /) -> Floats: ...
    def coefficients(self, X: Floats, /) -> Floats: ...
    def shifts(self, X: Floats, /) -> Floats: ...
    def held_out(self, X: Floats, /) -> Floats: ...
    def held_out_path(self, gains: Floats, share: float, /) -> Floats: ...

def evaluate(spectrum: Spectrum, curves: Sequence[tuple[Filter, Floats]], /) -> PathSummary: ...
def ritz_spectra(
    processes: Sequence[Lanczos], tops: Sequence[float], radau: bool, /
) -> list[Spectrum]: ...

class Moments:
    def __init__(self, sums: Floats, size: int, /) -> None: ...
    def square(self, centred: bool, /) -> Floats: ...

class MomentSpectrum(Spectrum):
    def __init__(
        self,
        values: Floats,
        vectors: Floats,
        L: Floats,
        training: Moments,
        offset: Floats,
        centred: bool,
        held_out: Moments | None,
        held_out_features: Operator | None,
    ) -> None: ...
    def held_out_error(self, X: Floats, /) -> Floats: ...

class DenseSpectrum(Spectrum):
    def __init__(
        self,
        values: Floats,
        targets: Floats,
        outside: Floats,
        means: Floats,
        to_coefficients: Floats,
        to_held_out: Floats,
    ) -> None: ...
    def squared_errors(self, gains: Floats, Y: Floats, p: Floats, /) -> Floats: ...

class LeaveOneOut:
    def __init__(
        self, spectrum: Spectrum, U: Floats, p: Floats, Y: Floats, intercept: bool, free: bool
    ) -> None: ...
    def squared_errors(self, gains: Floats, /) -> Floats: ...
    def predictions(self, gains: Floats, picks: Indices, /) -> Floats: ...

def require_nearly_definite(smallest: float, largest: float, /) -> None: ...

class RowBlock:
    def __init__(
        self,
        Y: Floats,
        lowest: Floats,
        highest: Floats,
        weights: Floats,
        sets: list[tuple[list[int], int]],
        /,
    ) -> None: ...

class BlockErrors:
    losses: Floats
    by_points: Floats
    by_log_alpha: float

class BlockLoss:
    def __init__(self, blocks: list[RowBlock], /) -> None: ...
    def losses(self, entries: list[Floats], alpha: float, /) -> Floats: ...
    def __call__(
        self, X: Floats, name: str, degree: int, coef0: float, alpha: float, with_gradient: bool, /
    ) -> BlockErrors: ...

class Likelihood:
    def __init__(
        self, name: str, degree: int, coef0: float, Y: Floats, weights: Floats, /
    ) -> None: ...
    def __call__(self, X: Floats, alpha: float, /) -> tuple[float, Floats, float]: ...

def warped(positions: Floats, pieces: list[int], rises: Floats, /) -> Floats: ...
def by_rises(positions: Floats, pieces: list[int], by_points: Floats, /) -> Floats: ...
