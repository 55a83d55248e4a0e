"""The lowest error on held-out rows: folds, or a validation set."""

from ..judge import Choice, Judge
from .rule import Rule


class Validation(Rule):
    validates = True
    reads = ()

    def choose(self, judge: Judge) -> Choice:
        return judge.lowest(judge.path.validation_error)
