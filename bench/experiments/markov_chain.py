"""Dieuleveut's slides: with a constant step, the iterates of one pass are a Markov chain.

The last iterate keeps moving about the solution, at a distance of order sqrt(step), and the
average converges to it at the rate sigma^2 d / n.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import kernelpath as kp
from common.table import Table

from . import _figures
from ._shared import Floats, noise_pairs, slope

D, NOISE = 5, 1.0
STEPS = (0.002, 0.005, 0.01, 0.02, 0.05)
SIZES = (2_000, 4_000, 8_000, 16_000, 32_000)
STEP = 0.02  # for the risk against n


def run_chains(
    rng: np.random.Generator, n: int, step: float, average: bool, pairs: int, d: int = D
) -> tuple[Floats, Floats, Floats]:
    """Return the rows X, the solution theta, and a column of dual coefficients for each chain.

    X is uniform on the sphere of radius sqrt(d), so its covariance is the identity and the excess
    risk of the model X' c is its squared distance from theta.
    """
    X = rng.standard_normal((n, d))
    X *= np.sqrt(d) / np.linalg.norm(X, axis=1, keepdims=True)
    theta = np.full((d, 1), d**-0.5)
    y = X @ theta + noise_pairs(rng, n, pairs, NOISE)
    K = kp.Gram(X, kernel="linear")
    return X, theta, kp.stochastic_approximation(K, y, step=step, average=average)


def risk(n: int, step: float, average: bool, designs: int) -> float:
    rng = np.random.default_rng([n, round(1 / step)])
    runs = (run_chains(rng, n, step, average, pairs=16) for _ in range(designs))
    return float(np.mean([np.square(X.T @ c - theta).sum(axis=0) for X, theta, c in runs]))


def measure_spread(steps: Sequence[float] = STEPS, designs: int = 20) -> Floats:
    """The last iterate's RMS distance from the solution, once the start has shrunk by exp(-8)."""
    return np.sqrt([risk(round(8 / step), step, False, designs) for step in steps])


def measure_risk(average: bool, sizes: Sequence[int] = SIZES, designs: int = 10) -> Floats:
    return np.array([risk(n, STEP, average, designs) for n in sizes])


def stationary_risk(step: Any) -> Any:
    """The fixed point of v <- (1 - 2 step + step^2 d) v + step^2 sigma^2 d."""
    return step * NOISE**2 * D / (2 - step * D)


def averaged_risk(n: Any) -> Any:
    """The two terms of the slides' Theorem 1 at alpha = 0 and r = 1, for a unit covariance."""
    return NOISE**2 * D / n + 1 / (STEP * n) ** 2


def report(figures: Path) -> None:
    spread, expected_spread = measure_spread(), np.sqrt(stationary_risk(np.array(STEPS)))
    averaged, last = measure_risk(True), measure_risk(False)
    rate, plateau = NOISE**2 * D / np.array(SIZES), np.full(len(SIZES), stationary_risk(STEP))
    falling = slope(SIZES, averaged_risk(np.array(SIZES)))
    table = Table(
        "Constant steps",
        f"A linear model with d = {D} and sigma = {NOISE:g}. The risks are at the step {STEP}.",
        *("quantity", "measured", "predicted"),
    )
    for name, value, expected in [
        ("last iterate: exponent of its spread in the step", slope(STEPS, spread), 0.5),
        ("last iterate: spread over the stationary value", np.mean(spread / expected_spread), 1),
        ("last iterate: exponent of its risk in n", slope(SIZES, last), 0),
        ("average: exponent of its risk in n", slope(SIZES, averaged), falling),
        (f"average: risk over sigma^2 d / n, at n = {SIZES[-1]:,}", averaged[-1] / rate[-1], 1),
    ]:
        table.row(name, f"{value:.2f}", f"{expected:.2f}")

    figure, (walk, by_step, by_size) = _figures.panels(3)
    _draw_walk(walk)
    by_step.loglog(STEPS, spread, "o", label="last iterate")
    by_step.plot(STEPS, expected_spread, "k--", linewidth=1, label="stationary value")
    by_step.set(xlabel="step", ylabel="RMS distance from the solution")
    by_size.loglog(SIZES, last, "o", label="last iterate")
    by_size.plot(SIZES, averaged, "s", label="average")
    by_size.plot(SIZES, plateau, "k--", linewidth=1, label="stationary value")
    by_size.plot(SIZES, rate, "k:", label="$\\sigma^2 d / n$")
    by_size.set(xlabel="rows n", ylabel="excess risk")
    _figures.plain_ticks(by_step.xaxis, by_step.yaxis, by_size.xaxis)
    walk.legend(frameon=False)
    by_step.legend(frameon=False)
    by_size.legend(frameon=False, loc=(0.4, 0.52))
    _figures.save(figure, figures / "markov_chain.png")


def _draw_walk(ax: Any, n: int = 1_000) -> None:
    X, theta, c = run_chains(np.random.default_rng(0), n, STEP, False, pairs=1, d=2)
    iterates = np.vstack([np.zeros(2), np.cumsum(X * c[:, :1], axis=0)])
    averages = np.cumsum(iterates, axis=0) / np.arange(1, n + 2)[:, None]
    ax.plot(*iterates.T, linewidth=0.5, label="iterates")
    ax.plot(*averages.T, linewidth=2, label="their average")
    ax.plot(*theta, "k*", markersize=10, label="solution")
    ax.set(xlabel="$\\theta_1$", ylabel="$\\theta_2$")
