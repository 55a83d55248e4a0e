"""gamma="spread" in a stream: the first rows are kept, measured and learned again."""

import numpy as np
import pytest
from scipy import sparse

import kernelpath as kp
from online_helpers import ONLINE, assert_same_model, feed

SKETCHES = [{}, {"n_components": 30}, {"n_components": 30, "sketch": "fourier"}]


def rows(kind, n=400):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(n, 3))
    y = np.sin(X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=n)
    return X * [0.01, 1, 500] + [0, 2020, 0], y if kind is kp.OnlineKernelRegressor else 1 * (y > 0)


def learn(model, X, y):
    more = {"classes": [0, 1]} if isinstance(model, kp.OnlineKernelClassifier) else {}
    return model.partial_fit(X, y, **more)


@pytest.mark.parametrize("options", SKETCHES)
@pytest.mark.parametrize("kind", ONLINE)
def test_short_first_chunks_give_the_model_of_one_chunk(kind, options, tmp_path):
    X, y = rows(kind)
    model = kind(**options)
    for some in (slice(1), slice(1, 3), slice(3, 4), slice(4, 90), slice(90, None)):
        kp.save(learn(model, X[some], y[some]), tmp_path / "model.kp")
        model = kp.load(tmp_path / "model.kp")
    assert_same_model(model, learn(kind(**options), X, y), 1e-7)
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_array])
def test_gamma_settles_on_the_first_rows_and_they_are_dropped(convert, tmp_path):
    X, y = rows(kp.OnlineKernelRegressor)
    model = kp.OnlineKernelRegressor(n_components=60, sketch="fourier")
    feed(model, convert(X), y, 16)
    assert model.gamma_ == pytest.approx(1 / (3 * X[:256].var(axis=0)), rel=1e-3)
    kp.save(model, tmp_path / "model.kp")
    assert y[5].tobytes() not in (tmp_path / "model.kp").read_bytes()


def test_a_short_fit_of_a_sketch_keeps_no_rows(tmp_path):
    X, y = rows(kp.OnlineKernelRegressor, 50)
    kp.save(kp.OnlineKernelRegressor(**SKETCHES[2]).fit(X, y), tmp_path / "model.kp")
    assert not any(row.tobytes() in (tmp_path / "model.kp").read_bytes() for row in X)


def test_the_kept_rows_are_copies():
    X, y = rows(kp.OnlineKernelRegressor)
    model, first = kp.OnlineKernelRegressor(), (X[:9].copy(), y[:9].copy())
    model.partial_fit(*first)
    for part in first:
        part[:] = 0
    whole = kp.OnlineKernelRegressor().partial_fit(X, y)
    assert_same_model(model.partial_fit(X[9:], y[9:]), whole, 1e-9)


def test_an_idle_start_settles_nothing():
    X, y = rows(kp.OnlineKernelRegressor)
    model = feed(kp.OnlineKernelRegressor(), np.tile(X[0], (300, 1)), np.full(300, y[0]), 100)
    assert feed(model, X, y, 50).score(X, y) > 0.8


@pytest.mark.parametrize("matters", [False, True])
def test_a_running_column_counts_only_if_the_first_rows_show_that_it_does(matters):
    X, y = rows(kp.OnlineKernelRegressor)
    seconds = 1.7e9 + 60 * np.arange(len(y))
    y = y + matters * 3 * np.sin(seconds / 3000)
    model = feed(kp.OnlineKernelRegressor(), np.column_stack([X, seconds]), y, 50)
    assert (model.gamma_[3] > 0) == matters
