"""The slides' rates for one averaged pass, and their two baselines, on periodic splines.

x is uniform on [0, 1], the kernel is the spline of order m, and the target is the Bernoulli
polynomial B_k. Both are diagonal in the Fourier basis, which gives alpha, r and the exact risk.
"""

from collections.abc import Callable, Sequence
from math import comb, factorial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bernoulli

import kernelpath as kp
from common.table import Table

from . import _figures
from ._shared import Floats, gram, print_difference, slope

SIZES = (1_000, 1_778, 3_162, 5_623, 10_000)
NOISE = 0.1
DRAWS = 31  # a last iterate's variance lies in a few directions, so it takes many to average


def bernoulli_polynomial(k: int, x: Any) -> Any:
    return np.polyval([comb(k, j) * number for j, number in enumerate(bernoulli(k))], x)


class Case(NamedTuple):
    m: int
    k: int

    @property
    def alpha(self) -> float:
        return 1 / (2 * self.m)

    @property
    def r(self) -> float:
        return (2 * self.k - 1) / (4 * self.m)

    def risk(self, x: Floats, c: Floats) -> float:
        """The expected squared L2 error of a linear method, from its fit c[:, 0] to the target
        and its fits c[:, 1:] to pure noise. Order 2m's kernel holds order m's L2 inner products.
        """
        m, k = self
        norms = (c * (kp.Gram(x, kernel="spline", degree=2 * m, storage="free") @ c)).sum(axis=0)
        images = (
            (-1) ** m * factorial(k) / factorial(2 * m + k) * bernoulli_polynomial(2 * m + k, x)
        )
        target_norm = factorial(k) ** 2 * abs(bernoulli(2 * k)[-1]) / factorial(2 * k)
        return float(norms[0] - 2 * c[:, 0] @ images[:, 0] + target_norm + norms[1:].mean())


class Schedule(NamedTuple):
    function: str  # its name in both `kp` and `kp.reference`
    steps: Callable[[int, Case, float], dict[str, Any]]  # from n and the largest safe step
    rate: Callable[[Case], float]

    def solve(self, K: Any, y: Floats, case: Case, library: ModuleType = kp) -> Floats:
        steps = self.steps(len(y), case, 1 / K.diagonal().max())
        return np.asarray(getattr(library, self.function)(K, y, **steps))


def _baseline_rate(case: Case) -> float:
    return 2 * case.r / (2 * case.r + 1)


SCHEDULES = {
    "finite horizon": Schedule(
        "stochastic_approximation",
        lambda n, case, base: kp.steps.finite_horizon(n, r=case.r, alpha=case.alpha, base=base),
        lambda case: kp.steps.rate(r=case.r, alpha=case.alpha),
    ),
    "online": Schedule(
        "stochastic_approximation",
        lambda n, case, base: kp.steps.online(r=case.r, alpha=case.alpha, base=base),
        lambda case: kp.steps.rate(r=min(case.r, 1 - case.alpha / 2), alpha=case.alpha),
    ),
    "last iterate": Schedule(
        "stochastic_approximation",
        lambda n, case, base: kp.steps.last_iterate(n, r=case.r, base=base),
        _baseline_rate,
    ),
    "shrinking": Schedule(
        "shrinking_approximation",
        lambda n, case, base: kp.steps.shrinking(r=case.r, base=base),
        _baseline_rate,
    ),
}
CASES = (Case(1, 2), Case(2, 2), Case(1, 3), Case(2, 1))


def measure(
    case: Case, sizes: Sequence[int] = SIZES, rows: int = 100_000, library: ModuleType = kp
) -> dict[str, Floats]:
    """Return each schedule's mean risk at each n, over rows / n designs."""
    rng = np.random.default_rng(case)
    risks = {name: np.zeros(len(sizes)) for name in SCHEDULES}
    for index, n in enumerate(sizes):
        designs = rows // n
        for _ in range(designs):
            x = rng.random((n, 1))
            y = np.hstack([bernoulli_polynomial(case.k, x), rng.normal(0, NOISE, (n, DRAWS))])
            K = gram(library, x, kernel="spline", degree=case.m, storage="free")
            for name, schedule in SCHEDULES.items():
                risks[name][index] += case.risk(x, schedule.solve(K, y, case, library)) / designs
    return risks


def report(figures: Path) -> None:
    table = Table(
        "Splines",
        "The risk's exponent in n: measured (predicted as n grows).",
        *("m, k", "r, alpha", *SCHEDULES),
    )
    figure, axes = _figures.panels(len(CASES), columns=2)
    for ax, case in zip(axes, CASES, strict=True):
        cells = []
        for (name, risk), marker in zip(measure(case).items(), "osx+", strict=True):
            predicted = -SCHEDULES[name].rate(case)
            cells.append(f"{slope(SIZES, risk):.2f} ({predicted:.2f})")
            (points,) = ax.loglog(SIZES, risk, marker, fillstyle="none", label=name)
            _figures.power_law(ax, SIZES, risk, predicted, color=points.get_color())
        table.row(f"{case.m}, {case.k}", f"{case.r:g}, {case.alpha:g}", *cells)
        title = f"m = {case.m}, k = {case.k}: r = {case.r:g}, alpha = {case.alpha:g}"
        ax.set(title=title, xlabel="rows n", ylabel="excess risk")
        _figures.plain_ticks(ax.xaxis, ax.yaxis)
    n = SIZES[0]  # `kp.reference` holds the whole matrix, and loops over its rows in Python
    for case in CASES:
        own, reference = (measure(case, [n], 10 * n, library) for library in (kp, kp.reference))
        print_difference(own, reference, f"for m = {case.m}, k = {case.k} and n = {n:,}")
    handles, title = axes[0].get_legend_handles_labels()[0], "dashed: the predicted slope"
    figure.legend(handles=handles, loc="outside lower center", ncols=4, title=title, frameon=False)
    _figures.save(figure, figures / "splines.png")
