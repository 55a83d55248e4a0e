"""Sketched fits: against scikit-learn's Nystroem + Ridge on flights, and from 10^6 to 10^7 rows.

Prints Markdown. The pipeline needs 11 GB of memory, and the growth section 0.7 GB of disk.
"""

import tempfile
import threading
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from common import data
from common.command import Section, make_parser, positive, run_sections
from common.meters import seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, ratio

FLIGHTS_ROWS = 320_000
ALPHAS = np.logspace(-6, 2, 17)
TIMED_ALPHA = 0.01
GROWTH_COMPONENTS, GROWTH_FEATURES = 500, 8


def our_fit(folder: str, n: int, m: int, seed: int) -> Result:
    import kernelpath as kp

    X, y, X_test, y_test = data.load(folder, "flights", n)
    model = kp.KernelRegressor(
        gamma=1 / X.shape[1], n_components=m, random_state=seed, fit_intercept="free"
    )
    time = seconds(partial(model.fit, X, y))
    rmse = data.rmse(model.predict(X_test), y_test)
    return {"seconds": time, "rmse": rmse}


def pipeline_fit(folder: str, n: int, m: int, seed: int) -> Result:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    X, y, X_test, y_test = data.load(folder, "flights", n)
    features = Nystroem(gamma=1 / X.shape[1], n_components=m, random_state=seed)
    model = make_pipeline(features, Ridge(TIMED_ALPHA, copy_X=False))
    time = seconds(partial(model.fit, X, y))
    return {"seconds": time, "rmse": data.rmse(model.predict(X_test), y_test)}


def pipeline_at_every_alpha(folder: str, n: int, m: int, seed: int) -> Result:
    """The pipeline's test RMSEs, from the normal equations of its own features."""
    from sklearn.kernel_approximation import Nystroem

    X, y, X_test, y_test = data.load(folder, "flights", n)
    features = Nystroem(gamma=1 / X.shape[1], n_components=m, random_state=seed).fit(X)
    square, cross, mean = np.zeros((m, m)), np.zeros(m), np.zeros(m)
    for first in range(0, n, 8192):
        block = features.transform(X[first : first + 8192])
        square += block.T @ block
        cross += (y[first : first + 8192] - y.mean()) @ block
        mean += block.sum(axis=0) / n
    values, vectors = np.linalg.eigh(square - n * np.outer(mean, mean))
    test = (features.transform(X_test) - mean) @ vectors

    def error(alpha: float) -> float:
        return data.rmse(y.mean() + test @ (cross @ vectors / (values + alpha)), y_test)

    errors = [error(alpha) for alpha in ALPHAS]
    return {"rmse": min(errors), "alpha": ALPHAS[np.argmin(errors)], "timed": error(TIMED_ALPHA)}


def _target(X: Any) -> Any:
    return np.sin(X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3] / 2


def _write_rows(folder: Path, n: int) -> None:
    rng = np.random.default_rng(0)
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float64, (n, GROWTH_FEATURES))
    for first in range(0, n, 2**18):
        rng.standard_normal(out=X[first : first + 2**18])
    X.flush()
    np.save(folder / "y.npy", _target(X) + 0.1 * rng.standard_normal(n))


def _own_megabytes() -> float:
    """Resident memory that no file backs. Linux only."""
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index("RssAnon:") + 1]) * 1024 / 1e6


def mapped_fit(folder: str, n: int) -> Result:
    import kernelpath as kp

    X, y = (np.load(Path(folder) / f"{name}.npy", mmap_mode="r")[:n] for name in "Xy")
    model = kp.KernelRegressor(n_components=GROWTH_COMPONENTS)
    readings, done = [_own_megabytes()], threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            readings.append(_own_megabytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        time = seconds(partial(model.fit, X, y))
    finally:
        done.set()
        watcher.join()
    new = np.random.default_rng(1).standard_normal((data.TEST_ROWS, GROWTH_FEATURES))
    return {
        "seconds": time,
        "most": max(readings) - readings[0],
        "median": float(np.median(readings)) - readings[0],
        "rmse": data.rmse(model.predict(new), _target(new)),
    }


def _flights(options: Namespace) -> dict[str, Any]:
    return {"folder": options.data, "n": options.n or FLIGHTS_ROWS, "m": options.m}


def speed(runner: Runner, options: Namespace) -> None:
    problem = _flights(options)
    with Table(
        "Flights: a cross-validated sketch against one fit of the pipeline",
        f"n = {problem['n']:,}, m = {options.m:,}, seed 0. The pipeline has alpha = {TIMED_ALPHA}.",
        *("model", "time (s)", "times faster", "peak (MB)", "test RMSE"),
    ) as table:
        results = runner.alternate(
            {
                "Nystroem + Ridge": Job(pipeline_fit, seed=0, **problem),
                "KernelRegressor": Job(our_fit, seed=0, **problem),
            }
        )
        for name, result in results.items():
            table.row(
                *(name, cell(result, "seconds", ".1f"), ratio(results["Nystroem + Ridge"], result)),
                *(cell(result, "peak", ",.0f"), cell(result, "rmse", ".4f")),
                results={"flights": result},
            )


def accuracy(runner: Runner, options: Namespace) -> None:
    problem = _flights(options)
    with Table(
        "Flights: test RMSE by seed",
        f"n = {problem['n']:,}, m = {options.m:,}. The pipeline's best alpha is chosen on the test "
        f"rows, for each seed, from {len(ALPHAS)} between {ALPHAS[0]:g} and {ALPHAS[-1]:g}.",
        *("seed", "KernelRegressor", "pipeline at its best", "alpha", f"at alpha = {TIMED_ALPHA}"),
    ) as table:
        errors = []
        for seed in options.seeds:
            ours = runner.once(Job(our_fit, seed=seed, **problem))
            peer = runner.once(Job(pipeline_at_every_alpha, seed=seed, **problem))
            errors.append([result.get("rmse", np.nan) for result in (ours, peer)])
            table.row(
                *(seed, cell(ours, "rmse", ".4f"), cell(peer, "rmse", ".4f")),
                *(cell(peer, "alpha", ".2g"), cell(peer, "timed", ".4f")),
                results={"KernelRegressor": ours, "the pipeline": peer},
            )
        table.row("mean", *(f"{mean:.4f}" for mean in np.mean(errors, axis=0)), "", "")


def growth(runner: Runner, options: Namespace) -> None:
    sizes = [options.n or 10**6, 10 * (options.n or 10**6)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Table(
            "Growth with the rows",
            f"A cross-validated fit of a memory map, d = {GROWTH_FEATURES}, "
            f"m = {GROWTH_COMPONENTS}. Memory is what the fit adds beyond the mapped files, read "
            "every 10 ms. The RMSE is against the noise-free target.",
            *("rows", "time (s)", "ratio", "peak (MB)", "median (MB)", "test RMSE"),
        ) as table,
    ):
        _write_rows(Path(folder), sizes[-1])
        results = runner.alternate({f"{n:,}": Job(mapped_fit, folder=folder, n=n) for n in sizes})
        for rows, result in results.items():
            table.row(
                *(rows, cell(result, "seconds", ".1f"), ratio(result, results[f"{sizes[0]:,}"])),
                *(cell(result, "most", ",.0f"), cell(result, "median", ",.0f")),
                cell(result, "rmse", ".4f"),
                results={"KernelRegressor": result},
            )


SECTIONS: dict[str, Section] = {
    "speed": speed,
    "accuracy": accuracy,
    "growth": growth,
}

if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=True)
    parser.add_argument("--m", type=positive, default=2000, help="features on flights")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5), help="for the accuracy")
    run_sections(parser, SECTIONS, rounds=1)
