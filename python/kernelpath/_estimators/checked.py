"""What every estimator does beside its model: keeping its state whole, and knowing its columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._storage.state import VersionedState


class CheckedEstimator(VersionedState, BaseEstimator):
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

    def _compare_features(self, X: Any, name: str) -> None:
        try:
            validate_data(self, X, skip_check_array=True, reset=False)
        except ValueError as error:
            raise ValueError(str(error) if name == "X" else f"{name}: {error}") from None


class GroupsRouting(BaseEstimator):
    cv: Any

    def get_metadata_routing(self) -> Any:
        """Return what `fit` asks of a router, which includes `groups` if the splitter does."""
        request = super().get_metadata_routing()
        if hasattr(self.cv, "get_metadata_routing") and request.fit.requests.get("groups") is None:
            wanted = self.cv.get_metadata_routing().split.requests.get("groups")
            request.fit.add_request(param="groups", alias=wanted)
        return request
