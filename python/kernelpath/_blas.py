"""Small BLAS calls between the core's loops, where the two pools of threads would fight."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[Any] = []  # the first is in force, and the others only count its users


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The count belongs to the whole process, so the last fit to leave is the one to restore it."""
    with _lock:
        _limits.append(None if _limits else _libraries().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if (limit := _limits.pop()) is not None:
                limit.restore_original_limits()


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")
