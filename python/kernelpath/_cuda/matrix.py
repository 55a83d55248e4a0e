"""A fit's kernel matrix on a GPU."""

from contextlib import ExitStack, closing
from dataclasses import dataclass

from .. import _core
from .._matrices import ExactMatrix
from .._typing import Points
from .device import require_cupy
from .gram import DeviceGram, require_supported


@dataclass(kw_only=True)
class DeviceMatrix(ExactMatrix):
    """Its points stay on the GPU until `held` is closed."""

    held: ExitStack

    def __post_init__(self) -> None:
        super().__post_init__()
        require_supported(self.kernel, self.X, self.X_val, storage=self.storage)
        require_cupy()  # also where a solver turns out to need no product
        self.may_be_stored = False

    def gram(self, X: Points, Z: Points | None = None) -> DeviceGram:
        return self.held.enter_context(closing(DeviceGram(self.kernel, X, Z)))

    def _products(
        self, X: Points, Z: Points | None, storage: str, columns: int
    ) -> tuple[_core.Operator, str]:
        return self.gram(X, Z).operator(), "free"
