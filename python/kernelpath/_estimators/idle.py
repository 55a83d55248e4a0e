"""Arguments that the user set, and that nothing in this fit reads."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._kernels import Kernel
from .._methods import METHODS
from .._select.rules import RULES
from .._solvers import large_sketch
from .._validation import is_default
from .._warnings import warn
from .folds import lists_splits
from .settings import Settings


@dataclass(frozen=True)
class Use:
    """What a fit was asked. A stream has no `settings`."""

    given: dict[str, Any]
    kernel: Kernel
    settings: Any = None
    has_validation_set: bool = False

    @property
    def is_sketched(self) -> bool:
        return self.given["n_components"] is not None or self.given["centers"] is not None

    @property
    def makes_folds(self) -> bool:
        return self.settings.validates and not self.has_validation_set

    @property
    def reads_cv(self) -> bool:
        return bool(self.makes_folds or self.settings.learns_gamma or self.settings.chooses_kernel)

    @property
    def is_solved_whole(self) -> bool:
        return self.is_sketched and self.given["loss"] == "squared"

    @property
    def is_large_sketch(self) -> bool:
        """A tolerance then rules out the quick search."""
        return (self.given["n_components"] or 0) >= large_sketch.LARGE_SKETCH

    @property
    def repeats_a_choice(self) -> bool:
        """Whether method_, n_iter_, alpha_ and gamma_ may have been passed back."""
        method, n_iter, gamma = (self.given[name] for name in ("method", "n_iter", "gamma"))
        return not (is_default(method, "auto") or isinstance(n_iter, str) or isinstance(gamma, str))

    def stops_by(self, *rules: str) -> bool:
        """Whether the model is given, or is chosen by one of these rules."""
        rule = self.settings.rule
        return not rule.searches or type(rule) in (RULES[name] for name in rules)

    def runs(self, parameter: str) -> bool:
        return any(METHODS[method.name] == parameter for method in self.settings.rule.methods)


_FOLDS = 'it needs folds, which n_iter="cv" without alpha or gamma="cv" makes, and X_val replaces'
_SOLVED = "with the squared loss, a sketch has a solver of its own"

# Each argument, whether a fit reads it, and what it needs.
_READERS: dict[str, tuple[Callable[[Use], bool], str]] = {
    "sketch": (lambda use: use.is_sketched, "it needs n_components"),
    "horizon": (lambda use: use.given["decay"] != 0, "it needs a decay above 0"),
}
_BATCH_READERS: dict[str, tuple[Callable[[Use], bool], str]] = {
    "n_iter": (
        lambda use: use.settings.rule.searches or not isinstance(use.given["n_iter"], str),
        "alpha fixes the model, so a rule needs alpha=None",
    ),
    "step": (
        lambda use: not use.settings.rule.is_all_ridge,
        "it needs a method other than ridge",
    ),
    "nu": (lambda use: use.runs("nu"), 'it needs method="nu"'),
    "beta": (lambda use: use.runs("beta"), 'it needs method="nesterov"'),
    "momentum": (lambda use: use.runs("momentum"), 'it needs method="heavy_ball"'),
    "huber_delta": (lambda use: use.given["loss"] == "huber", 'it needs loss="huber"'),
    "noise_std": (
        lambda use: not use.stops_by("cv", "gcv"),
        'it needs n_iter="discrepancy" or "rademacher"',
    ),
    "rkhs_norm": (
        lambda use: not use.stops_by("cv", "gcv", "discrepancy"),
        'it needs n_iter="rademacher"',
    ),
    "cv": (lambda use: use.reads_cv, _FOLDS),
    "groups": (
        lambda use: use.reads_cv and not lists_splits(use.given["cv"]),
        f"{_FOLDS}, and cv as a number or a splitter",
    ),
    "scoring": (
        lambda use: use.settings.validates or use.has_validation_set,
        'it needs held-out rows, from n_iter="cv" without alpha, gamma="cv" or X_val',
    ),
    "solver": (lambda use: not use.is_solved_whole, _SOLVED),
    "tol": (lambda use: not use.is_solved_whole or use.is_large_sketch, _SOLVED),
}

# A search reads these, so they may be left over beside the choices that it made.
_OF_A_SEARCH = {"step", "nu", "beta", "noise_std", "rkhs_norm", "cv", "groups", "scoring"}


def warn_of_idle_arguments(
    model: Any,
    kernel: Kernel,
    settings: Settings | None = None,
    groups: Any = None,
    *,
    has_validation_set: bool = False,
) -> None:
    given = {**model.get_params(deep=False), "groups": groups}
    use = Use(given, kernel, settings, has_validation_set)
    readers = _READERS if settings is None else _READERS | _BATCH_READERS
    spared = _OF_A_SEARCH if settings is not None and use.repeats_a_choice else set()
    defaults, idle = _defaults(type(model)), kernel.idle(given)
    for name, (reads, needs) in readers.items():
        is_set = name in given and not is_default(given[name], defaults.get(name))
        if is_set and name not in spared and not reads(use):
            idle[name] = needs
    for name, needs in idle.items():
        warn(f"{name} has no effect: {needs}. Leave {name} out.")


def _defaults(kind: type) -> dict[str, Any]:
    """Those of our own class, since a subclass may fix an argument or rename it."""
    ours = next(base for base in kind.__mro__ if base.__module__ == "kernelpath")
    return {name: p.default for name, p in inspect.signature(ours).parameters.items()}
