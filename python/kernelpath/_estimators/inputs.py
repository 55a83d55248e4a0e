"""What every estimator does with its inputs: checks of X, and fits that succeed or do nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._storage.state import VersionedState
from .._typing import Points
from .._validation import check_points, check_rows


class CheckedEstimator(VersionedState, BaseEstimator):
    kernel: Any

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails or is interrupted leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _check_training_points(self, X: Any, *, in_blocks: bool = False) -> Points:
        """With `in_blocks`, an array is neither copied nor converted: see `check_rows`."""
        points = check_rows(X) if in_blocks else check_points(X, copy=self.kernel != "precomputed")
        validate_data(self, X if hasattr(X, "columns") else points, skip_check_array=True)
        return points

    def _check_new_points(self, X: Any, name: str = "X", *, in_blocks: bool = False) -> Points:
        check = check_rows if in_blocks else check_points
        if hasattr(X, "columns"):  # names are compared first: theirs is the more useful error
            self._compare_features(X, name)
            return check(X, name)
        points = check(X, name)
        self._compare_features(points, name)
        return points

    def _compare_features(self, X: Any, name: str) -> None:
        try:
            validate_data(self, X, skip_check_array=True, reset=False)
        except ValueError as error:
            raise ValueError(str(error) if name == "X" else f"{name}: {error}") from None
