"""The benchmarks' helpers, on data that the tests make."""

import importlib
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from helpers import run_python
from kernelpath import reference

BENCH = Path(__file__).resolve().parents[2] / "bench"
JOBS = """
import os, signal, warnings

def environment():
    warnings.warn("careful")
    return {name: os.environ.get(name) for name in ("OPENBLAS_CORETYPE", "OMP_NUM_THREADS")}

def allocate(megabytes):
    return {"size": len(b"x" * (megabytes * 10**6))}

def logged(log, name, times):
    with open(log, "a+") as file:
        file.write(name)
        file.seek(0)
        return {"seconds": times[file.read().count(name) - 1]}

def raises():
    raise ValueError("no good")

def dies():
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    names = ("common.data", "common.runner", "common.table", "product_jobs")
    return SimpleNamespace(**{name.split(".")[-1]: importlib.import_module(name) for name in names})


@pytest.fixture
def job(bench, tmp_path):
    (tmp_path / "jobs.py").write_text(JOBS)
    functions = runpy.run_path(str(tmp_path / "jobs.py"))
    return lambda function, **arguments: bench.runner.Job(functions[function], **arguments)


@pytest.fixture
def folder(tmp_path, rng):
    X = 5 + 3 * rng.standard_normal((200, 4))
    np.savez(tmp_path / "kin8nm", X=X, y=X[:, 0] + rng.standard_normal(200))
    return tmp_path


def test_rows_are_permuted_and_scaled_by_the_training_rows(bench, folder):
    X, y, X_test, y_test = bench.data.load(folder, "kin8nm", 150)
    with np.load(folder / "kin8nm.npz") as file:
        raw = file["y"][np.random.default_rng(0).permutation(200)]
    assert (X.shape, X_test.shape) == ((150, 4), (50, 4))
    np.testing.assert_allclose(X.std(axis=0), 1)
    np.testing.assert_allclose(np.r_[y, y_test], (raw - raw[:150].mean()) / raw[:150].std())
    with pytest.raises(ValueError, match="none to test on"):
        bench.data.load(folder, "kin8nm", 200)


def test_a_measurement_has_set_threads_and_no_blas_override(bench, job, monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    result = bench.runner.Runner(threads=3, rounds=1).once(job("environment"))
    assert (result["OPENBLAS_CORETYPE"], result["OMP_NUM_THREADS"]) == (None, "3")
    assert result["warnings"] == ["UserWarning: careful"]


def test_the_peak_is_the_measurement_s_own(bench, job):
    runner = bench.runner.Runner(threads=1, rounds=1)
    large, small = (runner.once(job("allocate", megabytes=size))["peak"] for size in (60, 0))
    assert large - small == pytest.approx(60, abs=10)


def test_jobs_take_turns_and_keep_their_best(bench, job, tmp_path):
    log, times = tmp_path / "log", {"a": [3, 1, 2], "b": [4, 6, 5]}
    jobs = {name: job("logged", log=str(log), name=name, times=times[name]) for name in times}
    results = bench.runner.Runner(threads=1, rounds=3).alternate(jobs)
    assert log.read_text() == "ababab"
    assert [result["seconds"] for result in results.values()] == [1, 4]


@pytest.mark.parametrize(("name", "reason"), [("raises", "no good"), ("dies", "signal 9")])
def test_a_crash_is_reported_under_the_table(bench, job, capsys, name, reason):
    results = bench.runner.Runner(threads=1, rounds=2).alternate({"peer": job(name)})
    peer = results["peer"]
    with bench.table.Table("Title", "Caption", "case", "time", "ratio") as table:
        cells = bench.table.milliseconds(peer), bench.table.ratio(peer, {"seconds": 1})
        table.row("small", *cells, results=results)
    printed = capsys.readouterr().out
    assert "| small | failed | - |" in printed
    assert reason in printed.splitlines()[-1]


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("block", [(16, None), (16, 16), (16, 40), (256, None)])
def test_the_numpy_peer_computes_the_same_product(bench, block, symmetric):
    X, v = bench.product_jobs.problem(101, 5)
    product = bench.product_jobs.blocked_product(X, v, block, symmetric)
    np.testing.assert_allclose(product, reference.gram(X) @ v, atol=1e-12)


def test_the_report_replaces_each_of_the_pages_tables_and_nothing_else(bench):
    report = importlib.import_module("report")
    page = report.PAGE.read_text("utf-8")
    for name in report.TABLES:
        page = report.with_table(page, name, "| new |\n")
    assert page.count("| new |") == page.count("<!-- report") == len(report.TABLES)
    assert "| new |\n|" not in page
    prose = [line for line in report.PAGE.read_text("utf-8").splitlines() if line[:1] != "|"]
    assert prose == [line for line in page.splitlines() if line[:1] != "|"]
    first = report.with_table("<!-- report: a -->\n\n## Next\n", "a", "| new |\n")
    assert first == "<!-- report: a -->\n\n| new |\n\n## Next\n"
    with pytest.raises(ValueError, match="one mark"):
        report.with_table(page, "absent", "")


def test_a_comparison_runs_from_the_command_line(folder):
    options = ["--only", "svr", "--datasets", "kin8nm", "--n", "100", "--rounds", "1"]
    result = run_python(str(BENCH / "fits.py"), str(folder), *options)
    assert result.returncode == 0, result.stderr
    assert "| kin8nm | 100 | kernelpath | float64 |" in result.stdout
    assert "failed" not in result.stdout
