"""The two phases of the solvers whose spectra grow with each product."""

from abc import abstractmethod

from .._select.judge import Choice
from .._select.problem import Fold
from .._select.rules.rule import Rule
from .._typing import Floats
from .lanczos_run import LanczosRun
from .spectral import SpectralSolver
from .subspace_run import SubspaceRun


class GrowingSolver(SpectralSolver):
    """The folds advance until the rule has chosen, and then the kept fold until it is accurate."""

    _rule: Rule
    _run: LanczosRun | SubspaceRun
    _held_out: list[tuple[Fold, Floats]] | None = None  # set once the search is over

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

    def held_out(self, choice: Choice) -> list[tuple[Fold, Floats]]:
        return super().held_out(choice) if self._held_out is None else self._held_out
