"""predict_quantiles, and the two sides of an adaptive interval."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold

import kernelpath as kp
from helpers import assert_close

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (7000, 2))
SIGNAL, DELAYS = np.sin(3 * X[:, 0]), RNG.exponential(size=7000) ** 1.5
BLUR = 0.25 * RNG.normal(size=(7000, 2))
LEVELS = [0.02, 0.05, 0.25, 0.5, 0.75, 0.95, 0.98]


@pytest.mark.parametrize("options", [{}, {"n_components": 50}, {"n_neighbors": 32}])
def test_skewed_errors_get_each_level_right(options):
    Y = SIGNAL[:, None] + np.column_stack([DELAYS, -DELAYS * (1.5 + X[:, 1])]) + BLUR
    model = kp.KernelRegressor(method="ridge", **options).fit(X[:1900], Y[:1900])
    found = model.predict_quantiles(X[1900:], LEVELS)
    assert found.shape == (5100, 2, len(LEVELS))
    shares, levels = (Y[1900:, :, None] < found).mean(axis=0), np.array(LEVELS)
    assert (abs(shares - levels) < 0.11 * np.sqrt(levels * (1 - levels))).all()
    ends = model.predict_interval(X[1900:], 0.9, adaptive=True)
    assert_close(np.stack(ends, axis=-1), found[..., [1, 5]], 1e-12)


@pytest.mark.parametrize("rows", [25, 70, 400])
@pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.AutoKernelRegressor])
def test_levels_never_cross_in_whatever_order_they_come(kind, rows, rng):
    weights, levels = rng.integers(1, 4, rows), rng.permutation(np.linspace(0.03, 0.97, 95))
    model = kind().fit(X[:rows], DELAYS[:rows] * (1 + X[:rows, 0]), weights)
    new = 2 * X[-50:]
    if kind is kp.AutoKernelRegressor:
        new[::2, 0] = np.nan
    found = model.predict_quantiles(new, levels)[:, levels.argsort()]
    assert (np.diff(found) >= 0).all()
    assert (found[:, -1] > found[:, 0]).all()


def test_groups_that_miss_as_one_do_not_shift_the_interval(rng):
    groups = np.arange(1000) % 5
    y = SIGNAL[:1000] + np.array([3, 0, 0, 0, 0.5])[groups] + 0.1 * rng.normal(size=1000)
    model = kp.KernelRegressor(cv=GroupKFold(5)).fit(X[:1000], y, groups=groups)
    lower, upper = model.predict_interval(X[-50:], adaptive=True)
    assert_close((lower + upper) / 2, model.predict(X[-50:]), 1e-12)


def test_what_is_refused():
    model = kp.KernelRegressor().fit(X[:30], DELAYS[:30])
    assert model.predict_quantiles(X[:4], 0.5).shape == (4, 1)
    for levels in ([], [[0.5]], [0], [5, 95], ["a"], [np.nan], None):
        with pytest.raises(ValueError, match="quantiles"):
            model.predict_quantiles(X[:4], levels)
    with pytest.raises(ValueError, match=r"0\.01 in quantiles needs at least 49 held-out rows"):
        model.predict_quantiles(X[:4], [0.01, 0.5])
    with pytest.raises(ValueError, match="predict_quantiles needs held-out rows"):
        kp.KernelRegressor(alpha=1).fit(X[:30], DELAYS[:30]).predict_quantiles(X[:4])
