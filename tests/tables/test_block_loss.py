"""The core's held-out loss of blocks: against refits in NumPy, and against finite differences."""

from dataclasses import replace

import numpy as np
import pytest

from helpers import STATIONARY_KERNELS, assert_close
from kernelpath import _core, reference
from kernelpath._tune.metric import Metric, Parameters

ALPHA, SIZES = 0.07, (13, 22)


def blocks_of(kind, with_sets, rng):
    """The arguments of each RowBlock."""
    blocks = []
    for size in SIZES:
        Y, free = rng.standard_normal((size, 2)), np.full((size, 2), np.inf)
        bounds = {
            "squared": (-free, free),
            "huber": (np.full_like(Y, -0.6), np.full_like(Y, 0.6)),
            "hinge": (np.where(Y > 0, 0, -free), np.where(Y < 0, 0, free)),
        }[kind]
        sets = [([4, 0, 7], 3), ([2, 9, 11, 4, 5], 2)] if with_sets else []
        blocks.append((Y, *bounds, rng.uniform(0.3, 3, size), sets))
    return blocks


def core(blocks, X, kernel, alpha=ALPHA):
    loss = _core.BlockLoss([_core.RowBlock(*block) for block in blocks])
    return loss(X, kernel, 3, 1.0, alpha, True)


def refitted(blocks, X, kernel, alpha=ALPHA):
    total = 0
    for (Y, *bounds, weights, sets), points in zip(blocks, np.split(X, SIZES[:1]), strict=True):
        splits = [(np.delete(np.arange(len(Y)), rows), rows[:judged]) for rows, judged in sets]
        K = reference.gram(points, kernel=kernel, gamma=1)
        total += reference.held_out_loss(K, Y, alpha, weights, bounds, splits)
    return total


def slope(function, h=1e-6):
    return (function(h) - function(-h)) / (2 * h)


@pytest.mark.parametrize("with_sets", [False, True])
@pytest.mark.parametrize("kind", ["squared", "huber", "hinge"])
@pytest.mark.parametrize("kernel", [*STATIONARY_KERNELS, "poly"])
def test_the_loss_and_its_gradient(kernel, kind, with_sets, rng, threads):
    blocks, X = blocks_of(kind, with_sets, rng), 0.5 * rng.standard_normal((sum(SIZES), 3))
    errors, move = core(blocks, X, kernel), rng.standard_normal(X.shape)
    assert_close(errors.losses.sum(), refitted(blocks, X, kernel), 1e-10)
    by_points = slope(lambda h: refitted(blocks, X + h * move, kernel))
    assert_close(np.vdot(errors.by_points, move), by_points, 1e-6)
    by_alpha = slope(lambda h: refitted(blocks, X, kernel, ALPHA * np.exp(h)))
    assert_close(errors.by_log_alpha, by_alpha, 1e-6)


@pytest.mark.parametrize("kernel", ["matern12", "laplacian"])
def test_equal_points_at_a_cusp_leave_the_widths_gradient_right(kernel, rng):
    blocks, X = blocks_of("squared", False, rng), rng.integers(3, size=(sum(SIZES), 2)) / 2
    by_width = (core(blocks, X, kernel).by_points * X)[:, 0].sum()
    assert_close(by_width, slope(lambda h: refitted(blocks, X * np.exp([h, 0]), kernel)), 1e-6)


@pytest.mark.parametrize("name", ["level", "widths", "bends", "turns"])
def test_the_gradient_by_each_kind_of_parameter(name, rng):
    blocks, X = blocks_of("squared", False, rng), rng.uniform(-0.2, 3.2, (sum(SIZES), 4))
    start = Metric(
        [3, 1, 1, 2], rng.uniform(0.1, 0.5, (4, 3)), np.array([0, 3]), rng.random((2, 2))
    )
    at = Parameters.at(start, np.array([0, 1, 1, 2]))
    move = rng.standard_normal(getattr(at, name).shape)

    def loss(h):
        moved = replace(at, **{name: getattr(at, name) + h * move})
        return refitted(blocks, moved.metric(X), "matern32")

    slopes = at.slopes(X, core(blocks, at.metric(X), "matern32"))
    assert_close(np.vdot(slopes[name], move), slope(loss), 1e-6)


def test_a_warp_is_piecewise_linear_and_goes_on_at_both_ends():
    positions = np.array([[-1.0], [0.5], [1], [1.5], [4]])
    warped = Metric([2], np.array([[2.0, 10]]))(positions)
    assert_close(warped[:, 0], [-2, 1, 2, 7, 32], 1e-15)


def test_a_matrix_that_is_not_definite_gives_infinite_losses(rng):
    errors = core(blocks_of("squared", False, rng), np.ones((sum(SIZES), 2)), "rbf", alpha=1e-30)
    assert np.isposinf(errors.losses).all()
    assert not errors.by_points.any()
