"""What is asked of a fit, checked before any work starts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import Data
from .._data.folds import Splitting, copies_among, lists_splits
from .._kernels import NAMES, Kernel
from .._losses import Loss, SquaredLoss
from .._neighbours.choice import Neighbourhood
from .._partitioned import Partitioned
from .._select.rules.rule import Rule
from .._select.scores import MeanSquaredError, Score
from .._sketches.choice import Sketch
from .._tune.race import KERNELS
from .._validation import (
    BACKENDS,
    STORAGES,
    check_choice,
    check_integer,
    check_intercept,
    check_seed,
    is_default,
)
from .arguments import Arguments
from .choices import checked_rule, checked_solver, holds_rows_out
from .scores import checked_loss, score_of

_GAMMAS = "spread", "scale", "cv", "learn"

# A search has no natural end on noise-free data. Real data take under 400 products, and a search
# for gamma about ten fits.
_SEARCH_PRODUCTS, _GAMMA_SEARCH_PRODUCTS = 5000, 50_000

# On up to this many rows every method can afford a fold for each. Ridge has a closed form.
_MOST_REFITTED_ROWS = 100

# A search reads these, so they may be left over beside the choices that it made.
_OF_A_SEARCH = "step", "nu", "beta", "noise_std", "rkhs_norm", "cv", "groups", "scoring"


@dataclass(frozen=True)
class Spec:
    """The fit sees nothing else, and this holds only arguments that were read."""

    kernels: tuple[Any, ...]  # those that compete
    formula: dict[str, Any]  # their gamma, degree and coef0, as given
    learns_gamma: bool
    searches_gamma: bool  # for a factor of all the widths
    sketch: Sketch | None
    neighbourhood: Neighbourhood | None
    loss: Loss
    score: Score
    rule: Rule
    splitting: Splitting
    validates: bool  # see `holds_rows_out`
    has_closed_form: bool  # whether ridge leaves out each row without refitting
    fit_intercept: bool | str
    step: str | float
    solver: str
    tol: float | None
    max_products: float
    storage: str
    backend: str
    seed: int
    verbose: bool

    @property
    def races(self) -> bool:
        return self.learns_gamma or len(self.kernels) > 1

    @property
    def heeds_likelihood(self) -> bool:
        """Whether ridge may be chosen by the squared error on rows like the training ones."""
        is_random = self.splitting.is_random or self.splitting.leaves_one_out
        is_squared = type(self.score) is MeanSquaredError and isinstance(self.loss, SquaredLoss)
        is_exact = self.sketch is None and self.neighbourhood is None
        return is_random and is_squared and is_exact and self.rule.validates and self.rule.has_ridge


def checked_spec(arguments: Arguments, data: Data) -> Spec:
    """It warns of the arguments that were set, and that it had no use for."""
    given, read, targets = arguments.given, arguments.read, data.targets
    loss, seed = checked_loss(arguments, data), check_seed(given["random_state"])
    rule = checked_rule(arguments, loss, 1 if targets.coding else targets.Y.shape[1])

    name, gamma = given["kernel"], given["gamma"]
    is_raced = not callable(name) and check_choice(name, "kernel", ("auto", *NAMES)) == "auto"
    kernels = KERNELS if is_raced else (name,)
    gamma = isinstance(gamma, str) and check_choice(gamma, "gamma", _GAMMAS)
    kernel = Kernel.asked(given | {"kernel": kernels[0]}, data.schema.width, lambda own: own.gamma)
    # Widths are learned with the best alpha. A given model may need them all wider or narrower.
    searches_gamma = gamma == "cv" or (gamma == "learn" and not rule.searches)

    sketch = arguments.sketch(kernel, data.schema)
    neighbourhood = arguments.neighbourhood(kernel, data)
    validates = holds_rows_out(arguments.values)
    has_folds = is_raced or gamma == "learn" or (validates and data.X_val is None)
    cv = read("cv") if has_folds else None
    groups = read("groups") if has_folds and not lists_splits(cv) else None
    copies = copies_among(data.X, targets, has_neighbours=neighbourhood is not None)
    splitting = Splitting(cv, groups, data.X, targets, seed, copies)
    scoring = read("scoring") if validates or data.X_val is not None else None

    is_whole = bool(sketch or neighbourhood) and isinstance(loss, SquaredLoss)
    solver = "auto" if is_whole else checked_solver(read("solver"), rule, loss)

    if (limit := given["max_products"]) is not None:
        limit = check_integer(limit, "max_products", at_least=2)
    elif rule.searches:
        limit = _GAMMA_SEARCH_PRODUCTS if searches_gamma else _SEARCH_PRODUCTS

    may_leave_out = validates and splitting.leaves_one_out and data.X_val is None
    may_leave_out &= not (sketch or neighbourhood)
    spec = Spec(
        kernels=kernels,
        formula={name: given[name] for name in ("gamma", "degree", "coef0")},
        learns_gamma=gamma == "learn",
        searches_gamma=searches_gamma,
        sketch=sketch,
        neighbourhood=neighbourhood,
        loss=loss,
        score=score_of(loss, scoring, data),
        rule=rule,
        splitting=splitting,
        validates=validates,
        has_closed_form=may_leave_out and _has_closed_form(given, rule, solver, data),
        fit_intercept=check_intercept(given["fit_intercept"]),
        step="auto" if rule.is_all_ridge else read("step"),
        solver=solver,
        tol=None if is_whole else read("tol"),
        max_products=np.inf if limit is None else limit,
        storage=check_choice(given["storage"], "storage", STORAGES),
        backend=check_choice(given["backend"], "backend", BACKENDS),
        seed=seed,
        verbose=given["verbose"],
    )
    _require_compatible(spec, kernel, data, arguments.values["n_iter"])
    # Whether method_, n_iter_, alpha_ and gamma_ may have been passed back.
    is_named = is_default(given["method"], "auto") or isinstance(arguments.values["n_iter"], str)
    arguments.warn_of_idle(kernel, () if is_named or gamma else _OF_A_SEARCH)
    return spec


def _has_closed_form(given: dict[str, Any], rule: Rule, solver: str, data: Data) -> bool:
    """It holds all of K in this machine's main memory."""
    may_be_dense = solver == "auto" and given["backend"] == "cpu" and given["storage"] != "free"
    if not (may_be_dense or solver == "dense"):
        return False
    rows = np.count_nonzero(data.targets.weights)
    if rule.searches and given["method"] == "auto":
        return bool(rows > _MOST_REFITTED_ROWS)
    return bool(rows > 2 and rule.is_all_ridge)


def _require_compatible(spec: Spec, kernel: Kernel, data: Data, n_iter: Any) -> None:
    if spec.neighbourhood and (spec.backend != "cpu" or spec.storage == "cached"):
        option = 'storage="cached"' if spec.backend == "cpu" else f'backend="{spec.backend}"'
        raise ValueError(
            f"{option} serves products with the whole kernel matrix, and n_neighbors takes none: "
            "leave one of them out"
        )
    if spec.sketch and spec.storage == "cached":
        raise ValueError('storage="cached" holds the exact Gram matrix, and a sketch has none')
    if spec.sketch and spec.backend == "dask" and not isinstance(data.X, Partitioned):
        raise ValueError(
            'backend="dask" with a sketch reduces the partitions of X, and this X has none: '
            'pass a Dask array or frame, or use backend="cpu"'
        )
    if spec.sketch and spec.backend == "cuda":
        raise ValueError(
            'backend="cuda" fits the exact model, and n_components or centers asks for a '
            'sketch: leave them out, or use backend="cpu"'
        )
    if spec.backend != "cpu" and spec.solver == "dense":
        raise ValueError(
            'solver="dense" holds K in this machine\'s main memory, so it needs backend="cpu"'
        )
    if spec.learns_gamma and not kernel.has_width:
        raise ValueError(
            f'gamma="learn" needs a built-in kernel that has a gamma, not {kernel.function!r}'
        )
    if spec.searches_gamma and not spec.rule.compares:
        raise ValueError(f'gamma="cv" compares errors, which n_iter="{n_iter}" does not estimate')
    if spec.searches_gamma and not kernel.reads("gamma"):
        raise ValueError(
            f'gamma="cv" has nothing to search: kernel={kernel.function!r} has no gamma'
        )
