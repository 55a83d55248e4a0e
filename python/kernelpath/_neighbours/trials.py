"""The path over alpha of a model of one size, on a sample of the held-out rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .. import _system
from .._select.accuracy import Accuracy
from .._select.judge import Choice, Judge
from .._select.path import Path
from .._select.problem import Problem
from .._select.rules.rule import Rule
from .._select.scores import held_out_errors
from .._sketches.blocks import sample
from .._sketches.centres import choose_centres
from .._sketches.features import Nystroem
from .._sketches.reduction import sampled_folds
from .._typing import Floats, Mask
from .basis import Basis, Hoods
from .choice import LocalMatrix
from .judged import Judged, Training
from .search import Search
from .sites import merged
from .trend import MOST_LEVELS, Sums, summed

# The whole path is known, and exactly.
ACCURACY = Accuracy(0.0, patience=None)
# This share of the rows is judged, within these counts. The fewest give a coverage to 0.5%.
_JUDGED_SHARE, _JUDGED_ROWS = 1 / 50, (4096, 10_000)
# But no more than take this many multiply-adds, or hold this many of their neighbours' targets.
_JUDGED_WORK, _JUDGED_NUMBERS = 5e10, 2**25
# Beyond this many spreads from the mean, a target is judged as often as its square counts.
_USUAL = 1.5
# Landmarks are drawn among this many sites.
_CANDIDATES = 2**16
# For a row of mean weight. It is well above the rounding of E.
_LEAST_ALPHA = 1e-10
# Of the usual grid every second alpha is tried. The error is flatter in alpha than the exact one.
_STRIDE = 2
# After the first trial, only the largest is, and those within this factor of a chosen one. That
# makes one Pack in the core.
_REACH = 2**15.5


def saving(before: Floats, after: Floats) -> float:
    """The share of an error that is saved, on average over the scores."""
    return float(np.mean((before - after) / np.maximum(abs(before), 1e-300)))


@dataclass(frozen=True)
class Trial:
    basis: Basis
    count: int  # of neighbours
    sums: Sums  # of all the rows
    trends: Floats  # (judged folds, rows of the path, k, r + 1)
    choice: Choice
    misses: Floats  # (judged rows, k): at the chosen alphas, times the roots of the rows' shares

    @property
    def errors(self) -> Floats:
        return self.choice.errors

    def sure_gain_over(self, other: "Trial") -> float:
        """Its saving, less the standard error that the rows' squared misses give that."""
        before, after = (self.choice.path.pooled(own.misses**2) for own in (other, self))
        changes = (before - after) / (before.sum(axis=0) + 1e-300)
        doubt = np.sqrt(len(changes)) * changes.mean(axis=1).std()
        return saving(other.errors, self.errors) - float(doubt)

    def move_from(self, other: "Trial") -> float:
        """The mean squared distance between their predictions of a row."""
        return float(np.square(self.misses - other.misses).sum() / len(self.trends))


class Trials:
    def __init__(self, problem: Problem, rule: Rule) -> None:
        K = problem.K
        assert isinstance(K, LocalMatrix)
        self.problem, self.rule, self.asked = problem, rule, K.asked
        kept, n = problem.folds[-1], problem.n
        distinct = np.count_nonzero(kept.row_weights) - problem.copies
        self.unit = kept.total_weight / distinct
        grid = rule.candidates(problem, 1.0, 1.0, distinct / _LEAST_ALPHA)  # k(x, x) is 1
        self.grid = grid[np.arange(0, len(grid), _STRIDE)] if rule.searches else grid

        weights = kept.row_weights / self.unit
        is_used = np.broadcast_to(K.kernel.gamma, K.X.shape[1]) > 0
        self.sites, places = merged(K.X, is_used, weights, problem.Y[:n])
        self.count = min(K.asked.count, len(self.sites.X))
        search = Search(K.kernel, self.sites.X, self.count)
        self.training = Training(problem, K, self.sites, places, weights, search)

        most = float(np.clip(_JUDGED_SHARE * distinct, *_JUDGED_ROWS))
        # It must not depend on the kernel, since a blend compares its members row by row.
        count, emphasis = K.asked.count, None if problem.score.joint else _emphasis(problem)
        most = min(most, _JUDGED_WORK / count**3, _JUDGED_NUMBERS / (count * problem.k))
        folds = sampled_folds(problem, max(int(most), 1), emphasis)
        self.judged = [
            Judged(self.training, folds[f], problem.folds[f].training_counts)
            for f in problem.judged
        ]
        facts, sampled = self.grid.facts, sum(len(own.held_out) for own in folds) or np.inf
        facts = facts._replace(judged_rows=min(facts.judged_rows, sampled))
        self.grid = replace(self.grid, facts=facts)
        self.made: dict[tuple[int, int], Floats] = {}  # for each size, the folds' lowest errors

    def with_landmarks(self, landmarks: int, last: Trial | None = None) -> Trial:
        """With the neighbours of the last trial, if there is one."""
        path = self.grid.copy() if last is None else self.grid[self._are_near(self.grid, last)]
        basis, alphas = self._basis(landmarks), path.value / self.unit
        self.problem.budget.report(f"trying {basis.size} landmarks")
        sums = self.sums(basis, float(alphas[0]) if len(alphas) == 1 else None)
        self.problem.budget.spend(1)
        trends = np.array([fits for fits, _ in self.fold_trends(basis, sums, alphas)])
        return self._judged(basis, last.count if last else self.count, sums, trends, path)

    def with_neighbours(self, count: int, last: Trial) -> Trial:
        """With the landmarks of the last trial."""
        rows = self._are_near(last.choice.path, last)
        path = last.choice.path[rows]
        return self._judged(last.basis, count, last.sums, last.trends[:, rows], path)

    def alphas(self, trial: Trial) -> Floats:
        """Each target's, for a row of mean weight."""
        return np.asarray(trial.choice.path.value[trial.choice.best] / self.unit)

    def sums(self, basis: Basis, alpha: float | None) -> Sums:
        return summed(basis, None, *self.sites[1:], self.problem.intercepts[-1], alpha)

    def trends(self, sums: Sums, alphas: Floats, f: int) -> tuple[Floats, Floats]:
        return sums.trends(alphas, None if self.problem.is_free else self.problem.intercepts[f])

    def fold_trends(
        self, basis: Basis, sums: Sums, alphas: Floats
    ) -> Iterator[tuple[Floats, Floats]]:
        pairs = zip(self.judged, self.problem.judged, strict=True)
        return (self.trends(own.sums(basis, sums), alphas, f) for own, f in pairs)

    def hoods(self, count: int) -> Iterator[Hoods]:
        return (own.hoods(count, self.count) for own in self.judged)

    def bytes_for(self, landmarks: int) -> float:
        """The sums of the last trial, of this one and of a fold, and the folds' trends."""
        side, k = min(landmarks, len(self.sites.X)) + self.problem.k, self.problem.k
        return 8.0 * side * (3 * MOST_LEVELS * side + len(self.judged) * len(self.grid) * k)

    def _basis(self, landmarks: int) -> Basis:
        (X, weights, _), kernel = self.sites, self.training.K.kernel
        _system.require_memory(self.bytes_for(landmarks), "The landmarks", "lower n_components")
        centres = X[:0]
        if self.asked.centres is not None:  # in the order of their pivots, which keeps F's digits
            centres = Nystroem.on(kernel, self.asked.centres).centres
        elif landmarks:
            rng = np.random.default_rng(self.problem.seed)
            some, chances = sample(weights, _CANDIDATES, rng)
            chosen = choose_centres(kernel, X[some], weights[some] / chances, landmarks, rng)
            centres = X[some[chosen]]
        readings = self.count * sum(len(own.fold.held_out) for own in self.judged)
        return Basis(kernel, X, centres).for_reading(readings)

    def _are_near(self, path: Path, last: Trial) -> Mask:
        alphas, chosen = path.value / self.unit, self.alphas(last)
        is_near = (chosen.min() / _REACH < alphas) & (alphas < chosen.max() * _REACH)
        return np.asarray(is_near | (alphas == alphas[0]))

    def _judged(self, basis: Basis, count: int, sums: Sums, trends: Floats, path: Path) -> Trial:
        """It fills in the errors of `path`."""
        problem, misses = self.problem, []
        path.squared_error[:] = 0
        alphas, targets = path.value / self.unit, np.arange(problem.k)
        each = alphas[:, None].repeat(problem.k, axis=1)
        for f, (hoods, trend) in enumerate(zip(self.hoods(count), trends, strict=True)):
            fold, values = self.judged[f].fold, basis.values(hoods, each, trend)
            errors = held_out_errors(problem, fold, values.swapaxes(0, 1))
            path.fold_errors[:, f] = errors.score
            path.squared_error[:] += errors.squared / len(trends)
            values -= problem.Y[fold.held_out, None]
            values *= np.sqrt(fold.held_out_weights / fold.held_out_weights.sum())[:, None, None]
            misses.append(values)
        path.kept_error[:] = 0
        choice = self.rule.choose(Judge(path, ACCURACY, self.rule.validates))
        scores = np.arange(path.fold_errors.shape[2])
        self.made[count, basis.size] = path.fold_errors[choice.best[scores], :, scores].T
        chosen = np.concatenate([own[:, choice.best, targets] for own in misses])
        return Trial(basis, count, sums, trends, choice, chosen)


def _emphasis(problem: Problem) -> Floats:
    """Otherwise one far target that happens to be judged stands for many, and chooses alpha."""
    if problem.lessons.amounts is not None:
        problem = replace(problem, targets=problem.lessons.amounts)
    spreads = _USUAL * np.where(problem.spread > 0, problem.spread, 1)
    distances = abs(problem.Y - problem.intercepts[-1]) / spreads
    return np.asarray(np.clip(distances.max(axis=1), 1, 1e6) ** 2)
