"""Holding BLAS to one thread."""

import os
import subprocess
import sys

from threadpoolctl import threadpool_limits

from kernelpath import _core
from kernelpath._blas import one_blas_thread

# In a process of its own, since only the thread that is inside a limit, as the suite's is, may
# change OpenBLAS's.
ON_A_POOL = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits
import kernelpath as kp
from kernelpath._blas import one_blas_thread

libraries = ThreadpoolController().select(user_api="blas")
counts = lambda: {own["num_threads"] for own in libraries.info()}
before = counts()
held = before if libraries.select(threading_layer="openmp").info() else {1 for _ in before}

for leaving in (0, 1), (1, 0):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        fits = [(one, one_blas_thread()), (other, one_blas_thread())]
        for pool, fit in fits:
            pool.submit(fit.__enter__).result()
            assert pool.submit(counts).result() == held
        for pool, fit in (fits[i] for i in leaving):
            pool.submit(fit.__exit__, None, None, None).result()
        assert counts() == one.submit(counts).result() == other.submit(counts).result() == before

X = np.random.default_rng(0).standard_normal((40, 2))
with ThreadPoolExecutor(3) as pool:
    list(pool.map(lambda y: kp.KernelRegressor(solver="dense").fit(X, y), [*X.T] * 3))
    assert counts() == before
    with threadpool_limits(1, "blas"):
        assert counts() <= {1}
    assert counts() == before
"""


def test_overlapping_fits_give_the_threads_back():
    threads = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", ON_A_POOL], env=os.environ | threads, check=True)


def test_the_core_keeps_its_threads():
    """An OpenBLAS that is built with OpenMP shares its limit with the core."""
    with threadpool_limits(2):
        threads = _core.max_threads()
        with one_blas_thread():
            assert _core.max_threads() == threads
        assert _core.max_threads() == threads
