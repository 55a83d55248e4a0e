"""The one loop, for searches and given models alike."""

from typing import Protocol

from .accuracy import Accuracy
from .judge import Choice, Judge
from .path import Path
from .problem import Problem
from .result import Result
from .rules.rule import Rule


class CannotServe(Exception):
    """A solver has found that it cannot fit this problem, and leaves it to the next."""


class Solver(Protocol):
    """Shows the path so far, and improves it where the choice needs that."""

    name: str  # in `solver=` and `solver_`
    accuracy: Accuracy

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None: ...

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None) -> float:
        """The expected time: infinite where it cannot serve, and 0 where no other can."""

    def path(self) -> Path:
        """A choice is final only once its `kept_error` is known and small, so a solver with more
        to show leaves that infinite.
        """

    def refine(self, choice: Choice) -> bool:
        """Do some more work. False if there is none to do, or a limit allows none."""

    def result(self, choice: Choice) -> Result: ...


def select(solver: Solver, rule: Rule) -> Result:
    while True:
        choice = rule.choose(Judge(solver.path(), solver.accuracy, rule.validates))
        if choice.final or choice.is_beaten or not solver.refine(choice):
            return solver.result(choice)
