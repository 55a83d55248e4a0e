"""The spectral filters: their closed forms, and Pagliana and Rosasco's Propositions 1 to 3."""

import numpy as np
import pytest

import kernelpath as kp
from helpers import (
    GD,
    METHOD_VARIANTS,
    METHODS,
    assert_close,
    regression_problem,
)
from kernelpath import filters

each_variant = pytest.mark.parametrize("method", METHOD_VARIANTS, ids=str)

# The step times an eigenvalue. Both spacings are needed to find a residual's peaks at every t.
S = np.union1d(np.geomspace(1e-9, 1, 1500), np.linspace(0, 1, 501))
TIMES = np.array([1, 2, 3, 5, 10, 30, 100, 400])


def weighted_peaks(name, q, times, step=1.0, **parameter):
    """sup |r_t(sigma)| sigma^q / lambda^q at each t, which is F_q if it is bounded."""
    sigma, power = S / step, filters.constants(name, **parameter).power
    residuals = np.abs(filters.r(name, sigma, times, step=step, **parameter))
    return (residuals * sigma**q).max(axis=1) * np.asarray(times, float) ** (power * q)


def growth_exponent(name, q, **parameter):
    early, late = weighted_peaks(name, q, [200, 800], **parameter)
    return np.log(late / early) / np.log(4)


@each_variant
@pytest.mark.parametrize("step", [1.0, 0.125])
def test_filters_match_their_closed_forms(method, step):
    s, times = np.linspace(0.001, 1, 200), [0, 1, 2, 3, 17, 200]
    expected = np.array([method.residual(s, t) for t in times])
    options = {"step": step, **method.parameter}
    assert_close(filters.r(method.name, s / step, times, **options), expected, 1e-10)
    g = filters.g(method.name, s / step, times, **options)
    np.testing.assert_allclose(g, (1 - expected) * step / s, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_filter_of_the_matrix_gives_the_solvers_coefficients(method):
    X, y = regression_problem(60)
    K = kp.reference.gram(X)
    values, U = np.linalg.eigh(K / 60)
    g = filters.g(method.name, values, 25, step=0.9, **method.parameter)
    assert_close(U @ (g * (U.T @ y)) / 60, method.core(K, y, 25, step=0.9), 1e-9)


def test_the_shape_is_that_of_t_then_sigma():
    sigma, t = np.linspace(0.1, 0.6, 6).reshape(2, 3), np.array([[5, 1, 5, 0]])
    assert_close(filters.r("gd", sigma, t), (1 - sigma) ** t[..., None, None], 1e-14)
    assert isinstance(filters.g("nu", 0.5, 3), float)


def test_tiny_eigenvalues_keep_their_digits_at_huge_iterations():
    sigma = np.geomspace(1e-20, 0.5, 50)
    expected = -np.expm1(1e9 * np.log1p(-sigma)) / sigma
    np.testing.assert_allclose(filters.g("gd", sigma, 10**9), expected, rtol=1e-9)


@pytest.mark.parametrize("step", [1.0, 0.25])
@pytest.mark.parametrize("method", [m for m in METHOD_VARIANTS if m.name != "heavy_ball"], ids=str)
def test_filters_and_residuals_are_bounded_by_the_papers_constants(method, step):
    options = {"step": step, **method.parameter}
    constants = filters.constants(method.name, **options)
    E, power = (step, 1) if method is GD else (2 * step, 2)
    assert (constants.E, constants.F_0, constants.power) == (E, 1, power)
    g = np.abs(filters.g(method.name, S / step, TIMES, **options))
    assert (g.max(axis=1) <= (1 + 1e-12) * E * TIMES**power).all()
    assert np.abs(filters.r(method.name, S / step, TIMES, **options)).max() == pytest.approx(1)


@pytest.mark.parametrize("q", [0.5, 1, 2, 4])
@pytest.mark.parametrize("step", [1.0, 0.25])
def test_gradient_descent_has_every_qualification(q, step):
    assert filters.constants("gd").qualification == np.inf
    assert weighted_peaks("gd", q, TIMES, step).max() <= (q / step) ** q


@pytest.mark.parametrize("nu", [0.5, 1.0, 2.0])
def test_the_nu_method_saturates_at_nu(nu):
    assert filters.constants("nu", nu=nu).qualification == nu
    assert growth_exponent("nu", nu / 2, nu=nu) == pytest.approx(0, abs=0.05)
    assert growth_exponent("nu", nu, nu=nu) == pytest.approx(0, abs=0.05)
    assert growth_exponent("nu", nu + 0.5, nu=nu) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("beta", [1.0, 3.0, 6.5])
@pytest.mark.parametrize("step", [1.0, 0.25])
def test_nesterov_has_at_least_the_proved_qualification(beta, step):
    assert filters.constants("nesterov", beta=beta).qualification == 0.5
    for q in (0.25, 0.5):
        assert weighted_peaks("nesterov", q, TIMES, step, beta=beta).max() <= (beta**2 / step) ** q


@pytest.mark.parametrize("beta", [1.0, 3.0, 5.0])
def test_nesterov_saturates_at_a_quarter_of_beta_plus_one(beta):
    q = (beta + 1) / 4
    assert growth_exponent("nesterov", q, beta=beta) == pytest.approx(0, abs=0.05)
    # Past it, the peak is at sigma ~ 1 / t, where the residual starts to fall geometrically.
    assert growth_exponent("nesterov", q + 1, beta=beta) == pytest.approx(1, abs=0.1)


def test_constant_momentum_has_no_constants():
    with pytest.raises(ValueError, match="heavy_ball"):
        filters.constants("heavy_ball")
    assert np.abs(filters.r("heavy_ball", S, range(50), momentum=0.99)).max() > 1.01


@each_variant
def test_effective_time_is_the_filter_at_zero(method):
    t, step, (own,) = TIMES.astype(float), 0.3, method.parameter.values() or [0]
    expected = {
        "gd": lambda: t,
        "heavy_ball": lambda: (t - own * (1 - own**t) / (1 - own)) / (1 - own),
        "nu": lambda: 2 * t * (t + 2 * own) / (4 * own + 1),
        "nesterov": lambda: (t**2 + (2 * own + 1) * t + 2) / (2 * own + 4),
    }[method.name]()
    options = {"step": step, **method.parameter}
    times = filters.effective_time(method.name, TIMES, **options)
    np.testing.assert_allclose(times, step * expected, rtol=1e-12)
    np.testing.assert_allclose(filters.g(method.name, 0, TIMES, **options), times, rtol=1e-10)
    assert filters.effective_time(method.name, 0, **options) == 0


def test_effective_dimension_is_the_trace_of_the_ridge_smoother():
    K = kp.reference.gram(regression_problem(50)[0]) / 50
    strengths = [1e-4, 1e-2, 1.0]
    traces = [np.trace(np.linalg.solve(K + ridge * np.eye(50), K)) for ridge in strengths]
    assert_close(filters.effective_dimension(np.linalg.eigvalsh(K), strengths), traces, 1e-10)
    assert filters.effective_dimension([1, 1, 0, -1e-17], 1) == 1


@pytest.mark.parametrize(
    ("options", "time_exponent", "risk_exponent"),
    [({}, 1 / 2, 1 / 2), ({"gamma": 2}, 2 / 3, 2 / 3), ({"r": 2, "gamma": 1}, 1 / 5, 4 / 5)],
)
def test_acceleration_takes_the_root_of_the_stopping_time(options, time_exponent, risk_exponent):
    n = 10**6
    assert filters.stopping_time("gd", n, **options) == pytest.approx(n**time_exponent)
    for name in ("nu", "nesterov"):
        assert filters.stopping_time(name, n, **options) == pytest.approx(n ** (time_exponent / 2))
    assert filters.learning_rate(n, **options) == pytest.approx(n**-risk_exponent)


@pytest.mark.parametrize(
    ("function", "arguments", "options", "message"),
    [
        (filters.g, ("adam", 0.5, 3), {}, "method.*'gd'"),
        (filters.g, ("gd", -0.5, 3), {}, "sigma"),
        (filters.g, ("gd", np.nan, 3), {}, "sigma"),
        (filters.g, ("gd", 0.5, 2.5), {}, "t must be a whole"),
        (filters.g, ("gd", 0.5, 3), {"step": 0}, "step"),
        (filters.g, ("gd", 0.5, 3), {"mu": 1}, "parameter='mu'"),
        (filters.r, ("nu", 0.5, 3), {"nu": 0}, "nu must be above"),
        (filters.r, ("nu", 5.0, 1000), {}, "step=1 is too large"),
        (filters.effective_dimension, ([1.0], 0), {}, "regularisation"),
        (filters.stopping_time, ("gd", 100), {"gamma": 0.5}, "gamma"),
        (filters.learning_rate, (0,), {}, "n must"),
    ],
)
def test_bad_arguments_are_named(function, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments, **options)
