"""The user's client, and jobs that are done again if a worker dies under them."""

import asyncio
import pickle
import time
from collections.abc import Callable, Collection
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
Future = Any
Workers = dict[str, int]  # each address's threads

_ATTEMPTS = 5
_REPLACEMENT_SECONDS = 60.0  # for which a cluster that has lost every worker is waited for
_ADDED_TOGETHER = 4


class _WorkerLost(Exception):
    pass


class Parcel:
    """A value that travels whole. Dask would look inside a bare one, and hand over its arrays as
    views of a message, which need not be aligned. It costs several copies, so is not for what is
    sent with every product.
    """

    def __init__(self, value: Any) -> None:
        self.value = value

    def __getstate__(self) -> bytes:
        import cloudpickle

        return bytes(cloudpickle.dumps(self.value, protocol=4))

    def __setstate__(self, state: bytes) -> None:
        self.value = pickle.loads(state)


def current_client(purpose: str) -> Any:
    """The user's client, which has a worker. No cluster is ever started here."""
    try:
        import distributed
    except ImportError as error:
        raise ImportError(f'{purpose} needs Dask: install the "dask" extra') from error
    if getattr(distributed.worker.thread_state, "key", None) is not None:
        raise RuntimeError(f"{purpose} cannot run inside a Dask task, which would wait for itself")
    try:
        client = distributed.Client.current()
    except ValueError:
        raise RuntimeError(
            f"{purpose} needs a cluster: create a dask.distributed.Client first"
        ) from None
    if client.asynchronous:
        raise RuntimeError(f"{purpose} needs a Client with asynchronous=False")
    if not client.nthreads():
        raise RuntimeError(
            f"{purpose} needs a worker, and the Dask cluster has none: scale it up, and call "
            "client.wait_for_workers(1)"
        )
    return client


class Job:
    """One attempt at some work. Closing it frees all that it still has on the workers."""

    def __init__(self, client: Any, workers: Workers) -> None:
        self.client, self.workers = client, workers
        self._futures: dict[str, Future] = {}

    def send(self, value: Any, worker: str | None = None) -> Future:
        """Put a Parcel or an array on a worker. It is lost with that worker."""
        try:
            future = self.client.scatter(value, workers=worker and [worker], hash=False)
        except (OSError, KeyError, asyncio.TimeoutError) as error:  # KeyError: `worker` has left
            raise _WorkerLost from error
        return self._own(future)

    def submit(self, function: Callable[..., Any], *arguments: Any, **placement: Any) -> Future:
        return self._own(self.client.submit(function, *arguments, pure=False, **placement))

    def release(self, *futures: Future) -> None:
        """Let Dask free these as soon as the tasks that need them have run."""
        for future in futures:
            self._futures.pop(future.key).release()

    def results(self, futures: list[Future], pinned: Collection[str] = ()) -> list[Any]:
        """Dask would wait for ever for a `pinned` worker that has left, or for any at all."""
        import distributed

        patience = 0.25
        while True:
            with suppress(asyncio.TimeoutError):
                distributed.wait(futures, timeout=patience)
                return list(self.client.gather(futures))
            present = self.client.nthreads()
            if not present or any(worker not in present for worker in pinned):
                raise _WorkerLost
            patience = min(2 * patience, 5)

    def total(self, terms: list[Future], pinned: Collection[str] = ()) -> Any:
        """The sum, in a fixed order. Only a few terms reach the client."""
        while len(terms) > _ADDED_TOGETHER:
            starts = range(0, len(terms), _ADDED_TOGETHER)
            sums = [self.submit(_add, *terms[at : at + _ADDED_TOGETHER]) for at in starts]
            self.release(*terms)
            terms = sums
        return _add(*self.results(terms, pinned))

    def close(self) -> None:
        self.release(*self._futures.values())

    def _own(self, future: Future) -> Future:
        self._futures[future.key] = future
        return future


def run_job(client: Any, work: Callable[[Job], T]) -> T:
    """Do `work` on the workers that there are, and start again if it loses data with one."""
    for _ in range(_ATTEMPTS):
        job = Job(client, _present_workers(client))
        try:
            return work(job)
        except (_WorkerLost, CancelledError) as error:
            cause = repr(error.__cause__ or error)
            time.sleep(0.1)  # for the scheduler to hear of it too
        finally:
            job.close()
    raise RuntimeError(
        f"the Dask cluster lost the same work {_ATTEMPTS} times ({cause}). Its workers may be "
        "short of memory, or may have held the only copy of scattered data: see their logs"
    )


def _present_workers(client: Any) -> Workers:
    deadline = time.monotonic() + _REPLACEMENT_SECONDS
    while not (workers := client.nthreads()):
        if time.monotonic() > deadline:
            raise RuntimeError(
                f"the Dask cluster has had no worker for {_REPLACEMENT_SECONDS:g} seconds"
            )
        time.sleep(0.1)
    return dict(sorted(workers.items()))


def _add(first: Any, *others: Any) -> Any:
    return sum(others, first)


def on_threads(count: int, function: Callable[..., T], *arguments: Any) -> T:
    """OpenMP's count belongs to the calling thread, so other tasks keep theirs."""
    with _thread_pools().limit(limits=count):
        return function(*arguments)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController().select(user_api="openmp")
