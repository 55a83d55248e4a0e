"""What a rule is shown, and what it answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from .._methods import Method
from .._typing import AnyArray, Floats, Indices, Mask


class Candidates(Protocol):
    """A row for each candidate. A method's rows are together, in order of effective time."""

    method: AnyArray  # of Method
    time: Floats
    degrees_of_freedom: Floats  # for rules that do not validate

    def __len__(self) -> int: ...

    def by_method(self) -> list[tuple[Method, Indices]]: ...


@dataclass(frozen=True)
class Evidence:
    """The path so far, as one target (or all of them jointly) sees it."""

    table: Candidates
    validation_error: Floats  # the mean over the folds, where there are any
    training_error: Floats
    exact: Mask  # rows accurate enough to be chosen
    visible: Mask  # rows accurate enough to show where the curve goes
    doubt: Floats  # the share by which the solver's error may have raised each row's error
    complete: set[Method]  # methods that are visible to the end of their grid
    top: float  # the top eigenvalue of K / n: top * time counts steps of GD
    patience: float  # how many times a minimum's effective time to look before believing it
    samples: int
    scale: float  # what the target was divided by
    negligible: Mask  # rows whose error is too small to be worth improving
    spectrum: tuple[Floats, Floats] | None = None  # see KrylovRun.spectrum


class Verdict(NamedTuple):
    row: int  # the choice so far
    reason: str | None  # why the path may end here, or None if it must go on
    criterion: Floats  # what was compared, for each row
    noise: float | None = None


@dataclass(frozen=True)
class Rule(ABC):
    noise_std: float | None = None
    rkhs_norm: float = 1.0

    # Whether it needs held-out rows. The others need the spectrum, from random probes.
    validates = False
    # Whether its criterion can compare methods and bandwidths, and is a squared error.
    compares = True

    @abstractmethod
    def decide(self, evidence: Evidence) -> Verdict: ...
