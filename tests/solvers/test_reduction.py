"""The band to which a fold's moments are reduced."""

import numpy as np
import pytest

from helpers import assert_close
from kernelpath import _core


def graded(size, rng):
    """Its eigenvalues fall by twelve decades."""
    vectors = np.linalg.qr(rng.standard_normal((size, size)))[0]
    return vectors * np.geomspace(1, 1e-12, size) @ vectors.T


def whole(reduction, size):
    return reduction.from_band(reduction.band_times(reduction.to_band(np.eye(size))))


@pytest.mark.parametrize("size", [1, 2, 16, 17, 18, 33, 47, 49, 130, 601])
def test_each_sum_is_an_orthogonal_image_of_a_narrow_band(size, rng):
    parts, shares = [graded(size, rng) for _ in range(2)], np.array([[1, 0], [1, 2], [0.5, 3]])
    means = 1e-7 * rng.standard_normal((size, 3)) / size
    reductions = _core.reduced_sums([np.tril(part) for part in parts], shares, means)
    for reduction, (a, b), mean in zip(reductions, shares, means.T, strict=True):
        V = reduction.from_band(np.eye(size))
        assert_close(V.T @ V, np.eye(size), 1e-14)
        assert_close(
            whole(reduction, size), a * parts[0] + b * parts[1] - np.outer(mean, mean), 1e-13
        )
        assert not np.tril(reduction.band_times(np.eye(size)), -17).any()


@pytest.mark.parametrize("scale", [0, 1e-280, 1e280])
def test_any_scale_and_columns_that_are_zero(scale, rng):
    A = graded(70, rng)
    A[5:30], A[:, 5:30] = 0, 0
    (reduction,) = _core.reduced_sums([scale * A], np.ones((1, 1)), np.zeros((70, 1)))
    assert_close(whole(reduction, 70) / (scale or 1), A * (scale > 0), 1e-14, scale=1)


def test_eigenvalues_are_counted(rng):
    A, levels = graded(200, rng), np.geomspace(2, 1e-11, 37)
    (reduction,) = _core.reduced_sums([A], np.ones((1, 1)), np.zeros((200, 1)))
    expected = (np.linalg.eigvalsh(A) > levels[:, None]).sum(axis=1)
    assert reduction.counts_above(levels).tolist() == expected.tolist()
    assert _core.Reduction(*np.linalg.eigh(A)).counts_above(levels).tolist() == expected.tolist()


def test_sums_that_do_not_match_or_overflow_are_refused():
    with pytest.raises(ValueError, match="differ in size"):
        _core.reduced_sums([np.eye(3)], np.ones((1, 1)), np.zeros((4, 1)))
    with pytest.raises(ValueError, match="too large to square"):
        _core.reduced_sums([1e308 * np.eye(3)], np.full((1, 1), 4.0), np.zeros((3, 1)))
