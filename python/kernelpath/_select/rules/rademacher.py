"""The local Rademacher rule: with l_i the eigenvalues of K / n and eta the effective time, the last
candidate before sqrt(mean_i min(l_i, 1 / eta)) > rkhs_norm / (2 e noise eta).
"""

import numpy as np

from ..._typing import Floats
from ..path import Path
from .threshold import ThresholdRule


class Rademacher(ThresholdRule):
    stops_before = True

    def ratio(self, path: Path, noise: Floats) -> Floats:
        assert path.spectrum is not None
        (values, density), times = path.spectrum, path.time[:, None]
        total = (np.clip(values, 0, 1 / times) * density).sum(axis=1, keepdims=True)
        # Uneven weights leave the noise of fewer rows.
        complexity = np.sqrt(total / min(path.samples, path.facts.effective_rows))
        return np.asarray(complexity * 2 * np.e * noise * times * path.scale / self.rkhs_norm)
