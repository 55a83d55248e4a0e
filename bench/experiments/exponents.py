"""Theorem 2 of Pagliana and Rosasco: how the best iteration and its risk scale with n."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import kernelpath as kp
from common.table import Table

from . import _figures
from ._shared import METHODS, Floats, Spectrum, interior_minimum, iteration_grid, noise_pairs, slope

SIZES = (64, 128, 256, 512, 1024)
TERMS, NOISE = 300, 0.5
# The eigenvalues are j^-gamma, and the target's coefficients are ±j^-(gamma r + 1/2).
GAMMA, R = 2.0, 0.5


class Best(NamedTuple):
    """For each n."""

    iteration: Floats
    risk: Floats


def measure(sizes: Sequence[int] = SIZES, designs: int = 20, pairs: int = 8) -> dict[str, Best]:
    rng = np.random.default_rng(0)
    j = np.arange(1.0, TERMS + 1)
    f = (rng.choice([-1, 1], TERMS) * j ** -(GAMMA * R + 0.5))[:, None]
    grids = {name: iteration_grid(2000 if name == "gd" else 150, 40) for name in METHODS}
    found: dict[str, list[tuple[float, float]]] = {name: [] for name in METHODS}
    for n in sizes:
        risks = {name: np.zeros(len(t)) for name, t in grids.items()}
        for _ in range(designs):
            problem = Spectrum(np.sqrt(2) * np.cos(np.pi * rng.random((n, 1)) * j), j**-GAMMA)
            K, y = problem.gram(), problem.phi @ f + noise_pairs(rng, n, pairs, NOISE)
            for name, method in METHODS.items():
                c = method.solve(K, y, grids[name], step="bound")
                risks[name] += problem.risk(c, f).mean(axis=1) / designs
        for name in METHODS:
            found[name].append(_vertex(grids[name], risks[name]))
    return {name: Best(*np.transpose(minima)) for name, minima in found.items()}


def _vertex(t: Any, risk: Floats) -> tuple[float, float]:
    """The minimum between the grid's points, from a parabola in log t through the lowest three."""
    best = interior_minimum(risk)
    a, b, c = np.polyfit(np.log(t[best - 1 : best + 2]), risk[best - 1 : best + 2], 2)
    return np.exp(-b / (2 * a)), c - b**2 / (4 * a)


def predicted(method: str) -> tuple[float, float]:
    """The exponents of the best iteration and of its risk."""
    times = [kp.filters.stopping_time(method, n, r=R, gamma=GAMMA) for n in SIZES]
    rates = [kp.filters.learning_rate(n, r=R, gamma=GAMMA) for n in SIZES]
    return slope(SIZES, times), slope(SIZES, rates)


def report(figures: Path) -> None:
    table = Table(
        "Theorem 2",
        f"Exponents of n, from {SIZES[0]} to {SIZES[-1]:,} rows.",
        *("method", "best iteration", "predicted", "its risk", "predicted"),
    )
    figure, axes = _figures.panels(2)
    for (name, best), marker in zip(measure().items(), "osx", strict=True):
        cells = []
        for ax, values, exponent in zip(axes, best, predicted(name), strict=True):
            cells += [f"{slope(SIZES, values):.2f}", f"{exponent:.2f}"]
            ax.loglog(SIZES, values, marker, fillstyle="none", label=METHODS[name].label)
            _figures.power_law(ax, SIZES, values, exponent, color=ax.lines[-1].get_color())
        table.row(METHODS[name].label, *cells)
    for ax, label in zip(axes, ("best iteration", "excess risk there"), strict=True):
        ax.set(xlabel="rows n", ylabel=label)
        _figures.plain_ticks(ax.xaxis, ax.yaxis)
    axes[1].legend(frameon=False, title="dashed: the predicted slope")
    _figures.save(figure, figures / "exponents.png")
