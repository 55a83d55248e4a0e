"""Fixtures that the whole suite shares."""

import os
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from helpers import limit_threads
from kernelpath import _system
from kernelpath._cuda.device import require_cupy

REPOSITORY = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session", autouse=True)
def _serial_blas():
    """The oracles' matrices are small, and BLAS threads would spin against the core's."""
    with threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[1, 2], ids=["1-thread", "2-threads"])
def threads(request):
    with limit_threads(request.param):
        yield request.param


@pytest.fixture
def ctrl_c():
    """SIGINT raises KeyboardInterrupt, also in a background job, which inherits it as ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def backend(request):
    return request.param


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The GPU has no cache, no threads to count, and no kernels that are written in Python."""

    def has_no_meaning(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        return given.get("backend") == "cuda" and (
            given.get("storage") == "cached"
            or given.get("threads") == 2
            or callable(given.get("kernel"))
        )

    items[:] = [item for item in items if not has_no_meaning(item)]


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        try:
            require_cupy()
        except (ImportError, RuntimeError) as error:
            pytest.skip(str(error))


@pytest.fixture(scope="session")
def load_data():
    """`load_data(name, n, n_test)` gives X, y, X_test, y_test by the benchmark protocol.

    The rows are permuted, the first n train and the next n_test test, and X and y are standardised
    by the training rows. Streams keep their order, and class labels their values.
    """
    folder = Path(os.environ.get("KERNELPATH_DATA") or REPOSITORY.parent / "shared" / "data")

    def load(name, n, n_test=4000):
        path = folder / f"{name}.npz"
        if not path.is_file():
            pytest.skip(f"{path.name} is absent: set KERNELPATH_DATA to the folder that holds it")
        with np.load(path) as data:
            X, y = data["X"].astype(float), data["y"]
        is_stream = name in ("bike", "santafe")
        order = np.arange(len(X)) if is_stream else np.random.default_rng(0).permutation(len(X))
        X, y = X[order[: n + n_test]], y[order[: n + n_test]]

        def standardised(values):
            spread = values[:n].std(axis=0)
            return (values - values[:n].mean(axis=0)) / np.where(spread > 0, spread, 1)

        X = standardised(X)
        if name not in ("letter", "mnist10k"):
            y = standardised(y.astype(float))
        return X[:n], y[:n], X[n:], y[n:]

    return load


@pytest.fixture
def fake_system(tmp_path, monkeypatch):
    """`fake_system({path: text})` writes the "proc/" and "cgroup/" files that limits come from."""
    monkeypatch.setattr(_system, "_PROC", tmp_path / "proc")
    monkeypatch.setattr(_system, "_CGROUP", tmp_path / "cgroup")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    def memory():
        kilobytes = int((tmp_path / "proc/meminfo").read_text().split()[-2])
        return SimpleNamespace(available=1024 * kilobytes)

    monkeypatch.setattr(_system.psutil, "virtual_memory", memory)
    write({"proc/meminfo": "MemAvailable: 32000000 kB"})
    write({"proc/self/cgroup": "0::/"})
    return write
