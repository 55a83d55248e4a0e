"""An estimator's arguments, checked before any work starts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneOut

from .._kernels import NAMES, Kernel
from .._losses import Loss, SquaredLoss
from .._methods import METHODS, check_parameters
from .._partitioned import Partitioned
from .._select.constants import GAMMA_SEARCH_PRODUCTS, MOST_REFITTED_ROWS, SEARCH_PRODUCTS
from .._select.rules import RULES
from .._select.rules.rule import Rule
from .._solvers import SOLVER_CHOICES
from .._solvers.recursion import needs_newton
from .._typing import Floats, Rows
from .._validation import (
    BACKENDS,
    STORAGES,
    check_choice,
    check_integer,
    check_intercept,
    check_number,
    check_seed,
    check_step,
    is_default,
)
from .choices import given_models, is_searched, searched_methods

_GAMMAS = "spread", "scale", "cv", "learn"


@dataclass(frozen=True)
class Settings:
    rule: Rule
    parameters: dict[str, float]  # nu, beta and momentum
    solver: str
    step: str | float
    fit_intercept: bool | str
    tol: float | None
    max_products: float
    searches_gamma: bool  # for a factor of all the widths
    learns_gamma: bool
    chooses_kernel: bool
    validates: bool  # see `chooses_on_held_out_rows`
    seed: int
    storage: str
    backend: str

    @classmethod
    def checked(cls, given: dict[str, Any], loss: Loss, k: int) -> "Settings":
        parameters = check_parameters(given)
        squared = isinstance(loss, SquaredLoss)
        solver = check_choice(given["solver"], "solver", SOLVER_CHOICES)
        noise, tol, limit = given["noise_std"], given["tol"], given["max_products"]
        noise = None if noise is None else check_number(noise, "noise_std", above=0)
        norm = check_number(given["rkhs_norm"], "rkhs_norm", above=0)

        if not squared:
            _refuse_least_squares_options(given, loss)

        rule: Rule
        if is_searched(given["n_iter"], given["alpha"]):
            kind = RULES[given["n_iter"]]
            automatic = ["ridge", "gd", "nu", "nesterov"] if kind.compares else ["gd"]
            if not squared:  # the direct solver cannot fit ridge with another loss
                automatic = ["nesterov" if solver == "direct" else "ridge"]
            rule = kind(searched_methods(given["method"], automatic, parameters), noise, norm)
        else:
            rule = given_models(given["method"], given["n_iter"], given["alpha"], k, parameters)

        if not squared or solver == "newton":
            solver = _solver_of_the_loss(solver, rule, loss)

        kernel, gamma = given["kernel"], given["gamma"]
        kernel = callable(kernel) or check_choice(kernel, "kernel", ("auto", *NAMES))
        gamma = isinstance(gamma, str) and check_choice(gamma, "gamma", _GAMMAS)
        # Widths are learned with the best alpha. A given model may need them all wider or narrower.
        searches_gamma = gamma == "cv" or (gamma == "learn" and not rule.searches)
        if searches_gamma and not rule.compares:
            raise ValueError(
                f'gamma="cv" compares errors, which n_iter="{given["n_iter"]}" does not estimate'
            )
        if limit is not None:
            limit = check_integer(limit, "max_products", at_least=2)
        elif rule.searches:
            limit = GAMMA_SEARCH_PRODUCTS if searches_gamma else SEARCH_PRODUCTS
        return cls(
            rule,
            parameters,
            solver,
            check_step(given["step"]),
            check_intercept(given["fit_intercept"]),
            None if tol is None else check_number(tol, "tol", above=0, below=1),
            np.inf if limit is None else limit,
            searches_gamma,
            gamma == "learn",
            kernel == "auto",
            chooses_on_held_out_rows(given["n_iter"], given["alpha"], gamma, kernel),
            check_seed(given["random_state"]),
            check_choice(given["storage"], "storage", STORAGES),
            check_choice(given["backend"], "backend", BACKENDS),
        )

    def require_compatible(self, kernel: Kernel, X: Rows, *, is_sketched: bool) -> None:
        if is_sketched and self.storage == "cached":
            raise ValueError('storage="cached" holds the exact Gram matrix, and a sketch has none')
        if is_sketched and self.backend == "dask" and not isinstance(X, Partitioned):
            raise ValueError(
                'backend="dask" with a sketch reduces the partitions of X, and this X has none: '
                'pass a Dask array or frame, or use backend="cpu"'
            )
        if is_sketched and self.backend == "cuda":
            raise ValueError(
                'backend="cuda" fits the exact model, and n_components or centers asks for a '
                'sketch: leave them out, or use backend="cpu"'
            )
        if self.backend != "cpu" and self.solver == "dense" and not is_sketched:
            raise ValueError(
                'solver="dense" holds K in this machine\'s main memory, so it needs backend="cpu"'
            )
        if self.learns_gamma and not kernel.has_width:
            raise ValueError(
                f'gamma="learn" needs a built-in kernel that has a gamma, not {kernel.function!r}'
            )
        if self.searches_gamma and not kernel.reads("gamma"):
            raise ValueError(
                f'gamma="cv" has nothing to search: kernel={kernel.function!r} has no gamma'
            )

    def has_closed_form(self, cv: Any, method: Any, weights: Floats) -> bool:
        """Whether `cv` leaves out each row, and ridge may do that without refitting."""
        if not (self.validates and isinstance(cv, LeaveOneOut)) or self.solver not in (
            "auto",
            "dense",
        ):
            return False
        if self.solver == "auto" and (self.backend != "cpu" or self.storage == "free"):
            return False  # it would hold all of K in this machine's main memory
        rows = np.count_nonzero(weights)
        if self.rule.searches and method == "auto":
            return bool(rows > MOST_REFITTED_ROWS)
        return bool(rows > 2 and self.rule.is_all_ridge)


def chooses_on_held_out_rows(n_iter: Any, alpha: Any, gamma: Any, kernel: Any) -> bool:
    """Whether a rule does, or else the search for a given model's gamma or kernel.

    It raises nothing, since an estimator that is not yet fitted asks too.
    """
    if isinstance(n_iter, str) and alpha is None:
        return n_iter in RULES and RULES[n_iter].validates
    return is_default(gamma, "cv") or is_default(gamma, "learn") or is_default(kernel, "auto")


def _refuse_least_squares_options(given: dict[str, Any], loss: Loss) -> None:
    """Replay, the spectral rules and the other momenta all rest on a linear gradient."""

    def refuse(option: str, instead: str) -> None:
        raise ValueError(f'{option} needs loss="squared". With loss="{loss.name}", {instead}')

    if given["solver"] not in ("auto", "direct", "newton"):
        refuse(f'solver="{given["solver"]}"', 'use solver="auto"')
    n_iter = given["n_iter"]
    if isinstance(n_iter, str) and not RULES[check_choice(n_iter, "n_iter", RULES)].validates:
        refuse(f'n_iter="{n_iter}"', 'use n_iter="cv" or a number')
    able = "auto", "ridge", "gd", "nesterov"
    for name in np.ravel(given["method"]).tolist():
        if check_choice(name, "method", ["auto", *METHODS]) not in able:
            refuse(f'method="{name}"', 'use method="ridge", "gd" or "nesterov"')


def _solver_of_the_loss(asked: str, rule: Rule, loss: Loss) -> str:
    is_newton = needs_newton(loss, rule)
    if asked == "newton" and not is_newton:
        raise ValueError(
            'solver="newton" needs method="ridge" or an alpha, and loss="logistic" or "huber". '
            'Otherwise use solver="auto"'
        )
    if asked == "direct" and is_newton:
        raise ValueError(
            f'solver="direct" cannot fit ridge with loss="{loss.name}": use solver="auto"'
        )
    return "newton" if is_newton else "direct"
