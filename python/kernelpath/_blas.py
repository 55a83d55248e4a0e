"""Small BLAS calls between the core's loops, where the two pools of threads would fight."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Each thread undoes only what it did, whether a limit is its own or the whole process's.

    So a library that is on one thread already is left alone: another fit may be about to free it.
    """
    with _lock:
        found = _libraries().info()
        busy = [own["filepath"] for own in found if own["num_threads"] != 1]
        # A BLAS that runs on OpenMP shares the core's threads, and limiting it would limit those.
        is_shared = any(own.get("threading_layer") == "openmp" for own in found)
        limit = _libraries().select(filepath=[] if is_shared else busy).limit(limits=1)
    with limit:
        yield


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")
