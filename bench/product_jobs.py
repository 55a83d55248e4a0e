"""The measurements behind products.py. Each imports only what it needs, to keep its peak honest."""

import resource
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from common.meters import best_seconds, peak_megabytes, seconds
from common.runner import Result

Array = NDArray[Any]

# Rows by columns. None is the whole width.
NUMPY_BLOCKS = ((32, None), (256, None), (128, 1024), (128, 4096), (512, 512), (1024, 1024))


def problem(n: int, d: int, dtype: str = "float64") -> tuple[Array, Array]:
    """Gaussian points and a smooth, noisy target. Every kernel here is RBF with gamma = 1 / d."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    return X.astype(dtype), (np.sin(X[:, 0]) + 0.1 * rng.standard_normal(n)).astype(dtype)


def _timed_product(multiply: Callable[[], Any], X: Array, v: Array) -> Result:
    """Time K v, and check some rows against a direct sum so that a wrong answer cannot win."""
    products: list[Any] = [None]

    def run() -> None:
        products[0] = multiply()

    time = best_seconds(run)
    for row in (0, len(X) // 2, len(X) - 1):
        entries = np.exp(-np.square(X - X[row], dtype=np.float64).mean(axis=1))
        error = abs(np.ravel(products[0])[row] - entries @ v) / (entries @ np.abs(v))
        if not error < 1e3 * np.finfo(X.dtype).eps:
            raise ArithmeticError(f"row {row} of the product is off by {error:.1e}")
    return {"seconds": time}


def exponent_factors(X: Array) -> tuple[Array, Array]:
    """A and B with A B' = -|x - z|^2 / d, so that one GEMM gives the whole exponent."""
    scaled = X * (2 / X.shape[1]) ** 0.5
    halves = -np.square(scaled).sum(axis=1, keepdims=True) / 2
    ones = np.ones_like(halves)
    return np.hstack([scaled, halves, ones]), np.hstack([scaled, ones, halves])


def blocked_product(
    X: Array, v: Array, block: tuple[int, int | None], symmetric: bool, rows: int | None = None
) -> Array:
    """GEMM, exp in place, GEMV. `symmetric` uses a block for both triangles; `rows` stops early."""
    n, height, width = len(X), block[0], block[1] or max(len(X), block[0])
    A, B = exponent_factors(X)
    scratch, product = np.empty(height * width, X.dtype), np.zeros_like(v)
    for i in range(0, min(rows or n, n), height):
        a = A[i : i + height]
        for j in range(i if symmetric else 0, n, width):
            b = B[j : j + width]
            tile = np.matmul(a, b.T, out=scratch[: len(a) * len(b)].reshape(len(a), len(b)))
            np.exp(tile, out=tile)
            product[i : i + height] += tile @ v[j : j + width]
            if symmetric:
                skip = len(a) if j == i else 0
                product[j + skip : j + width] += v[i : i + height] @ tile[:, skip:]
    return product


def numpy_product(n: int, d: int, dtype: str, symmetric: bool) -> Result:
    X, v = problem(n, d, dtype)
    multiply = partial(blocked_product, X, v, symmetric=symmetric)
    multiply(NUMPY_BLOCKS[-1], rows=1024)
    block = min(NUMPY_BLOCKS, key=lambda b: best_seconds(partial(multiply, b, rows=1024), 0.06))
    return _timed_product(partial(multiply, block), X, v)


def our_product(n: int, d: int, dtype: str, storage: str = "free") -> Result:
    import kernelpath as kp

    X, v = problem(n, d, dtype)
    before = peak_megabytes()
    K = kp.Gram(X, storage=storage)
    K @ v
    growth = peak_megabytes() - before
    return {**_timed_product(lambda: K @ v, X, v), "growth": growth}


def reference_product(n: int, d: int, dtype: str) -> Result:
    from kernelpath import reference

    X, v = problem(n, d, dtype)
    return _timed_product(lambda: reference.gram(X) @ v, X, v)


def keops_product(n: int, d: int, dtype: str) -> Result:
    from pykeops.numpy import LazyTensor

    X, v = problem(n, d, dtype)

    def multiply(rows: int) -> Any:
        scaled = X[:rows] / d**0.5
        distances = LazyTensor(scaled[:, None, :]).sqdist(LazyTensor(scaled[None, :, :]))
        return ((-distances).exp() * LazyTensor(v[None, :rows, None])).sum(axis=1, backend="CPU")

    multiply(64)  # compiles the formula
    return _timed_product(partial(multiply, n), X, v)


def symv_product(n: int, d: int, dtype: str) -> Result:
    from scipy.linalg.blas import get_blas_funcs

    X, v = problem(n, d, dtype)
    A, B = exponent_factors(X)
    before = peak_megabytes()
    K = A @ B.T
    np.exp(K, out=K)
    symv = get_blas_funcs("symv", (K,))
    symv(1.0, K.T, v)  # the transpose is in Fortran order, so it is not copied
    growth = peak_megabytes() - before
    triangles = [_timed_product(partial(symv, 1.0, K.T, v, lower=low), X, v) for low in (0, 1)]
    return {"seconds": min(result["seconds"] for result in triangles), "growth": growth}


def _interleaved(rounds: int, **actions: Callable[[], float]) -> Result:
    """Each action's best time. Variants of one library can take turns in one process."""
    times = [{name: action() for name, action in actions.items()} for _ in range(rounds)]
    return {name: min(turn[name] for turn in times) for name in actions}


def _on_threads(threads: int, action: Callable[[], object]) -> float:
    with threadpool_limits(threads):
        return best_seconds(action, 0.2)


def _one_and_two_threads(action: Callable[[], object], rounds: int) -> Result:
    one, two = (partial(_on_threads, threads, action) for threads in (1, 2))
    return _interleaved(rounds, one=one, two=two)


def columns(n: int, d: int, dtype: str, rounds: int) -> Result:
    import kernelpath as kp

    X, v = problem(n, d, dtype)
    K, V = kp.Gram(X, storage="free"), problem(n, 6, dtype)[0]
    one, six = (partial(best_seconds, partial(K.dot, right), 0.2) for right in (v, V))
    return _interleaved(rounds, one=one, six=six)


def our_threads(n: int, d: int, dtype: str, rounds: int) -> Result:
    import kernelpath as kp

    X, v = problem(n, d, dtype)
    return _one_and_two_threads(partial(kp.Gram(X, storage="free").dot, v), rounds)


def gemm_threads(n: int, dtype: str, rounds: int) -> Result:
    A, out = problem(n, n, dtype)[0], np.empty((n, n), dtype)
    return _one_and_two_threads(partial(np.matmul, A, A.copy(), out=out), rounds)


def gemm_rate(n: int, dtype: str) -> Result:
    A, out = problem(n, n, dtype)[0], np.empty((n, n), dtype)
    time = best_seconds(partial(np.matmul, A, A.copy(), out=out), 2)
    return {"seconds": time, "rate": 2 * n**3 / time}


def our_rate(n: int, d: int, dtype: str) -> Result:
    result = our_product(n, d, dtype)
    return {**result, "rate": n * n * d / result["seconds"]}


def one_pass(n: int, d: int, dtype: str, rounds: int) -> Result:
    import kernelpath as kp

    X, y = problem(n, d, dtype)
    K = kp.Gram(X, storage="free")
    return _interleaved(
        rounds,
        product=partial(best_seconds, partial(K.dot, y)),
        one_pass=partial(best_seconds, partial(kp.stochastic_approximation, K, y)),
    )


def iterations(n: int, d: int, n_iter: int) -> Result:
    import kernelpath as kp

    X, y = problem(n, d)
    model = kp.KernelRegressor(method="nu", n_iter=n_iter, gamma=1 / d)
    time = seconds(lambda: model.fit(X, y))
    return {"seconds": time, "products": int(model.n_products_)}


def limited_fit(n: int, limit: int, storage: str) -> Result:
    import kernelpath as kp

    resource.setrlimit(resource.RLIMIT_DATA, (limit, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    X, y = problem(n, 3)
    model = kp.KernelRegressor(n_iter=2, storage=storage)
    outcome = []

    def fit() -> None:
        try:
            model.fit(X, y)
            outcome.append(f'fitted; `Gram` picks "{kp.Gram(X, storage=storage).storage}"')
        except MemoryError as error:
            outcome.append(f"`MemoryError`: {error}")

    return {"seconds": seconds(fit), "outcome": outcome[0]}


def prediction(n: int, m: int, rounds: int) -> Result:
    import kernelpath as kp

    model = kp.KernelRegressor(n_iter=2).fit(*problem(n, 3))
    times = _one_and_two_threads(partial(model.predict, problem(m, 3)[0]), rounds)
    outcome = f"2 threads are {times['one'] / times['two']:.2f} times as fast as 1"
    return {"seconds": times["two"], "outcome": outcome}


def long_path(n: int, n_iter: int) -> Result:
    import kernelpath as kp

    model = kp.KernelRegressor(method="gd", n_iter=n_iter)
    time = seconds(partial(model.fit, *problem(n, 3)))
    outcome = f"{len(model.path_.iteration)} rows in `path_`, {model.n_products_} products"
    return {"seconds": time, "outcome": outcome}


def interrupted(n: int, one_pass: bool) -> Result:
    """The time from Ctrl-C to the end of the work."""
    import kernelpath as kp

    X, y = problem(n, 3)
    K, delay = kp.Gram(X, storage="free"), 0.25
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(delay, signal.raise_signal, [signal.SIGINT])

    def work() -> None:
        timer.start()
        with suppress(KeyboardInterrupt):
            while True:
                kp.stochastic_approximation(K, y) if one_pass else K @ y

    time = seconds(work) - delay
    return {"seconds": time, "outcome": f"{'meets' if time < 1 else 'misses'} the target of 1 s"}
