"""Gram products against blocked NumPy, the reference, KeOps and BLAS, and at large sizes.

Needs the "bench" extra and 5 GB of memory. Prints Markdown.
"""

from argparse import Namespace
from itertools import product

import product_jobs as jobs
from common.command import make_parser, positive, run_sections
from common.runner import Job, Runner
from common.table import Table, cell, milliseconds, ratio
from kernelpath import _core

DTYPES = ("float32", "float64")
REFERENCE_ROWS = 4_096


def against_numpy(runner: Runner, options: Namespace) -> None:
    sets: list[str] = [name for name in ("avx512", "avx2") if name in _core.usable_instruction_sets]
    sets = sets or ["baseline"]
    with Table(
        "Matrix-free RBF product against blocked NumPy",
        f"n = {options.n:,}, one column. NumPy does GEMM, exp in place and GEMV, with the best of "
        f"{len(jobs.NUMPY_BLOCKS)} block shapes and its widest instructions in every row; its "
        "BLAS calls are threaded and its exp is not. Symmetric NumPy also uses each block for "
        "both triangles, as kernelpath does.",
        *("type", "d", "set", "ours (ms)", "NumPy (ms)", "times faster"),
        *("symmetric NumPy (ms)", "times faster"),
    ) as table:
        for dtype, d in product(DTYPES, (8, 32, 128)):
            size = {"n": options.n, "d": d, "dtype": dtype}
            results = runner.alternate(
                {
                    "NumPy": Job(jobs.numpy_product, symmetric=False, **size),
                    **{name: Job(jobs.our_product, simd=name, **size) for name in sets},
                    "symmetric NumPy": Job(jobs.numpy_product, symmetric=True, **size),
                }
            )
            plain, symmetric = results["NumPy"], results["symmetric NumPy"]
            for name in sets:
                ours = results[name]
                table.row(
                    *(dtype, d, name, milliseconds(ours), milliseconds(plain), ratio(plain, ours)),
                    *(milliseconds(symmetric), ratio(symmetric, ours)),
                    results=results,
                )


def against_reference(runner: Runner, options: Namespace) -> None:
    n = min(options.n, REFERENCE_ROWS)
    with Table(
        "Against the pure-NumPy reference",
        f"n = {n:,} only, since the reference forms several n x n arrays. d = 8.",
        *("type", "ours (ms)", "reference (ms)", "times faster"),
    ) as table:
        _pair(runner, table, "reference", Job(jobs.reference_product, n=n, d=8, dtype="float64"))


def against_keops(runner: Runner, options: Namespace) -> None:
    with Table(
        "Against KeOps on the CPU",
        f"n = {options.n:,}, d = 8. KeOps's compilation is not timed.",
        *("type", "ours (ms)", "KeOps (ms)", "times faster"),
    ) as table:
        for dtype in DTYPES:
            _pair(runner, table, "KeOps", Job(jobs.keops_product, n=options.n, d=8, dtype=dtype))


def _pair(runner: Runner, table: Table, name: str, job: Job) -> None:
    results = runner.alternate({"ours": Job(jobs.our_product, **job.arguments), name: job})
    ours, peer = results.values()
    times = milliseconds(ours), milliseconds(peer), ratio(peer, ours)
    table.row(job.arguments["dtype"], *times, results=results)


def against_symv(runner: Runner, options: Namespace) -> None:
    with Table(
        "Cached product against BLAS symv",
        f"n = {options.n:,}. Filling the matrix is not timed; memory is what it adds to the peak. "
        "symv reads whichever triangle is faster.",
        *("type", "ours (ms)", "symv (ms)", "times faster", "ours (MB)", "symv (MB)", "share"),
    ) as table:
        for dtype in DTYPES:
            size = {"n": options.n, "d": 8, "dtype": dtype}
            results = runner.alternate(
                {
                    "ours": Job(jobs.our_product, storage="cached", **size),
                    "symv": Job(jobs.symv_product, **size),
                }
            )
            ours, peer = results.values()
            table.row(
                *(dtype, milliseconds(ours), milliseconds(peer), ratio(peer, ours)),
                *(cell(ours, "growth", ",.0f"), cell(peer, "growth", ",.0f")),
                ratio(ours, peer, "growth"),
                results=results,
            )


def wide(runner: Runner, options: Namespace) -> None:
    n, side = options.n // 2, min(options.n, 4_096)
    with Table(
        "Wide data against GEMM",
        f"Matrix-free, n = {n:,}, d = 784, counting the multiply-adds of one triangle. NumPy's "
        f"GEMM multiplies {side:,} x {side:,} matrices.",
        *("type", "ours (GFLOP/s)", "GEMM (GFLOP/s)", "share"),
    ) as table:
        for dtype in DTYPES:
            results = runner.alternate(
                {
                    "ours": Job(jobs.our_rate, n=n, d=784, dtype=dtype),
                    "GEMM": Job(jobs.gemm_rate, n=side, dtype=dtype),
                }
            )
            rates = (cell(result, "rate", ".0f", 1e-9) for result in results.values())
            table.row(
                dtype, *rates, ratio(results["ours"], results["GEMM"], "rate"), results=results
            )


def columns(runner: Runner, options: Namespace) -> None:
    with Table(
        "Six columns against one",
        f"Matrix-free, n = {options.n:,}, d = 8.",
        *("type", "1 column (ms)", "6 columns (ms)", "cost ratio"),
    ) as table:
        for dtype in DTYPES:
            job = Job(jobs.columns, n=options.n, d=8, dtype=dtype, rounds=2 * runner.rounds)
            ours = runner.once(job)
            times = milliseconds(ours, "one"), milliseconds(ours, "six")
            table.row(dtype, *times, ratio(ours, ours, "six", "one"), results={"ours": ours})


def threads(runner: Runner, options: Namespace) -> None:
    side = min(options.n, 2_048)
    with Table(
        "Two threads against one",
        f"Matrix-free, n = {options.n:,}, d = 8. GEMM multiplies {side:,} x {side:,} matrices.",
        *("type", "1 thread (ms)", "2 threads (ms)", "gain", "GEMM's gain"),
    ) as table:
        for dtype in DTYPES:
            rounds = 2 * runner.rounds
            ours = runner.once(Job(jobs.our_threads, n=options.n, d=8, dtype=dtype, rounds=rounds))
            gemm = runner.once(Job(jobs.gemm_threads, n=side, dtype=dtype, rounds=rounds))
            table.row(
                *(dtype, milliseconds(ours, "one"), milliseconds(ours, "two")),
                *(ratio(ours, ours, "one", "two"), ratio(gemm, gemm, "one", "two")),
                results={"ours": ours, "GEMM": gemm},
            )


def one_pass(runner: Runner, options: Namespace) -> None:
    n = options.large // 2
    with Table(
        "One pass of stochastic approximation against one product",
        f"Matrix-free, n = {n:,}, d = 8.",
        *("type", "product (ms)", "pass (ms)", "cost ratio"),
    ) as table:
        for dtype in DTYPES:
            ours = runner.once(Job(jobs.one_pass, n=n, d=8, dtype=dtype, rounds=runner.rounds))
            times = milliseconds(ours, "product"), milliseconds(ours, "one_pass")
            cost = ratio(ours, ours, "one_pass", "product")
            table.row(dtype, *times, cost, results={"ours": ours})


def memory(runner: Runner, options: Namespace) -> None:
    with Table(
        "Peak memory of ten iterations",
        f"`KernelRegressor` with the nu-method, n = {options.large:,}, d = 8, run once. "
        "The peak is the whole process's, with Python and its imports.",
        *("type", "time (s)", "products", "peak (MB)"),
    ) as table:
        ours = runner.once(Job(jobs.iterations, n=options.large, d=8, n_iter=10))
        table.row(
            *("float64", cell(ours, "seconds", ".1f"), cell(ours, "products")),
            cell(ours, "peak", ",.0f"),
            results={"ours": ours},
        )


def large(runner: Runner, options: Namespace) -> None:
    n, few, many = options.large, min(options.large, 1_000), 20 * options.large
    limited = {"n": n, "limit": 2 * 10**9}
    cases = {
        f"two iterations on {n:,} rows in 2 GB": Job(jobs.limited_fit, storage="auto", **limited),
        'the same, with `storage="cached"`': Job(jobs.limited_fit, storage="cached", **limited),
        f"predict {many:,} rows from {few:,}": Job(jobs.prediction, n=few, m=many, rounds=2),
        f"predict 1 row from {n:,}": Job(jobs.prediction, n=n, m=1, rounds=2),
        f"1,000,000 iterations on {few:,} rows": Job(jobs.long_path, n=few, n_iter=10**6),
        f"Ctrl-C in a product of {3 * n:,} rows": Job(jobs.interrupted, n=3 * n, one_pass=False),
        "Ctrl-C in a pass over them": Job(jobs.interrupted, n=3 * n, one_pass=True),
    }
    with Table(
        "Large inputs",
        "float64, d = 3. The 2 GB limit is RLIMIT_DATA.",
        *("case", "time (ms)", "peak (MB)", "outcome"),
    ) as table:
        for name, job in cases.items():
            ours = runner.once(job)
            cells = milliseconds(ours), cell(ours, "peak", ",.0f"), ours.get("outcome", "failed")
            table.row(name, *cells, results={"ours": ours})


SECTIONS = {
    "numpy": against_numpy,
    "reference": against_reference,
    "keops": against_keops,
    "cached": against_symv,
    "wide": wide,
    "columns": columns,
    "threads": threads,
    "sa": one_pass,
    "memory": memory,
    "large": large,
}

if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=False)
    parser.add_argument("--n", type=positive, default=20_480, help="rows; default: %(default)s")
    parser.add_argument(
        "--large",
        type=positive,
        default=100_000,
        help='rows for "memory" and "large", and twice those for "sa"; default: %(default)s',
    )
    run_sections(parser, SECTIONS, rounds=2)
