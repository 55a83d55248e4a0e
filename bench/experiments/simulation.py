"""Figure 1 of Pagliana and Rosasco: risk against iteration, on a space of N points."""

from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

import kernelpath as kp
from common.table import Table

from . import _figures
from ._shared import (
    METHODS,
    Floats,
    Spectrum,
    iteration_grid,
    matching_iteration,
    noise_pairs,
    print_difference,
)

SMOOTHNESS = (0.1, 0.5, 2.0)
POINTS, ROWS, NOISE = 10_000, 100, 0.5
ITERATIONS = np.union1d(np.arange(1, 26), iteration_grid(2000, 90))


def sample_eigenfunctions(rng: np.random.Generator, N: int, n: int) -> Floats:
    """Draw n rows of sqrt(N) U, with replacement, for a Haar matrix U that is never formed.

    Any m of its rows are the Q of an N x m Gaussian, up to signs that no risk depends on.
    """
    distinct, rows = np.unique(rng.integers(N, size=n), return_inverse=True)
    Q = np.linalg.qr(rng.standard_normal((N, len(distinct))))[0]
    return np.asarray(np.sqrt(N) * Q.T[rows])


def make_targets(rng: np.random.Generator, N: int) -> tuple[Floats, Floats]:
    """Return the eigenvalues 1 / j, and for each r the coefficients of L^r g, where |g| = 1."""
    eigenvalues = 1 / np.arange(1.0, N + 1)
    g = rng.choice([-1, 1], N) * np.sqrt(eigenvalues / eigenvalues.sum())
    return eigenvalues, eigenvalues[:, None] ** np.array(SMOOTHNESS) * g[:, None]


def measure(
    N: int = POINTS, repetitions: int = 50, pairs: int = 8, library: ModuleType = kp
) -> dict[str, Floats]:
    """Return each method's risks, with the axes (smoothness, repetition, noise, iteration)."""
    rng = np.random.default_rng(0)
    eigenvalues, targets = make_targets(rng, N)
    f = np.repeat(targets, 2 * pairs, axis=1)
    shape = len(SMOOTHNESS), repetitions, 2 * pairs, len(ITERATIONS)
    risks = {name: np.empty(shape) for name in METHODS}
    for repetition in range(repetitions):
        problem = Spectrum(sample_eigenfunctions(rng, N, ROWS), eigenvalues)
        y = problem.phi @ f + np.tile(noise_pairs(rng, ROWS, pairs, NOISE), len(SMOOTHNESS))
        K = problem.gram()
        c = [method.solve(K, y, ITERATIONS, "bound", library) for method in METHODS.values()]
        for name, risk in zip(METHODS, problem.risk(np.array(c), f), strict=True):
            risks[name][:, repetition] = risk.T.reshape(len(SMOOTHNESS), 2 * pairs, -1)
    return risks


class Minimum(NamedTuple):
    risk: float
    error: float  # its standard error
    iteration: int


def minimum(risks: Floats) -> Minimum:
    """The lowest mean of risks (repetition, noise, iteration)."""
    best = risks.mean(axis=(0, 1)).argmin()
    values = risks[..., best].mean(axis=1)
    return Minimum(values.mean(), values.std(ddof=1) / len(values) ** 0.5, int(ITERATIONS[best]))


def report(figures: Path) -> None:
    risks = measure()
    table = Table(
        "Figure 1",
        "The lowest mean risk. The predicted iteration has the effective time of GD's best.",
        *("r", "method", "lowest risk", "at iteration", "predicted iteration"),
    )
    for index, r in enumerate(SMOOTHNESS):
        minima = {name: minimum(risks[name][index]) for name in METHODS}
        for name, (risk, error, t) in minima.items():
            table.row(
                *(f"{r:g}", METHODS[name].label, f"{risk:.4f} ± {error:.4f}", t),
                "-" if name == "gd" else matching_iteration(name, minima["gd"].iteration),
            )
    print_difference(risks, measure(library=kp.reference), "over every run and iteration")
    _draw(risks, figures / "simulation.png")


def _draw(risks: dict[str, Floats], path: Path) -> None:
    figure, axes = _figures.panels(len(SMOOTHNESS))
    for index, (ax, case) in enumerate(zip(axes, ("hard", "attainable", "easy"), strict=True)):
        for name, method in METHODS.items():
            own = risks[name][index]
            mean, spread = own.mean(axis=(0, 1)), own.std(axis=(0, 1))
            ax.loglog(ITERATIONS, mean, label=method.label)
            ax.fill_between(ITERATIONS, mean - spread, mean + spread, alpha=0.2, linewidth=0)
            ax.plot(ITERATIONS[mean.argmin()], mean.min(), "ko", markersize=5, zorder=3)
        ax.set(title=f"r = {SMOOTHNESS[index]:g} ({case})", xlabel="iteration")
        _figures.plain_ticks(ax.yaxis)
    axes[0].set_ylabel("excess risk")
    axes[0].legend(frameon=False)
    _figures.save(figure, path)
