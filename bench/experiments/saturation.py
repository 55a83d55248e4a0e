"""Past its qualification, a method stops gaining in full from a smoother target."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import kernelpath as kp
from common.table import Table

from . import _figures
from ._shared import Floats, iteration_grid, slope

SMOOTHNESS = np.arange(1, 9) / 4


class Case(NamedTuple):
    method: str
    parameter: dict[str, float]
    qualification: float


CASES = {
    "GD": Case("gd", {}, np.inf),
    "nu = 1": Case("nu", {"nu": 1.0}, 1.0),
    "Nesterov, beta = 3": Case("nesterov", {"beta": 3.0}, 1.0),
    "nu = 1/2": Case("nu", {"nu": 0.5}, 0.5),
    "Nesterov, beta = 1": Case("nesterov", {"beta": 1.0}, 0.5),
}


def bias(case: Case, t: Any, r: Any) -> tuple[Floats, Floats]:
    """Return effective times, and the risks (time, r) there with unlimited data and no noise.

    The target is L^r g, where g has the same weight in every decade of the spectrum.
    """
    eigenvalues = np.geomspace(1e-13, 1, 20_000)
    residuals = kp.filters.r(case.method, eigenvalues, t, **case.parameter)
    risks = residuals**2 @ eigenvalues[:, None] ** (2 * np.asarray(r)) / len(eigenvalues)
    return kp.filters.effective_time(case.method, t, **case.parameter), risks


def measure(case: Case) -> Floats:
    """Return e for each smoothness, where the bias falls as (effective time)^(-2 e)."""
    first, last = (10**4, 10**6) if case.method == "gd" else (300, 3000)
    t = np.geomspace(first, last, 9).astype(int)
    times, risks = bias(case, t, SMOOTHNESS)
    return np.array([-slope(times, risk) / 2 for risk in risks.T])


def predicted(case: Case, r: Any) -> Any:
    """Nesterov's residual has a factor (1 - s)^(t/2), so it keeps half of any further gain."""
    q = case.qualification
    return np.minimum(r, (r + q) / 2 if case.method == "nesterov" else q)


def report(figures: Path) -> None:
    shown = np.isin(SMOOTHNESS, (0.25, 0.5, 1, 1.5, 2))
    table = Table(
        "Saturation",
        "The bias falls as (effective time)^(-2e). Measured e, with the predicted in brackets.",
        *("method", *(f"r = {r:g}" for r in SMOOTHNESS[shown])),
    )
    figure, (curves, knees) = _figures.panels(2)
    for (label, case), marker in zip(CASES.items(), "osxsx", strict=True):
        measured, expected = measure(case), predicted(case, SMOOTHNESS)
        pairs = zip(measured[shown], expected[shown], strict=True)
        table.row(label, *(f"{value:.2f} ({theory:.2f})" for value, theory in pairs))
        curves.loglog(
            *bias(case, iteration_grid(10**5 if case.method == "gd" else 1000, 40), [2.0])
        )
        (points,) = knees.plot(SMOOTHNESS, measured, marker, fillstyle="none", label=label)
        knees.plot(SMOOTHNESS, expected, "--", linewidth=1, color=points.get_color())
    curves.set(xlabel="effective time", ylabel="bias", title="A smooth target, r = 2")
    curves.set_xlim(1, 1e5)
    knees.set(xlabel="smoothness r", ylabel="exponent e", title="Measured and predicted (dashed)")
    knees.legend(frameon=False)
    _figures.save(figure, figures / "saturation.png")
