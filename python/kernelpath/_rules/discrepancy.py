"""Morozov's discrepancy principle: the first candidate with RSS / n <= noise^2."""

import numpy as np

from .._typing import Floats
from .rule import Evidence
from .threshold import ThresholdRule


class Discrepancy(ThresholdRule):
    def ratio(self, evidence: Evidence, noise: float) -> Floats:
        tiny = np.finfo(float).tiny ** 0.5
        return np.asarray((noise**2 + tiny) / (evidence.training_error + tiny))
