"""The models along a fitted path. They are computed again when asked for: storing them would make
a model some hundred times the size of its coefficients.
"""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._kernels import Kernel
from .._losses import named_loss
from .._matrices import ExactMatrix
from .._methods import Method
from .._select.problem import Fold, Problem
from .._select.result import Result
from .._select.rules.given import Given
from .._solvers import solve
from .._typing import Floats, Points
from .settings import Settings


def recipe_of(result: Result, settings: Settings) -> dict[str, Any]:
    """What an exact fit needs besides X and the kernel. The keys are part of the stored format."""
    problem = result.choice.path.problem
    return {
        "targets": problem.targets[: problem.n].copy(),
        "weights": problem.folds[-1].weights,
        "parameters": settings.parameters,
        "step": result.choice.path.step,
        "fit_intercept": problem.fit_intercept,
        "solver": settings.solver,
        "tol": settings.tol,
        "storage": "free" if settings.storage == "free" else "auto",
        "loss": problem.loss.plain(),
    }


def stage_coefficients(recipe: dict[str, Any], path: Bunch, kernel: Kernel, X: Points) -> Floats:
    """Dual coefficients of shape (rows of the path, n, k)."""
    problem = Problem(
        ExactMatrix(kernel, X, storage=recipe["storage"]),
        recipe["targets"],
        [Fold(recipe["weights"])],
        recipe["step"],
        recipe["fit_intercept"],
        named_loss(**recipe["loss"]),
    )
    methods = [[Method.checked(name, **recipe["parameters"])] for name in path.method]
    values = np.where(path.method == "ridge", path.alpha, path.iteration)
    # A path that a replay chose can be far too long to walk, and the iterates are the same.
    result = solve(problem, Given.of(methods, values[:, None]), "auto", recipe["tol"])
    return problem.unscaled(result.coefficients)
