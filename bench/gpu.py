"""The Gram product on a GPU, against blocked PyTorch in the same precision.

Prints Markdown. It needs CuPy and PyTorch. Every kernel is RBF with gamma = 1 / d. The points are
on the GPU before the clock starts. Only our time includes moving V there and K V back.
"""

import itertools
import subprocess
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from common.command import Section, make_parser, positive, run_sections
from common.meters import best_seconds, seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, milliseconds, ratio
from product_jobs import Array, exponent_factors, problem

ROWS = 262_144

# Features, columns, precision, and how many times faster than PyTorch the product must be.
CASES = (
    (8, 1, "float32", 8),
    (784, 1, "float32", 1),
    (8, 8, "float32", None),
    (8, 12, "float32", None),
    (8, 1, "float64", None),
    (8, 12, "float64", None),
)

# Rows by columns, from blocks that stay in the L2 cache to whole strips (None).
TORCH_BLOCKS = (
    *((2048, 2048), (4096, 4096), (8192, 8192), (16384, 16384)),
    *((1024, None), (4096, None)),
)


def _product_problem(n: int, d: int, columns: int, dtype: str) -> tuple[Array, Array]:
    V = np.random.default_rng(1).standard_normal((n, columns))
    return problem(n, d, dtype)[0], V.astype(dtype)


def _error(product: Array, X: Array, V: Array) -> float:
    """Of some rows against direct sums in float64, so that a wrong answer cannot win."""
    rows, points = np.linspace(0, len(X) - 1, 32).astype(int), X.astype(np.float64)
    norms = np.einsum("ij,ij->i", points, points)
    expected = np.exp((2 * points[rows] @ points.T - norms - norms[rows, None]) / X.shape[1]) @ V
    error = float(np.linalg.norm(product[rows] - expected) / np.linalg.norm(expected))
    if not error < 1e3 * np.finfo(X.dtype).eps:
        raise ArithmeticError(f"the product is off by {error:.1e}")
    return error


def our_product(n: int, d: int, columns: int, dtype: str) -> Result:
    import kernelpath as kp

    X, V = _product_problem(n, d, columns, dtype)
    K = kp.Gram(X, backend="cuda")
    error = _error(K @ V, X, V)
    return {"seconds": best_seconds(lambda: K @ V), "error": error}


def _blocked_product(A: Any, B: Any, V: Any, height: int, width: int, symmetric: bool) -> Any:
    """GEMM, exp in place, GEMM. `symmetric` uses a block for both triangles."""
    import torch

    n, scratch, product = len(A), A.new_empty(height * width), torch.zeros_like(V)
    for i in range(0, n, height):
        a, end = A[i : i + height], min(i + height, n) if symmetric else n
        for j in range(0, end, width):
            b = B[j : min(j + width, end)]
            block = torch.mm(a, b.T, out=scratch[: len(a) * len(b)].view(len(a), len(b))).exp_()
            product[i : i + height].addmm_(block, V[j : j + len(b)])
            if symmetric and (left := min(len(b), i - j)) > 0:
                product[j : j + left].addmm_(block[:, :left].T, V[i : i + height])
    torch.cuda.synchronize()
    return product


def torch_product(n: int, d: int, columns: int, dtype: str) -> Result:
    """The best of the block shapes, with and without the symmetry."""
    import torch

    torch.set_float32_matmul_precision("highest")  # no TF32
    X, V = _product_problem(n, d, columns, dtype)
    # cuBLAS is fastest on rows that are a multiple of 16 bytes.
    factors = (np.pad(F, [(0, 0), (0, -F.shape[1] % 4)]) for F in exponent_factors(X))
    A, B, given = [torch.from_numpy(array).cuda() for array in (*factors, V)]
    runs: dict[str, Callable[[], Any]] = {}
    for (height, width), symmetric in itertools.product(TORCH_BLOCKS, (False, True)):
        shape = min(height, n), min(width or n, n), symmetric
        name = f"{shape[0]} x {shape[1]}{', symmetric' * symmetric}"
        runs[name] = partial(_blocked_product, A, B, given, *shape)
        _blocked_product(A[: 2 * height], B, given[: 2 * height], *shape)  # warms up
    times = {name: seconds(run) for name, run in runs.items()}
    best = min(times, key=times.__getitem__)
    plain = min(time for name, time in times.items() if "symmetric" not in name)
    error = _error(runs[best]().cpu().numpy(), X, V)
    time = min(times[best], best_seconds(runs[best]))
    return {"seconds": time, "plain": plain, "block": best, "error": error}


def products(runner: Runner, options: Namespace) -> None:
    n = options.n or ROWS
    with Table(
        "Products",
        f"K V at n = {n:,} on {card()}. Times are in ms, and errors are relative.",
        *("d", "columns", "precision", "kernelpath", "PyTorch", "its best block"),
        *("without symmetry", "times faster", "target", "our error", "its error"),
    ) as table:
        for d, columns, dtype, target in CASES:
            jobs = {"kernelpath": our_product, "PyTorch": torch_product}
            case: dict[str, Any] = {"n": n, "d": d, "columns": columns, "dtype": dtype}
            results = runner.alternate({name: Job(job, **case) for name, job in jobs.items()})
            ours, peer = results.values()
            table.row(
                *(d, columns, dtype, milliseconds(ours), milliseconds(peer), cell(peer, "block")),
                *(milliseconds(peer, "plain"), ratio(peer, ours), target or "-"),
                *(cell(ours, "error", ".1e"), cell(peer, "error", ".1e")),
                results=results,
            )


def card() -> str:
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True).splitlines()[0]
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"This benchmark needs an NVIDIA GPU: {error}") from None


SECTIONS: dict[str, Section] = {"products": products}

if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=False)
    parser.add_argument("--n", type=positive, help="rows, in place of the usual")
    run_sections(parser, SECTIONS, rounds=1)
