"""Type aliases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
AnyArray = NDArray[Any]

# A C-ordered float32 or float64 array, or a CSR matrix, with one point a row.
Points = Any

# Points, or a 2-D array of numbers in any type and order, which is converted a block at a time.
Rows = Any
Stored = dict[str, Any]  # plain values, under their names in docs/format.md
