"""A fit's kernel matrix on a GPU."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import numpy as np

from .. import _core
from .._matrices import ExactMatrix
from .._typing import Floats, Points
from . import tuning
from .device import device_memory, free_bytes, require_cupy
from .factor import DeviceFactor
from .gram import DeviceGram, require_supported


@dataclass(kw_only=True)
class DeviceMatrix(ExactMatrix):
    """Its points stay on the GPU until it is released."""

    held: ExitStack = field(default_factory=ExitStack)  # which its copies share

    def __post_init__(self) -> None:
        super().__post_init__()
        require_supported(self.kernel, self.X, self.X_val, storage=self.storage)
        require_cupy()  # also where a solver turns out to need no product
        self.may_be_stored, self.speed = False, tuning.SPEED

    def release(self) -> None:
        self.held.close()

    def gram(self, X: Points, Z: Points | None = None) -> DeviceGram:
        return self.held.enter_context(closing(DeviceGram(self.kernel, X, Z)))

    def factor(self, submatrices: _core.Submatrices) -> _core.Factor:
        grams = [
            self.gram(self.X),
            *([] if self.X_val is None else [self.gram(self.X, self.X_val)]),
        ]
        factor = self.held.enter_context(closing(DeviceFactor(grams)))
        return _core.PythonFactor(factor.rows, factor)

    def factor_memory(self) -> float:
        return free_bytes()

    @device_memory("The landmarks' moments")
    def reduced(self, parts: list[Floats], shares: Floats, means: Floats) -> list[_core.Reduction]:
        cupy, reductions = require_cupy(), []
        for own, mean in zip(shares, means.T, strict=True):
            moments = sum(share * part for share, part in zip(own, parts, strict=True))
            values, vectors = cupy.linalg.eigh(cupy.asarray(moments - np.outer(mean, mean)))
            reductions.append(_core.Reduction(values.get(), vectors.get(order="F")))
        return reductions

    def _products(
        self, X: Points, Z: Points | None, storage: str, columns: int
    ) -> tuple[_core.Operator, str]:
        return self.gram(X, Z).operator(), "free"
