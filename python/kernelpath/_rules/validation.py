"""The lowest error on held-out rows: folds, or a validation set."""

from .minimum import find_minimum
from .rule import Evidence, Rule, Verdict


class Validation(Rule):
    validates = True

    def decide(self, evidence: Evidence) -> Verdict:
        return find_minimum(evidence, evidence.validation_error)
