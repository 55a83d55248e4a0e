"""The scripts in examples/ show what they claim, and every public name has a working example."""

import doctest
import inspect
import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import kernelpath as kp

REPOSITORY = Path(__file__).resolve().parents[2]
SCRIPTS = sorted(path.stem for path in (REPOSITORY / "examples").glob("*.py"))
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (kp, kp.filters, kp.steps, kp.reference)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


@pytest.fixture(autouse=True)
def _empty_folder_and_no_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    yield
    pyplot.close("all")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """`run(name, picture)` runs a script, and returns its lines "label: number" as a dict."""

    def run_script(name, picture=None):
        script = str(REPOSITORY / "examples" / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [script, picture] if picture else [script])
        runpy.run_path(script, run_name="__main__")
        (saved,) = tmp_path.iterdir()
        assert saved.name == (picture or f"{name}.png")
        assert pyplot.imread(saved)[..., :3].std() > 0
        lines = re.findall(r"^(.+): (\S+)$", capsys.readouterr().out, re.MULTILINE)
        return {label: float(number) for label, number in lines}

    return run_script


def test_table(run):
    printed = run("table")
    assert printed["R^2 on new sales"] > 0.93
    assert 0.85 < printed["share inside their 90% interval"] < 0.95
    assert printed["importance of area"] > printed["importance of district"] > 0.05
    assert printed["importance of agent"] < printed["importance of sold"]


def test_stream(run):
    printed = run("stream")
    assert printed["rows learned"] == 8000
    assert printed["RMSE on the last ten chunks, default"] < 1.1 * printed["noise"]
    assert printed["RMSE on the last ten chunks, average=True"] > 1.5 * printed["noise"]


def test_methods(run):
    printed = run("methods")
    for name in ("gradient descent", "nu-method", "Nesterov"):
        assert printed[f"test RMSE, {name}"] == pytest.approx(printed["test RMSE, ridge"], rel=0.1)
        assert printed[f"test RMSE, {name}"] < printed["test RMSE, one pass"]
    for name in ("nu-method", "Nesterov"):
        assert printed[f"iterations, {name}"] < printed["iterations, gradient descent"] / 10


def test_surrogate(run):
    printed = run("surrogate")
    assert printed["lowest cost in 50 chosen runs"] < printed["lowest cost in 50 random runs"] / 3
    assert printed["effect of the stirring, beside the temperature's"] < 0.05


def test_many_targets(run):
    printed = run("many_targets", "named.png")
    assert printed["targets"] == 24
    assert printed["iterations, noisiest sensor"] < printed["iterations, cleanest sensor"] / 5
    for sensor in ("cleanest sensor", "noisiest sensor"):
        assert printed[f"RMSE from the signal, {sensor}"] < printed[f"noise, {sensor}"] / 2


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_has_a_test_and_a_small_picture(name):
    assert f"test_{name}" in globals()
    assert (REPOSITORY / "docs" / "figures" / f"example_{name}.png").stat().st_size < 80_000


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_an_example_that_runs(name):
    # Not `inspect.getdoc`, which would accept a base class's example.
    section = inspect.cleandoc(PUBLIC[name].__doc__ or "").partition("\nExamples\n--------\n")[2]
    # The namespace is empty, so that an example works when it is pasted.
    test = doctest.DocTestParser().get_doctest(section, {}, name, None, 0)
    assert test.examples, f"{name} has no Examples section"
    report = []
    result = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert not result.failed, "".join(report)
