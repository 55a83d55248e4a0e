"""The estimators that the slides start from, beside early stopping and one pass.

The problem is the first spline case: the target B_2, and the spline kernel of order 1.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import linalg

import kernelpath as kp
from common.table import Table

from . import _figures
from ._shared import Floats, interior_minimum, iteration_grid, noise_pairs, slope
from .splines import NOISE, SCHEDULES, Case, bernoulli_polynomial

CASE = Case(m=1, k=2)
SIZES = (100, 200, 400, 800, 1_600)
GRID = (np.arange(500)[:, None] + 0.5) / 500  # where the risk is integrated
TARGET = bernoulli_polynomial(CASE.k, GRID)
BANDWIDTHS = np.geomspace(0.015, 0.2, 16)
RIDGES = np.geomspace(3e-5, 1e-2, 12)  # on K / n
ITERATIONS = iteration_grid(100, 24)

spline = partial(kp.Gram, kernel="spline", degree=CASE.m)

# Each estimator maps x (n, 1) and y (n, k) to a prediction on GRID for each of its settings.


def nadaraya_watson(x: Floats, y: Floats) -> list[Floats]:
    windows = (kp.Gram(GRID, x, gamma=0.5 / h**2) for h in BANDWIDTHS)
    return [(W @ y) / (W @ np.ones_like(x)) for W in windows]


def local_linear(x: Floats, y: Floats) -> list[Floats]:
    predictions = []
    for h in BANDWIDTHS:
        W = kp.Gram(GRID, x, gamma=0.5 / h**2)
        total, *sums = (W @ values for values in (np.ones_like(x), x, x * x, y, x * y))
        mean_x, mean_xx, mean_y, mean_xy = (values / total for values in sums)
        # A window that holds only one point has no slope.
        gradient = (mean_xy - mean_x * mean_y) / np.maximum(mean_xx - mean_x**2, 1e-12)
        predictions.append(mean_y + gradient * (GRID - mean_x))
    return predictions


def interpolation(x: Floats, y: Floats) -> list[Floats]:
    return [spline(GRID, x) @ linalg.cho_solve(linalg.cho_factor(spline(x).toarray()), y)]


def ridge(x: Floats, y: Floats) -> list[Floats]:
    model = partial(kp.KernelRegressor, kernel="spline", degree=CASE.m, fit_intercept=False)
    return [model(alpha=len(x) * strength).fit(x, y).predict(GRID) for strength in RIDGES]


def early_stopping(x: Floats, y: Floats) -> list[Floats]:
    return [spline(GRID, x) @ c for c in kp.nu_method(spline(x), y, ITERATIONS)]


def one_pass(x: Floats, y: Floats) -> list[Floats]:
    return [spline(GRID, x) @ SCHEDULES["finite horizon"].solve(spline(x), y, CASE)]


_RATE = kp.steps.rate(r=CASE.r, alpha=CASE.alpha)
# With the predicted rate. The target's slope at the ends leaves a local mean the squared bias h^3
# and a local line h^4, against the variance 1 / (n h).
ESTIMATORS: dict[str, tuple[Callable[[Floats, Floats], list[Floats]], float]] = {
    "Nadaraya-Watson": (nadaraya_watson, 3 / 4),
    "local linear": (local_linear, 4 / 5),
    "interpolation": (interpolation, 0),
    "ridge": (ridge, _RATE),
    "nu-method": (early_stopping, _RATE),
    "one pass": (one_pass, _RATE),
}


def sample(rng: np.random.Generator, n: int, pairs: int) -> tuple[Floats, Floats]:
    x = rng.random((n, 1))
    return x, bernoulli_polynomial(CASE.k, x) + noise_pairs(rng, n, pairs, NOISE)


def _risks(predictions: list[Floats]) -> Floats:
    return np.asarray(np.square(np.array(predictions) - TARGET).mean(axis=(1, 2)))


def measure(sizes: Sequence[int] = SIZES, designs: int = 12, pairs: int = 4) -> dict[str, Floats]:
    """Return each estimator's mean risk at each n, at the setting that is best for that n."""
    rng = np.random.default_rng(0)
    samples = [[sample(rng, n, pairs) for _ in range(designs)] for n in sizes]
    lowest = {name: np.empty(len(sizes)) for name in ESTIMATORS}
    for name, (fit, _) in ESTIMATORS.items():
        for index, own in enumerate(samples):
            risks = np.mean([_risks(fit(x, y)) for x, y in own], axis=0)
            lowest[name][index] = risks[interior_minimum(risks)]
    return lowest


def report(figures: Path) -> None:
    table = Table(
        "Classical estimators",
        f"Each at its best setting. Interpolation should tend to {2 / 3 * NOISE**2:.2e}.",
        *("estimator", f"risk at n = {SIZES[-1]:,}", "exponent in n", "predicted"),
    )
    figure, (fits, rates) = _figures.panels(2)
    x, y = sample(np.random.default_rng(0), SIZES[0], pairs=1)
    fits.plot(x, y[:, 0], ".", color="grey", markersize=3)
    for name, risk in measure().items():
        fit, rate = ESTIMATORS[name]
        exponent = round(slope(SIZES, risk), 2) + 0.0  # never -0.00
        table.row(name, f"{risk[-1]:.2e}", f"{exponent:.2f}", f"{-rate:.2f}")
        predictions = fit(x, y[:, :1])
        width = 0.5 if fit is interpolation else 1.5
        fits.plot(GRID, predictions[_risks(predictions).argmin()], linewidth=width, label=name)
        rates.loglog(SIZES, risk, "o-", markersize=4)
    fits.plot(GRID, TARGET, "k--", label="target")
    fits.set(xlabel="x", ylabel="y", title=f"One sample of {SIZES[0]} rows")
    rates.set(xlabel="rows n", ylabel="excess risk", title="The mean over samples")
    _figures.plain_ticks(rates.xaxis)
    figure.legend(loc="outside right center", frameon=False)
    _figures.save(figure, figures / "classical.png")
