"""What a sketched fit keeps for its uncertainty: a sample of its rows, reduced to a `Summary`."""

from typing import Any

import numpy as np

from .._blas import one_blas_thread
from .._kernels import Kernel
from .._select.problem import Problem, power_of_two_scale
from .._select.result import Result
from .._sketches.blocks import float_rows, sample
from .._sketches.features import FeatureMap, Fourier
from .._sketches.matrix import SketchedMatrix
from .._typing import Floats, Indices, Points
from .evidence import Misses, first_folds, first_misses
from .linear import Design, some_of
from .noise import fitted_noise
from .posterior import MOST_NOISE
from .sketched import Summary, posteriors, variances, viewed
from .spreads import bands_of, capped, even_view, monotone, quantile, skews_of, stretches

# The posterior uses at most this many features. Their sums then take 2.4 MB.
MOST_FEATURES = 768
# Summing the sample takes this share of the arithmetic of the fit's pass, within these rows. The
# fewest give a coverage to about 0.6%.
_SAMPLED, SAMPLE_ROWS = 0.01, (2000, 8192)
# Each view of the noise has this share of the sketch's features, within these counts.
_NOISE_SHARE, _NOISE_FEATURES = 1 / 8, (64, 256)
# The least alpha, as a share of the trace of F' W F, that stays above its rounding.
_LEAST_RIDGE = 1e-13


def summarised(
    problem: Problem, result: Result, held_out: Misses | None, kernel: Kernel, count: int
) -> Summary:
    """Of a sketched fit to `count` distinct rows."""
    summariser = _Summariser(problem, result, kernel, count)
    return summariser.unwitnessed() if held_out is None else summariser.witnessed(held_out)


class _Summariser:
    def __init__(self, problem: Problem, result: Result, kernel: Kernel, count: int) -> None:
        self._problem, self._result, self._kernel, self._count = problem, result, kernel, count
        assert isinstance(problem.K, SketchedMatrix)
        self._K, self._rng = problem.K, np.random.default_rng(problem.seed)
        self._features = some_of(problem.K.features, MOST_FEATURES, kernel)
        self._size = self._features.size
        affordable = _SAMPLED * count * (problem.K.features.size / self._size) ** 2
        self._most = int(np.clip(affordable, *SAMPLE_ROWS))

    def unwitnessed(self) -> Summary:
        """The residuals show the noise, less the share of the rows that the model spends."""
        rows, weights = self._training_sample()
        (X, design), problem, k = self._design(rows), self._problem, self._problem.k
        sums, alphas = self._sums_and_alphas(design, weights)
        missed, spent = np.empty((len(rows), k)), np.empty(k)
        for targets, posterior in posteriors(sums, self._size, alphas):
            missed[:, targets] = posterior.parts(design)[1][:, None]
            spent[targets] = posterior.degrees_of_freedom / self._count
        usual, others = _medians(missed, weights), self._K.features.size - self._size
        # The sketch's other features spend theirs on what these miss.
        further = np.minimum(others / self._count, usual / (usual + alphas))
        left = np.maximum(1 - spent, 1e-6) * np.maximum(1 - further, 1e-6) ** 2
        (coefficients,), (intercepts,) = self._result.models
        residuals = problem.Y[rows] - intercepts - self._K.features.evaluate(X, coefficients)
        squares = residuals**2 / (alphas + np.maximum(missed, usual))
        scales = problem.scale * np.sqrt(np.average(squares, axis=0, weights=weights) / left)
        return Summary(self._size, _packed(sums), alphas, usual, scales)

    def witnessed(self, held_out: Misses) -> Summary:
        problem, folds = self._problem, first_folds(self._problem)
        rows, shares, misses, means, _ = _witnesses(held_out, self._most, self._rng)
        X, witnesses = self._design(rows)
        labels = np.maximum(folds[rows], 0)
        seen, weights, design = rows, shares * (self._count / len(rows)), witnesses
        is_used = problem.folds[-1].row_weights > 0
        if (folds[: problem.n][is_used] < 0).any():  # they do not stand for all rows
            seen, weights = self._training_sample()
            design = self._design(seen)[1]
        sums, alphas = self._sums_and_alphas(design, weights)

        parts, trained = np.empty((2, *misses.shape)), np.empty(len(rows))
        for fold in np.unique(labels):  # each witness as its own fold's model had it
            own, is_unseen = labels == fold, problem.folds[fold].training_counts[seen] == 0
            trained[own], places = 1 - is_unseen.mean(), np.flatnonzero(own)
            own_sums = sums - design.sums(weights * is_unseen)
            for targets, posterior in posteriors(own_sums, self._size, alphas):
                parts[:, places[:, None], targets] = posterior.parts(witnesses, places)[..., None]
        # Fewer rows give larger deviations, so new rows must meet as few as the witnesses did. What
        # the sampling adds to that needs rows to be dropped, and the rest only less weight.
        dropped = (1 - trained.mean()) * max(1 - len(seen) / self._count, 0)
        sums -= design.sums(weights * (self._rng.random(len(seen)) < dropped))
        sums *= trained.mean() / (1 - dropped)

        usual, units = _medians(parts[1], shares), power_of_two_scale(misses)
        deviations = np.sqrt(variances(parts, alphas, usual))
        sizes = abs(misses / units) / deviations
        scales = units * np.sqrt(np.average(sizes**2, axis=0, weights=shares))

        # The noise often follows the prediction, which a few features could not express.
        by_level, views = bands_of(means, sizes, shares), self._views(X)
        sizes /= stretches(means, by_level)
        F = np.hstack([viewed(self._K.features, self._kernel, **own).transform(X) for own in views])
        with one_blas_thread():
            noise, noises = fitted_noise(F, capped(sizes, shares), shares, labels)
        by_deviation = monotone(bands_of(deviations, sizes / noises, shares))
        scores = np.sign(misses) * sizes / noises / stretches(deviations, by_deviation)
        bands, skews = np.array([by_level, by_deviation]), skews_of(scores, shares, labels)
        adaptive = views, list(noise), bands, units * _sorted(scores, shares), skews
        return Summary(self._size, _packed(sums), alphas, usual, scales, *adaptive)

    def _training_sample(self) -> tuple[Indices, Floats]:
        p = self._problem.folds[-1].p
        rows, chances = sample(p, self._most, self._rng)
        return rows, p[rows] / chances * (self._count / np.sum(p[rows] / chances))

    def _design(self, rows: Indices) -> tuple[Points, Design]:
        """Rows past the training rows are X_val's."""
        n = self._problem.n
        source, rows = (self._K.X, rows) if rows[0] < n else (self._K.X_val, rows - n)
        X = float_rows(source, rows, self._kernel)
        return X, Design(self._features, X, self._problem.is_free)

    def _sums_and_alphas(self, design: Design, weights: Floats) -> tuple[Floats, Floats]:
        choice, sums = self._result.choice, design.sums(weights)
        trace = sums.diagonal()[: self._size].sum() or 1.0
        with np.errstate(divide="ignore"):
            alphas = self._count / choice.path.time[choice.best] / self._problem.alpha_unit
        return sums, np.clip(alphas, _LEAST_RIDGE * trace, MOST_NOISE * trace)

    def _views(self, X: Points) -> list[dict[str, Any]]:
        sketch: FeatureMap = self._K.features
        size = min(int(np.clip(_NOISE_SHARE * sketch.size, *_NOISE_FEATURES)), sketch.size)
        views: list[dict[str, Any]] = [{"size": size}]
        for even in even_view(self._kernel, X):
            if isinstance(sketch, Fourier):
                views.append({"size": size, "waves": vars(Fourier.drawn(even, X, size, self._rng))})
            else:
                views.append({"size": size, "gamma": even.gamma})
        return views


def _witnesses(held_out: Misses, most: int, rng: np.random.Generator) -> Misses:
    """Large misses decide the scale and the quantiles, so they are drawn more often.

    The weights make up for that, and average 1.
    """
    _, weights, values, *_ = first = first_misses(held_out)
    squares = np.square(values / power_of_two_scale(values))
    squares /= np.average(squares, axis=0, weights=weights) + 1e-300
    taken, chances = sample(weights * (1 + squares.mean(axis=1)), most, rng)
    shares = weights[taken] / chances
    return first.some(taken, shares / shares.mean())


def _packed(sums: Floats) -> Floats:
    return np.asarray(sums[np.tri(len(sums), dtype=bool)])


def _medians(values: Floats, weights: Floats) -> Floats:
    return np.array([quantile(own, weights, 0.5) for own in values.T])


def _sorted(scores: Floats, weights: Floats) -> Floats:
    """Quantiles of equal weight. In their rows' order, the scores would tell each row's spread."""
    levels = (np.arange(len(scores)) + 0.5) / len(scores)
    return np.column_stack([quantile(own, weights, levels) for own in scores.T])
