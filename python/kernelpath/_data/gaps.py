"""NaN in a 2-D y. Targets that lack the same rows form a group, in which those have no weight."""

from dataclasses import replace

import numpy as np

from .._typing import Indices
from .targets import Targets


def groups_of(targets: Targets) -> list[tuple[Indices, Targets]]:
    """Each group's columns of y, and its targets without gaps."""
    values, n = targets.columns, len(targets.y)
    if not (is_gap := np.isnan(values)).any():
        return [(np.arange(values.shape[1]), targets)]
    is_known = ~is_gap & np.append(targets.weights > 0, np.ones(len(values) - n, bool))[:, None]
    _require_known(is_known[:n], 2, "y", "fewer than two rows of positive weight that are not NaN")
    _require_known(is_known[n:], min(len(values) - n, 1), "y_val", "only NaN")
    groups: dict[bytes, list[int]] = {}
    for j, own in enumerate(is_known.T):
        groups.setdefault(own.tobytes(), []).append(j)

    found = []
    for columns in groups.values():
        rows, own = is_known[:, columns[0]], values[:, columns]
        own[~rows] = own[rows.argmax()]  # which sets no scale
        weights, shares = targets.weights * rows[:n], rows[n:].astype(float)
        group = replace(targets, y=own[:n], values=own, weights=weights, sample_weights=weights)
        known = np.flatnonzero(~is_gap[:n, columns[0]])
        found.append((np.array(columns), replace(group, validation_weights=shares, known=known)))
    return found


def _require_known(is_known: np.ndarray, least: int, name: str, fault: str) -> None:
    if (lacking := is_known.sum(axis=0) < least).any():
        raise ValueError(f"column {lacking.argmax()} of {name} has {fault}: drop that target")
