"""Probabilities for the squared loss: its decision values, times a sharpness, are taken as logits.

One positive factor for all the classes keeps their order, so the likeliest is the predicted one.
"""

import numpy as np

from .. import _core
from .._sketches.blocks import sample
from .._typing import Floats
from .._uncertainty.evidence import Misses

# These many decision values give the one number to about 2%.
_MOST_VALUES = 50_000

_MOST_ROWS = 1e9


def sharpness(misses: Misses, signs: Floats, *, is_multilabel: bool) -> Floats:
    """With the lowest log loss on the held-out rows: one for each label, or one for all classes."""
    most = max(_MOST_VALUES // signs.shape[1], 2000)
    taken, chances = sample(misses.weights, most, np.random.default_rng(0))
    Y = signs[misses.rows[taken]]
    values, weights = (
        Y - misses.values[taken],
        misses.weights[taken] / misses.weights.max() / chances,
    )
    # Weights count as repeats, unless they are too small for that.
    own = misses.weights[np.unique(misses.rows, return_index=True)[1]]
    rows = min(max(own.sum(), np.count_nonzero(own)), _MOST_ROWS)
    parts = [[j] for j in range(Y.shape[1])] if is_multilabel else [slice(None)]
    p = weights / weights.sum()
    return np.array([_core.best_sharpness(Y[:, own], values[:, own], p, rows) for own in parts])
