"""The kernels for bits, counts and histograms."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import chi2_kernel, cosine_similarity

import kernelpath as kp
from helpers import DTYPES, TOLERANCE, assert_close
from kernelpath.reference import gram

NAMES = ["tanimoto", "cosine", "chi2"]


def counts(n, d, share=0.3, seed=0):
    """The first row is all zeros."""
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 5, (n, d)) * (rng.random((n, d)) < share)
    return X * (np.arange(n) > 0)[:, None]


def test_the_reference_has_the_usual_definitions():
    X, Z = counts(20, 9), counts(15, 9, seed=1)
    assert_close(gram(X, Z, kernel="cosine"), cosine_similarity(X, Z), 1e-14)
    assert_close(gram(X, Z, kernel="chi2", gamma=0.3), chi2_kernel(X, Z, gamma=0.3), 1e-14)
    assert_close(gram(X > 0, Z > 0, kernel="tanimoto"), 1 - cdist(X > 0, Z > 0, "jaccard"), 1e-14)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("d", "share"), [(1, 0.5), (131, 0.3), (600, 0.02)])
@pytest.mark.parametrize("kernel", NAMES)
def test_entries_and_products(kernel, d, share, form, dtype, rng):
    X, Z = (counts(n, d, share, n).astype(dtype) for n in (70, 37))
    options = {"kernel": kernel, "gamma": rng.random(d) / (d * share)}
    for other in (None, Z):
        K = kp.Gram(form(X), None if other is None else form(other), **options)
        expected, v = gram(X, other, **options), rng.standard_normal(K.shape[1])
        assert_close(K.toarray(), expected, TOLERANCE[dtype])
        assert_close(K @ v, expected @ v, TOLERANCE[dtype])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("dtype", "unit"), [(float, 1e-250), (float, 1e250), (np.float32, 1e-30), (np.float32, 1e30)]
)
@pytest.mark.parametrize("kernel", NAMES)
def test_squares_that_leave_the_range_do_no_harm(kernel, dtype, unit, form):
    X = counts(30, 6)
    K = kp.Gram(form((unit * X).astype(dtype)), kernel=kernel, gamma=0.2 / unit).toarray()
    assert_close(K, gram(X, kernel=kernel, gamma=0.2), 1e-5)


@pytest.mark.parametrize("kernel", NAMES)
def test_a_fit_is_kernel_ridge_and_can_be_stored(kernel, tmp_path):
    X, y = counts(80, 12), np.arange(80.0) % 7
    model = kp.KernelRegressor(kernel=kernel, gamma=None, alpha=0.5, fit_intercept=False)
    kp.save(model.fit(X, y), tmp_path / "model.kp")
    K = gram(X, kernel=kernel)
    expected = KernelRidge(alpha=0.5, kernel="precomputed").fit(K, y).predict(K)
    assert_close(kp.load(tmp_path / "model.kp").predict(sparse.csr_array(X)), expected, 1e-7)


@pytest.mark.parametrize("solver", ["dense", "krylov"])
@pytest.mark.parametrize("kernel", NAMES)
def test_only_rows_of_zeros_give_the_mean(kernel, solver):
    model = kp.KernelRegressor(kernel=kernel, solver=solver).fit(np.zeros((40, 3)), np.arange(40))
    assert_close(model.predict(np.zeros((1, 3))), [19.5], 1e-10)


@pytest.mark.parametrize("gamma", ["scale", "cv", "learn"])
def test_chi2_finds_a_width_for_histograms_in_any_unit(gamma, rng):
    X = rng.dirichlet(np.ones(20), 400)
    y = np.sqrt(X[:, :3]).sum(axis=1)
    small, large = (
        kp.KernelRegressor(kernel="chi2", gamma=gamma).fit(unit * X[:300], y[:300])
        for unit in (1, 1024)
    )
    assert small.score(X[300:], y[300:]) > 0.9
    assert_close(large.predict(1024 * X[300:]), small.predict(X[300:]), 1e-6)


@pytest.mark.parametrize("options", [{}, {"gamma": 1}, {"gamma": "learn"}, {"n_components": 5}])
def test_chi2_refuses_negative_values(options):
    X, model = counts(30, 4) + 0.0, kp.KernelRegressor(kernel="chi2", **options)
    for call in (
        lambda: model.fit(X - 1, X[:, 0]),
        lambda: model.fit(X, X[:, 0]).predict(sparse.csr_array(-X)),
        lambda: model.predict_gradient(-X),
    ):
        with pytest.raises(ValueError, match=r"chi2.*X has negative values"):
            call()


@pytest.mark.parametrize("kernel", NAMES)
def test_the_gpu_refuses_them(kernel):
    with pytest.raises(ValueError, match=f"has no program for kernel='{kernel}'"):
        kp.Gram(counts(5, 3), kernel=kernel, backend="cuda")
