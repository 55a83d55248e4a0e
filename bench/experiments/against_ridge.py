"""Where stopping early beats ridge on real tables, when five folds tune each method."""

from pathlib import Path

import numpy as np

import kernelpath as kp
from common import data
from common.table import Table

from ._shared import Floats

ROWS, SPLITS = 2000, 10
NAMES = "pumadyn8nh", "kin8nm", "kin40k", "california", "protein", "bike", "flights", "santafe"
LABELS = {"gd": "GD", "nu": "nu = 1", "nesterov": "Nesterov, beta = 3"}
# A difference counts if it is over this many standard errors.
CLEAR = 2


def measure(split: data.Split) -> tuple[Floats, Floats]:
    """Each method's test RMSE over ridge's, and its iterations."""
    ridge, *models = (kp.KernelRegressor(method=own).fit(*split[:2]) for own in ("ridge", *LABELS))
    errors = np.array(
        [data.rmse(own.predict(split.X_test), split.y_test) for own in (ridge, *models)]
    )
    return errors[1:] / errors[0], np.array([own.n_iter_ for own in models], float)


def report(folder: Path | None) -> None:
    names = [name for name in NAMES if folder and (folder / f"{name}.npz").is_file()]
    if not (folder and names):
        print("\n## Against ridge\n\nSkipped: it needs a data folder (see --help).")
        return
    table = Table(
        "Against ridge",
        f"Percent more test RMSE than ridge, on {SPLITS} samples of {ROWS:,} rows, with its "
        "standard error. A clear gain is bold. The iterations are medians.",
        *("data", *LABELS.values(), "iterations"),
    )
    for name in names:
        runs = [measure(data.load(folder, name, ROWS, seed=seed)) for seed in range(SPLITS)]
        ratios, iterations = np.transpose(runs, (1, 2, 0))
        means, doubts = (
            100 * (ratios.mean(axis=1) - 1),
            100 * ratios.std(axis=1, ddof=1) / SPLITS**0.5,
        )
        cells = [
            ("**{}**" if mean < -CLEAR * doubt else "{}").format(f"{mean:+.1f} ± {doubt:.1f}")
            for mean, doubt in zip(means, doubts, strict=True)
        ]
        table.row(name, *cells, "; ".join(f"{own:,.0f}" for own in np.median(iterations, axis=1)))
