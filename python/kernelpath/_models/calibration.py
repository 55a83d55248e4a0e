"""Probabilities for the squared loss: a rising curve takes its decision values to logits.

One curve for all the classes keeps their order, so the likeliest is the predicted one.
"""

import numpy as np

from .. import _core
from .._sketches.blocks import sample
from .._typing import Floats
from .._uncertainty.evidence import Misses

# These many decision values are plenty for a dozen slopes.
_MOST_VALUES = 50_000


def calibration_curves(misses: Misses, signs: Floats, *, is_multilabel: bool) -> Floats:
    """Knots and logits, of shape (curves, 2, knots): one for each label, or one for the classes.

    The evidence is the number of distinct rows. So it is the same in any unit of weight, and for a
    weight of 2 as for a copy.
    """
    most = max(_MOST_VALUES // signs.shape[1], 2000)
    taken, chances = sample(misses.weights, most, np.random.default_rng(0))
    Y = signs[misses.rows[taken]]
    values, weights = (
        Y - misses.values[taken],
        misses.weights[taken] / misses.weights.max() / chances,
    )
    rows = misses.distinct * len(np.unique(misses.rows))
    parts = [[j] for j in range(Y.shape[1])] if is_multilabel else [slice(None)]
    p = weights / weights.sum()
    return np.array([_core.calibration_curve(Y[:, own], values[:, own], p, rows) for own in parts])
