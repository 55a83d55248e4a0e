"""The core's errors of many candidates and targets at once, against NumPy or a few at a time."""

import numpy as np
import pytest

from helpers import assert_close, regression_problem
from kernelpath import _core
from kernelpath._kernels import Kernel
from kernelpath._methods import Method
from kernelpath._select.scores import as_columns


def classes(rng, rows, k):
    labels = rng.integers(0, max(k, 2), rows)
    return np.where(labels[:, None] == np.arange(k), 1.0, -1.0)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("rows", "k"), [(1, 1), (37, 1), (37, 3), (4001, 26)])
def test_misses_and_margins_are_numpys(rows, k, order, rng):
    predictions = np.asarray(rng.standard_normal((5, rows, k)), order=order)
    Y, weights = classes(rng, rows, k), rng.random(rows)
    squared, absolute = _core.summed_misses(as_columns(predictions), Y, weights)
    assert_close(squared, weights @ (predictions - Y) ** 2, 1e-13)
    assert_close(absolute, weights @ abs(predictions - Y), 1e-13)
    own, others = (np.where(side, predictions, -np.inf).max(axis=2) for side in (Y > 0, Y < 0))
    expected = (Y * predictions)[:, :, 0] if k == 1 else (own - others) / 2
    assert_close(_core.margins(as_columns(predictions), Y).T, expected, 1e-15)


@pytest.mark.parametrize("column", range(3))
def test_a_nan_shows_in_its_candidates_errors_alone(column, rng):
    predictions, Y = rng.standard_normal((2, 20, 3)), classes(rng, 20, 3)
    predictions[1, 7, column] = np.nan
    for errors in _core.summed_misses(as_columns(predictions), Y, np.ones(20)):
        assert np.argwhere(np.isnan(errors)).tolist() == [[1, column]]
    assert np.argwhere(np.isnan(_core.margins(as_columns(predictions), Y))).tolist() == [[7, 1]]


def test_sizes_that_differ_are_refused():
    with pytest.raises(ValueError, match="do not match"):
        _core.margins(np.zeros((4, 5)), np.ones((4, 2)))
    with pytest.raises(ValueError, match="its weight"):
        _core.summed_misses(np.zeros((4, 2)), np.ones((4, 2)), np.ones(3))


@pytest.mark.parametrize("name", ["ridge", "gd", "nu", "nesterov"])
def test_a_blocks_targets_have_the_solver_errors_of_one_at_a_time(name, rng):
    """A wide block is measured at a few points. The other targets, as probes, keep the space."""
    X, y = regression_problem(400, d=4)
    noise = rng.standard_normal((400, 2))
    Y = np.column_stack([y, 1e-6 * X[:, 0], np.sign(X[:, 1]), np.sin(3 * X[:, 2]), noise])
    K, p = Kernel.checked("rbf", 0.5, 3, 1.0, 4).operator(X), np.full(400, 1 / 400)
    schedule = Method.checked(name, nu=1.0, beta=1.0).schedule
    kind = _core.Filter() if schedule is None else _core.Filter(schedule, 1.0)
    positions = 4.0 ** np.arange(2, 6) if name in ("nu", "nesterov") else 8.0 ** np.arange(3, 7)

    def errors(targets, probes):
        process = _core.Lanczos(K, p, targets, probes, [], None)
        for _ in range(10):
            _core.advance(K, [process])
        (spectrum,) = _core.ritz_spectra([process], [1.0], True)
        return _core.evaluate(spectrum, [(kind, positions)]).solver_error

    alone = np.hstack([errors(Y[:, [j]], np.delete(Y, j, axis=1)) for j in range(6)])
    is_real = alone > 1e-9 * Y.std(axis=0)
    assert is_real.sum() >= 12
    assert errors(Y, Y[:, :0])[is_real] == pytest.approx(alone[is_real], rel=0.1, abs=0)
