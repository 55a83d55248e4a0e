"""Seeded problems on which a search might stop too soon."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# On both sides of the switch from the dense solver, and of that to a quick search at 2,000 rows.
SIZES = (30, 80, 150, 220, 300, 450, 700, 1100, 2000, 2001, 2300)
KERNELS = ("rbf",) * 7 + (
    "laplacian",
    "matern12",
    "matern32",
    "matern52",
    "poly",
    "linear",
    "spline",
)
FOLDS = 5


@dataclass
class Problem:
    X: Array
    y: Array  # (n,) or (n, k), or labels
    weights: Array
    splits: list[tuple[Array, Array]]
    is_classes: bool
    arguments: dict[str, Any]
    traits: list[str]


def _signal(rng: np.random.Generator, Z: Array, traits: list[str]) -> Array:
    first, last = Z[:, 0], Z[:, -1]
    frequency = rng.choice([1, 1, 2, 4, 8, 20])
    shapes = {
        "line": first + last,
        f"wave {frequency}": np.sin(frequency * last),
        f"product {frequency}": np.sin(frequency / 2 * first) * last,
        "ridge": np.tanh(Z @ rng.standard_normal(Z.shape[1])),
        "step": np.sign(first) + abs(last),
        f"two scales {frequency}": first + 0.3 * np.sin(3 * frequency * last),
    }
    traits.append(name := str(rng.choice(list(shapes))))
    return np.asarray(shapes[name] / shapes[name].std())


def _targets(rng: np.random.Generator, Z: Array, traits: list[str]) -> Array:
    noise = rng.choice([0, 0.01, 0.1, 0.1, 0.3, 0.3, 1, np.inf])
    heavy = rng.random() < 0.15
    errors = rng.standard_t(2, len(Z)) if heavy else rng.standard_normal(len(Z))
    traits.append(f"noise {noise:g}{' heavy' * heavy}")
    return errors if noise == np.inf else _signal(rng, Z, traits) + noise * errors


def _clustered(rng: np.random.Generator, X: Array, y: Array, traits: list[str]) -> list[Array]:
    """Each row moves to one of some far centres, which has its own level of y."""
    count, distance = rng.choice([5, 15, 30, 30, 100]), rng.choice([5, 10, 20, 20, 50])
    traits.append(f"{count} clusters {distance} apart")
    centres, which = rng.standard_normal((count, X.shape[1])), rng.integers(count, size=len(X))
    return [X + distance * centres[which], y + rng.standard_normal(count)[which]]


def draw(seed: int, sizes: tuple[int, ...] = SIZES) -> Problem:
    rng, traits = np.random.default_rng(seed), list[str]()

    def has(trait: str, chance: float) -> bool:
        if present := rng.random() < chance:
            traits.append(trait)
        return present

    n, d = int(rng.choice(sizes)), int(rng.choice([1, 2, 2, 3, 3, 5, 8, 20]))
    Z = rng.uniform(-1.7, 1.7, (n, d)) if has("uniform", 0.5) else rng.standard_normal((n, d))
    X, y = Z.copy(), _targets(rng, Z, traits)
    shape = np.random.default_rng([seed, 1])  # its own stream, which leaves the other traits alone
    if shape.random() < 0.25:
        X, y = _clustered(shape, X, y, traits)
    if has("scales", 0.3):
        X[:, 0] *= 10 ** rng.uniform(0, 4)
    if has("offset", 0.15):
        X += 10 ** rng.uniform(0, 3) * X.std()
    if is_classes := has("classes", 0.25):
        rare = [0.02] if has("rare", 0.3) else []
        y = np.digitize(y, np.quantile(y, rare + ([0.5] if rng.random() < 0.6 else [0.3, 0.7])))
    elif has("trend", 0.15):
        y = y + 10 ** rng.uniform(1, 4) * Z[:, 0] + 1e3
    elif has("targets", 0.1):
        y = np.column_stack([y, *(_targets(rng, Z, []) for _ in range(rng.choice([1, 3, 11])))])
    weights = np.ones(n)
    if has("weights", 0.2):
        weights = np.exp(rng.choice([0.5, 2, 5]) * rng.standard_normal(n))
    originals = rng.integers(n // 3, size=n) if has("copies", 0.1) else np.arange(n)
    X, y, folds = X[originals], y[originals], rng.permutation(n)[originals] % FOLDS

    kernel = str(rng.choice(KERNELS))
    arguments: dict[str, Any] = {"kernel": kernel}
    if "scales" in traits and shape.random() < 0.5:  # the default would undo them
        arguments["gamma"] = "scale"
        traits.append("one width")
    if kernel == "spline":
        X, arguments["degree"] = (X - X.mean(axis=0)) / (8 * X.std(axis=0)), int(rng.choice([1, 2]))
    if kernel not in ("linear", "spline") and has("free", 0.15):
        arguments["fit_intercept"] = "free"
    X = X.astype(np.float32) if has("float32", 0.25) else X
    splits = [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]
    return Problem(X, y, weights, splits, is_classes, arguments, [f"{n} x {d}", kernel, *traits])
