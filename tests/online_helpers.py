"""Streams and comparisons that let one test serve both online estimators."""

import numpy as np

import kernelpath as kp
from estimator_helpers import classification_problem
from helpers import assert_close, regression_problem

ONLINE = [kp.OnlineKernelRegressor, kp.OnlineKernelClassifier]


def stream_problem(kind, n=120):
    """Two targets, or the classes 0, 1 and 2."""
    return regression_problem(n, targets=2) if kind is ONLINE[0] else classification_problem(n)


def feed(model, X, y, size, weights=None):
    options = {"classes": [0, 1, 2]} if isinstance(model, ONLINE[1]) else {}
    weights = np.ones(len(y)) if weights is None else weights[: len(y)]
    for first in range(0, len(y), size):
        rows = slice(first, first + size)
        model.partial_fit(X[rows], y[rows], sample_weight=weights[rows], **options)
    return model


def assert_same_model(actual, expected, tolerance):
    __tracebackhide__ = True
    for name in ("dual_coef_", "intercept_", "step_", "running_error_"):
        assert_close(getattr(actual, name), getattr(expected, name), tolerance, name)
    assert_close(actual.race_.loss, expected.race_.loss, tolerance)
    assert np.array_equal(actual.average_, expected.average_)
    assert actual.n_samples_seen_ == expected.n_samples_seen_
