"""One look for every figure, and small files."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure
from PIL import Image


def panels(count: int, columns: int | None = None) -> tuple[Figure, list[Any]]:
    columns = columns or count
    rows = count // columns
    figure = Figure(figsize=(11, 3.7 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def plain_ticks(*axes: Any) -> None:
    """Label logarithmic axes at 1, 2 and 5, for ranges of a decade or two."""
    for axis in axes:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())


def power_law(ax: Any, x: Any, y: Any, exponent: float, **style: Any) -> None:
    """Draw a dashed line of the predicted slope through the middle of the measured points."""
    shape = np.asarray(x, float) ** exponent
    height = np.exp(np.log(y / shape).mean())
    ax.plot(x, height * shape, **{"color": "k", "linestyle": "--", "linewidth": 1} | style)


def save(figure: Figure, path: Path) -> None:
    """Write a PNG with a palette, which is a third of the size."""
    buffer = io.BytesIO()
    figure.savefig(buffer, dpi=100, format="png")
    image = Image.open(buffer).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    image.save(path, optimize=True)
    print(f"\nDrew {path}")
