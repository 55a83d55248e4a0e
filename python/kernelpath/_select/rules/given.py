"""The models that the user named."""

from dataclasses import dataclass

import numpy as np

from ..._methods import Method
from ..._typing import AnyArray, Floats, Indices
from ..judge import Choice, Judge
from ..path import Path
from ..problem import Problem
from .rule import Rule, grid


@dataclass(frozen=True, kw_only=True)
class Given(Rule):
    """Entry (m, j) is the candidate of model m for target j. Both arrays broadcast to that."""

    curve: Indices  # places in `methods`
    values: Floats
    trace: bool = False  # whether to record the iterations on the way there

    searches = False

    @classmethod
    def of(cls, methods: list[list[Method]], values: AnyArray, *, trace: bool = False) -> "Given":
        distinct = list(dict.fromkeys(method for row in methods for method in row))
        curve = np.array([[distinct.index(method) for method in row] for row in methods])
        return cls(distinct, curve=curve, values=np.asarray(values, float), trace=trace)

    def _entries(self, k: int) -> list[AnyArray]:
        return list(np.broadcast_arrays(self.curve, self.values, np.empty(k))[:2])

    def candidates(self, problem: Problem, step: float, top: float, longest: float) -> Path:
        total, (curves, values), grids = problem.folds[-1].total_weight, self._entries(1), {}
        for curve, method in enumerate(self.methods):
            wanted = np.unique(values[curves == curve])
            beyond = method.effective_time(wanted, step, total) > longest * (1 + 1e-3)
            if beyond.any():
                last = method.value_at(np.array([longest]), step, total)
                wanted = np.union1d(wanted[~beyond], last)
            if self.trace and not method.is_ridge and wanted[-1] > 0:
                reach = method.effective_time(wanted[-1:], step, total)[0]
                wanted = np.union1d(wanted, grid(method, step, reach, step, total))
            grids[method] = wanted[::-1] if method.is_ridge else wanted
        return Path.blank(problem, step, top, grids)

    def choose(self, judge: Judge) -> Choice:
        """A method's last row so far stands in for those beyond it."""
        path = judge.path
        curves, values = self._entries(len(path.facts.scale))
        rows, ended = np.zeros(values.shape, np.intp), np.zeros(values.shape, bool)
        for method, own in path.curves.items():
            curve, order = path.curve[own[0]], -1 if method.is_ridge else 1
            places = np.searchsorted(order * path.value[own], order * values[curves == curve])
            rows[curves == curve] = own[np.minimum(places, len(own) - 1)]
            ended[curves == curve] = len(own) == path.lengths[curve]
        found = (path.curve[rows] == curves) & (path.value[rows] == values)
        reasons = [
            "given" if whole else "precision" if capped else None
            for whole, capped in zip(found.all(axis=0), (found | ended).all(axis=0), strict=True)
        ]
        return judge.named(rows, reasons)
