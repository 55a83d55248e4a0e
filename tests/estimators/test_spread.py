"""gamma="spread" and gamma="scale": the units of X and of the weights spoil no default fit."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits

import kernelpath as kp
from helpers import assert_close
from kernelpath._tune import spread

N = 240


def problem(seed=0, rows=N + 300):
    """Columns that are normal, uniform, skewed and a flag, standardised. Each one matters."""
    rng = np.random.default_rng(seed)
    X = [rng.normal(size=rows), rng.random(rows), rng.gamma(8, size=rows), rng.random(rows) < 0.3]
    X = np.column_stack(X)
    X = (X - X[:N].mean(axis=0)) / X[:N].std(axis=0)
    y = np.sin(1.5 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + X[:, 3] / 2
    return X, y + 0.2 * rng.normal(size=rows)


def score(model, X, y, **more):
    return model.fit(X[:N], y[:N], **more).score(X[N:], y[N:])


def four(numbers):
    return st.lists(numbers, min_size=4, max_size=4).map(np.array)


FITS = {
    "regressor": kp.KernelRegressor,
    "classifier": kp.KernelClassifier,
    "laplacian": lambda: kp.KernelRegressor(kernel="laplacian"),
    "given": lambda: kp.KernelRegressor(alpha=0.1),
    "nystroem": lambda: kp.KernelRegressor(n_components=60),
    "fourier": lambda: kp.KernelRegressor(n_components=100, sketch="fourier"),
    "stream": kp.OnlineKernelRegressor,
}


@pytest.mark.parametrize("name", FITS)
@settings(max_examples=5, phases=[Phase.generate], derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 1000),
    decades=four(st.floats(-6, 6)),
    shifts=four(st.sampled_from([0, 3, -100, 1e6])),
    unit=st.sampled_from([1e-6, 1, 1e3]),
)
def test_units_and_origins_leave_a_fit_about_as_good(name, seed, decades, shifts, unit):
    X, y = problem(seed)
    y = y > 0 if name == "classifier" else y
    weights = np.random.default_rng(seed).uniform(0.5, 1.5, N)
    clean = score(FITS[name](), X, y, sample_weight=weights)
    unit = 1 if name == "given" else unit  # alpha is in the weights' unit
    found = score(FITS[name](), (X + shifts) * 10**decades, y, sample_weight=unit * weights)
    assert clean > 0.5
    assert found > clean - 0.03


@pytest.mark.parametrize("options", [{"gamma": "cv"}, {"kernel": "auto"}, {"kernel": "poly"}])
def test_searches_and_other_kernels_start_from_the_spreads(options):
    X, y = problem()
    clean = score(kp.KernelRegressor(**options), X, y)
    assert score(kp.KernelRegressor(**options), X * [1e-3, 1, 50, 1e4], y) > clean - 0.02 > 0.6


@pytest.mark.parametrize("convert", [np.float32, sparse.csr_array])
def test_other_types_of_rows_get_the_same_widths(convert):
    X, y = problem()
    X = np.maximum(X, 0) * [1e-3, 1, 50, 1e4]
    model = kp.KernelRegressor().fit(convert(X), y)
    assert_close(model.gamma_ * X.var(axis=0), np.full(4, 1 / 4), 1e-6)


@pytest.mark.parametrize("spoil", ["rows", "cell", "flag", "marks"])
def test_far_values_set_no_width(spoil):
    X, y = problem(1)
    clean = score(kp.KernelRegressor(), X, y)
    if spoil == "rows":
        X[[5, 50]] *= 3e3
    elif spoil == "cell":
        X[7, 0] = 1e12
    elif spoil == "flag":
        X[[7, 9], 3] = 999, 9999
    else:
        X[:N:8, 0] = -9999
    assert score(kp.KernelRegressor(), X, y) > clean - 0.03


def test_one_dominant_weight_sets_no_width():
    X, y = problem(2)
    weights = np.append(1e6, np.ones(N - 1))
    assert score(kp.KernelRegressor(alpha=0.1), X, y, sample_weight=weights) > 0.8


def test_alike_columns_get_the_number_of_scale_without_a_trial(monkeypatch, rng):
    monkeypatch.delattr(spread, "Pool")
    flags = 1.0 * (rng.random((N, 30)) < np.linspace(0.01, 0.5, 30))
    for X in (problem()[0][:N], rng.uniform(5, 9, (N, 3)), flags):
        model = kp.KernelRegressor(alpha=1).fit(X, X[:, 0])
        assert model.gamma_ == pytest.approx(1 / (X.shape[1] * X.var()), rel=1e-12)


def test_pixels_keep_one_width():
    X, y = (part[:300] for part in load_digits(return_X_y=True))
    assert kp.KernelClassifier(alpha=1).fit(X, y).gamma_ == pytest.approx(1 / (64 * X.var()))


def test_narrow_idle_columns_stay_narrow(rng):
    X = rng.normal(size=(N + 300, 22)) * np.append([1, 1], np.full(20, 0.01))
    assert score(kp.KernelRegressor(), X, np.sin(2 * X[:, 0]) * X[:, 1]) > 0.9


def test_a_column_that_varies_only_by_rounding_is_constant(rng):
    X, y = problem()
    shares = rng.dirichlet(np.ones(5), len(y)).sum(axis=1)
    assert np.ptp(shares) > 0
    wider = np.column_stack([X, 1000 * shares])
    assert_close(kp.KernelRegressor(alpha=1).fit(wider, y).gamma_, 4 * [0.25] + [0], 0.2)


@pytest.mark.parametrize("options", [{}, {"kernel": "auto"}, {"n_components": 60}])
@pytest.mark.parametrize("then", [0, 2024])
def test_a_column_that_was_constant_counts_for_nothing(then, options):
    X, y = problem()
    year = then + 30.0 * (np.arange(len(y)) >= N)
    assert score(kp.KernelRegressor(**options), np.column_stack([X, year]), y) > 0.8


def test_rare_flags_do_not_drown_numbers_in_other_units(rng):
    X, y = problem()
    shops = np.eye(50)[rng.integers(50, size=len(y))]
    assert score(kp.KernelRegressor(), np.hstack([X * [1e3, 1, 1e-2, 1], shops]), y) > 0.7


def test_a_column_whose_gamma_leaves_float64_is_named():
    X, y = problem()
    with pytest.raises(ValueError, match="column 2 of X is too large or too small"):
        kp.KernelRegressor().fit(X * [1, 1, 1e-200, 1], y)


@pytest.mark.parametrize(("kernel", "power"), [("rbf", 2), ("matern12", 2), ("laplacian", 1)])
def test_scale_is_free_of_units(kernel, power):
    X, y = problem()
    X = (X + np.arange(4)) / 700
    model = kp.KernelRegressor(kernel=kernel, gamma="scale", alpha=1).fit(X, y)
    assert model.gamma_ == pytest.approx(1 / (4 * X.std() ** power), rel=1e-12)


def test_sparse_bits_lie_about_one_apart_under_the_laplacian(rng):
    X = 7.0 * (rng.random((100, 2000)) < 0.005)
    gamma = kp.KernelRegressor(kernel="laplacian", alpha=1).fit(X, rng.random(100)).gamma_
    assert 0.5 < (gamma * abs(X[:50] - X[50:])).sum(axis=1).mean() < 2


def test_rare_words_keep_one_width_where_nothing_is_learned(rng):
    X = sparse.csr_array(rng.random((200, 20_000)) * (rng.random((200, 20_000)) < 0.002))
    X = sparse.hstack([X, 10 * rng.random((200, 2))], format="csr")  # the commonest
    assert isinstance(kp.KernelRegressor(alpha=1).fit(X, rng.random(200)).gamma_, float)


def test_a_column_that_the_linear_kernel_loses_is_named():
    X, y = problem()
    with pytest.warns(UserWarning, match="column 1 of X, column 0 is so narrow"):
        kp.KernelRegressor(kernel="linear", n_iter=3).fit(X * [1, 1e9, 1, 1], y)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_polynomial_that_would_lose_a_far_column_warns(convert, rng):
    X = rng.standard_normal((200, 3))
    y, model = X[:, 1] ** 2 + 0.1 * rng.standard_normal(200), kp.KernelRegressor(kernel="poly")
    near = convert(X + np.array([0, 5, 0]))
    assert model.fit(near, y).score(near, y) > 0.98
    with pytest.warns(UserWarning, match="^Column 1 of X lies so far from 0"):
        model.fit(convert(X + np.array([0, 1e4, 0])), y)
