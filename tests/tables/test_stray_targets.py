"""Targets that AutoKernelRegressor leaves out, and those that it keeps."""

import numpy as np
import pytest

import kernelpath as kp
from helpers import assert_close
from kernelpath._auto.strays import stray_rows


def strays(y):
    return np.flatnonzero(stray_rows(y, np.ones(len(y), bool), "y")).tolist()


@pytest.mark.parametrize("rows", [20, 2000])
@pytest.mark.parametrize(
    "wrong", [{3: -999}, {3: 4.5e6}, {3: 1e308}, {3: 99999, 7: 99999, 9: -9999}]
)
def test_marks_and_slips_are_named(rows, wrong, rng):
    y = rng.normal(20, 5, rows)
    y[list(wrong)] = list(wrong.values())
    with pytest.warns(UserWarning, match="in row 3 "):
        assert strays(y) == strays(np.c_[np.arange(rows), y]) == list(wrong)


def test_a_total_of_skewed_amounts_is_named(rng):
    y = rng.lognormal(5, 1.5, 150)
    with pytest.warns(UserWarning, match="in row 150 "):
        assert strays(np.append(y, y.sum()).round(2)) == [150]


@pytest.mark.parametrize("rows", [12, 100, 3000])
def test_heavy_tails_are_kept(rows, rng):
    for _ in range(10):
        claims = rng.lognormal(7, 1.5, rows) * (rng.random(rows) < 0.05)
        prices = rng.choice([5, 9, 19, 999], rows)
        for y in (claims, prices, rng.lognormal(0, 2.5, rows), rng.pareto(1.2, rows), 0 * claims):
            assert strays(y) == []


def test_the_model_is_that_of_the_other_rows(rng):
    X = rng.standard_normal((90, 2))
    y = 10 + X[:, 0] + 0.1 * rng.standard_normal(90)
    clean = kp.AutoKernelRegressor().fit(X[:59], y[:59], None, X[61:], y[61:])
    X[59], y[59], y[60] = X[:59].sum(axis=0), y[:59].sum(), -7777
    with pytest.warns(UserWarning, match="far beyond") as caught:
        model = kp.AutoKernelRegressor().fit(X[:60], y[:60], None, X[60:].tolist(), y[60:])
    first, second = (str(own.message) for own in caught)
    assert "row 59 " in first
    assert second.startswith("y_val")
    assert "row 0 (-7777.0)" in second
    assert y[59] > 500
    assert_close(*(np.array(own.predict_interval(X[61:])) for own in (model, clean)), 1e-3)
