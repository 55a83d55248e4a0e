"""Rules that stop where a bound set by the noise level is crossed."""

from abc import abstractmethod
from dataclasses import replace

from ..._typing import Floats
from ..judge import Choice, Judge
from ..path import Path
from .gcv import GeneralisedCrossValidation
from .rule import Rule


class ThresholdRule(Rule):
    """Without `noise_std`, the noise is estimated from the residuals of GCV's choice."""

    compares = False

    # Whether the choice is the first candidate across the bound, or the last one before it.
    stops_before = False

    @abstractmethod
    def ratio(self, path: Path, noise: Floats) -> Floats:
        """For each row and score, a number that reaches 1 at the bound."""

    def choose(self, judge: Judge) -> Choice:
        if self.noise_std is not None:
            return self._at(judge, self.noise_std / judge.path.scale)
        estimate = GeneralisedCrossValidation(self.methods).choose(judge)
        assert estimate.noise is not None
        choice = self._at(judge, estimate.noise)
        pairs = zip(estimate.reasons, choice.reasons, strict=True)
        return replace(choice, reasons=[known and reason for known, reason in pairs])

    def _at(self, judge: Judge, noise: Floats) -> Choice:
        choice = judge.first_past(self.ratio(judge.path, noise), before=self.stops_before)
        return replace(choice, noise=noise)
