"""The lowest error on held-out rows: folds, or a validation set."""

from dataclasses import dataclass

from ..judge import Choice, Judge
from ..likelihood import RidgeLikelihood
from .rule import Rule


class Validation(Rule):
    validates = True
    reads = ()

    def choose(self, judge: Judge) -> Choice:
        return judge.lowest(judge.path.validation_error)


@dataclass(frozen=True, kw_only=True)
class LikelyValidation(Validation):
    """Few held-out rows say little of ridge's alpha, so the marginal likelihood has its say too."""

    likelihood: RidgeLikelihood

    def choose(self, judge: Judge) -> Choice:
        return judge.lowest(judge.path.validation_error * self.likelihood.excess(judge.path.time))
