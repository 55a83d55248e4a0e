"""The models along a fitted path. They are computed again when asked for: storing them would make
a model some hundred times the size of its coefficients.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._kernels import Kernel
from .._losses import SquaredLoss, named_loss
from .._methods import Method
from .._paths.accuracy import tight_tolerance
from .._paths.given import Request, follow
from .._paths.outcome import Outcome
from .._paths.problem import Fit
from .._typing import Floats, Points
from .training import Training, build_problem


@dataclass(frozen=True)
class Recipe:
    """What a fit needs besides X and the kernel, as plain values that can be stored."""

    targets: Floats
    weights: Floats
    parameters: dict[str, float]
    step: float
    fit_intercept: bool
    solver: str
    tol: float | None
    storage: str
    loss: dict[str, Any]

    @classmethod
    def of(cls, training: Training, outcome: Outcome) -> "Recipe":
        settings, weights = training.settings, training.fits[-1].weights
        return cls(
            training.targets[: len(weights)].copy(),
            weights.copy(),
            settings.parameters,
            outcome.step,
            settings.fit_intercept,
            settings.solver,
            settings.tol,
            "free" if training.storage == "free" else "auto",
            training.loss.plain(),
        )

    def plain(self) -> dict[str, Any]:
        return dict(vars(self))


def stage_coefficients(recipe: Recipe, path: Bunch, kernel: Kernel, X: Points) -> Floats:
    """Dual coefficients of shape (rows of the path, n, k)."""
    problem = build_problem(
        kernel,
        X,
        None,
        recipe.storage,
        targets=recipe.targets,
        fits=[Fit(recipe.weights)],
        step=recipe.step,
        fit_intercept=recipe.fit_intercept,
        loss=named_loss(**recipe.loss),
    )
    methods = [Method.checked(name, **recipe.parameters) for name in path.method]
    values = np.where(path.method == "ridge", path.alpha, path.iteration)
    request = Request(np.array(methods)[:, None], values[:, None])
    tol = recipe.tol or tight_tolerance(problem)
    # A path that a replay chose can be far too long to walk, and the iterates are the same.
    solver = "auto" if isinstance(problem.loss, SquaredLoss) else recipe.solver
    return problem.unscaled(follow(problem, request, solver, tol).coefficients)
