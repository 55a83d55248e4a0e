"""The one loop, for searches and given models alike."""

from typing import Protocol

from .accuracy import Accuracy
from .judge import Choice, Judge
from .path import Path
from .problem import Problem
from .result import Result
from .rules.rule import Rule


class GaveUp(Exception):
    """A solver leaves the problem to the next attempt. The message tells the user why."""


class Unsuited(GaveUp):
    """The same, for a reason that holds in either precision."""


class Solver(Protocol):
    """Shows the path so far, and improves it where the choice needs that."""

    name: str  # in `solver=` and `solver_`
    problem: Problem
    accuracy: Accuracy

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None: ...

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool: ...

    def path(self) -> Path:
        """A choice is final only once its `kept_error` is known and small, so a solver with more
        to show leaves that infinite.
        """

    def refine(self, choice: Choice) -> bool:
        """Do some more work. False if there is none to do, or a limit allows none."""

    def result(self, choice: Choice) -> Result: ...


class GeneralSolver(Solver, Protocol):
    """One that competes with others for the problems that it supports."""

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None, single: bool) -> float:
        """The expected seconds, by whether the rows are float32."""


def select(solver: Solver, rule: Rule) -> Result:
    earlier = solver.problem.lessons.errors
    while True:
        choice = rule.choose(Judge(solver.path(), solver.accuracy, rule.validates))
        if choice.final or choice.is_beaten(earlier) or not solver.refine(choice):
            return solver.result(choice)
