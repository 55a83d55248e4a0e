"""Python values as JSON and a list of plain arrays, and back.

None, booleans, integers, finite floats, strings and lists are themselves. Anything else is an
object with one key, which says what it is.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from .._typing import AnyArray
from . import resampling

_PLAIN_KINDS = "biufcmMSU"  # dtypes that hold no pointers
_SPARSE = {"csr_array": sparse.csr_array, "csr_matrix": sparse.csr_matrix}


def array_from_bytes(dtype: Any, shape: Sequence[int], data: bytes | memoryview) -> AnyArray:
    """A new array in this machine's byte order. The size is checked before it is allocated."""
    dtype = np.dtype(dtype)
    if dtype.kind not in _PLAIN_KINDS or dtype.itemsize == 0:
        raise ValueError(f"an array has dtype {dtype}, which is not plain data")
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(data):
        raise ValueError(f"an array claims shape {shape} of {dtype}, but holds {len(data)} bytes")
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="))


class Encoder:
    """Collects the arrays, and with `keep_objects` whatever is not data, for pickle to store."""

    def __init__(self, *, keep_objects: bool) -> None:
        self.arrays: list[AnyArray] = []
        self.objects: list[Any] = []
        self._keep_objects = keep_objects

    def encode(self, value: Any, name: str) -> Any:
        # Types are compared exactly: a subclass would lose whatever it adds.
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is list:
            return [self.encode(item, name) for item in value]
        if kind is tuple:
            return {"tuple": self.encode(list(value), name)}
        if kind in (dict, Bunch):
            pairs = self.encode([list(pair) for pair in value.items()], name)
            return {"dict" if kind is dict else "bunch": pairs}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is range:
            return {"range": [value.start, value.stop, value.step]}
        if isinstance(value, np.generic) and value.dtype.kind in _PLAIN_KINDS:
            return {"scalar": self.encode(np.asarray(value), name)}
        if kind in (np.ndarray, np.memmap) and value.dtype.kind in _PLAIN_KINDS:
            self.arrays.append(np.asarray(value, order="C"))
            return {"array": len(self.arrays) - 1}
        if kind is np.ndarray and value.dtype == object:
            return {"object_array": self.encode([list(value.shape), list(value.flat)], name)}
        if kind in _SPARSE.values():
            parts = [[int(size) for size in value.shape], value.data, value.indices, value.indptr]
            return {kind.__name__: self.encode(parts, name)}
        if described := resampling.describe(value):
            return {described[0]: self.encode(described[1], name)}
        if not self._keep_objects:
            if kind is set or hasattr(value, "to_list"):  # a frame's index or column
                return self.encode(list(value), name)
            what = "a callable" if callable(value) else f"an object of type {kind.__name__}"
            raise TypeError(
                f"{name} holds {what}, which cannot be saved as plain data: use pickle or joblib"
            )
        self.objects.append(value)
        return {"pickled": len(self.objects) - 1}


class Decoder:
    def __init__(self, arrays: Sequence[AnyArray], objects: Sequence[Any] = ()) -> None:
        self._arrays, self._objects = arrays, objects

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        match tag, self.decode(content):
            case "float", "nan" | "inf" | "-inf" as text:
                return float(text)
            case "tuple", list(items):
                return tuple(items)
            case "dict", list(pairs):
                return dict(pairs)
            case "bunch", list(pairs):
                return Bunch(**dict(pairs))
            case "bytes", str(digits):
                return bytes.fromhex(digits)
            case "range", [start, stop, step]:
                return range(start, stop, step)
            case "scalar", np.ndarray(ndim=0) as array:
                return array[()]
            case "array", int(index) if 0 <= index < len(self._arrays):
                return self._arrays[index]
            case "pickled", int(index) if 0 <= index < len(self._objects):
                return self._objects[index]
            case "object_array", [list(shape), list(items)]:
                return np.fromiter(items, object, len(items)).reshape(shape)
            case "csr_array" | "csr_matrix", [[int(rows), int(columns)], *parts]:
                return _checked_csr(_SPARSE[tag], (rows, columns), *parts)
            case "splitter" | "random_state" | "generator", [str(kind), dict(fields)]:
                return resampling.rebuild(tag, kind, fields)
        raise ValueError(f"a value of kind {tag!r} is unknown or malformed")


def _checked_csr(
    kind: Any, shape: tuple[int, int], data: AnyArray, indices: AnyArray, indptr: AnyArray
) -> Any:
    if indices.dtype.kind != "i" or indptr.dtype.kind != "i" or (np.diff(indptr) < 0).any():
        raise ValueError("a sparse matrix has invalid indices")
    matrix = kind((data, indices, indptr), shape=shape)
    matrix.check_format()
    return matrix
