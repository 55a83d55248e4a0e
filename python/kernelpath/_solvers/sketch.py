"""Least squares on a sketch: one pass sums each fold's moments, whose spectrum is known whole."""

import numpy as np
from scipy.linalg import eigh, lapack

from .. import _core
from .._select.problem import Problem
from .._select.rules.rule import Rule
from .._sketches.matrix import SketchedMatrix
from .._sketches.reduction import fold_sums, sampled_folds
from .._typing import Floats
from .spectral import every_row
from .whole import WholeSolver


class SketchSolver(WholeSolver):
    name = "sketch"

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        return problem.K.is_sketched and problem.is_least_squares

    def decompose(self) -> list[_core.Spectrum]:
        problem = self.problem
        assert isinstance(problem.K, SketchedMatrix)
        self._K, self.folds = problem.K, sampled_folds(problem)
        return [self._spectrum(f, *sums) for f, sums in enumerate(fold_sums(problem, self._K))]

    def _spectrum(self, f: int, sums: Floats, held_out: Floats | None) -> _core.MomentSpectrum:
        features, problem = self._K.features, self.problem
        training, L = _core.Moments(sums, features.size), features.deferred
        C = training.square(problem.is_free)
        if L is not None:  # C becomes L^-1 C L^-T
            C = lapack.dsygst(C, L, lower=1, overwrite_a=1)[0]
        moments = predict = None
        if held_out is not None:
            rows = self.folds[f].held_out
            X = self._K.X[rows] if self._K.X_val is None else self._K.X_val[rows - problem.n]
            moments = _core.Moments(held_out, features.size)
            predict = _core.PythonOperator(
                len(rows), len(C), False, lambda w: features.evaluate(X, features.coefficients(w))
            )
        L = np.empty((0, 0), order="F") if L is None else L
        offset = problem.intercepts[f] - problem.intercepts[-1]
        # NumPy's solver has threads of its own, which would fight those that have just run.
        driver = "evd" if len(C) > 1 else "ev"  # SciPy 1.11's "evd" fails on a single entry
        values, vectors = eigh(C, driver=driver, overwrite_a=True, check_finite=False)
        return _core.MomentSpectrum(
            values, vectors, L, training, offset, problem.is_free, moments, predict
        )

    def squared_errors(self, f: int, gains: Floats) -> Floats:
        """These are known on every held-out row, and other scores on the sample."""
        spectrum, picks = self._spectra[f], every_row(gains.shape[1], self.problem.k)
        assert isinstance(spectrum, _core.MomentSpectrum)
        return spectrum.held_out_error(spectrum.coordinates(gains, picks)).reshape(picks.shape)

    def mapped(self, spectrum: _core.Spectrum, X: Floats, to: str) -> Floats:
        values = super().mapped(spectrum, X, to)
        return self._K.features.coefficients(values) if to == "coefficients" else values
