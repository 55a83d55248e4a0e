"""Nesterov's qualification as a function of beta, which Pagliana and Rosasco leave open.

The qualification is the largest q for which |r_t(s)| (s t^2)^q stays bounded. So it is the power
at which the peaks of |r_t(s)| fall with s t^2, where s is small.
"""

from pathlib import Path

import numpy as np
from scipy.signal import find_peaks

import kernelpath as kp
from common.table import Table

from . import _figures
from ._shared import Floats, slope

BETAS = (1, 2, 3, 4, 5, 7, 9)
NUS = (0.5, 1, 2)  # the control: the nu-method's qualification is known to be nu
EIGENVALUE = 1e-8
ITERATIONS = np.arange(5_000, 1_200_001, 500)
SCALED_TIME = EIGENVALUE * ITERATIONS**2.0
FIRST_PEAK = 30**2  # the power law sets in after some oscillations


def residual(method: str, **parameter: float) -> Floats:
    return np.abs(kp.filters.r(method, EIGENVALUE, ITERATIONS, **parameter))


def measure(method: str, **parameter: float) -> float:
    values = residual(method, **parameter)
    peaks = find_peaks(values)[0]
    peaks = peaks[SCALED_TIME[peaks] > FIRST_PEAK]
    return -slope(SCALED_TIME[peaks], values[peaks])


def predicted(beta: float) -> float:
    """r_t is a Gegenbauer polynomial of order l = (beta + 1) / 2, which falls as (t sqrt s)^-l."""
    return (beta + 1) / 4


def report(figures: Path) -> None:
    table = Table(
        "Qualification",
        "The power at which the peaks of the residual fall.",
        *("method", "measured", "predicted", "the paper proves"),
    )
    for nu in NUS:
        table.row(f"nu = {nu:g}", f"{measure('nu', nu=nu):.3f}", f"{nu:g}", f"{nu:g}")
    measured = [measure("nesterov", beta=beta) for beta in BETAS]
    proved = kp.filters.constants("nesterov").qualification
    for beta, q in zip(BETAS, measured, strict=True):
        table.row(
            f"Nesterov, beta = {beta}", f"{q:.3f}", f"{predicted(beta):g}", f"at least {proved}"
        )

    figure, (curves, line) = _figures.panels(2)
    for beta in (1, 3, 7):
        curves.loglog(SCALED_TIME, residual("nesterov", beta=beta), lw=1, label=f"beta = {beta}")
    curves.set(xlabel="$s\\,t^2$", ylabel="Nesterov's residual $|r_t(s)|$", ylim=(1e-8, 2))
    line.plot(BETAS, measured, "o", label="measured")
    line.plot(BETAS, [predicted(beta) for beta in BETAS], "k--", lw=1, label="(beta + 1) / 4")
    line.axhline(proved, color="grey", linestyle=":", label="the paper's lower bound")
    line.set(xlabel="beta", ylabel="qualification", ylim=(0, None))
    curves.legend(frameon=False)
    line.legend(frameon=False)
    _figures.save(figure, figures / "qualification.png")
