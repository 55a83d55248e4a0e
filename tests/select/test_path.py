"""Seeing a fit: path_, staged_predict, the progress bar and the plot."""

import re

import matplotlib
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import kernelpath as kp
from helpers import assert_close

matplotlib.use("Agg")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 3))
    return X, np.sin(X[:, 0]) + 0.2 * rng.standard_normal(150)


@pytest.mark.parametrize("options", [{}, {"n_iter": "gcv"}, {"n_iter": 20}, {"alpha": 0.1}])
def test_stages_follow_the_path(data, options):
    X, y = data
    model = kp.KernelRegressor(**options).fit(X, y)
    stages = np.array(list(model.staged_predict(X)))
    assert_close(((stages - y) ** 2).mean(axis=1), model.path_.training_error, 1e-6)
    assert_close(stages[model.path_.best_index], model.predict(X), 1e-10)


def test_a_long_path_is_kept_on_a_geometric_grid(data):
    model = kp.KernelRegressor(n_iter=10**6).fit(*data)
    iterations = model.path_.iteration
    assert (iterations[0], iterations[-1], model.path_.stop_reason) == (1, 10**6, "given")
    assert len(iterations) < 50
    assert (iterations[1:] / iterations[:-1] <= 2).all()
    assert model.n_products_ <= 150


def test_auto_searches_all_but_heavy_ball(data):
    path = kp.KernelRegressor().fit(*data).path_
    assert set(path.method) == {"gd", "nu", "nesterov", "ridge"}
    assert path.stop_reason == "minimum"
    assert_close(path.validation_std, path.fold_errors.std(axis=1), 1e-12)


def test_verbose_counts_products_and_the_default_is_silent(data, capsys):
    kp.KernelRegressor().fit(*data)
    assert capsys.readouterr() == ("", "")
    model = kp.KernelRegressor(verbose=True).fit(*data)
    assert f"{model.n_products_} products" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"solver": "krylov", "alpha": 1e-3}, r"final model is ([\d.e+]+) times its limit"),
        ({"solver": "krylov", "gamma": 0.3}, r"best candidates is ([\d.e+]+) times its limit"),
        ({"solver": "subspace"}, r"best candidates is ([\d.e+]+) times its limit"),
        ({"solver": "direct", "n_iter": 40}, r"the last is (40)"),
    ],
)
def test_verbose_says_how_far_the_fit_is_from_done(options, status, capsys, monkeypatch):
    for name, value in {
        "landmark_costs.MOST_LANDMARKS": 64,
        "lanczos.FIRST_SEARCH_PRODUCTS": 4,
        "lanczos.ROWS_IN_A_LOOK": 1,
    }.items():
        monkeypatch.setattr(f"kernelpath._solvers.{name}", value)
    X = np.random.default_rng(0).standard_normal((900, 5))
    kp.KernelRegressor(verbose=True, **options).fit(
        X, np.sin(X).sum(axis=1) + np.cos(np.arange(900)) / 2
    )
    shown = capsys.readouterr().err
    assert float(re.search(status, shown)[1]) > 1
    assert "done" in shown.rsplit("\r", 1)[1]


@pytest.mark.parametrize("n_iter", ["cv", "gcv", "discrepancy", 50])
@pytest.mark.parametrize("targets", [1, 2])
def test_the_plot_marks_the_chosen_model(data, n_iter, targets):
    X, y = data
    model = kp.KernelRegressor(n_iter=n_iter).fit(X, y if targets == 1 else np.c_[y, y**2])
    axes = kp.plot_path(model, target=targets - 1)
    (star,) = (line for line in axes.lines if line.get_label().startswith("chosen"))
    assert star.get_xdata()[0] == np.ravel(model.effective_time_)[-1]
    assert axes.get_ylim()[0] < star.get_ydata()[0] < axes.get_ylim()[1]
    matplotlib.pyplot.close(axes.figure)


@pytest.mark.parametrize(
    ("rule", "label"), [("gcv", "GCV (solid)"), ("discrepancy", "training error")]
)
def test_the_plot_draws_a_criterion_only_if_it_is_an_error(data, rule, label):
    noise = None if rule == "gcv" else 1e-6
    with pytest.warns(ConvergenceWarning, match="max_products"):
        model = kp.KernelRegressor(n_iter=rule, noise_std=noise, max_products=4).fit(*data)
    axes = kp.plot_path(model)
    assert axes.get_ylabel().startswith(label)
    matplotlib.pyplot.close(axes.figure)


def test_the_plot_against_iterations_shows_the_acceleration(data):
    model = kp.KernelRegressor().fit(*data)
    axes, path = kp.plot_path(model, x="iterations"), model.path_
    lines = {line.get_label(): line.get_xydata() for line in axes.lines}
    np.testing.assert_array_equal(lines["nu-method"][:, 0], path.iteration[path.method == "nu"])
    slow, fast = (
        lines[name][lines[name][:, 1].argmin(), 0] for name in ("gradient descent", "nu-method")
    )
    assert fast < 3 * slow**0.5
    assert lines["ridge at its best"][0, 1] == path.validation_error[path.method == "ridge"].min()
    assert all(np.isfinite(points).all() for points in lines.values())
    matplotlib.pyplot.close(axes.figure)


@pytest.mark.parametrize(
    ("x", "message"), [("iterations", "only ridge"), ("steps", "x=.steps. is unknown")]
)
def test_the_plot_refuses_an_axis_that_it_cannot_draw(data, x, message):
    with pytest.raises(ValueError, match=message):
        kp.plot_path(kp.KernelRegressor(method="ridge").fit(*data), x=x)


def test_the_plot_takes_one_axes():
    with pytest.raises(TypeError, match="ax must be one"):
        kp.plot_path(kp.KernelRegressor(), ax=np.empty(2, object))


def test_the_plot_needs_a_fitted_model():
    with pytest.raises(NotFittedError):
        kp.plot_path(kp.KernelRegressor())


def test_stages_of_a_long_path_are_replayed_whatever_the_solver(data):
    X, y = data
    model = kp.KernelRegressor(kernel="linear", n_iter="gcv", solver="direct").fit(X, y)
    stages = np.array(list(model.staged_predict(X)))
    assert_close(((stages - y) ** 2).mean(axis=1), model.path_.training_error, 1e-6)
