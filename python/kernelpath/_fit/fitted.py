"""What `fit_model` returns: plain values, in the user's units."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._data.schema import Schema
from .._models.coding import Coding
from .._models.expansions import Expansion, restored_model
from .._models.intervals import half_widths, require_residuals
from .._models.neighbours import Neighbours
from .._models.queries import AnyDoubt, Query
from .._models.stages import Recipe
from .._models.uncertainty import doubt_of, kernel_points
from .._select.result import Models
from .._typing import Floats, Stored
from .._uncertainty.evidence import Evidence, Misses, require_evidence
from .._uncertainty.sketched import require_summary
from .._validation import require_floats, require_shape
from .out_of_fold import OutOfFold
from .report import Report


class Note(NamedTuple):
    """Why the model may fall short, and the remedy in a batch estimator's arguments."""

    cause: str
    remedy: str = ""


@dataclass(frozen=True)
class Fit:
    schema: Schema
    model: Expansion
    stages: Models | Recipe
    report: Report
    out_of_fold: OutOfFold | None = None
    coding: Coding | None = None  # of classes
    residuals: dict[str, Floats] | None = None  # of a regression that held rows out
    evidence: Evidence | None = None  # of a regression, for its deviations
    # For the caller alone. They are not stored.
    held_out: Misses | None = None
    notes: list[Note] = field(default_factory=list)
    start: Floats | None = None  # the errors of a model with neighbours, at its first size
    is_short: bool = False  # whether such a model is clearly behind the exact one

    def stripped(self) -> "Fit":
        """As it is stored."""
        return replace(self, held_out=None, notes=[], start=None, is_short=False)

    def staged(self, model: Expansion, most: int) -> Iterator[Expansion]:
        """`model` at each row of the path, with a second axis for up to `most` rows at a time."""
        if isinstance(self.stages, Recipe):
            stages, intercepts = self.stages.stages(model, self.report.path)
        else:
            stages, intercepts = (part.copy() for part in self.stages)
        best, targets = self.report.path.best_index, np.arange(stages.shape[2])
        stages[best, :, targets], intercepts[best, targets] = model.coefficients.T, model.intercept
        stages = stages.reshape(len(stages), *model.coefficients.shape).swapaxes(0, 1)
        intercepts = intercepts.reshape(stages.shape[1:])
        for first in range(0, len(intercepts), most):
            some = slice(first, first + most)
            yield model.at_stages(stages[:, some], intercepts[some], self.report.path.alpha[some])

    def query(self, X: Any, wanted: str, on_gpu: bool = False) -> Query:
        """`wanted` is the argument that asks for deviations. Only the mean may be `on_gpu`."""
        self.require_evidence(wanted)
        X, model = self.schema.new_rows(X), self.model
        points, doubt = kernel_points(model, X), self._doubt
        if isinstance(model, Neighbours):
            mean, variances = model.moments(X)
        else:
            mean, variances = replace(model, on_gpu=on_gpu).values(X), doubt.variances(points)
        mean = mean.reshape(variances.shape)
        return Query(doubt, points, mean, variances, np.sqrt(mean) if model.has_log_link else 1.0)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row's values."""
        return self.model.coefficients.shape[1:]

    @property
    def floor(self) -> float:
        """Of its intervals."""
        return 0.0 if self.model.has_log_link else -np.inf

    def half_widths(self, X: Any, coverage: float) -> Floats:
        return half_widths(coverage, **self.residuals or {})

    def require_evidence(self, wanted: str) -> Evidence:
        if self.evidence is not None:
            return self.evidence
        if self.model.kernel.is_precomputed:
            raise ValueError(
                f'{wanted} needs k(x, x) at the new rows, which kernel="precomputed" lacks: '
                "pass the kernel as a function"
            )
        if self.model.has_log_link:
            raise ValueError(
                f'{wanted} with loss="poisson" needs held-out rows, and this fit had none: '
                "leave alpha out, or pass X_val and y_val"
            )
        raise ValueError(
            f"{wanted} needs a summary of the training rows, which a sketch that an older "
            "release stored does not have: fit it again"
        )

    def doubt(self, evidence: Evidence) -> AnyDoubt:
        return doubt_of(self.model, evidence, self.stages, self.report.effective_time)

    @cached_property
    def _doubt(self) -> AnyDoubt:
        return self.doubt(self.require_evidence("return_std"))

    def state(self) -> Stored:
        stored = self.schema.state() | self.model.state() | self.report.state()
        stored["_out_of_fold"] = self.out_of_fold and vars(self.out_of_fold)
        if isinstance(self.stages, Recipe):
            stored["_recipe"] = vars(self.stages)
        else:
            stored["_stages"], stored["_stage_intercepts"] = self.stages
        if self.coding is not None:
            return stored | self.coding.state()
        evidence = self.evidence and vars(self.evidence)
        return stored | {"_residuals": self.residuals, "_evidence": evidence}

    @classmethod
    def restored(cls, stored: Stored, owner: str) -> "Fit":
        schema, stages = Schema.restored(stored, owner), None
        if "_recipe" in stored:
            stages = Recipe(**stored.pop("_recipe"))
        model, report = restored_model(stored, schema.width), Report.restored(stored)
        if "_neighbours" in stored:
            model = Neighbours.restored(stored.pop("_neighbours"), model)
        fit = cls(
            schema,
            model,
            stages or Models(*map(stored.pop, ("_stages", "_stage_intercepts"))),
            report,
            (own := stored.pop("_out_of_fold")) and OutOfFold(**own),
        )
        if (coding := Coding.restored(stored)) is not None:
            return replace(fit, coding=coding)
        residuals, evidence = map(stored.pop, ("_residuals", "_evidence"))
        return replace(fit, residuals=residuals, evidence=evidence and Evidence(**evidence))

    def check(self) -> None:
        """Raise at the first part that disagrees with the others."""
        self.model.check(d := self.schema.width)
        (n, k), path = self.model.columns.shape, self.report.path
        rows, best = path.method.size, np.asarray(path.best_index)
        for name in ("method", "iteration", "alpha", "effective_time"):
            require_shape(path[name], f"path_.{name}", (rows,))
        is_index = best.shape in ((), (k,)) and best.dtype.kind == "i"
        if not is_index or best.min() < 0 or best.max() >= rows:
            raise ValueError(f"path_.best_index must name one of the path's {rows} rows")
        if isinstance(self.stages, Models):
            require_shape(self.stages.coefficients, "the stages", (rows, n, k))
            require_floats(self.stages.intercepts, "the stages' intercepts", (rows, k))
        elif self.model.X is None or self.model.sketch is not None:
            raise ValueError("a model without its training rows needs its stages")
        else:
            require_floats(self.stages.targets, "the training targets", (n, k))
            require_floats(self.stages.weights, "the training weights", (n,))
        if self.out_of_fold is not None:
            self.out_of_fold.check(np.shape(self.model.intercept))
        if self.coding is not None:
            self.coding.check(self.model.coefficients)
        if self.residuals is not None:
            require_residuals(self.residuals, k)
        if self.evidence is not None:
            require_evidence(self.evidence, n, d, k)
            if self.evidence.summary is not None:
                require_summary(self.evidence.summary, self.evidence.is_free, n, k)
