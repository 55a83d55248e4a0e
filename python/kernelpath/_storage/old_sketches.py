"""What a sketch of version 3 kept for its deviations.

That is a weighted sample of its rows, which an exact model's doubt reads as it would its own rows.
Only a sketch that held no rows out lacks something: a witness, whose miss sets the scale.
"""

from typing import Any

import numpy as np

from .._kernels import Kernel
from .._sketches.blocks import float_rows
from .._uncertainty.doubt import SCALING_ROWS
from .._uncertainty.evidence import NEW
from .._uncertainty.posterior import Seen


def to_version_4(attributes: dict[str, Any]) -> None:
    evidence = attributes.get("_evidence")
    if not evidence or evidence["X"] is None or len(evidence["misses"]):
        return
    kernel = Kernel.checked(
        **attributes["_formula"], gamma=attributes["gamma_"], features=attributes["n_features_in_"]
    )
    X, weights = float_rows(evidence["X"], kernel=kernel), evidence["weights"]
    weights, path = weights / evidence["mean_weight"], attributes["path_"]
    seen = Seen(kernel, X, weights, evidence["folds"], evidence["is_free"])
    with np.errstate(divide="ignore"):
        alphas = weights.sum() / np.atleast_1d(attributes["effective_time_"])
    errors = path.training_error.reshape(len(path.method), -1)
    errors = errors[path.best_index, np.arange(len(alphas))]

    # The training residuals show the noise, less the share of the rows that the model spends.
    some = np.arange(0, len(weights), len(weights) // SCALING_ROWS + 1)
    for alpha in np.unique(alphas):
        posterior = seen.posterior(alpha)
        shares = posterior.variances(X[some], 0 * some + NEW) / posterior.noise_of(1.0)
        spent = float(np.average(shares, weights=weights[some]))
        spent = min(spent, len(attributes["dual_coef_"]) / weights.sum(), 1 - 1e-6)
        errors[alphas == alpha] *= (1 + shares[0]) / (1 - spent)
    evidence.update(witness_rows=some[:1], witness_folds=np.full(1, NEW))
    evidence.update(witness_weights=np.ones(1), misses=np.sqrt(errors)[None])
