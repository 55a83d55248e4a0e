"""The core of the subspace solver: the factor's products, and a fold's corrections."""

from contextlib import ExitStack

import numpy as np
import pytest

import kernelpath as kp
from helpers import DTYPES, assert_close, regression_problem
from kernelpath import _core
from kernelpath._cuda import tuning
from kernelpath._cuda.matrix import DeviceMatrix
from kernelpath._kernels import Kernel
from kernelpath._matrices import ExactMatrix

X, Y = regression_problem(301, d=6)
KERNEL, K = Kernel.checked("rbf", 0.2, 3, 1.0, 6), kp.reference.gram(X, gamma=0.2)
NO_ROWS, P = np.empty(0, np.intp), np.full(301, 1 / 301)


@pytest.fixture
def matrix(backend, monkeypatch):
    """`matrix(X, X_val)` on this back end. A device reads its factor in several parts."""
    monkeypatch.setattr(tuning, "FACTOR_ENTRIES", 5000)
    with ExitStack() as held:
        if backend == "cpu":
            yield lambda *points: ExactMatrix(KERNEL, *points)
        else:
            yield lambda *points: DeviceMatrix(KERNEL, *points, held=held)


def grown(matrix, *counts):
    submatrices, n = KERNEL.submatrices(matrix.X, matrix.X_val), len(matrix.X)
    factor = matrix.factor(submatrices)
    landmarks = _core.Landmarks(submatrices, factor, np.ones(n), np.ones(n), 1e-5)
    for count in counts:
        landmarks.grow(count, np.random.default_rng(count).random)
    return factor, landmarks


def fold_of(matrix, factor, landmarks):
    moments = factor.moments(np.arange(301), P)
    (reduced,) = matrix.reduced([moments], np.ones((1, 1)), np.zeros((factor.rank, 1)))
    trace = P @ landmarks.unexplained
    sums = factor.transposed_times(np.column_stack([P * Y, P]))
    return _core.Subspace(factor, P, Y[:, None], NO_ROWS, False, reduced, sums, trace, 1e-17)


def ridge(fold, landmarks, alpha):
    """The spectrum, its summary at alpha, and the coefficients."""
    time = np.array([301 / alpha])
    ((spectrum,),) = _core.subspace_spectra([fold], landmarks.pivots, 0, time[0], 6)
    summary = _core.evaluate(spectrum, [(_core.Filter(), time)])
    coordinates = spectrum.coordinates(summary.gains, np.zeros((1, 1), np.intp))
    return spectrum, summary, spectrum.coefficients(coordinates)[:, 0]


def correct(matrix, fold, landmarks, alpha):
    spectrum = ridge(fold, landmarks, alpha)[0]
    needs = spectrum.needs(_core.Filter(), np.array([301 / alpha]), np.ones(1))
    parts = _core.new_parts([fold], [spectrum.directions(spectrum.greatest(needs, 1, 0)[1])])
    assert _core.correct(matrix.operator(1), [fold], parts)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_factors_sums_are_those_of_float64(matrix, dtype, rng):
    factor, landmarks = grown(matrix(X[:250].astype(dtype), X[250:].astype(dtype)), 1, 30, 77)
    F, pivots = factor.at(np.arange(301)), landmarks.pivots
    assert_close(F @ F[pivots].T, K[:, pivots], 1e-5 if dtype == np.float32 else 1e-12)
    assert_close(landmarks.unexplained, 1 - np.square(F[:250]).sum(axis=1), 1e-5, scale=1)
    for rows in (np.arange(301), np.arange(7, 24), rng.permutation(301)[:131]):
        weights = rng.random(len(rows))
        assert_close(factor.moments(rows, weights), F[rows].T * weights @ F[rows], 1e-13)
        for columns in (1, 3, 7):
            A, V = rng.standard_normal((77, columns)), rng.standard_normal((len(rows), columns))
            assert_close(factor.times(rows, A), F[rows] @ A, 1e-13)
            assert_close(factor.transposed_times(V), F[: len(rows)].T @ V, 1e-13)


def test_each_correction_gives_the_references_model_and_bounds_its_error(matrix):
    own, alpha = matrix(X), 0.05
    factor, landmarks = grown(own, 40)
    fold, exact = fold_of(own, factor, landmarks), np.linalg.solve(K + alpha * np.eye(301), Y)
    for count in range(12):
        _, summary, c = ridge(fold, landmarks, alpha)
        assert_close(c, kp.reference.landmark_ridge(K, Y, alpha, landmarks.pivots, count), 1e-7)
        assert summary.training_error[0, 0] == pytest.approx(np.mean((K @ c - Y) ** 2), rel=1e-8)
        error = np.sqrt(np.mean((K @ (c - exact)) ** 2))
        assert error < summary.solver_error[0, 0] < (20 * error if count else np.inf)
        correct(own, fold, landmarks, alpha)


def test_ridges_late_rows_need_only_a_short_basis():
    own = ExactMatrix(KERNEL, X)
    factor, landmarks = grown(own, 120)
    fold, times = fold_of(own, factor, landmarks), np.geomspace(2e4, 1e5, 4)
    found = []
    for shortest in 0, times[0]:
        ((spectrum,),) = _core.subspace_spectra([fold], landmarks.pivots, shortest, times[-1], 6)
        gains = _core.evaluate(spectrum, [(_core.Filter(), times)]).gains
        found.append(K @ spectrum.coefficients(spectrum.coordinates(gains, np.arange(4)[:, None])))
        found.append(len(spectrum.values))
    assert_close(found[2], found[0], 1e-4)
    assert found[3] < found[1] / 2


def test_corrections_outlast_more_landmarks(matrix):
    own = matrix(X)
    factor, landmarks = grown(own, 30)
    earlier, C = fold_of(own, factor, landmarks), []
    for _ in range(3):
        C.append(Y - K @ ridge(earlier, landmarks, 0.05)[2])
        correct(own, earlier, landmarks, 0.05)
    landmarks.grow(60, np.random.default_rng(1).random)
    fold = fold_of(own, factor, landmarks)
    fold.inherit(earlier)
    C = np.linalg.qr(np.column_stack([np.eye(301)[:, landmarks.pivots], *C]))[0]
    expected = C @ np.linalg.solve(C.T @ K @ (K + 0.05 * np.eye(301)) @ C, C.T @ K @ Y)
    assert_close(ridge(fold, landmarks, 0.05)[2], expected, 1e-7)


def test_what_is_out_of_date_is_refused():
    own = ExactMatrix(KERNEL, X)
    factor, landmarks = grown(own, 30)
    fold = fold_of(own, factor, landmarks)
    stale = ridge(fold, landmarks, 1.0)[0]
    correct(own, fold, landmarks, 1.0)
    with pytest.raises(ValueError, match="do not match"):
        stale.coefficients(np.ones((len(stale.values), 1)))
    with pytest.raises(ValueError, match="out of range"):
        factor.at(np.array([301]))
