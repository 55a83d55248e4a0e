"""Rows that lie elsewhere, in parts, and the two ways to ask about all of them.

A function of the rows is called as function(shared, X, *vectors). The vectors have an entry for
each row, and are cut as X is. Local rows are one part.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ._typing import AnyArray, Indices, Rows


class Partitioned(ABC):
    shape: tuple[int, int]

    @abstractmethod
    def take(self, rows: Indices) -> Rows:
        """Fetch a sample, from row numbers that rise."""

    @abstractmethod
    def stacked(self, function: Callable[..., Any], shared: Any, *vectors: AnyArray) -> AnyArray:
        """The parts' results, end to end."""

    @abstractmethod
    def summed(self, function: Callable[..., Any], shared: Any, *vectors: AnyArray) -> Any:
        """The sum of the parts' results."""

    def __getitem__(self, rows: slice | Indices) -> Rows:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        distinct, places = np.unique(rows, return_inverse=True)
        return self.take(distinct)[places]

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("X is in partitions on a cluster, and is never gathered")


def stacked(function: Callable[..., AnyArray], shared: Any, X: Rows, *vectors: Any) -> AnyArray:
    if isinstance(X, Partitioned):
        return X.stacked(function, shared, *vectors)
    return function(shared, X, *vectors)


def summed(function: Callable[..., Any], shared: Any, X: Rows, *vectors: Any) -> Any:
    if isinstance(X, Partitioned):
        return X.summed(function, shared, *vectors)
    return function(shared, X, *vectors)
