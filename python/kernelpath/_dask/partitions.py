"""The rows of a Dask array or frame. They stay on the workers, and functions are sent to them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._partitioned import Partitioned
from .._times import Units, counted
from .._typing import AnyArray, Indices, Rows
from .._validation import check_rows
from .cluster import Future, Job, Parcel, current_client, on_threads, run_job
from .lazy import header, row_blocks


class _Part(NamedTuple):
    X: Future
    rows: slice


class DaskRows(Partitioned):
    """The partitions are computed and checked once, and kept until `close`. Dask computes a lost
    one again. Each task takes one thread, so a worker runs as many as it has threads.
    """

    def __init__(self, X: Any, name: str, units: Units | None = None) -> None:
        import dask

        columns = header(X, name).shape[1]
        self._client = client = current_client(f"{name} as a Dask collection")
        blocks = row_blocks(X)
        check = dask.delayed(_checked, pure=False)
        self._held, self._shared = Job(client, {}), Job(client, {})
        self._sent: tuple[Any, Future] | None = None

        def work(job: Job) -> tuple[list[Future], list[int]]:
            futures = job.compute([check(block, name, columns, units) for block in blocks])
            lengths = job.results([job.submit(_length, X) for X in futures])
            job.hand_over(futures, self._held)
            return futures, lengths

        try:
            futures, lengths = run_job(client, work)
            if not any(lengths):
                raise ValueError(f"{name} has no rows")
        except BaseException:
            self.close()
            raise
        ends = np.cumsum(lengths).tolist()
        self._parts = [
            _Part(X, slice(end - length, end))
            for X, length, end in zip(futures, lengths, ends, strict=True)
            if length
        ]
        self.shape = ends[-1], columns

    def close(self) -> None:
        self._shared.close()
        self._sent = None
        self._held.close()

    def take(self, rows: Indices) -> Rows:
        def work(job: Job) -> list[Rows]:
            pieces = []
            for X, own in self._parts:
                first, end = np.searchsorted(rows, [own.start, own.stop])
                if first < end:
                    pieces.append(job.submit(_take, X, rows[first:end] - own.start))
            return job.results(pieces)

        pieces = run_job(self._client, work)
        if any(map(sparse.issparse, pieces)):
            return sparse.csr_array(sparse.vstack(list(map(sparse.csr_array, pieces))))
        return np.concatenate(pieces)

    def stacked(self, function: Callable[..., Any], shared: Any, *vectors: AnyArray) -> AnyArray:
        def work(job: Job) -> list[AnyArray]:
            pieces = {
                index: self._submit(job, worker, index, None, function, shared, vectors)
                for worker, indices in self._lanes(job)
                for index in indices
            }
            return job.results([pieces[index] for index in sorted(pieces)])

        return np.concatenate(run_job(self._client, work))

    def summed(self, function: Callable[..., Any], shared: Any, *vectors: AnyArray) -> Any:
        def work(job: Job) -> Any:
            # A term can be far larger than its partition, so each thread keeps a running sum.
            lanes = self._lanes(job)
            sums: dict[int, Future] = {}
            for turn in range(max(len(indices) for _, indices in lanes)):
                for lane, (worker, indices) in enumerate(lanes):
                    if turn < len(indices):
                        task = worker, indices[turn], sums.get(lane), function, shared, vectors
                        sums[lane] = self._submit(job, *task)
            return job.total(list(sums.values()))

        return run_job(self._client, work)

    def _submit(
        self,
        job: Job,
        worker: str,
        index: int,
        so_far: Future | None,
        function: Callable[..., Any],
        shared: Any,
        vectors: tuple[AnyArray, ...],
    ) -> Future:
        X, rows = self._parts[index]
        if self._sent is None or self._sent[0] is not shared or self._sent[1].status != "finished":
            self._shared.close()
            self._sent = shared, job.send(Parcel(shared))
            job.hand_over([self._sent[1]], self._shared)
        own = job.send(Parcel((function, [vector[rows] for vector in vectors])), worker)
        future = job.submit(
            _on_part, self._sent[1], X, own, so_far, workers=worker, allow_other_workers=True
        )
        job.release(own, *([] if so_far is None else [so_far]))
        return future

    def _lanes(self, job: Job) -> list[tuple[str, list[int]]]:
        """Each thread's worker and partitions: those that it holds, up to a fair share."""
        holders = self._client.who_has([part.X for part in self._parts])
        workers = [worker for worker, threads in job.workers.items() for _ in range(threads)]
        lanes: list[list[int]] = [[] for _ in workers]
        loads, fair = np.zeros(len(workers)), self.shape[0] / len(workers)
        for index, (X, rows) in enumerate(self._parts):
            length = rows.stop - rows.start
            near = np.isin(workers, holders.get(X.key, ())) & (loads + length / 2 <= fair)
            lane = int(np.where(near | ~near.any(), loads, np.inf).argmin())
            lanes[lane].append(index)
            loads[lane] += length
        return list(zip(workers, lanes, strict=True))


def _checked(X: Any, name: str, columns: int, units: Units | None) -> Rows | None:
    if X.shape[0] == 0:
        return None
    X = check_rows(counted(X, name, units), name)
    if X.shape[1] != columns:
        raise ValueError(f"{name} has {columns} columns, but a partition has {X.shape[1]}")
    return X


def _length(X: Rows | None) -> int:
    return 0 if X is None else int(X.shape[0])


def _take(X: Rows, rows: Indices) -> Rows:
    return X[rows]


def _on_part(shared: Parcel, X: Rows, own: Parcel, so_far: Any) -> Any:
    function, vectors = own.value
    result = on_threads(1, function, shared.value, X, *vectors)
    return result if so_far is None else so_far + result
