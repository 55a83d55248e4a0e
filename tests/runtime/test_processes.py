"""Threads, forks, worker processes and Ctrl-C."""

import os
import platform
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kernelpath as kp
from helpers import (
    DTYPES,
    TOLERANCE,
    assert_close,
    cauchy_kernel,
    limit_threads,
    regression_problem,
    run_script,
)
from kernelpath import _core, _system


def regressor(**options):
    def fit(X, y):
        model = kp.KernelRegressor(method="nu", n_iter=12, **options).fit(X, y)
        return model.predict(X)

    return fit


COMPUTATIONS = {
    "direct": regressor(solver="direct", storage="free"),
    "cached": regressor(solver="direct", storage="cached"),
    "krylov": regressor(solver="krylov"),
    "wide product": lambda X, y: kp.Gram(np.tile(X, (40, 1)), X[:5]).T @ np.tile(y, 40),
    "one pass": lambda X, y: kp.stochastic_approximation(kp.Gram(X), y),
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", COMPUTATIONS)
def test_results_repeat_bitwise_and_differ_by_rounding_between_thread_counts(name, dtype):
    X, y = regression_problem(1500, dtype=dtype)
    with limit_threads(2):
        first, second = COMPUTATIONS[name](X, y), COMPUTATIONS[name](X, y)
    with limit_threads(1):
        serial = COMPUTATIONS[name](X, y)
    np.testing.assert_array_equal(first, second)
    assert_close(serial, first, 10 * TOLERANCE[dtype])


def test_threadpoolctl_limits_the_threads_that_do_the_work(threads):
    workers, X = set(), np.arange(1500.0)[:, None]

    def kernel(A, B):
        workers.add(threading.get_ident())
        return cauchy_kernel(A, B)

    kp.Gram(X, kernel=kernel, storage="free") @ X
    assert len(workers) <= _core.max_threads() <= threads


def test_fits_in_python_threads_share_no_state():
    problems = [regression_problem(700 + 50 * seed, seed=seed) for seed in range(4)]
    fit = COMPUTATIONS["krylov"]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda problem: fit(*problem), problems))
    for found, problem in zip(together, problems, strict=True):
        assert_close(found, fit(*problem), 1e-11)


@pytest.mark.parametrize("storage", ["free", "cached"])
def test_python_threads_can_share_one_gram(storage, rng):
    X, vectors = rng.standard_normal((800, 3)), rng.standard_normal((8, 800))
    K = kp.Gram(X, storage=storage)
    with ThreadPoolExecutor(2) as pool:
        products = list(pool.map(K.matvec, vectors))
    assert_close(products, vectors @ kp.reference.gram(X), 1e-12)


# One product of these rows takes many minutes, so work that ignores Ctrl-C meets the timeout.
CTRL_C = """
        import signal, threading, time
        import numpy as np
        import kernelpath as kp

        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).standard_normal((2_000_000, 2))
        y = np.sin(X[:, 0])

        def press(start):
            while time.process_time() < start + 1:  # until the work is past its checks
                time.sleep(0.01)
            signal.raise_signal(signal.SIGINT)

        def interrupt(work):
            # A Python thread can only run if the work releases the GIL.
            threading.Thread(target=press, args=(time.process_time(),)).start()
            try:
                work()
            except KeyboardInterrupt:
                print("interrupted")
"""


@pytest.mark.parametrize(
    ("work", "count"),
    [
        pytest.param("K @ y", 1, id="a product on one thread"),
        pytest.param("K @ y", 2, id="a product on two threads"),
        pytest.param("kp.stochastic_approximation(K, y)", 2, id="a pass"),
        pytest.param("kp.nu_method(few, y[:300], 10**8, solver='direct')", 2, id="iterations"),
        pytest.param("kp.KernelRegressor(n_neighbors=2000, gamma=1).fit(X, y)", 2, id="neighbours"),
    ],
)
def test_ctrl_c_ends_long_work(work, count):
    script = f"""
        K, few = kp.Gram(X, storage="free"), kp.Gram(X[:300], storage="free")
        interrupt(lambda: {work})
    """
    printed = run_script(CTRL_C + script, env={"OMP_NUM_THREADS": str(count)}, timeout=60)
    assert printed.split() == ["interrupted"]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_a_signal_handler_may_enter_the_core_from_within_any_callback():
    script = """
        import signal
        import numpy as np
        import kernelpath as kp

        rng = np.random.default_rng(0)
        X = rng.standard_normal((1500, 3))
        y, K = rng.normal(np.sin(X[:, 0]), 0.3), kp.Gram(X[:20])
        runs = [
            lambda: kp.stochastic_gradient_descent(K, y[:20], 3000, random_state=0),
            lambda: kp.KernelRegressor(solver="subspace").fit(X, y).dual_coef_,
        ]
        expected, products = [run() for run in runs], []

        def multiply(*_):
            products.append(K @ y[:20])
            signal.setitimer(signal.ITIMER_REAL, 1e-4)

        signal.signal(signal.SIGALRM, multiply)
        multiply()
        same = [np.allclose(run(), before) for run, before in zip(runs, expected)]
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        print(*same, len(products) > 10, np.ptp(products, axis=0).max() < 1e-12)
    """
    assert run_script(script).split() == ["True"] * 4


def test_an_interrupted_estimator_keeps_its_model_and_can_fit_again():
    script = """
        model = kp.KernelRegressor(method="nu", n_iter=5, gamma=0.5, storage="free")
        few = X[:600, :1]  # a fit notes its number of features before its first product
        expected = model.fit(few, y[:600]).predict(few)
        interrupt(lambda: model.fit(X, y))
        print(np.array_equal(model.predict(few), expected))
        print(np.array_equal(model.fit(few, y[:600]).predict(few), expected))
    """
    printed = run_script(CTRL_C + script, env={"OMP_NUM_THREADS": "2"}, timeout=60)
    assert printed.split() == ["interrupted", "True", "True"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit_after_its_parent_has():
    script = """
        import os, signal, warnings
        import numpy as np
        import kernelpath as kp

        X = np.random.default_rng(0).standard_normal((2000, 3))
        model = kp.KernelRegressor(method="nu", n_iter=40)
        expected = model.fit(X, np.sin(X[:, 0])).predict(X)

        def fits_the_same():
            return abs(model.fit(X, np.sin(X[:, 0])).predict(X) - expected).max() < 1e-9

        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        if (child := os.fork()) == 0:
            signal.alarm(30)  # ends a child that hangs
            os._exit(0 if fits_the_same() else 1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), fits_the_same())
    """
    assert run_script(script, env={"OMP_NUM_THREADS": "2"}).split() == ["0", "True"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("before", ["another library's OpenMP", "kernelpath"])
def test_a_forked_child_can_import_multiply_and_exit_after_its_parent_used_threads(before):
    script = f"""
        import ctypes, os, signal, sys, warnings
        import numpy as np

        def multiply():
            import kernelpath as kp
            assert (kp.Gram(np.zeros((2000, 3))) @ np.ones(2000) == 2000).all()

        if {before == "kernelpath"}:
            multiply()
        elif sys.platform == "linux":  # the system's libgomp, since wheels bring private copies
            region = ctypes.CDLL(None).getpid
            ctypes.CDLL("libgomp.so.1").GOMP_parallel(region, None, 2, 0)

        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        if (child := os.fork()) == 0:
            signal.alarm(30)  # ends a child that hangs
            multiply()
            sys.exit()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_script(script, env={"OMP_NUM_THREADS": "2"}).split() == ["0"]


# Freed after Python has begun to end other threads, and lets each of them ask for the GIL.
SLOW_EXIT = """
        import os, signal, sys, threading, time, types
        import numpy as np
        import kernelpath as kp

        class SlowExit:
            K = kp._core.dense_gram(np.eye(2), True)

            def __del__(self, sleep=time.sleep, write=os.write):
                sleep(0.5)
                write(1, b"%d" % self.K.diagonal().size)  # the exiting thread can still compute

        sys.modules["slow"] = types.ModuleType("slow")
        sys.modules["slow"].exit = SlowExit()
        X = np.random.default_rng(0).standard_normal((100_000, 2))
"""


def test_python_exits_cleanly_while_daemon_threads_are_in_the_core():
    script = """
        def kernel(A, B):
            time.sleep(0.01)
            return A @ B.T

        def multiply(K, started):
            while True:
                started.set()
                K @ X[: K.shape[1]]

        for K in kp.Gram(X), kp.Gram(X[:500]), kp.Gram(X, kernel=kernel, storage="free"):
            started = threading.Event()
            threading.Thread(target=multiply, args=(K, started), daemon=True).start()
            started.wait()
        time.sleep(0.2)
    """
    assert run_script(SLOW_EXIT + script, timeout=60) == "2"


def test_ctrl_c_in_a_grid_search_on_threads_exits_cleanly():
    script = """
        import joblib
        from sklearn.model_selection import GridSearchCV

        signal.signal(signal.SIGINT, signal.default_int_handler)
        started = threading.Event()

        class Announced(kp.KernelRegressor):
            def fit(self, X, y):
                started.set()
                return super().fit(X, y)

        def interrupt():
            started.wait()
            time.sleep(0.5)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt).start()
        model = Announced(method="nu", n_iter=100, storage="free")
        try:
            with joblib.parallel_backend("threading"):
                GridSearchCV(model, {"gamma": [0.1, 1.0]}, n_jobs=2).fit(X, X[:, 0])
        except KeyboardInterrupt:
            os.write(1, b"interrupted ")
    """
    assert run_script(SLOW_EXIT + script, timeout=60) == "interrupted 2"


needs_helpers = pytest.mark.skipif(sys.platform != "linux", reason="finds the threads in /proc")


@needs_helpers
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names a system call by its number")
def test_a_product_does_not_wait_for_a_helper_that_gets_no_processor():
    script = """
        import ctypes, os, signal, time
        import numpy as np
        import kernelpath as kp

        X = np.random.default_rng(0).standard_normal((2000, 3))
        K, others = kp.Gram(X, storage="free"), set(os.listdir("/proc/self/task"))
        expected = K @ X
        time.sleep(0.5)
        helpers = set(os.listdir("/proc/self/task")) - others

        # With pause() for its handler, a signal stops the one thread that it is sent to.
        libc, tgkill = ctypes.CDLL(None), 234
        libc.signal(signal.SIGUSR1, libc.pause)
        for helper in helpers:
            assert libc.syscall(tgkill, os.getpid(), int(helper), signal.SIGUSR1) == 0
        time.sleep(0.2)
        print(bool(helpers), np.array_equal(K @ X, expected), flush=True)
        os._exit(0)
    """
    assert run_script(script, env={"OMP_NUM_THREADS": "2"}, timeout=30).split() == ["True"] * 2


@needs_helpers
def test_helpers_end_with_the_thread_that_they_served():
    K, v = kp.Gram(np.zeros((2000, 3)), storage="free"), np.ones(2000)
    others = set(os.listdir("/proc/self/task"))

    def new_threads():
        return set(os.listdir("/proc/self/task")) - others

    def multiply():
        for count in 2, 4, 3:
            with limit_threads(count):
                np.testing.assert_array_equal(K @ v, 2000)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(multiply).result()
        assert len(new_threads()) > 1 or _system.cpu_quota() == 1
    for _ in range(6000):  # the system lists a thread for a moment after it has ended
        if not new_threads():
            break
        time.sleep(0.01)
    assert not new_threads()


def test_a_parallel_grid_search_gives_the_serial_scores_without_oversubscribing():
    script = """
        import joblib
        import numpy as np
        from sklearn.model_selection import GridSearchCV
        import kernelpath as kp

        def threads(*_):
            from kernelpath import _core
            return _core.max_threads()

        def search(n_jobs):
            grid, scoring = {"gamma": [0.1, 1.0]}, {"r2": "r2", "threads": threads}
            model = kp.KernelRegressor(method="nu", n_iter=10)
            search = GridSearchCV(model, grid, scoring=scoring, refit=False, cv=2, n_jobs=n_jobs)
            return search.fit(X, np.sin(X[:, 0])).cv_results_

        X = np.random.default_rng(0).standard_normal((1200, 3))
        serial, parallel = search(1), search(2)
        print(abs(serial["mean_test_r2"] - parallel["mean_test_r2"]).max())
        print(parallel["mean_test_threads"].max() / max(joblib.cpu_count() // 2, 1))
    """
    difference, load = map(float, run_script(script, env={"OMP_NUM_THREADS": None}).split())
    assert difference < 1e-10
    assert load <= 1
