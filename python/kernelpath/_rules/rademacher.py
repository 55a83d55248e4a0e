"""The local Rademacher rule: with l_i the eigenvalues of K / n and eta the effective time, the last
candidate before sqrt(mean_i min(l_i, 1 / eta)) > rkhs_norm / (2 e noise eta).
"""

import numpy as np

from .._typing import Floats
from .rule import Evidence
from .threshold import ThresholdRule


class Rademacher(ThresholdRule):
    stops_before = True

    def ratio(self, evidence: Evidence, noise: float) -> Floats:
        assert evidence.spectrum is not None
        nodes, density = evidence.spectrum
        times = evidence.table.time
        clipped = np.clip(nodes, 0, 1 / times[:, None])
        complexity = np.sqrt((clipped * density).sum(axis=1) / evidence.samples)
        return np.asarray(complexity * 2 * np.e * noise * times * evidence.scale / self.rkhs_norm)
