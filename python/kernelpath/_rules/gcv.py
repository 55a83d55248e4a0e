"""Generalised cross-validation: the lowest (RSS / n) / (1 - df / n)^2."""

import numpy as np

from .minimum import find_minimum
from .rule import Evidence, Rule, Verdict

# Near df = n the ratio is 0 / 0, and the probes' noise decides it.
HIGHEST_FREEDOM = 0.95


class GeneralisedCrossValidation(Rule):
    def decide(self, evidence: Evidence) -> Verdict:
        table = evidence.table
        used = table.degrees_of_freedom / evidence.samples
        slack = 1 - np.minimum(used, HIGHEST_FREEDOM)
        errors = np.where(used <= HIGHEST_FREEDOM, evidence.training_error / slack**2, np.inf)
        row, reason, *_ = find_minimum(evidence, errors)

        following = row + 1
        if following < len(table) and table.method[following] == table.method[row]:
            others = errors[~evidence.exact]
            capped = np.isinf(errors[following]) and evidence.visible[following]
            if capped and not (others < 0.99 * errors[row]).any() and reason != "negligible":
                reason = "degrees_of_freedom"
        # The noise variance is RSS / (n - df).
        return Verdict(
            row, reason, errors, float(np.sqrt(evidence.training_error[row] / slack[row]))
        )
