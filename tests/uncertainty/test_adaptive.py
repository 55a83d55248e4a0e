"""Intervals whose widths follow novelty and local noise."""

import numpy as np
import pytest

import kernelpath as kp
from helpers import assert_close


def uneven_problem(n, seed):
    """The noise is eight times higher where the first feature is positive."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 2))
    return X, np.sin(2 * X[:, 1]) + np.where(X[:, 0] > 0, 0.4, 0.05) * rng.standard_normal(n)


X, y = uneven_problem(1200, 0)
NEW, NEW_Y = uneven_problem(3000, 1)


def covered(lower, upper, truth=NEW_Y):
    return (lower <= truth) & (truth <= upper)


def interval_score(lower, upper):
    return np.mean(upper - lower + 20 * np.maximum(np.maximum(lower - NEW_Y, NEW_Y - upper), 0))


@pytest.mark.parametrize(
    ("model", "extra"),
    [
        (kp.KernelRegressor(), {}),
        (kp.KernelRegressor(n_components=60), {}),
        (kp.KernelRegressor(), dict(zip(("X_val", "y_val"), uneven_problem(900, 2), strict=True))),
        (kp.AutoKernelRegressor(), {}),
    ],
    ids=["folds", "sketch", "validation_set", "auto"],
)
def test_quiet_and_noisy_rows_are_both_covered(model, extra):
    adaptive = model.fit(X, y, **extra).predict_interval(NEW, adaptive=True)
    assert covered(*adaptive).mean() == pytest.approx(0.9, abs=0.025)
    for side in (NEW[:, 0] > 0.5, NEW[:, 0] < -0.5):
        assert covered(*adaptive)[side].mean() == pytest.approx(0.9, abs=0.06)
    constant = model.predict_interval(NEW, adaptive=False)
    assert interval_score(*adaptive) < 0.8 * interval_score(*constant)
    default = adaptive if isinstance(model, kp.AutoKernelRegressor) else constant
    np.testing.assert_array_equal(model.predict_interval(NEW), default)


def test_novel_rows_are_covered_where_a_constant_width_fails(rng):
    points = rng.standard_normal((4000, 3))
    targets = np.sin(2 * points).sum(axis=1)
    model = kp.KernelRegressor(kernel="matern32").fit(points[:1000], targets[:1000])
    lengths = np.linalg.norm(points[1000:], axis=1)
    far = 1000 + np.flatnonzero(lengths > np.quantile(lengths, 0.8))
    constant, adaptive = (model.predict_interval(points[far], adaptive=a) for a in (False, True))
    assert covered(*constant, targets[far]).mean() < 0.7
    assert covered(*adaptive, targets[far]).mean() > 0.84


@pytest.mark.parametrize("options", [{}, {"n_components": 1}], ids=["exact", "sketch"])
def test_noise_that_follows_a_nearly_constant_deviation_is_covered(options, rng):
    """New rows have lower deviations than held-out rows had, and must not fall in a lower band."""
    x = rng.standard_normal((4200, 1))
    targets = x[:, 0] + (0.05 + abs(x[:, 0])) * rng.standard_normal(4200)
    model = kp.KernelRegressor(kernel="linear", method="ridge", **options)
    interval = model.fit(x[:1200], targets[:1200]).predict_interval(x[1200:], adaptive=True)
    assert covered(*interval, targets[1200:]).mean() == pytest.approx(0.9, abs=0.03)


def test_a_few_outliers_do_not_widen_their_neighbours():
    model, moved = kp.KernelRegressor(loss="huber", method="ridge"), 1000 * (np.arange(600) < 6)
    clean, dirty = (
        np.diff(model.fit(X[:600], y[:600] + shift).predict_interval(NEW, 0.9, True), axis=0)
        for shift in (0, moved)
    )
    assert dirty.mean() < 1.2 * clean.mean()


def test_even_noise_gives_widths_that_follow_the_deviation(rng):
    model = kp.KernelRegressor().fit(X[:300], X[:300, 0] + rng.standard_normal(300))
    (mean, deviation), upper = model.predict(NEW, True), model.predict_interval(NEW, 0.9, True)[1]
    assert_close((upper - mean) / deviation, np.full(3000, 1.645), 0.1)
    assert np.ptp((upper - mean) / deviation) < 1e-9


def test_levels_are_nested_and_each_row_and_target_stands_alone():
    Y = np.column_stack([y, 1e-200 * y])[:500]
    model = kp.KernelRegressor().fit(X[:500], Y)
    wide, narrow = (model.predict_interval(NEW[:200], level, True)[1] for level in (0.95, 0.5))
    assert (wide > narrow).all()
    assert_close(1e200 * wide[:, 1], wide[:, 0], 1e-6)
    assert_close(model.predict_interval(NEW[7:8], 0.95, True)[1], wide[7:8], 1e-10)


def test_a_constant_target_has_no_width():
    model = kp.KernelRegressor().fit(X[:50], np.full(50, 3.0))
    np.testing.assert_array_equal(
        model.predict_interval(NEW[:5], adaptive=True), np.full((2, 5), 3)
    )


def test_it_needs_held_out_rows_and_a_flag():
    with pytest.raises(ValueError, match="needs held-out rows"):
        kp.KernelRegressor(alpha=1).fit(X[:50], y[:50]).predict_interval(NEW, adaptive=True)
    with pytest.raises(ValueError, match="adaptive must be True or False"):
        kp.KernelRegressor().fit(X[:50], y[:50]).predict_interval(NEW, adaptive="no")
