"""What every estimator does beside its model: keeping its state whole, and knowing its columns."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import validate_data

from .. import _core
from .._frames import names_of, require_same_order
from .._storage.state import VersionedState
from .._times import counted, time_units
from .._typing import Floats
from .._validation import check_targets, computed
from .._warnings import warn


@cache
def _warn_of_one_thread() -> None:
    """Once in a process. pip hides the build's own warning."""
    if not _core.has_openmp and os.environ.get("OMP_NUM_THREADS") != "1":
        warn(
            "kernelpath was built without OpenMP, so it fits on one thread. Install OpenMP (on "
            "macOS: brew install libomp) and build it again, or set OMP_NUM_THREADS=1."
        )


class CheckedEstimator(VersionedState, BaseEstimator):
    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails or is interrupted leaves the estimator as it was."""
        _warn_of_one_thread()
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _keep_features(self, X: Any) -> None:
        validate_data(self, X, skip_check_array=True)
        self._names = names_of(X)

    def _compare_features(self, X: Any, name: str) -> None:
        try:
            validate_data(self, X, skip_check_array=True, reset=False)
        except ValueError as error:
            raise ValueError(str(error) if name == "X" else f"{name}: {error}") from None
        require_same_order(X, self._names, name)


class CheckedRegressor(MultiOutputMixin, RegressorMixin):
    """Targets that are dates or durations are counted in the unit of the first ones."""

    predict: Callable[[Any], Floats]

    def _check_first_targets(self, y: Any, rows: int) -> Floats:
        self._target_units = time_units(y)
        return check_targets(y, rows)

    def _in_target_units(self, y: Any, name: str = "y") -> Any:
        return counted(y, name, self._target_units)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, R^2, averaged over the targets."""
        predicted, y, sample_weight = computed(self.predict(X), y, sample_weight)
        return float(r2_score(self._in_target_units(y), predicted, sample_weight=sample_weight))


class GroupsRouting(BaseEstimator):
    cv: Any

    def get_metadata_routing(self) -> Any:
        """Return what `fit` asks of a router, which includes `groups` if the splitter does."""
        request = super().get_metadata_routing()
        if hasattr(self.cv, "get_metadata_routing") and request.fit.requests.get("groups") is None:
            wanted = self.cv.get_metadata_routing().split.requests.get("groups")
            request.fit.add_request(param="groups", alias=wanted)
        return request
