"""The client of .ci/hosts. Each fit must give the local model, though it loses a worker's link."""

import subprocess
import threading
import time
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import kernelpath as kp


def cut_when_busy(client: Any, worker: int, tasks: int, done: threading.Event) -> None:
    """Once it has been given some tasks. No packet then tells either side."""
    seen = set[str]()
    while len(seen) < tasks:
        if done.wait(0.01):
            return
        for address, keys in client.processing().items():
            seen.update(keys if f"10.9.0.{worker}:" in address else ())
    subprocess.run(["ip", "link", "set", f"link{worker}", "down"], check=True)


def check(client: Any, name: str, model: Any, rows: Any, expected: Any, worker: int) -> None:
    for is_cut in False, True:
        done, workers, start = threading.Event(), len(client.nthreads()), time.monotonic()
        cutter = threading.Thread(target=cut_when_busy, args=(client, worker, 4, done))
        if is_cut:
            cutter.start()
        model.fit(rows, y[: len(rows)])
        done.set()
        seconds, left = time.monotonic() - start, len(client.nthreads())
        error = abs(model.predict(X[:500]) - expected).max()
        print(
            f"{name}: {workers} workers and then {left}, {seconds:.0f} s, off by {error:.0e}",
            flush=True,
        )
        assert error < 1e-6
        assert left == workers - is_cut


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 6))
    y = np.sin(X[:, 0] + X[:, 1]) + 0.2 * rng.standard_normal(len(X))
    exact, sketch = (
        kp.KernelRegressor(tol=1e-8, storage="free"),
        kp.KernelRegressor(n_components=400),
    )
    expected = [exact.fit(X[:4000], y[:4000]).predict(X[:500]), sketch.fit(X, y).predict(X[:500])]

    address = {"host": "10.9.0.100", "scheduler_port": 8786, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **address) as cluster,
        Client(cluster.scheduler_address) as client,
    ):
        client.wait_for_workers(3, timeout=120)
        check(client, "exact", exact.set_params(backend="dask"), X[:4000], expected[0], 3)
        check(client, "sketched", sketch, da.from_array(X, (10_000, 6)), expected[1], 2)
    print("Passed")
