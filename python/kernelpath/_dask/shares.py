"""The exact Gram product on a cluster. Each worker keeps a share of K, and only vectors travel.

A symmetric K is shared by tiles of its triangle, and the shares' products add. A rectangular one is
shared by rows, and they stack.
"""

import math
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from .. import _core, _system
from .._caching import choose_storage
from .._kernels import Kernel
from .._matrices import ExactMatrix
from .._typing import Floats, Points
from .._validation import STORAGES, check_choice
from .cluster import Future, Job, Parcel, current_client, on_threads, run_job

# Past this share of its limit a worker by default spills, then pauses, and then is killed.
_USABLE_MEMORY = 0.7


class SharedGram:
    """`storage` is "cached" if every worker caches. The shares last until `close`, or until this
    object is collected, and are dealt again whenever the set of running workers changes.
    """

    def __init__(
        self, kernel: Kernel, X: Points, Z: Points | None, storage: str, columns: int = 1
    ) -> None:
        check_choice(storage, "storage", STORAGES)
        if kernel.is_precomputed:
            raise ValueError('backend="dask" needs points, not kernel="precomputed"')
        self._client = current_client('backend="dask"')
        self._matrix, self._wanted = (kernel, X, Z), (storage, columns)
        self._dealt = Job(self._client, {})
        self._shares: dict[str, Future] = {}
        run_job(self._client, self._deal)
        if storage == "cached":  # fewer workers may not hold it, and should then go on without
            self._wanted = "auto", columns

    def operator(self) -> _core.Operator:
        kernel, X, Z = self._matrix
        if kernel.is_linear:  # X (Z' V) costs less than sending V
            return kernel.operator(X, Z)
        Z = X if Z is None else Z
        single = X.dtype == Z.dtype == np.float32
        return _core.PythonOperator(X.shape[0], Z.shape[0], single, self._multiply)

    def close(self) -> None:
        self._dealt.close()
        self._shares = {}

    def _deal(self, job: Job) -> None:
        from distributed.comm import get_address_host

        self.close()
        self.storage = "free"
        if self._matrix[0].is_linear:
            return
        self._dealt = dealt = Job(job.client, job.workers, job.grace)
        unit = math.gcd(*job.workers.values())
        ends = list(accumulate(threads // unit for threads in job.workers.values()))
        hosts = Counter(map(get_address_host, job.workers))
        try:
            matrix = dealt.send(Parcel(self._matrix))
            shares = {}
            for (worker, threads), end in zip(job.workers.items(), ends, strict=True):
                place = end - threads // unit, end, ends[-1], hosts[get_address_host(worker)]
                shares[worker] = dealt.submit(_Share, matrix, *place, *self._wanted, workers=worker)
            chosen = [job.submit(_storage, share, workers=at) for at, share in shares.items()]
            if set(job.results(chosen, shares)) == {"cached"}:
                self.storage = "cached"
            # Without its input a lost share is reported, and not queued for a worker that is gone.
            dealt.release(matrix)
        except BaseException:
            self.close()
            raise
        self._shares = shares

    def _multiply(self, V: Floats) -> Floats:
        if self._client.status == "closed":
            self.close()
            self._client = current_client('backend="dask"')

        def work(job: Job) -> Floats:
            kept = all(share.status == "finished" for share in self._shares.values())
            if not (self._shares and kept and job.workers == self._dealt.workers):
                self._deal(job)
            vectors = job.send(V)
            products = [
                job.submit(on_threads, job.workers[at], _Share.apply, share, vectors, workers=at)
                for at, share in self._shares.items()
            ]
            if self._matrix[2] is None:
                return np.asarray(job.total(products, self._shares))
            return np.vstack(job.results(products, self._shares))

        return run_job(self._client, work)


@dataclass(kw_only=True)
class SharedMatrix(ExactMatrix):
    """A fit's matrix, whose shares last until it is released."""

    held: ExitStack = field(default_factory=ExitStack)  # which its copies share

    def __post_init__(self) -> None:
        super().__post_init__()
        self.may_be_stored = False

    def release(self) -> None:
        self.held.close()

    def _products(
        self, X: Points, Z: Any, storage: str, columns: int
    ) -> tuple[_core.Operator, str]:
        shared = self.held.enter_context(closing(SharedGram(self.kernel, X, Z, storage, columns)))
        return shared.operator(), shared.storage


class _Share:
    """Parts `first` to `end` of `count`, on one of `neighbours` workers that share a host."""

    def __init__(
        self,
        matrix: Parcel,
        first: int,
        end: int,
        count: int,
        neighbours: int,
        storage: str,
        columns: int,
    ) -> None:
        self._kernel, X, self._Z = matrix.value
        self._parts, self._count = range(first, end), count
        # No worker fills its cache before all have chosen, so each counts on a part of the host.
        free, part = _free_memory(neighbours), (end - first) / count
        self.storage = choose_storage(storage, *matrix.value, columns=columns, part=part, free=free)
        rows = X.shape[0]
        self._X = X if self._Z is None else X[rows * first // count : rows * end // count]

    @cached_property
    def _operators(self) -> list[_core.Operator]:
        gram, cached = self._kernel.operator(self._X, self._Z), self.storage == "cached"
        if self._Z is not None:
            return [gram.cached() if cached else gram]
        return [gram.share(index, self._count, cached) for index in self._parts]

    def apply(self, V: Floats) -> Floats:
        V = np.require(V, requirements=["F", "A"])
        if self._X.shape[0] == 0:
            return np.empty((0, V.shape[1]))
        first, *others = (operator.apply(V) for operator in self._operators)
        return sum(others, first)

    def __getstate__(self) -> dict[str, Any]:
        """Dask spills a share when memory is short, and then the cache has to go."""
        state = {name: value for name, value in vars(self).items() if name != "_operators"}
        return state | {"storage": "free"}


def _storage(share: _Share) -> str:
    return share.storage


def _free_memory(neighbours: int) -> float:
    from distributed import get_worker

    worker, free = get_worker(), _system.available_memory() / neighbours
    if limit := worker.memory_manager.memory_limit:
        free = min(free, _USABLE_MEMORY * limit - worker.monitor.get_process_memory())
    return max(free, 0)
