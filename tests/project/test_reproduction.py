"""Quick, seeded versions of the papers' experiments in bench/experiments."""

import importlib
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kernelpath as kp

BENCH = Path(__file__).resolve().parents[2] / "bench"


@pytest.fixture
def ex(monkeypatch):
    """The experiments' modules, and the helpers that they share."""
    monkeypatch.syspath_prepend(BENCH)
    names = [path.stem for path in (BENCH / "experiments").glob("[a-z]*.py")]
    modules = {name: importlib.import_module(f"experiments.{name}") for name in names}
    return SimpleNamespace(**modules, **vars(importlib.import_module("experiments._shared")))


def test_sampled_eigenfunctions_are_rows_of_an_orthogonal_matrix(ex, rng):
    phi = ex.simulation.sample_eigenfunctions(rng, 40, 30)
    same_point = (phi[:, None] == phi).all(axis=2)
    assert 30 < same_point.sum() < 100  # some points are drawn twice
    assert_allclose(phi @ phi.T, 40 * same_point, atol=1e-12)


def test_spectral_risk_is_the_mean_squared_error_over_the_space(ex, rng):
    N, rows = 60, [3, 7, 7, 20]
    eigenvalues, f = ex.simulation.make_targets(rng, N)
    U = np.linalg.qr(rng.standard_normal((N, N)))[0]
    K, c = N * U @ np.diag(eigenvalues) @ U.T, rng.standard_normal((4, 3))
    problem = ex.Spectrum(np.sqrt(N) * U[rows], eigenvalues)
    assert_allclose(problem.gram(), K[np.ix_(rows, rows)], atol=1e-12)
    assert_allclose(problem.risk(c, f), np.square(K[:, rows] @ c - np.sqrt(N) * U @ f).mean(axis=0))


def test_figure_1_acceleration_reaches_the_same_minimum_sooner(ex):
    risks = ex.simulation.measure(2_000, repetitions=8, pairs=3)
    # GD's minima on these inputs with library=kp.reference. They pin the problem's scaling too.
    for index, expected in enumerate([0.24094, 0.02920, 0.00918]):
        gd = ex.simulation.minimum(risks["gd"][index])
        for name in ("nu", "nesterov"):
            own = ex.simulation.minimum(risks[name][index])
            assert 0.75 < own.risk / gd.risk < 1.03
            predicted = ex.matching_iteration(name, gd.iteration)
            assert own.iteration == pytest.approx(predicted, rel=0.25)
            assert own.iteration < gd.iteration / 2
        assert gd.risk == pytest.approx(expected, abs=1e-4)
    assert risks["gd"][2, ..., -1].mean() > 3 * gd.risk  # an easy target overfits


def test_figure_2(ex, load_data):
    split = ex.pumadyn.data.Split(*load_data("pumadyn8nh", ex.pumadyn.ROWS))
    iterations = ex.pumadyn.ITERATIONS[:60]
    errors = ex.pumadyn.measure(split, ex.pumadyn.KERNELS["Gaussian, width 1.2"], iterations)
    # The minima on these inputs with library=kp.reference, which is too slow for 4,096 rows here.
    minima = {"gd": (0.599, 47), "nu": (0.600, 9), "nesterov": (0.599, 17)}
    for name, (error, iteration) in minima.items():
        assert errors[name].min() == pytest.approx(error, abs=0.001)
        assert iterations[errors[name].argmin()] == iteration


def assert_matches_reference(measure, *arguments):
    own, reference = measure(*arguments), measure(*arguments, library=kp.reference)
    for name in own:
        assert_allclose(own[name], reference[name], rtol=1e-9, err_msg=name)


def test_figure_1_matches_the_reference(ex, monkeypatch):
    monkeypatch.setattr(ex.simulation, "ITERATIONS", np.array([1, 2, 10, 100]))
    assert_matches_reference(ex.simulation.measure, 200, 1, 1)


def test_figure_2_matches_the_reference(ex, rng):
    X = rng.standard_normal((80, 8))
    y = np.sin(X[:, 0])
    split = ex.pumadyn.data.Split(X[:50], y[:50], X[50:], y[50:])
    for kernel in ex.pumadyn.KERNELS.values():
        assert_matches_reference(ex.pumadyn.measure, split, kernel, [1, 2, 10, 60])


def test_the_spline_schedules_match_the_reference(ex):
    for case in ex.splines.CASES:
        assert_matches_reference(ex.splines.measure, case, [50], 50)


def test_theorem_2_exponents(ex):
    sizes = (32, 512)
    for name, best in ex.exponents.measure(sizes, designs=5).items():
        time, rate = ex.exponents.predicted(name)
        assert (time, rate) == pytest.approx((2 / 3 if name == "gd" else 1 / 3, -2 / 3))
        assert ex.slope(sizes, best.iteration) == pytest.approx(time, abs=0.1)
        assert ex.slope(sizes, best.risk) == pytest.approx(rate, abs=0.1)


@pytest.mark.parametrize(
    ("label", "at_r_2"), [("GD", 2), ("nu = 1", 1), ("nu = 1/2", 0.5), ("Nesterov, beta = 3", 1.5)]
)
def test_the_bias_saturates_past_the_qualification(ex, label, at_r_2):
    case = ex.saturation.CASES[label]
    measured = ex.saturation.measure(case)
    assert_allclose(measured, ex.saturation.predicted(case, ex.saturation.SMOOTHNESS), atol=0.04)
    assert measured[-1] == pytest.approx(at_r_2, abs=0.01)


@pytest.mark.parametrize("beta", [1, 2, 3, 5, 9])
def test_nesterovs_qualification_grows_with_beta(ex, beta):
    measured = ex.qualification.measure("nesterov", beta=beta)
    assert measured == pytest.approx((beta + 1) / 4, abs=0.01)


def test_the_same_measurement_finds_the_nu_methods_known_qualification(ex):
    assert ex.qualification.measure("nu", nu=1.5) == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("m_k", [(1, 2), (2, 2), (1, 3), (2, 1)])
def test_spline_risk_matches_quadrature(ex, rng, m_k):
    case, x, c = ex.splines.Case(*m_k), rng.random((9, 1)), rng.standard_normal((9, 3))
    c /= kp.reference.gram(x, kernel="spline", degree=case.m).max() * 30
    grid = (np.arange(20_000)[:, None] + 0.5) / 20_000
    fits = kp.reference.gram(grid, x, kernel="spline", degree=case.m) @ c
    target = {1: grid - 0.5, 2: grid**2 - grid + 1 / 6, 3: grid * (grid - 0.5) * (grid - 1)}[case.k]
    expected = np.square(fits[:, :1] - target).mean() + np.square(fits[:, 1:]).mean()
    assert case.risk(x, c) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("m_k", [(1, 2), (2, 2)])
def test_averaging_has_a_better_rate_than_both_baselines(ex, m_k):
    case, sizes = ex.splines.Case(*m_k), (200, 1_600)
    risks = ex.splines.measure(case, sizes, rows=6_400)
    for name, risk in risks.items():
        rate = ex.splines.SCHEDULES[name].rate(case)
        assert ex.slope(sizes, risk) == pytest.approx(-rate, abs=0.12), name
    for baseline in ("last iterate", "shrinking"):
        assert ex.slope(sizes, risks["finite horizon"] / risks[baseline]) < -0.05


def test_the_last_iterate_spreads_as_the_root_of_the_step(ex):
    steps = np.array([0.005, 0.05])
    spread = ex.markov_chain.measure_spread(steps, designs=10)
    assert_allclose(spread**2, ex.markov_chain.stationary_risk(steps), rtol=0.15)
    assert ex.slope(steps, spread) == pytest.approx(0.5, abs=0.06)


def test_only_the_average_converges(ex):
    chain, sizes = ex.markov_chain, np.array([1_000, 4_000])
    assert_allclose(chain.measure_risk(True, sizes), chain.averaged_risk(sizes), rtol=0.15)
    assert_allclose(chain.measure_risk(False, sizes), chain.stationary_risk(chain.STEP), rtol=0.15)


def test_local_estimators_reproduce_their_polynomials(ex, rng):
    x, grid = rng.random((400, 1)), ex.classical.GRID
    assert_allclose(ex.classical.nadaraya_watson(x, np.full_like(x, 3)), 3)
    for prediction in ex.classical.local_linear(x, 2 * x + 1):
        assert_allclose(prediction, 2 * grid + 1, rtol=1e-8)


def test_every_classical_estimator_but_interpolation_learns(ex):
    risks = ex.classical.measure((100, 400), designs=2)
    assert_allclose(risks.pop("interpolation"), 2 / 3 * ex.splines.NOISE**2, rtol=0.15)
    for name, (few_rows, many_rows) in risks.items():
        assert many_rows < few_rows / 2, name
        assert many_rows < ex.splines.NOISE**2 / 20, name


def reproduce(monkeypatch, *arguments):
    monkeypatch.syspath_prepend(BENCH)
    monkeypatch.setattr(sys, "argv", ["reproduce.py", *map(str, arguments)])
    runpy.run_path(str(BENCH / "reproduce.py"), run_name="__main__")


def test_the_command_draws_and_skips_figure_2_without_data(monkeypatch, capsys, tmp_path):
    reproduce(monkeypatch, "--only", "pumadyn", "qualification", "--output", tmp_path / "new")
    printed = capsys.readouterr().out
    assert "Skipped: it needs a data folder with pumadyn8nh.npz" in printed
    assert "| Nesterov, beta = 7 | 2.00" in printed
    (figure,) = (tmp_path / "new").iterdir()
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert figure.stat().st_size < 80_000


def test_the_command_refuses_a_missing_folder(monkeypatch, capsys, tmp_path):
    with pytest.raises(SystemExit):
        reproduce(monkeypatch, tmp_path / "absent")
    assert "absent is not a folder" in capsys.readouterr().err
