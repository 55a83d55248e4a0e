"""Compiles the files of source/ for one kernel, precision and shape, and launches their functions.

CuPy keeps what it compiles on disk, so each program costs its second or less only once.
"""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from .._typing import AnyArray
from .device import require_cupy

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_MAP_THREADS = 256


def source_of(file: str, is_single: bool, kernel: str | None = None, **constants: int) -> str:
    """The whole text. Headers are pasted in, since CuPy's cache would not see one change."""
    lines = [f"using Real = {'float' if is_single else 'double'};"]
    lines += [f"using Kernel = struct {kernel};"] if kernel else []
    lines += [f"constexpr int {name} = {value};" for name, value in constants.items()]
    return "\n".join([*lines, _with_headers(file)])


@cache
def _with_headers(file: str) -> str:
    text = (files(__package__) / "source" / file).read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda found: _with_headers(found[1]), text.replace("#pragma once\n", ""))


class Program:
    def __init__(self, source: str) -> None:
        self._module = require_cupy().RawModule(code=source, options=("--std=c++17",))

    def launch(self, name: str, grid: tuple[int, ...], threads: int, *arguments: Any) -> None:
        """An integer goes as 64 bits, and None as a null pointer."""
        given = (np.int64(a or 0) if a is None or isinstance(a, int) else a for a in arguments)
        self._module.get_function(name)(grid, (threads,), tuple(given))

    def map(self, name: str, count: int, *arguments: Any) -> None:
        """Launch at least `count` threads."""
        self.launch(name, (ceil_div(count, _MAP_THREADS),), _MAP_THREADS, *arguments)


@cache
def program(file: str, is_single: bool, kernel: str | None = None, **constants: int) -> Program:
    return Program(source_of(file, is_single, kernel, **constants))


def struct(*fields: Any) -> AnyArray:
    """A C struct of 8-byte fields, to pass by value: integers, floats and arrays' addresses."""
    values = tuple(field if isinstance(field, int | float) else field.data.ptr for field in fields)
    return np.array([values], [("", "f8" if isinstance(v, float) else "i8") for v in values])


def bounds(part: range) -> AnyArray:
    """The Range of source/matrix.cuh."""
    return struct(part.start, part.stop)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def pieces(count: int, size: int) -> list[range]:
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
