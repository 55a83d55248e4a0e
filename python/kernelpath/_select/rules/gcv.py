"""Generalised cross-validation: the lowest (RSS / n) / (1 - df / n)^2."""

from dataclasses import replace

import numpy as np

from ..constants import HIGHEST_FREEDOM
from ..judge import Choice, Judge
from .rule import Rule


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
