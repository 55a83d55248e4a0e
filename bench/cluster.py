"""Fits on one-thread Dask workers, against as many local threads.

Prints Markdown. The cluster is started on 127.0.0.1, and its start is not timed. At n = 40,000 the
cached triangle takes 6.4 GB of memory.
"""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from common import data
from common.command import Section, make_parser, run_sections
from common.meters import seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, ratio

EXACT_ROWS, SKETCHED_ROWS = 40_000, 320_000
COMPONENTS, PARTITIONS = 1000, 8


@contextmanager
def _cluster(workers: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    address = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = {
        "n_workers": workers,
        "threads_per_worker": 1,
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(**address, **options) as local, Client(local) as client:
        client.run(exec, "import kernelpath")
        yield client


def _measured(model: Any, X: Any, split: data.Split) -> Result:
    time = seconds(partial(model.fit, X, split.y))
    predictions = model.predict(split.X_test)
    return {
        "seconds": time,
        "products": model.n_products_,
        "rmse": data.rmse(predictions, split.y_test),
        "predictions": predictions.tolist(),
    }


def exact_fit(folder: str, n: int, storage: str, workers: int) -> Result:
    import kernelpath as kp

    split, model = (
        data.load(folder, "protein", n),
        kp.KernelRegressor(solver="krylov", storage=storage),
    )
    if not workers:
        return _measured(model, split.X, split)
    with _cluster(workers):
        return _measured(model.set_params(backend="dask"), split.X, split)


def sketched_fit(folder: str, n: int, workers: int) -> Result:
    import kernelpath as kp

    split, model = data.load(folder, "flights", n), kp.KernelRegressor(n_components=COMPONENTS)
    if not workers:
        return _measured(model, split.X, split)
    import dask.array as da

    with _cluster(workers) as client:
        parts = np.array_split(split.X, PARTITIONS)
        pairs = zip(client.scatter(parts), parts, strict=True)
        X = da.concatenate([da.from_delayed(f, p.shape, p.dtype) for f, p in pairs])
        return _measured(model, X, split)


def _compare(runner: Runner, title: str, caption: str, fit: Any, **problem: Any) -> None:
    local, shared = f"{runner.threads} local threads", f"{runner.threads} one-thread workers"
    with Table(
        title,
        f"{caption} The difference is the largest between the two fits' test predictions.",
        *("fit", "time (s)", "ratio", "products", "test RMSE", "difference"),
    ) as table:
        jobs = {local: 0, shared: runner.threads}
        results = runner.alternate({k: Job(fit, workers=w, **problem) for k, w in jobs.items()})
        for name, result in results.items():
            both = [one.get("predictions", np.nan) for one in (result, results[local])]
            table.row(
                *(name, cell(result, "seconds", ".1f"), ratio(result, results[local])),
                *(cell(result, "products"), cell(result, "rmse", ".4f")),
                f"{np.abs(np.subtract(*both)).max():.1e}",
                results={"KernelRegressor": result},
            )


def exact(runner: Runner, options: Namespace) -> None:
    n, storage = options.n or EXACT_ROWS, options.storage
    caption = f'Protein, n = {n:,}, five folds, solver="krylov", storage="{storage}".'
    _compare(runner, "Exact", caption, exact_fit, folder=options.data, n=n, storage=storage)


def sketched(runner: Runner, options: Namespace) -> None:
    n = options.n or SKETCHED_ROWS
    caption = f"Flights, n = {n:,} in {PARTITIONS} partitions, m = {COMPONENTS:,}, five folds."
    _compare(runner, "Sketched", caption, sketched_fit, folder=options.data, n=n)


SECTIONS: dict[str, Section] = {"exact": exact, "sketched": sketched}

if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=True)
    parser.add_argument("--storage", choices=("auto", "free", "cached"), default="auto")
    run_sections(parser, SECTIONS, rounds=1)
