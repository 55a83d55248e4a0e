"""The core against the reference, on drawn shapes, kernels and options."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import kernelpath as kp
from helpers import (
    DTYPES,
    KERNELS,
    METHOD_VARIANTS,
    STATIONARY_KERNELS,
    TOLERANCE,
    assert_close,
    regression_problem,
)

quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)

seeds = st.integers(0, 2**32 - 1)
dtypes = st.sampled_from(DTYPES)
kernels = st.fixed_dictionaries(
    {
        "kernel": st.sampled_from(KERNELS),
        "gamma": st.none() | st.floats(0.01, 3),
        "degree": st.integers(1, 3),
        "coef0": st.floats(0.1, 2),
    }
)


@quick
@given(
    n=st.integers(1, 150),
    m=st.none() | st.integers(1, 150),
    d=st.integers(1, 9),
    columns=st.integers(1, 20),
    kernel=kernels,
    dtype=dtypes,
    storage=st.sampled_from(["free", "cached"]),
    seed=seeds,
)
def test_products_match_a_direct_sum(n, m, d, columns, kernel, dtype, storage, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d)).astype(dtype)
    Z = None if m is None else rng.standard_normal((m, d)).astype(dtype)
    V, expected = rng.standard_normal((m or n, columns)), kp.reference.gram(X, Z, **kernel)
    # Entries are accurate relative to k(x, x), however small they are themselves.
    largest = kp.reference.gram(X if Z is None else np.vstack([X, Z]), **kernel).max()
    scale = largest * np.linalg.norm(V, axis=0).max()
    product = kp.Gram(X, Z, storage=storage, **kernel) @ V
    assert_close(product, expected @ V, TOLERANCE[dtype], scale=scale)


@quick
@given(
    X=arrays(
        np.float32,
        st.tuples(st.integers(1, 12), st.integers(1, 3)),
        elements=st.floats(-1e9, 1e9, width=32) | st.floats(-3, 3, width=32),
    ),
    kernel=st.sampled_from(STATIONARY_KERNELS),
    gamma=st.floats(1e-6, 1e6),
    dtype=dtypes,
)
def test_stationary_kernels_are_accurate_on_any_points(X, kernel, gamma, dtype):
    entries = kp.Gram(X.astype(dtype), kernel=kernel, gamma=gamma).toarray()
    assert_close(entries, kp.reference.gram(X, kernel=kernel, gamma=gamma), TOLERANCE[dtype])
    assert (entries.diagonal() == 1).all()


@quick
@given(
    method=st.sampled_from(METHOD_VARIANTS),
    weights=arrays(float, st.integers(1, 50), elements=st.just(0) | st.floats(0.01, 100)),
    targets=st.none() | st.integers(1, 4),
    n_iter=st.lists(st.integers(0, 200), min_size=1, max_size=3),
    kernel=kernels,
    step=st.sampled_from(["auto", "bound"]),
    solver=st.sampled_from(["direct", "krylov", "auto"]),
    seed=seeds,
)
def test_iterates_match_the_reference(method, weights, targets, n_iter, kernel, step, solver, seed):
    weights = np.append(weights, 1.0)
    X, y = regression_problem(len(weights), targets=targets, seed=seed)
    options = {"step": step, "sample_weight": weights}
    found = method.core(kp.Gram(X, **kernel), y, n_iter, solver=solver, **options)
    expected = method.reference(kp.reference.gram(X, **kernel), y, n_iter, **options)
    assert_close(found, expected, 1e-9)


@quick
@given(
    n=st.integers(1, 300),
    targets=st.none() | st.integers(1, 4),
    kernel=kernels,
    decay=st.floats(0, 1),
    average=st.booleans(),
    seed=seeds,
)
def test_one_pass_matches_the_reference(n, targets, kernel, decay, average, seed):
    X, y = regression_problem(n, 2, targets, seed=seed)
    options = {"decay": decay, "average": average}
    expected = kp.reference.stochastic_approximation(kp.reference.gram(X, **kernel), y, **options)
    assert_close(kp.stochastic_approximation(kp.Gram(X, **kernel), y, **options), expected, 1e-10)
