"""The models along a fitted path. They are computed again when asked for: storing them would make
a model some hundred times the size of its coefficients.
"""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._cuda.gram import can_serve
from .._cuda.matrix import DeviceMatrix
from .._kernels import Kernel
from .._losses import named_loss
from .._matrices import ExactMatrix
from .._methods import Method
from .._select.problem import Fold, Problem
from .._select.result import Models, Result
from .._select.rules.given import Given
from .._solvers import solve
from .._typing import Floats, Points
from .fitter import problem_of
from .intercept import linear_weights, measured_from
from .settings import Settings


def recipe_of(result: Result, settings: Settings, origin: Floats | None) -> dict[str, Any]:
    """What an exact fit needs besides X and the kernel. The keys are part of the stored format."""
    problem = problem_of(result)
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
        "origin": origin,
    }


def stage_models(
    recipe: dict[str, Any], path: Bunch, kernel: Kernel, X: Points, wants_gpu: bool
) -> Models:
    """The model at each row of the path."""
    points = measured_from(recipe["origin"], X)
    if not (wants_gpu and can_serve(kernel, X)):
        return _replayed(recipe, path, ExactMatrix(kernel, points, storage=recipe["storage"]), X)
    return _replayed(recipe, path, DeviceMatrix(kernel, points), X)


def _replayed(recipe: dict[str, Any], path: Bunch, K: ExactMatrix, X: Points) -> Models:
    problem = Problem(
        K,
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
    return in_users_units(result.models, problem, X, recipe["origin"])


def in_users_units(models: Models, problem: Problem, X: Points, origin: Floats | None) -> Models:
    coefficients, intercepts = (
        problem.unscaled(models.coefficients),
        problem.unscaled(models.intercepts),
    )
    if origin is not None:
        w = linear_weights(X, origin, coefficients.swapaxes(0, 1))
        intercepts = intercepts - np.tensordot(origin, w, 1)
    return Models(coefficients, intercepts)
