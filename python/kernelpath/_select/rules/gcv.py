"""Generalised cross-validation: the lowest (RSS / n) / (1 - df / n)^2."""

from dataclasses import replace

import numpy as np

from ..judge import Choice, Judge
from .rule import Rule

# Near df = n, GCV's ratio is 0 / 0, and the probes' noise decides it.
HIGHEST_FREEDOM = 0.95


class GeneralisedCrossValidation(Rule):
    reads = ()

    def choose(self, judge: Judge) -> Choice:
        path = judge.path
        used = path.degrees_of_freedom[:, None] / path.samples
        training, slack = path.pooled(path.training_error), 1 - np.minimum(used, HIGHEST_FREEDOM)
        choice = judge.lowest(np.where(used <= HIGHEST_FREEDOM, training / slack**2, np.inf))
        # The noise variance is RSS / (n - df).
        scores = np.arange(training.shape[1])
        return replace(choice, noise=np.sqrt((training / slack)[choice.best[scores], scores]))
