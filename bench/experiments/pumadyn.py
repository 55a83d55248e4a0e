"""Figure 2 of Pagliana and Rosasco: test error against iteration, on pumadyn8nh."""

from pathlib import Path
from typing import Any

import numpy as np

import kernelpath as kp
from common import data
from common.table import Table

from . import _figures
from ._shared import METHODS, Floats, iteration_grid, matching_iteration

NAME, ROWS = "pumadyn8nh", 4_096
ITERATIONS = np.union1d(np.arange(1, 101), iteration_grid(300, 100))
KERNELS: dict[str, dict[str, Any]] = {
    "Gaussian, sigma = 1.2": {"kernel": "rbf", "gamma": 1 / (2 * 1.2**2)},
    "polynomial, degree 9": {"kernel": "poly", "gamma": 1 / 8, "degree": 9},
}
# The paper prints no numbers. These are a separate NumPy implementation's, in the order above.
REFERENCE = {"gd": (0.598, 0.657), "nu": (0.599, 0.665), "nesterov": (0.598, 0.661)}


def measure(
    split: data.Split, kernel: dict[str, Any], iterations: Any = ITERATIONS
) -> dict[str, Floats]:
    """Return each method's test RMSE at those iterations."""
    K, K_test = kp.Gram(split.X, **kernel), kp.Gram(split.X_test, split.X, **kernel)
    errors = {}
    for name, method in METHODS.items():
        predictions = K_test @ method.solve(K, split.y, iterations).T
        errors[name] = np.array([data.rmse(column, split.y_test) for column in predictions.T])
    return errors


def report(figures: Path, folder: Path | None) -> None:
    if folder is None or not (folder / f"{NAME}.npz").is_file():
        print(f"\n## Figure 2\n\nSkipped: it needs a data folder with {NAME}.npz (see --help).")
        return
    split = data.load(folder, NAME, ROWS)
    table = Table(
        "Figure 2",
        "The lowest test RMSE. The predicted iteration has the effective time of GD's best.",
        *("kernel", "method", "RMSE", "reference", "at", "predicted"),
    )
    figure, axes = _figures.panels(len(KERNELS))
    for column, (title, kernel) in enumerate(KERNELS.items()):
        ax, errors = axes[column], measure(split, kernel)
        best = {name: ITERATIONS[curve.argmin()] for name, curve in errors.items()}
        for name, curve in errors.items():
            table.row(
                *(title, METHODS[name].label, f"{curve.min():.3f}", REFERENCE[name][column]),
                *(best[name], "-" if name == "gd" else matching_iteration(name, best["gd"])),
            )
            ax.semilogx(ITERATIONS, curve, label=METHODS[name].label)
            ax.plot(best[name], curve.min(), "ko", markersize=5, zorder=3)
        ax.set(title=title, xlabel="iteration", ylabel="test RMSE", ylim=(0.55, 1.05))
        _figures.plain_ticks(ax.xaxis)
    axes[0].legend(frameon=False)
    _figures.save(figure, figures / "pumadyn.png")
