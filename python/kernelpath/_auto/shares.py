"""How much each finalist counts."""

import numpy as np
from scipy.special import softmax

from .._select.problem import power_of_two_scale
from .._typing import Floats
from .._uncertainty.evidence import Misses

# A model with a lower share is not worth its time in `predict`.
_LEAST_SHARE = 0.05


def shares_of(misses: list[Misses], signs: Floats | None) -> Floats:
    """The shares of the best two models, which sum to 1.

    With the `signs` of classes, a value that is more than right is no error.
    """
    values, p = np.array([own.values for own in misses]), misses[0].weights
    values, p = values / power_of_two_scale(values.reshape(-1, values.shape[2])), p / p.sum()
    if signs is not None:
        values = np.array([np.maximum(own.values * signs[own.rows], 0) for own in misses])
    else:  # each target counts alike
        values /= np.sqrt(p @ (values**2).mean(axis=0)) + 1e-300
    order, shares = np.argsort((values**2).sum(axis=2) @ p, kind="stable"), np.zeros(len(misses))
    if len(misses) > 1:
        shares[order[1]] = _second_share(values[order[0]], values[order[1]], p)
    shares[order[0]] = 1 - shares.sum()
    return shares


def _second_share(best: Floats, second: Floats, p: Floats) -> float:
    """The mean of the shares s in [0, 1], each as likely as the error of best - s gap makes it.

    The share with the least error is itself noisy, so on few rows this stays nearer to a half.
    """
    gap = best - second
    pulls, sizes = (best * gap).sum(axis=1), (gap**2).sum(axis=1)
    if (size := p @ sizes) < 1e-16:
        return 0
    least = p @ pulls / size
    deviation = np.linalg.norm(p * (pulls - least * sizes)) / size + 1e-6
    shares = np.linspace(0, 1, 1001)
    share = float(softmax(-(((shares - least) / deviation) ** 2) / 2) @ shares)
    return share if share >= _LEAST_SHARE else 0
