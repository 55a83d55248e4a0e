"""Figure 2 of Pagliana and Rosasco: test error against iteration, on pumadyn8nh."""

from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import kernelpath as kp
from common import data
from common.table import Table

from . import _figures
from ._shared import METHODS, Floats, gram, iteration_grid, matching_iteration, print_difference

NAME, ROWS = "pumadyn8nh", 4_096
ITERATIONS = np.union1d(np.arange(1, 101), iteration_grid(300, 100))
KERNELS: dict[str, dict[str, Any]] = {
    "Gaussian, width 1.2": {"kernel": "rbf", "gamma": 1 / (2 * 1.2**2)},
    "polynomial, degree 9": {"kernel": "poly", "gamma": 1 / 8, "degree": 9},
}


def measure(
    split: data.Split,
    kernel: dict[str, Any],
    iterations: Any = ITERATIONS,
    library: ModuleType = kp,
) -> dict[str, Floats]:
    """Return each method's test RMSE at those iterations."""
    K = gram(library, split.X, **kernel)
    c = np.vstack([own.solve(K, split.y, iterations, "auto", library) for own in METHODS.values()])
    predictions = gram(library, split.X_test, split.X, **kernel) @ c.T
    errors = np.array([data.rmse(column, split.y_test) for column in predictions.T])
    return dict(zip(METHODS, errors.reshape(len(METHODS), -1), strict=True))


def report(figures: Path, folder: Path | None) -> None:
    if folder is None or not (folder / f"{NAME}.npz").is_file():
        print(f"\n## Figure 2\n\nSkipped: it needs a data folder with {NAME}.npz (see --help).")
        return
    split = data.load(folder, NAME, ROWS)
    table = Table(
        "Figure 2",
        "The lowest test RMSE. The predicted iteration has the effective time of GD's best.",
        *("kernel", "method", "lowest test RMSE", "at iteration", "predicted iteration"),
    )
    figure, axes = _figures.panels(len(KERNELS))
    runs = {title: measure(split, kernel) for title, kernel in KERNELS.items()}
    for ax, (title, errors) in zip(axes, runs.items(), strict=True):
        best = {name: ITERATIONS[curve.argmin()] for name, curve in errors.items()}
        for name, curve in errors.items():
            table.row(
                *(title, METHODS[name].label, f"{curve.min():.3f}", best[name]),
                "-" if name == "gd" else matching_iteration(name, best["gd"]),
            )
            ax.semilogx(ITERATIONS, curve, label=METHODS[name].label)
            ax.plot(best[name], curve.min(), "ko", markersize=5, zorder=3)
        ax.set(title=title, xlabel="iteration", ylabel="test RMSE", ylim=(0.55, 1.05))
        _figures.plain_ticks(ax.xaxis)
    for title, errors in runs.items():
        print_difference(
            errors, measure(split, KERNELS[title], library=kp.reference), f"for {title}"
        )
    axes[0].legend(frameon=False)
    _figures.save(figure, figures / "pumadyn.png")
