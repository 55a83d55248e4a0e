"""Steps for one pass, from the target's smoothness and the kernel's spectrum.

`finite_horizon` and `rate` balance the two terms of Dieuleveut and Bach's bound for a constant
step with averaging. The other rules are the usual baselines: their rates are measured in
docs/reproduction.md, and their formulas have not been compared with the original papers.

`r` is the target's smoothness, and the kernel's eigenvalues fall as j^(-1 / alpha), with alpha in
(0, 1]. `base` is the largest safe step, 1 / max k(x, x). Each rule returns keyword arguments:

    kp.stochastic_approximation(K, y, **kp.steps.finite_horizon(len(y), r=0.75, alpha=0.5))
"""

from typing import Any

from ._validation import check_integer, check_number

__all__ = ["finite_horizon", "last_iterate", "online", "rate", "shrinking"]


def _checked(r: float, alpha: float) -> tuple[float, float]:
    """Averaging gains nothing from smoothness beyond r = 1."""
    r = check_number(r, "r", above=0)
    return min(r, 1.0), check_number(alpha, "alpha", above=0, at_most=1)


def _zeta(r: float, alpha: float) -> float:
    r, alpha = _checked(r, alpha)
    return max(0.0, 1 - 1 / (2 * r + alpha))


def _z(r: float) -> float:
    return 1 - 1 / (2 * check_number(r, "r", above=0) + 1)


def _constant(n: int, exponent: float, base: float) -> float:
    n = check_integer(n, "n", at_least=1)
    return float(check_number(base, "base", above=0) * n**-exponent)


def finite_horizon(n: int, *, r: float, alpha: float, base: float = 1.0) -> dict[str, Any]:
    """Average n rows at the constant step base n^-zeta.

    zeta = max(0, (2r + alpha - 1) / (2r + alpha)), where r counts as 1 at most.

    Examples
    --------
    >>> import kernelpath as kp
    >>> rule = kp.steps.finite_horizon(10_000, r=0.75, alpha=0.5)
    >>> round(rule["step"], 3), rule["decay"], rule["average"]
    (0.01, 0.0, True)
    """
    return {"step": _constant(n, _zeta(r, alpha), base), "decay": 0.0, "average": True}


def online(*, r: float, alpha: float, base: float = 1.0) -> dict[str, Any]:
    """Average with the step base i^-min(zeta, 1/2) at row i, for a stream of unknown length.

    Examples
    --------
    >>> import kernelpath as kp
    >>> kp.steps.online(r=0.75, alpha=0.5)
    {'step': 1.0, 'decay': 0.5, 'average': True}
    """
    base = check_number(base, "base", above=0)
    return {"step": base, "decay": min(_zeta(r, alpha), 0.5), "average": True}


def last_iterate(n: int, *, r: float, base: float = 1.0) -> dict[str, Any]:
    """No averaging, and the constant step base n^(-2r / (2r + 1)).

    Examples
    --------
    >>> import kernelpath as kp
    >>> rule = kp.steps.last_iterate(10_000, r=0.5)
    >>> round(rule["step"], 3), rule["decay"], rule["average"]
    (0.01, 0.0, False)
    """
    return {"step": _constant(n, _z(r), base), "decay": 0.0, "average": False}


def shrinking(*, r: float, base: float = 1.0) -> dict[str, Any]:
    """For `shrinking_approximation`: the decay is 2r / (2r + 1).

    Examples
    --------
    >>> import kernelpath as kp
    >>> kp.steps.shrinking(r=0.5)
    {'step': 1.0, 'decay': 0.5}
    """
    return {"step": check_number(base, "base", above=0), "decay": _z(r)}


def rate(*, r: float, alpha: float) -> float:
    """Return the p for which `finite_horizon` has an excess risk of order n^-p.

    Examples
    --------
    >>> import kernelpath as kp
    >>> kp.steps.rate(r=0.75, alpha=0.5)
    0.75
    """
    r, alpha = _checked(r, alpha)
    return 2 * r / max(2 * r + alpha, 1.0)
