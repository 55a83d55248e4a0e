"""Every candidate's validation error, from a dense eigendecomposition of each fold in NumPy."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import kernelpath as kp

from .problems import Array, Problem

# Where the manual says that a path ends, in steps of GD, and the share of y's variance under which
# an error is the rounding of either side.
LONGEST = {"float64": 1e13, "float32": 3e7}
ROUNDING = {"float64": 1e-12, "float32": 1e-7}
MOST_ACCELERATED = 2**11
# The steps of GD that a method's iteration stands for.
STEPS: dict[str, Callable[[Array], Array]] = {
    "gd": lambda t: t,
    "nu": lambda t: 2 * t * (t + 2) / 5,
    "nesterov": lambda t: (t * t + 7 * t + 2) / 10,
}
# A choice this near the lowest error of all is spared the decomposition that the sizes take.
NEAR = 0.01


class Verdict(NamedTuple):
    excess: float  # the chosen candidate's true error over that of the path's best, less 1
    warning: str
    model: Any


def _gains(method: str, theta: Array, positions: Array, step: float) -> Array:
    """g(theta) at each position: an effective time for ridge, and otherwise an iteration."""
    if method == "ridge":
        return np.asarray(1 / (theta[:, None] + 1 / positions))
    if method == "gd":
        return np.asarray(-np.expm1(np.log1p(-step * theta)[:, None] * positions) / theta[:, None])
    g, change, kept = 0 * theta, 0 * theta, {}
    for t in range(1, int(positions.max()) + 1):
        if method == "nu":
            shared = (2 * t + 1) / ((t + 1) * (2 * t + 3))
            momentum = (t - 1) * (2 * t - 3) / (2 * t - 1) * shared
            change = momentum * change + 4 * t * shared * step * (1 - theta * g)
        else:
            momentum = max(t - 2, 0) / (t + 2)
            change = momentum * change + step * (1 - theta * (g + momentum * change))
        kept[t] = g = g + change
        if t not in positions:
            del kept[t]
    return np.column_stack([kept[int(t)] for t in positions])


def _errors(Y: Array, F: Array, weights: Array, is_classes: bool) -> Array:
    """The manual's default scores, for F of shape (candidates, rows, k)."""
    losses = (F - Y) ** 2
    if is_classes:
        rivals = np.where(Y > 0, -np.inf, F).max(axis=2)
        margins = Y * F if Y.shape[1] == 1 else ((F * (Y > 0)).sum(axis=2) - rivals)[..., None] / 2
        losses = np.clip(1 - margins, 0, 2) ** 2
    return np.asarray(np.average(losses, axis=1, weights=weights))


def _matrix(problem: Problem, model: Any) -> tuple[Array, bool]:
    """K in float64, and whether the intercept is free."""
    X, kernel = problem.X.astype(float), model.kernel
    X = X if kernel in ("poly", "spline") else X - X.mean(axis=0)
    options = {"kernel": kernel, "gamma": model.gamma_, "degree": model.degree}
    K = np.vstack([kp.reference.gram(rows, X, **options) for rows in np.array_split(X, 16)])
    return K, model.fit_intercept == "free" or kernel in ("linear", "spline")


def _predictions(
    problem: Problem, model: Any, wanted: dict[str, Array], splits: list[tuple[Array, Array]]
) -> Iterator[tuple[str, Array, Array, Array]]:
    """For each split and method: the test rows' targets, predictions and weights."""
    K, free = _matrix(problem, model)
    Y = problem.y.reshape(len(K), -1)
    if problem.is_classes:
        Y = np.where(model.classes_ == Y, 1.0, -1.0)[:, int(len(model.classes_) == 2) :]
    for train, test in splits:
        total = problem.weights[train].sum()
        p, own, cross = problem.weights[train] / total, K[train][:, train], K[test][:, train]
        if free:
            means = p @ own
            cross = cross - means - (cross @ p)[:, None] + p @ means
            own = own - means - means[:, None] + p @ means
        roots, mean = np.sqrt(p), p @ Y[train]
        theta, U = np.linalg.eigh(roots[:, None] * own * roots)
        theta, b = np.maximum(theta, 1e-100), U.T @ (roots[:, None] * (Y[train] - mean))
        basis = (cross * roots) @ U
        for method, values in wanted.items():
            positions = total / values if method == "ridge" else values
            g = _gains(method, theta, positions, 1 / (1.005 * theta[-1]))
            F = np.stack([basis @ (g * column[:, None]) for column in b.T]).T + mean
            yield method, Y[test], F, problem.weights[test]


def validation_errors(problem: Problem, model: Any, wanted: dict[str, Array]) -> dict[str, Array]:
    """For each method, the folds' mean at its alphas or iterations, as (candidates, scores)."""
    errors: dict[str, list[Array]] = {method: [] for method in wanted}
    for method, Y, F, weights in _predictions(problem, model, wanted, problem.splits):
        errors[method].append(_errors(Y, F, weights, problem.is_classes))
    return {method: np.mean(own, axis=0) for method, own in errors.items()}


def _repay_their_sizes(
    problem: Problem, model: Any, wanted: dict[str, Array], errors: Array
) -> Array:
    """Which of the stacked candidates the manual allows. Each method's are in order of time."""
    every, training = np.arange(len(problem.X)), []
    for _, Y, F, weights in _predictions(problem, model, wanted, [(every, every)]):
        squares = _errors(Y, F, weights, is_classes=False)
        training.append(squares.mean(axis=1, keepdims=True) if problem.is_classes else squares)
    first, sizes = np.vstack(training).max(axis=0), []
    for (method, values), own in zip(wanted.items(), training, strict=True):
        is_ridge = method == "ridge"
        steps = (
            problem.weights.sum() / (values * model.step_) if is_ridge else STEPS[method](values)
        )
        falls = -np.diff(np.minimum.accumulate(own / first), axis=0, prepend=1)
        sizes.append(1 + np.cumsum(steps[:, None] * falls, axis=0))
    distinct, w = np.unique(np.column_stack([problem.X, problem.y]), axis=0), problem.weights
    m, cost = min(len(distinct), w.sum() ** 2 / (w @ w)), 1 if problem.is_classes else 3
    logs = m * np.log(errors + 1e-300)
    charged = logs + cost * np.log(np.vstack(sizes))
    allowed = charged <= charged.min(axis=0) + cost * np.log(2)
    return np.asarray(allowed | (logs + 24 <= np.where(allowed, logs, np.inf).min(axis=0)))


def judge(problem: Problem, **arguments: Any) -> Verdict:
    """Run the default search, and compare its choice with the whole path."""
    kind = kp.KernelClassifier if problem.is_classes else kp.KernelRegressor
    model: Any = kind(cv=problem.splits, **problem.arguments, **arguments)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(problem.X, problem.y, problem.weights)

    precision = problem.X.dtype.name
    steps = np.sqrt(2) ** np.arange(-8, 2 * np.log2(LONGEST[precision]))
    iterations = np.unique(steps[steps >= 1].astype(np.int64)).astype(float)
    grids = {"ridge": problem.weights.sum() / (steps * model.step_), "gd": iterations}
    t = np.arange(1.0, MOST_ACCELERATED)
    for method in ("nu", "nesterov"):
        last = np.searchsorted(STEPS[method](t), steps[steps >= 1] * (1 + 1e-9), side="right")
        grids[method] = np.unique(np.maximum(last[last < len(t)], 1)).astype(float)
    methods, alphas, counts = map(np.ravel, (model.method_, model.alpha_, model.n_iter_))
    chosen = [(m, float(a or t)) for m, a, t in zip(methods, alphas, counts, strict=True)]
    for method, value in chosen:
        grids[method] = np.union1d(grids[method], [value])
    grids["ridge"] = np.sort(grids["ridge"])[::-1]

    errors = validation_errors(problem, model, grids)
    ours = [errors[m][grids[m] == value][0, j] for j, (m, value) in enumerate(chosen)]
    stacked = np.vstack(list(errors.values()))
    lowest, is_clustered = stacked.min(axis=0), any("clusters" in own for own in problem.traits)
    if is_clustered and (ours > (1 + NEAR) * lowest).any():
        eligible = _repay_their_sizes(problem, model, grids, stacked)
        lowest = np.where(eligible, stacked, np.inf).min(axis=0)
    # An error of 1e-6 in a margin changes no label.
    floor = 1e-6 if problem.is_classes else ROUNDING[precision] * problem.y.var(axis=0)
    excess = float(((ours - lowest) / (lowest + floor)).max())
    return Verdict(excess, " ".join(str(item.message) for item in caught), model)
