"""The two phases of the solvers whose spectra grow with each product."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from .._select.accuracy import DIRECTIONS, QUICK_PATIENCE, TIGHT_PATIENCE, Accuracy
from .._select.judge import Choice, Judge
from .._select.path import Path
from .._select.problem import Fold, Problem
from .._select.rules.rule import Rule
from .._typing import Floats
from .lanczos_run import LanczosRun
from .spectral import SpectralSolver
from .subspace_run import SubspaceRun

# Sign vectors that estimate the degrees of freedom, to about sqrt(df / 8).
PROBES = 16


class GrowingSolver(SpectralSolver):
    """The folds advance until the rule has chosen, and then the kept fold until it is accurate."""

    _run: LanczosRun | SubspaceRun
    _path: Path
    _held_out: list[tuple[Fold, Floats]] | None = None  # set once the search is over

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        self.problem, self.folds, self._rule = problem, problem.folds, rule
        patience = QUICK_PATIENCE if tol is None else TIGHT_PATIENCE
        self.accuracy = Accuracy(tol, patience, DIRECTIONS)
        self._measured = problem.judged if rule.validates else [problem.kept]

    def path(self) -> Path:
        return self._path

    def judge(self, path: Path) -> Judge:
        return Judge(path, self.accuracy, self._rule.validates)

    @abstractmethod
    def _search(self, choice: Choice) -> bool:
        """Do more for the rule, or return False if it has enough."""

    @abstractmethod
    def _finish(self, choice: Choice) -> bool:
        """The same for the chosen models."""

    def refine(self, choice: Choice) -> bool:
        if self._rule.searches and self._held_out is None:
            if self._search(choice):
                return True
            self._held_out = super().held_out(choice)
            self._run.release(range(self.problem.kept))
        return self._finish(choice)

    def _given_path(self) -> Path:
        """Only now are the rows on the way to a given model evaluated."""
        self.fill(np.arange(len(self.grid)), [self.problem.kept])
        return replace(self.grid, kept_error=self._path.kept_error)

    def held_out(self, choice: Choice) -> list[tuple[Fold, Floats]]:
        return super().held_out(choice) if self._held_out is None else self._held_out


def probes_for(rule: Rule) -> int:
    """The random columns from which a search without held-out rows gets its degrees of freedom."""
    return PROBES if rule.searches and not rule.validates else 0
