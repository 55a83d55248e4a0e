"""A whole cross-validated `KernelRegressor` fit against scikit-learn and himalaya, on real data.

Every model has the RBF kernel with gamma = 1 / d. Needs the "bench" extra. Prints Markdown.
"""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from common import data
from common.command import Section, make_parser, run_sections
from common.meters import best_seconds, seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, ratio

# Tuned beforehand at the usual sizes, so the single KernelRidge fit pays for no search.
KNOWN_ALPHA = {
    "pumadyn8nh": 0.56,
    "kin8nm": 0.03,
    "california": 0.01,
    "protein": 0.01,
    "kin40k": 0.0005,
}
ALPHAS = np.logspace(-4, 1, 11)
GRID_ROWS = (500, 2_000)
REPEATED_BELOW = 30  # seconds
CROWDED_FITS = 7
COLUMNS = ("data", "n", "model", "input", "time (s)", "peak (MB)", "products", "test RMSE")


# Each model imports its own library, so that no other counts towards its peak.
def _ours(gamma: float, dataset: str) -> Any:
    import kernelpath as kp

    return kp.KernelRegressor(gamma=gamma)


def _given(gamma: float, dataset: str) -> Any:
    return _ours(gamma, dataset).set_params(alpha=KNOWN_ALPHA[dataset])


def _ridge(gamma: float, dataset: str) -> Any:
    from sklearn.kernel_ridge import KernelRidge

    return KernelRidge(kernel="rbf", gamma=gamma, alpha=KNOWN_ALPHA[dataset])


def _svr(gamma: float, dataset: str) -> Any:
    from sklearn.svm import SVR

    return SVR(gamma=gamma, cache_size=1_000)


def _grid_search(gamma: float, dataset: str) -> Any:
    from sklearn.model_selection import GridSearchCV

    grid = {"alpha": ALPHAS}
    return GridSearchCV(_ridge(gamma, dataset), grid, cv=5, scoring="neg_mean_squared_error")


def _himalaya(gamma: float, dataset: str) -> Any:
    from himalaya.kernel_ridge import KernelRidgeCV

    return KernelRidgeCV(
        alphas=ALPHAS,
        kernel="rbf",
        kernel_params={"gamma": gamma},
        solver="eigenvalues",
        solver_params={"n_alphas_batch": 1},  # no slower than all at once, in less memory
        cv=5,
    )


MODELS: dict[str, Callable[[float, str], Any]] = {
    "kernelpath": _ours,
    "given": _given,
    "KernelRidge": _ridge,
    "SVR": _svr,
    "GridSearchCV": _grid_search,
    "KernelRidgeCV": _himalaya,
}


def fit(model: str, folder: str, dataset: str, n: int, dtype: str) -> Result:
    X, y, X_test, y_test = data.load(folder, dataset, n, dtype)
    estimator = MODELS[model](1 / X.shape[1], dataset)
    train = partial(estimator.fit, X, y)
    time = seconds(train)
    # A virtual machine is slow to supply fresh memory, and that would count against the peer most.
    if time < REPEATED_BELOW:
        time = min(time, best_seconds(train))
    return {
        "seconds": time,
        "products": getattr(estimator, "n_products_", None),
        "rmse": data.rmse(estimator.predict(X_test), y_test),
    }


def predict(model: str, folder: str, n: int, rows: int) -> Result:
    X, y, X_test, _ = data.load(folder, "california", n)
    estimator = MODELS[model](1 / X.shape[1], "california").fit(X, y)
    new = np.resize(X_test, (rows, X.shape[1]))
    return {"seconds": best_seconds(partial(estimator.predict, new))}


def prediction(runner: Runner, options: Namespace) -> None:
    with Table(
        "Prediction against KernelRidge",
        "Models of california, in float64.",
        *("n", "rows predicted", "kernelpath (ms)", "KernelRidge (ms)", "times faster"),
    ) as table:
        for n, rows in product([options.n] if options.n else GRID_ROWS, (1, 10_000)):
            job = partial(Job, predict, folder=options.data, n=n, rows=rows)
            results = runner.alternate(
                {name: job(model=name) for name in ("kernelpath", "KernelRidge")}
            )
            ours, peer = results.values()
            times = (cell(result, "seconds", ".2f", 1e3) for result in (ours, peer))
            table.row(f"{n:,}", f"{rows:,}", *times, ratio(peer, ours), results=results)


def crowded_fit(folder: str, dataset: str, n: int, beside: str) -> Result:
    X, y, _, _ = data.load(folder, dataset, n)
    train = partial(_ours(1 / X.shape[1], dataset).fit, X, y)
    train()

    def median() -> Result:
        times = []
        for _ in range(CROWDED_FITS):
            if beside == "BLAS":
                np.linalg.cholesky(np.eye(500))  # OpenBLAS's threads spin for a while after it
            times.append(seconds(train))
        return {"seconds": float(np.median(times))}

    if beside != "a busy process":
        return median()
    # Linux may schedule by sessions, so it has its own, as another program would.
    # It ends by itself if this process is killed.
    loop = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"
    with subprocess.Popen([sys.executable, "-c", loop], start_new_session=True) as busy:
        try:
            return median()
        finally:
            busy.kill()


def crowding(runner: Runner, options: Namespace) -> None:
    with Table(
        "Threads beside other work",
        f"The median of {CROWDED_FITS} default fits. Run it on as many cores as threads.",
        *("data", "n", "beside", "1 thread (s)", f"{runner.threads} threads (s)", "times faster"),
    ) as table:
        n = options.n or 3_000
        for dataset, beside in product(
            options.datasets or ["kin8nm"], ("nothing", "a busy process", "BLAS")
        ):
            job = Job(crowded_fit, folder=options.data, dataset=dataset, n=n, beside=beside)
            one, many = (
                replace(runner, threads=count).alternate({beside: job})[beside]
                for count in (1, runner.threads)
            )
            times = (cell(result, "seconds", ".3f") for result in (one, many))
            results = {"1 thread": one, "all threads": many}
            table.row(dataset, f"{n:,}", beside, *times, ratio(one, many), results=results)


def _compare(
    runner: Runner,
    options: Namespace,
    title: str,
    caption: str,
    peer: str,
    dtypes: tuple[str, ...] = ("float64",),
    datasets: tuple[str, ...] = tuple(KNOWN_ALPHA),
    sizes: tuple[int | None, ...] = (None,),
    ours: str = "kernelpath",
) -> None:
    """A row for each model and type. Ratios are to the peer in the first type."""
    caption += " kernelpath's time includes its five folds." * (ours == "kernelpath")
    caption += " Peaks are the whole process's."
    speedups = [f"times faster than {peer} in {dtype}" for dtype in dtypes]
    with Table(title, caption, *COLUMNS, *speedups, "memory ratio", "RMSE ratio") as table:
        for rows, dataset in product(
            [options.n] if options.n else sizes, options.datasets or datasets
        ):
            n = rows or data.TRAINING_ROWS[dataset]
            problem = {"folder": options.data, "dataset": dataset, "n": n}
            results = runner.alternate(
                {
                    f"{model} {dtype}": Job(fit, model=model, dtype=dtype, **problem)
                    for dtype in dtypes
                    for model in (peer, ours)
                }
            )
            peers = [results[f"{peer} {dtype}"] for dtype in dtypes]
            for name, result in results.items():
                table.row(
                    *(dataset, f"{n:,}", *name.split(), cell(result, "seconds", ".3g")),
                    *(cell(result, "peak", ",.0f"), cell(result, "products")),
                    cell(result, "rmse", ".4f"),
                    *(ratio(other, result) for other in peers),
                    *(ratio(result, peers[0], "peak"), ratio(result, peers[0], "rmse", spec=".3f")),
                    results={name: result},
                )


SECTIONS: dict[str, Section] = {
    "ridge": partial(
        _compare,
        title="Against one KernelRidge fit",
        caption="KernelRidge is given a tuned alpha. Memory and RMSE ratios are to it in float64.",
        peer="KernelRidge",
        dtypes=("float64", "float32"),
    ),
    "given": partial(
        _compare,
        title="A given alpha against KernelRidge",
        caption="Both have the same alpha, and fit the same model.",
        peer="KernelRidge",
        datasets=("california", "protein", "kin40k"),
        ours="given",
    ),
    "svr": partial(
        _compare,
        title="Against one SVR fit",
        caption="SVR has its default C and epsilon and a 1 GB cache. It can use only one thread.",
        peer="SVR",
    ),
    "grid": partial(
        _compare,
        title="Against a grid search over KernelRidge",
        caption="The search has 5 folds and 11 values of alpha from 1e-4 to 10.",
        peer="GridSearchCV",
        sizes=GRID_ROWS,
    ),
    "himalaya": partial(
        _compare,
        title="Against himalaya's KernelRidgeCV",
        caption="himalaya has 5 folds, 11 values of alpha from 1e-4 to 10, its NumPy back end and "
        "its eigenvalue solver.",
        peer="KernelRidgeCV",
        dtypes=("float32",),
        datasets=("kin8nm",),
    ),
    "predict": prediction,
    "crowded": crowding,
}

if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=True)
    parser.add_argument(
        "--datasets",
        nargs="+",
        choices=list(KNOWN_ALPHA),
        help="default: all, and kin8nm alone against himalaya and in a crowd",
    )
    run_sections(parser, SECTIONS, rounds=2)
