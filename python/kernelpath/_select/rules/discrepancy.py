"""Morozov's discrepancy principle: the first candidate with RSS / n <= noise^2."""

import numpy as np

from ..._typing import Floats
from ..path import Path
from .threshold import ThresholdRule


class Discrepancy(ThresholdRule):
    reads = ("noise_std",)

    def ratio(self, path: Path, noise: Floats) -> Floats:
        tiny = np.finfo(float).tiny ** 0.5
        return np.asarray((noise**2 + tiny) / (path.pooled(path.training_error) + tiny))
