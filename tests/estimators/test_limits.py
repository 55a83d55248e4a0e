"""Inputs at the edge of what fits, and where warnings and plots point."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import kernelpath as kp
from kernelpath import _system


@contextmanager
def at_most(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "kind", [kp.KernelClassifier, kp.AutoKernelClassifier, kp.OnlineKernelClassifier]
)
def test_too_many_classes_are_refused_before_they_are_allocated(kind, rng, monkeypatch):
    monkeypatch.setattr(_system, "available_memory", lambda: 10**9)
    X, labels = rng.standard_normal((12_000, 2)), np.arange(12_000) % 4000
    with at_most(20), pytest.raises(MemoryError, match="y has 4,000 classes"):
        kind().fit(X, labels)
    if kind is kp.KernelClassifier:
        tags = sparse.csr_array((np.ones(12_000), (np.arange(12_000), labels)))
        with at_most(20), pytest.raises(MemoryError, match="y has 4,000 classes"):
            kind().fit(X, tags)


@pytest.mark.parametrize("form", ["list", "table", "polars"])
def test_one_long_string_is_not_padded_into_every_row(form, rng):
    def kernel(A, B):
        a, b = (np.array([len(text) % 7 for text in own.ravel()]) for own in (A, B))
        return np.exp(-abs(a[:, None] - b))

    texts = ["x" * 100_000] + ["y" * size for size in range(1, 200)]
    if form == "polars":
        texts = pytest.importorskip("polars").Series(texts)
    elif form == "table":
        texts = [[text] for text in texts]
    with at_most(20):
        kp.KernelRegressor(kernel=kernel).fit(texts, rng.standard_normal(200)).predict(texts)


def test_warnings_point_at_the_users_line(rng):
    X = np.tile(rng.standard_normal((30, 2)), (2, 1))
    for model, y in [
        (kp.KernelRegressor(cv=KFold()), X[:, 0]),  # from a cached property
        (make_pipeline(kp.KernelRegressor(momentum=0.5)), X[:, 0]),
        (kp.KernelClassifier(), X[:, :1] > 0),
    ]:
        with pytest.warns(UserWarning, match="a copy|no effect|column-vector") as caught:
            model.fit(X, y)
        assert {own.filename for own in caught} == {__file__}


def test_an_idle_argument_is_named_before_any_work(rng):
    def kernel(A, B):
        assert caught
        return A @ B.T

    X = rng.standard_normal((30, 2))
    with pytest.warns(UserWarning, match="momentum has no effect") as caught:
        kp.KernelRegressor(kernel=kernel, momentum=0.5).fit(X, X[:, 0] + X[:, 1] ** 2)


@pytest.mark.parametrize(("signal", "noise"), [(0, 1), (1, 0.3), (1, 0.01), (1, 0), (1e-20, 0)])
def test_the_plot_has_ticks_over_any_range(signal, noise, rng):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    X = rng.uniform(size=(150, 1))
    model = kp.KernelRegressor().fit(X, signal * np.cos(3 * X[:, 0]) + rng.normal(0, noise, 150))
    axes = kp.plot_path(model, ax=figure.subplots())
    low, high = axes.get_ylim()
    ticks = [own for own in axes.get_yticklabels() if low <= own.get_position()[1] <= high]
    assert 2 <= len({own.get_text() for own in ticks} - {""}) <= 13


def test_the_plot_says_what_a_stream_is(rng):
    pytest.importorskip("matplotlib")
    X = rng.standard_normal((30, 2))
    with pytest.raises(TypeError, match="OnlineKernelClassifier learns from a stream"):
        kp.plot_path(kp.OnlineKernelClassifier().fit(X, X[:, 0] > 0))
