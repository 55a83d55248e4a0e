"""One fit from checked data: builds the operator, and solves at one bandwidth or several."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._caching import choose_storage, entry_cost
from .._dask.shares import SharedGram
from .._kernels import Kernel
from .._losses import Loss
from .._paths.accuracy import Accuracy, tight_tolerance
from .._paths.choose import choose
from .._paths.given import follow
from .._paths.outcome import Outcome
from .._paths.problem import Budget, Fit, Problem
from .._paths.scores import Score
from .._paths.search import Search
from .._typing import Floats, Points
from .bandwidth import search_gamma
from .settings import Settings

# From the kernel, X, Z, `storage` and the number of columns: k(X, Z), and the storage that it got.
Products = Callable[[Kernel, Points, Points | None, str, int], tuple[_core.Operator, str]]


def _local_products(
    kernel: Kernel, X: Points, Z: Points | None, storage: str, columns: int
) -> tuple[_core.Operator, str]:
    storage, gram = choose_storage(storage, kernel, X, Z, columns=columns), kernel.operator(X, Z)
    return gram.cached() if storage == "cached" else gram, storage


def _shared_products(held: ExitStack, *arguments: Any) -> tuple[_core.Operator, str]:
    shared = held.enter_context(closing(SharedGram(*arguments)))
    return shared.operator(), shared.storage


def build_problem(
    kernel: Kernel,
    X: Points,
    X_val: Points | None,
    storage: str,
    products: Products = _local_products,
    **fields: Any,
) -> Problem:
    columns = len(fields["fits"]) * fields["targets"].shape[1]
    K, storage = products(kernel, X, None, storage, columns)
    if X_val is not None:
        K = _core.Stacked(K, products(kernel, X_val, X, "free", columns)[0])
    cost = entry_cost(kernel, X, storage)
    return Problem(K, diagonal=lambda: kernel.operator(X).diagonal(), entry_cost=cost, **fields)


class SketchedModel(NamedTuple):
    description: dict[str, Any]  # the sketch's name, and Fourier's arrays
    centres: Points | None
    stages: Floats  # the scaled coefficients at each row of the path


class Solved(NamedTuple):
    kernel: Kernel
    problem: Problem
    outcome: Outcome
    sketch: SketchedModel | None = None


@dataclass(frozen=True)
class Training:
    settings: Settings
    X: Points
    X_val: Points | None
    targets: Floats  # the training rows, then the validation rows
    fits: list[Fit]
    loss: Loss
    score: Score
    storage: str
    budget: Budget

    @property
    def problem_fields(self) -> dict[str, Any]:
        """What a Problem needs besides its operator."""
        return {
            "targets": self.targets,
            "fits": self.fits,
            "step": self.settings.step,
            "fit_intercept": self.settings.fit_intercept,
            "loss": self.loss,
            "budget": self.budget,
            "seed": self.settings.seed,
        }

    def solve(self, kernel: Kernel) -> Solved:
        with ExitStack() as held:
            fields = self.problem_fields
            if self.settings.backend == "dask":
                fields["products"] = partial(_shared_products, held)
            problem = build_problem(kernel, self.X, self.X_val, self.storage, **fields)
            return Solved(kernel, problem, self.run(problem))

    def run(self, problem: Problem) -> Outcome:
        settings = self.settings
        if settings.rule is not None:
            accuracy = Accuracy.of(problem, settings.tol)
            search = Search(problem, settings.methods, settings.rule, self.score, accuracy)
            outcome = choose(search, settings.solver)
        else:
            assert settings.request is not None
            tol = settings.tol or tight_tolerance(problem)
            outcome = follow(problem, settings.request, settings.solver, tol, self.score)
        del problem.K  # frees the cache before the next bandwidth builds its own
        return outcome

    def solve_over_gamma(self, kernel: Kernel) -> Solved:
        """Multiply the kernel's gamma by whatever gives the lowest error."""
        best: list[tuple[float, Solved]] = []
        first_errors: list[Floats] = []
        cut_short = False

        def error_at(factor: float) -> float | None:
            nonlocal cut_short
            if self.budget.left < 2:
                cut_short = True
                return None
            solved = self.solve(replace(kernel, gamma=factor * kernel.gamma))
            first_errors.append(_best_errors(solved.outcome))
            # Each target counts by its change relative to the first bandwidth's error.
            change = first_errors[-1] - first_errors[0]
            error = 1 + float(np.mean(change / np.maximum(abs(first_errors[0]), 1e-300)))
            if not best or error < best[0][0]:
                best[:] = [(error, solved)]
            return error

        search_gamma(1.0, error_at)
        solved = best[0][1]
        if cut_short:
            solved.outcome.warning = "The search for gamma ended at max_products. Raise it."
        return solved


def _best_errors(outcome: Outcome) -> Floats:
    errors = outcome.criterion
    if errors is None:
        errors = outcome.table.fold_errors.mean(axis=1)
    scores = np.arange(errors.shape[1])
    return np.asarray(errors[outcome.best[scores], scores])
