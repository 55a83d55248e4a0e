"""The user's client, and jobs that are done again if a worker dies or pauses under them."""

import asyncio
import pickle
import time
from collections.abc import Callable, Collection
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
Future = Any
Workers = dict[str, int]  # each address's threads

_ATTEMPTS = 5
_REPLACEMENT_SECONDS = 60.0  # for which a cluster without a running worker is waited for
_PAUSE_SECONDS = 2.0  # most pauses are over sooner, once the worker has spilled
_ADDED_TOGETHER = 4


class _WorkerLost(Exception):
    pass


class _WorkerPaused(Exception):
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
    """The user's client. No cluster is ever started here."""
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
    if _has_fixed_size(client.cluster) and not client.nthreads():
        raise RuntimeError(
            f"{purpose} needs a worker, and the Dask cluster has none: scale it up, and call "
            "client.wait_for_workers(1)"
        )
    return client


def _has_fixed_size(cluster: Any) -> bool:
    """Only a cluster that this process manages can be known not to adapt."""
    from distributed import SpecCluster

    return isinstance(cluster, SpecCluster) and getattr(cluster, "_adaptive", "unknown") is None


class Job:
    """One attempt at some work. Closing it frees all that it still has on the workers."""

    def __init__(self, client: Any, workers: Workers, grace: float = _PAUSE_SECONDS) -> None:
        self.client, self.workers = client, workers
        self.grace = grace  # seconds for which a paused worker may hold the job up
        self._futures: dict[str, Future] = {}

    def send(self, value: Any, worker: str | None = None) -> Future:
        """Put a Parcel or an array on a worker. It is lost with that worker."""
        try:
            future = self.client.scatter(
                value, workers=worker and [worker], hash=False, timeout=self.grace
            )
        except (OSError, KeyError, asyncio.TimeoutError) as error:  # KeyError: `worker` has left
            running, paused = _survey(self.client)
            if worker in paused or (paused and not running):
                raise _WorkerPaused from error
            raise _WorkerLost from error
        return self._own(future)

    def submit(self, function: Callable[..., Any], *arguments: Any, **placement: Any) -> Future:
        return self._own(self.client.submit(function, *arguments, pure=False, **placement))

    def compute(self, delayed: list[Any]) -> list[Future]:
        return [self._own(future) for future in self.client.compute(delayed)]

    def hand_over(self, futures: list[Future], heir: "Job") -> None:
        """Keep these until `heir` is closed."""
        for future in futures:
            heir._own(self._futures.pop(future.key))

    def release(self, *futures: Future) -> None:
        """Let Dask free these as soon as the tasks that need them have run."""
        for future in futures:
            self._futures.pop(future.key).release()

    def results(self, futures: list[Future], pinned: Collection[str] = ()) -> list[Any]:
        """Dask would wait for ever for a `pinned` worker that has left, for any at all, or for a
        task that it gave to a worker which then paused.
        """
        import distributed

        patience, paused_since = 0.25, dict[str, float]()
        while True:
            with suppress(asyncio.TimeoutError):
                distributed.wait(futures, timeout=patience)
                return list(self.client.gather(futures))
            running, paused = _survey(self.client)
            present, now = {*running, *paused}, time.monotonic()
            if not present or not present.issuperset(pinned):
                raise _WorkerLost
            paused_since = {worker: paused_since.get(worker, now) for worker in paused}
            stuck = {worker for worker, since in paused_since.items() if now - since >= self.grace}
            if stuck and (not running or self._waits_for(stuck, pinned)):
                raise _WorkerPaused
            patience = min(2 * patience, self.grace / 4 if paused else 5)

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

    def _waits_for(self, paused: set[str], pinned: Collection[str]) -> bool:
        """Tasks on a worker that was paused before this job began are somebody else's."""
        if not paused.isdisjoint(pinned):
            return True
        own = list(paused.intersection(self.workers))
        return bool(own) and any(self.client.processing(own).values())

    def _own(self, future: Future) -> Future:
        self._futures[future.key] = future
        return future


def run_job(client: Any, work: Callable[[Job], T]) -> T:
    """Do `work` on the running workers, and start again if one holds it up or loses its data."""
    losses, grace = 0, _PAUSE_SECONDS
    while losses < _ATTEMPTS:
        job = Job(client, _running_workers(client), grace)
        try:
            return work(job)
        except _WorkerPaused:
            grace *= 2  # so workers that pause again and again are in the end waited for
        except (_WorkerLost, CancelledError) as error:
            losses, cause = losses + 1, repr(error.__cause__ or error)
            time.sleep(0.1)  # for the scheduler to hear of it too
        finally:
            job.close()
    raise RuntimeError(
        f"the Dask cluster lost the same work {_ATTEMPTS} times ({cause}). Its workers may be "
        "short of memory, or may have held the only copy of scattered data: see their logs"
    )


def _survey(client: Any) -> tuple[Workers, set[str]]:
    """The workers that take tasks, and those that do not: they are paused, or about to retire."""
    present = client.nthreads()
    running = client.sync(client.scheduler.ncores_running).keys() & present.keys()
    return {worker: present[worker] for worker in sorted(running)}, present.keys() - running


def _running_workers(client: Any) -> Workers:
    import dask

    running, paused = _survey(client)
    if running:
        return running
    setting = "distributed.scheduler.no-workers-timeout"
    seconds = dask.utils.parse_timedelta(dask.config.get(setting, None) or _REPLACEMENT_SECONDS)
    deadline = time.monotonic() + seconds
    with closing(Job(client, {})) as demand:
        demand.submit(int)  # an adaptive cluster grows only for a task that waits
        while not running:
            if time.monotonic() > deadline:
                raise RuntimeError(
                    f"the Dask cluster has had no worker running for {seconds:g} seconds, and "
                    f"{len(paused)} are paused. Scale it up, give paused workers more memory, or "
                    f'allow a longer wait with the Dask setting "{setting}"'
                )
            time.sleep(0.1)
            running, paused = _survey(client)
    return running


def _add(first: Any, *others: Any) -> Any:
    return sum(others, first)


def on_threads(count: int, function: Callable[..., T], *arguments: Any) -> T:
    """OpenMP's count belongs to the calling thread, so other tasks keep theirs."""
    with _thread_pools().limit(limits=count):
        return function(*arguments)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController().select(user_api="openmp")
