"""The benchmark protocol: which rows train, which test, and how they are scaled."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SOURCES = """\
`python bench/fetch.py DATA` downloads the data sets into the folder DATA, and its --help credits
them. NAME.npz holds raw arrays X and y, in the source's row order.

Rows are permuted with seed 0. The first n train and the next 4,000 (or what is left) test. X and y
are standardised by the training rows; pixels are divided by 255 instead, and labels are kept.
"""

TRAINING_ROWS = {
    "pumadyn8nh": 6_144,
    "kin8nm": 6_144,
    "california": 12_288,
    "protein": 12_288,
    "kin40k": 12_288,
    "letter": 16_000,
    "mnist10k": 8_000,
}
TEST_ROWS = 4_000


class Split(NamedTuple):
    X: NDArray[Any]
    y: NDArray[Any]
    X_test: NDArray[Any]
    y_test: NDArray[Any]


def load(folder: str | Path, name: str, n: int, dtype: str = "float64", seed: int = 0) -> Split:
    """Split and scale a data set as `SOURCES` describes."""
    with np.load(Path(folder) / f"{name}.npz") as file:
        X, y = file["X"], file["y"]
    if n >= len(X):
        raise ValueError(f"{name} has {len(X):,} rows, so n = {n:,} leaves none to test on")
    rows = np.random.default_rng(seed).permutation(len(X))[: n + TEST_ROWS]
    X, y = X[rows].astype(np.float64), y[rows]

    def standardised(values: NDArray[Any]) -> Any:
        spread = values[:n].std(axis=0)
        return (values - values[:n].mean(axis=0)) / np.where(spread > 0, spread, 1)

    X = (X / 255 if name == "mnist10k" else standardised(X)).astype(dtype)
    if name not in ("letter", "mnist10k"):
        y = standardised(y.astype(np.float64)).astype(dtype)
    return Split(X[:n], y[:n], X[n:], y[n:])


def rmse(predicted: NDArray[Any], y: NDArray[Any]) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - y, dtype=np.float64))))
