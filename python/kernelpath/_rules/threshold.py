"""Rules that stop where a bound set by the noise level is crossed."""

from abc import abstractmethod

import numpy as np

from .._typing import Floats
from .gcv import GeneralisedCrossValidation
from .rule import Evidence, Rule, Verdict


class ThresholdRule(Rule):
    """Without `noise_std`, the noise is estimated from the residuals of GCV's choice."""

    compares = False

    # Whether the choice is the first candidate across the bound, or the last one before it.
    stops_before = False

    @abstractmethod
    def ratio(self, evidence: Evidence, noise: float) -> Floats:
        """For each row, a number that reaches 1 at the bound."""

    def decide(self, evidence: Evidence) -> Verdict:
        if self.noise_std is None:
            estimate = GeneralisedCrossValidation().decide(evidence)
            noise, noise_is_known = estimate.noise or 0.0, estimate.reason is not None
        else:
            noise, noise_is_known = self.noise_std / evidence.scale, True

        ratios = self.ratio(evidence, noise)
        crossed = np.flatnonzero((ratios >= 1) & evidence.visible)
        row = int(np.flatnonzero(evidence.exact).max(initial=0))
        reason = "precision" if evidence.complete and evidence.exact.all() else None
        if len(crossed):
            row = max(int(crossed[0]) - self.stops_before, 0)
            reason = "threshold" if evidence.exact[row] else None
        elif evidence.negligible[row]:
            reason = "negligible"
        return Verdict(row, reason if noise_is_known else None, ratios, noise)
