"""Memory and processor limits, and problems whose matrix would not fit."""

import importlib
import json
import sys

import numpy as np
import pytest

import kernelpath as kp
from helpers import assert_close, limit_threads, regression_problem, run_script
from kernelpath import _core, _system

MB = 10**6
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param({"proc/meminfo": "MemAvailable: 1000 kB"}, 1_024_000, id="no group"),
        pytest.param(
            {"proc/meminfo": "MemAvailable: 1000 kB", "cgroup/memory.max": "max"},
            1_024_000,
            id="v2 without a limit",
        ),
        pytest.param(
            {
                "cgroup/memory.max": 500 * MB,
                "cgroup/memory.current": 300 * MB,
                "cgroup/memory.stat": f"active_anon 7\ninactive_file {50 * MB}",
            },
            250 * MB,
            id="v2 less what cannot be reclaimed",
        ),
        pytest.param(
            {
                "cgroup/memory.max": 500 * MB,
                "cgroup/memory.current": 499 * MB,
                "cgroup/memory.stat": f"file {450 * MB}\nshmem {40 * MB}\nactive_file {400 * MB}\n"
                f"inactive_file {10 * MB}\nslab_reclaimable {2 * MB}\nslab_unreclaimable {MB}",
            },
            413 * MB,
            id="v2 full of active cache and some shared memory",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "4:memory:/",
                "cgroup/memory/memory.limit_in_bytes": 500 * MB,
                "cgroup/memory/memory.usage_in_bytes": 499 * MB,
                "cgroup/memory/memory.stat": f"active_file 7\ntotal_active_file {400 * MB}",
            },
            401 * MB,
            id="v1 full of active cache",
        ),
        pytest.param(
            {"cgroup/memory.max": "max", "cgroup/memory.high": 9 * MB, "cgroup/memory.current": MB},
            8 * MB,
            id="memory.high alone",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "0::/job",
                "cgroup/memory.max": 300 * MB,
                "cgroup/memory.high": 200 * MB,
                "cgroup/job/memory.max": 400 * MB,
                "cgroup/job/memory.high": "max",
            },
            200 * MB,
            id="an ancestor's memory.high",
        ),
        pytest.param(
            {"cgroup/memory.max": MB, "cgroup/memory.stat": f"active_file {MB}"},
            MB,
            id="cache that is counted ahead of the usage",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "0::/pod/job",
                "cgroup/pod/memory.max": 100 * MB,
                "cgroup/pod/job/memory.max": 400 * MB,
                "cgroup/other/memory.max": 1,
            },
            100 * MB,
            id="v2 with a tighter ancestor",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/job",
                "cgroup/memory/memory.limit_in_bytes": 2**63 - 4096,
                "cgroup/memory/other/memory.limit_in_bytes": 1,
                "cgroup/memory/job/memory.limit_in_bytes": 500 * MB,
                "cgroup/memory/job/memory.usage_in_bytes": 300 * MB,
                "cgroup/memory/job/memory.stat": f"inactive_file 7\ntotal_inactive_file {MB}",
            },
            201 * MB,
            id="v1",
        ),
        pytest.param(
            {"proc/self/cgroup": "4:memory:/docker/1", "cgroup/memory/memory.limit_in_bytes": MB},
            MB,
            id="v1 mounted at the container's group",
        ),
        pytest.param(
            {"cgroup/memory.max": MB, "cgroup/memory.current": 2 * MB}, 0, id="over the limit"
        ),
    ],
)
def test_available_memory_is_the_tightest_limit(files, expected, fake_system):
    fake_system(files)
    assert _system.available_memory() == expected


def test_limits_have_defaults_where_there_is_no_proc(tmp_path, monkeypatch):
    monkeypatch.setattr(_system, "_PROC", tmp_path)
    assert _system.available_memory() > 100 * MB
    assert _system.cpu_quota() is None


def v1_quota(microseconds):
    return {
        "proc/self/cgroup": "3:cpu,cpuacct:/job",
        "cgroup/cpu/job/cpu.cfs_quota_us": microseconds,
        "cgroup/cpu/job/cpu.cfs_period_us": 100_000,
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({"cgroup/cpu.max": "max 100000"}, None),
        ({"cgroup/cpu.max": "20000 100000"}, 1),
        ({"cgroup/cpu.max": "250000 100000"}, 3),
        ({"proc/self/cgroup": "0::/a", "cgroup/cpu.max": "2 1", "cgroup/a/cpu.max": "8 1"}, 2),
        (v1_quota(-1), None),
        (v1_quota(400_000), 4),
    ],
)
def test_the_cpu_quota_is_rounded_up(files, expected, fake_system):
    fake_system(files)
    assert _system.cpu_quota() == expected


@pytest.fixture
def reimport_core():
    """Runs the core's import again, and afterwards restores the process's own thread cap."""

    def reimport():
        _core.set_thread_cap(2**30)
        importlib.reload(_core)

    yield reimport
    reimport()


@pytest.mark.parametrize(("user_setting", "expected"), [(None, 1), ("2", 2)])
def test_a_one_cpu_quota_caps_the_threads_unless_the_user_chose(
    reimport_core, user_setting, expected, fake_system, monkeypatch
):
    fake_system({"cgroup/cpu.max": "100000 100000"})
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if user_setting:
        monkeypatch.setenv("OMP_NUM_THREADS", user_setting)
    reimport_core()
    with limit_threads(2):
        assert _core.max_threads() == expected


def test_automatic_storage_follows_the_memory_limit(fake_system):
    X = np.zeros((5000, 200))  # the triangle takes 100 MB
    assert kp.Gram(X).storage == "cached"
    fake_system({"cgroup/memory.max": 150 * MB})
    assert kp.Gram(X).storage == "free"
    assert kp.Gram(X, storage="cached").storage == "cached"


def test_automatic_storage_does_not_cache_what_gains_nothing(fake_system):
    X = np.zeros((500, 200))
    assert kp.Gram(X, kernel="linear").storage == "free"
    assert kp.Gram(X, X[:100]).storage == "free"


def test_a_matrix_that_cannot_fit_raises_with_its_size(fake_system):
    fake_system({"cgroup/memory.max": 100 * MB})
    X, y = regression_problem(10_000)
    with pytest.raises(MemoryError, match=r"needs 0\.4\d* GB, but only 0\.1 GB"):
        kp.Gram(X, storage="cached")
    with pytest.raises(MemoryError, match=r"needs 0\.4\d* GB, but only 0\.1 GB"):
        kp.KernelRegressor(n_iter=2, storage="cached").fit(X, y)
    with pytest.raises(MemoryError, match=r"needs 0\.8 GB"):
        kp.Gram(X).toarray()


LARGE_PROBLEMS = """
    import json, resource
    import numpy as np
    import kernelpath as kp

    def status(key):
        words = open("/proc/self/status").read().split()
        return 1024 * int(words[words.index(key) + 1])

    def error(model, X, rows):
        K = kp.reference.gram(X[rows], model.X_fit_, gamma=model.gamma_)
        return abs(model.predict(X)[rows] - K @ model.dual_coef_ - model.intercept_).max()

    X = np.random.default_rng(0).standard_normal((2_000_000, 3), dtype=np.float32)
    y = np.sin(X[:, 0])
    before, hard_limit = status("VmHWM:"), resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (status("VmSize:") + 10**9, hard_limit))

    found = {"storage": kp.Gram(np.zeros((20_000, 100))).storage}
    try:
        kp.Gram(X[:100_000], storage="cached")
    except MemoryError as refusal:
        found["refusal"] = str(refusal)
    model = kp.KernelRegressor(method="gd", n_iter=2, step="bound").fit(X[:100_000], y[:100_000])
    found["fit"] = np.corrcoef(model.predict(X[-500:]), y[-500:])[0, 1]
    found["one row"] = error(model, X[-1:], [0])
    model = kp.KernelRegressor(method="nu", n_iter=5).fit(X[:1000], y[:1000])
    found["many rows"] = error(model, X, [0, 10**6, -1])
    found["linear"] = abs(
        kp.Gram(X, kernel="linear") @ y / len(y) - X @ (X.T @ y.astype(float)) / len(y)
    ).max()
    found["growth"] = status("VmHWM:") - before
    print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def large_problems():
    """What a process finds that may take 1 GB more, where each matrix takes 1.6 GB or more."""
    return json.loads(run_script(LARGE_PROBLEMS, env={"OMP_NUM_THREADS": "2"}))


@linux_only
def test_storage_respects_an_address_space_limit(large_problems):
    assert large_problems["storage"] == "free"
    assert "needs 20.1 GB" in large_problems["refusal"]


@linux_only
def test_a_large_fit_runs_without_its_matrix(large_problems):
    assert large_problems["fit"] > 0.9
    assert large_problems["growth"] < 300 * MB


@linux_only
def test_very_tall_and_very_wide_predictions_are_right(large_problems):
    assert large_problems["one row"] < 1e-5
    assert large_problems["many rows"] < 1e-5


@linux_only
def test_the_linear_kernel_multiplies_millions_of_rows(large_problems):
    assert large_problems["linear"] < 1e-5


def test_a_path_of_a_million_iterations_is_stored_on_a_grid():
    X, y = regression_problem(100)
    model = kp.KernelRegressor(method="gd", n_iter=10**6).fit(X, y)
    stages = list(model.staged_predict(X))
    assert model.n_iter_ == model.path_.iteration[-1] == 10**6
    assert 10 < len(stages) == len(model.path_.iteration) < 100
    assert_close(stages[-1], model.predict(X), 1e-9)


def test_show_config_reports_what_is_in_use(fake_system, capsys):
    fake_system({"cgroup/memory.max": 1500 * MB})
    with limit_threads(1):
        kp.show_config()
    report = capsys.readouterr().out
    assert f"instruction set: {_core.instruction_set} " in report
    assert "threads: 1 " in report
    assert "free memory: 1.5 GB" in report
    assert f"kernelpath: {kp.__version__}" in report
