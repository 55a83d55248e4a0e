"""The methods as spectral filters, after Pagliana and Rosasco (2019).

After t iterations, a method has fitted the share `sigma * g_t(sigma)` of the target's component on
an eigenvector of K / n with the eigenvalue sigma, and left the residual `r_t(sigma)`.

Every function takes the method's name ("gd", "heavy_ball", "nu" or "nesterov"), and as keywords
its `step` and its own parameter: `momentum`, `nu` or `beta`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._methods import METHODS, Method
from ._typing import Floats
from ._validation import check_choice, check_integer, check_number

__all__ = [
    "Constants",
    "constants",
    "effective_dimension",
    "effective_time",
    "g",
    "learning_rate",
    "r",
    "stopping_time",
]


class Constants(NamedTuple):
    """With lambda = t^-power: |g_t| <= E / lambda, |r_t| <= F_0, and for q up to the
    qualification, |r_t(sigma)| sigma^q is of order lambda^q.

    Examples
    --------
    >>> import kernelpath as kp
    >>> constants = kp.filters.constants("nu", nu=2.0)
    >>> constants.qualification, constants.power
    (2.0, 2)
    """

    E: float
    F_0: float
    qualification: float
    power: int


def _method(name: str, given: dict[str, float]) -> Method:
    check_choice(name, "method", [known for known in METHODS if known != "ridge"])
    defaults = {"momentum": 0.9, "nu": 1.0, "beta": 3.0}
    for key in given:
        check_choice(key, "parameter", defaults)
    return Method.checked(name, **defaults | given)


def _iterations(t: Any) -> Floats:
    values = [check_integer(one, "t", at_least=0) for one in np.ravel(t).tolist()]
    return np.array(values, float).reshape(np.shape(t))


def _non_negative(values: Any, name: str) -> Floats:
    array = np.asarray(values, dtype=float)
    if not np.isfinite(array).all() or (array < -1e-6 * np.abs(array).max(initial=0)).any():
        raise ValueError(f"{name} must be finite and not negative")
    return np.asarray(np.maximum(array, 0))


def g(method: str, sigma: Any, t: Any, *, step: float = 1.0, **parameter: float) -> Floats:
    """Return the filter g_t(sigma), with the shape of t followed by the shape of sigma.

    Examples
    --------
    >>> import kernelpath as kp
    >>> kp.filters.g("gd", 0.5, [1, 2, 100]).round(3).tolist()  # it tends to 1 / sigma
    [1.0, 1.5, 2.0]
    """
    schedule, step = _method(method, parameter).schedule, check_number(step, "step", above=0)
    assert schedule is not None
    sigma, t = _non_negative(sigma, "sigma"), _iterations(t)
    distinct, index = np.unique(t.ravel(), return_inverse=True)
    values = _core.Filter(schedule, step).values(sigma.ravel(), distinct)
    if not np.isfinite(values).all():
        raise ValueError(f"the filter overflows: step={step:g} is too large for sigma")
    return values.T[index].reshape(t.shape + sigma.shape)[()]


def r(method: str, sigma: Any, t: Any, *, step: float = 1.0, **parameter: float) -> Floats:
    """Return the residual polynomial r_t(sigma) = 1 - sigma g_t(sigma).

    Examples
    --------
    >>> import kernelpath as kp
    >>> kp.filters.r("gd", [0.1, 0.5], 2).round(3).tolist()  # (1 - sigma)^2
    [0.81, 0.25]
    """
    return 1 - _non_negative(sigma, "sigma") * g(method, sigma, t, step=step, **parameter)


def effective_time(method: str, t: Any, *, step: float = 1.0, **parameter: float) -> Floats:
    """Return g_t(0). Ridge on K / n with the strength lambda has the effective time 1 / lambda.

    Examples
    --------
    >>> import kernelpath as kp
    >>> kp.filters.effective_time("gd", [10, 100]).round().tolist()
    [10.0, 100.0]
    >>> kp.filters.effective_time("nu", [10, 100]).round().tolist()  # it grows as t^2
    [48.0, 4080.0]
    """
    step = check_number(step, "step", above=0)
    return _method(method, parameter).effective_time(_iterations(t), step, 1.0)[()]


def constants(method: str, *, step: float = 1.0, **parameter: float) -> Constants:
    """Return the constants of the paper's Propositions 1 to 3, for step * sigma <= 1.

    Nesterov's qualification is the proved 1/2; (beta + 1) / 4 is what one measures. The paper
    does not cover constant momentum, whose |r_t| can exceed 1.

    Examples
    --------
    >>> import kernelpath as kp
    >>> kp.filters.constants("gd")
    Constants(E=1.0, F_0=1.0, qualification=inf, power=1)
    """
    step = check_number(step, "step", above=0)
    check_choice(method, "method", ("gd", "nu", "nesterov"))
    own = _method(method, parameter).parameter
    if method == "gd":
        return Constants(step, 1.0, math.inf, 1)
    return Constants(2 * step, 1.0, own if method == "nu" else 0.5, 2)


def effective_dimension(eigenvalues: Any, regularisation: Any) -> Floats:
    """Return N(lambda) = sum_i l_i / (l_i + lambda), for the eigenvalues l_i of K / n.

    Examples
    --------
    >>> import kernelpath as kp
    >>> round(float(kp.filters.effective_dimension([1.0, 0.1, 0.01], 0.1)), 2)
    1.5
    """
    values = _non_negative(eigenvalues, "eigenvalues").ravel()
    strengths = _non_negative(regularisation, "regularisation")
    if not strengths.all():
        raise ValueError("regularisation must be above 0")
    return np.asarray((values / (values + strengths[..., None])).sum(axis=-1))[()]


def _exponent(r: float, gamma: float) -> float:
    r, gamma = check_number(r, "r", above=0), check_number(gamma, "gamma", at_least=1)
    return gamma / (2 * gamma * r + 1)


def stopping_time(method: str, n: int, *, r: float = 0.5, gamma: float = 1.0) -> float:
    """Return Theorem 2's order of the best iteration. The defaults give Theorem 1.

    `r` is the target's smoothness, and the eigenvalues fall as i^-gamma. The order is
    n^(gamma / (2 gamma r + 1)) for GD and its square root with acceleration.

    Examples
    --------
    >>> import kernelpath as kp
    >>> [round(kp.filters.stopping_time(method, 10_000)) for method in ("gd", "nu")]
    [100, 10]
    """
    n = check_integer(n, "n", at_least=1)
    return float(n ** (_exponent(r, gamma) / constants(method).power))


def learning_rate(n: int, *, r: float = 0.5, gamma: float = 1.0) -> float:
    """Return Theorem 2's order of the risk at that time, n^(-2 gamma r / (2 gamma r + 1)).

    Examples
    --------
    >>> import kernelpath as kp
    >>> round(kp.filters.learning_rate(10_000), 3)  # 1 / sqrt(n)
    0.01
    """
    return float(check_integer(n, "n", at_least=1) ** (-2 * _exponent(r, gamma) * r))
