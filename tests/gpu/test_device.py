"""What only the GPU has: its routes and launches, its blocks of rows, and its memory."""

import _thread
import gc
import pickle

import numpy as np
import pytest
from scipy import sparse

import kernelpath as kp
from estimator_helpers import decision_values, estimator_problem
from helpers import DTYPES, KERNELS, TOLERANCE, assert_close, regression_problem, run_script
from kernelpath._cuda import device, tuning
from kernelpath._cuda.entries import Entries
from kernelpath._cuda.gram import DeviceGram
from kernelpath._kernels import Kernel

pytestmark = pytest.mark.cuda
both_precisions = pytest.mark.parametrize("dtype", DTYPES)
both_kinds = pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.KernelClassifier])

# Features and right-hand sides: fused, stored with few and many columns, and narrow with many.
ROUTES = [(3, 3), (70, 3), (70, 20), (3, 130)]
each_route = pytest.mark.parametrize(("d", "columns"), ROUTES)


def on_device(X, Z=None, kernel="rbf"):
    return DeviceGram(Kernel.checked(kernel, None, 3, 1.0, X.shape[1]), X, Z)


@pytest.fixture
def small_launches(monkeypatch):
    monkeypatch.setattr(tuning, "TILE_SIDE", 150)
    monkeypatch.setattr(tuning, "SUMMED_TILE_SIDE", 150)
    monkeypatch.setattr(tuning, "LAUNCH_WORK", {4: 1e6, 8: 1e6})


@pytest.fixture
def pool():
    gc.collect()
    pool = device.require_cupy().get_default_memory_pool()
    pool.free_all_blocks()
    yield pool
    pool.set_limit(size=0)


@pytest.fixture
def products(monkeypatch):
    """The shape of K in each product on the GPU."""
    shapes, multiply = [], DeviceGram._multiply
    monkeypatch.setattr(
        DeviceGram, "_multiply", lambda K, V: shapes.append(K.shape) or multiply(K, V)
    )
    return shapes


@both_precisions
@each_route
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.usefixtures("small_launches")
def test_every_route_adds_up_across_tiles_and_launches(kernel, d, columns, dtype, rng):
    X = rng.standard_normal((333, d)).astype(dtype)
    for Z in (None, rng.standard_normal((170, d)).astype(dtype)):
        K, expected = on_device(X, Z, kernel), kp.reference.gram(X, Z, kernel=kernel)
        V = rng.standard_normal((K.shape[1], 2 * columns))[:, ::2]
        product = K.apply(V)
        assert_close(product, expected @ V, TOLERANCE[dtype])
        assert_close(K.entries(), expected, TOLERANCE[dtype])
        for ordered in (np.ascontiguousarray(V), np.asfortranarray(V)):
            np.testing.assert_array_equal(K.apply(ordered), product)


@both_precisions
@each_route
@pytest.mark.parametrize("offset", [5, 1e4, 1e19])
@pytest.mark.usefixtures("small_launches")
def test_every_route_repairs_cancellation(offset, d, columns, dtype, rng):
    X = rng.standard_normal((333, d))
    X[rng.random(333) < 0.3] += offset
    X, V = X.astype(dtype), rng.standard_normal((333, columns))
    expected = kp.reference.gram(X) @ V
    assert_close(on_device(X).apply(V), expected, TOLERANCE[dtype])
    assert_close(on_device(X[:200], X).apply(V), expected[:200], TOLERANCE[dtype])


@both_precisions
@pytest.mark.parametrize("columns", [1, 5, 8, 11, 16, 31])
@pytest.mark.parametrize("work", [1e8, 1e12], ids=["short launches", "long launches"])
def test_a_fused_product_adds_up_across_strips(work, columns, dtype, monkeypatch, rng):
    monkeypatch.setattr(tuning, "LAUNCH_WORK", {4: work, 8: work})
    X, V = rng.standard_t(3, (3301, 3)).astype(dtype), rng.standard_normal((3301, columns))
    K = on_device(X)
    K._entries.processors = 2  # so that a launch has few rows, and a block several tiles
    product = K.apply(V)
    assert_close(product, kp.Gram(X.astype(float), storage="free") @ V, TOLERANCE[dtype])
    np.testing.assert_array_equal(K.apply(V), product)


@pytest.mark.parametrize(
    ("dtype", "d", "columns"),
    [
        (np.float32, 56, 16),
        (np.float32, 38, 1),
        (np.float32, 5, 12),
        (np.float64, 28, 16),
        (np.float64, 28, 2),
        (np.float64, 28, 4),
        (np.float64, 4, 8),
        (np.float64, 5, 12),
    ],
)
def test_the_largest_fused_shapes_fit_a_block(dtype, d, columns, rng):
    X, V = rng.standard_normal((700, d)).astype(dtype), rng.standard_normal((700, columns))
    assert_close(on_device(X).apply(V), kp.reference.gram(X) @ V, TOLERANCE[dtype])


@each_route
def test_every_route_reports_overflow(d, columns, rng):
    K = on_device((1e9 * rng.standard_normal((20, d))).astype(np.float32), kernel="poly")
    with pytest.raises(ValueError, match="overflow float32"):
        K.apply(np.ones((20, columns)))


@both_precisions
def test_a_block_holds_the_very_entries_that_a_product_uses(dtype, rng):
    X, rows = (2 * rng.standard_normal((300, 3))).astype(dtype), np.array([299, 0, 17, 17])
    K = on_device(X)
    block = K.block(rows)
    assert (block.dtype, block.flags.c_contiguous) == (dtype, True)
    assert_close(block.get(), kp.reference.gram(X[rows], X), TOLERANCE[dtype])
    np.testing.assert_array_equal(block.get(), K.apply(np.eye(300)[:, rows]).T)
    assert K.block(rows[:0]).shape == (0, 300)


def test_bad_shapes_and_a_closed_matrix_raise(rng):
    K = on_device(rng.standard_normal((10, 3)))
    for rows in ([10], [-1], [[0]]):
        with pytest.raises(ValueError, match="rows must be a vector of indices below 10"):
            K.block(rows)
    with pytest.raises(ValueError, match="K has 10 columns"):
        K.apply(np.ones((9, 1)))
    K.close()
    with pytest.raises(ValueError, match="closed"):
        K.apply(np.ones((10, 1)))


@pytest.mark.parametrize("d", [3, 70])
def test_a_long_float32_sum_is_as_good_as_its_entries(d, rng):
    Z = rng.standard_normal((100_000, d)).astype(np.float32)
    V, K = rng.random((len(Z), 3)), on_device(Z[:5], Z)
    assert_close(K.apply(V), K.entries().astype(float) @ V, 1e-7)


def test_a_block_may_have_more_entries_than_32_bits_count(rng):
    X, rows = rng.standard_normal((1_000_000, 1)).astype(np.float32), np.arange(4300)
    if device.free_bytes() < 20e9:
        pytest.skip("the GPU has under 20 GB free")
    K = on_device(X)
    last = K.block(rows)[-1].get()
    K.close()
    assert_close(last, kp.reference.gram(X[rows[-1:]], X)[0], 1e-5)


@each_route
@pytest.mark.usefixtures("small_launches", "ctrl_c")
def test_ctrl_c_ends_a_product_between_launches(d, columns, monkeypatch, rng):
    K, V = on_device(rng.standard_normal((600, d))), rng.standard_normal((600, columns))
    expected, waits = K.apply(V), []
    with monkeypatch.context() as patch:
        patch.setattr(Entries, "wait", lambda _: waits.append(_thread.interrupt_main()))
        with pytest.raises(KeyboardInterrupt):
            K.operator().apply(V)
    assert len(waits) <= 1
    np.testing.assert_array_equal(K.apply(V), expected)


def test_too_little_memory_gives_the_sizes_and_a_remedy(pool, rng):
    X = rng.standard_normal((100_000, 3))
    pool.set_limit(size=pool.used_bytes() + 10**6)
    assert 0.9e6 < device.free_bytes() <= 1e6
    with pytest.raises(MemoryError, match=r'100,000 points needs more GPU .* GB.* bytes.*"cpu"'):
        kp.Gram(X, backend="cuda")
    K = kp.Gram(X[:1000], backend="cuda")
    with pytest.raises(MemoryError, match="1,000 rows and 200 columns needs more GPU memory"):
        K @ np.ones((1000, 200))
    assert_close(K @ X[:1000], kp.reference.gram(X[:1000]) @ X[:1000], 1e-12)


@both_kinds
def test_a_model_works_on_the_gpu_and_leaves_nothing_there(kind, pool, products):
    X, y = estimator_problem(kind, 150)
    before, validation = pool.total_bytes(), {"X_val": X[120:], "y_val": y[120:]}
    model = kind(backend="cuda").fit(X[:120], y[:120], **validation)
    assert {(120, 120), (30, 120)} <= set(products)
    assert pool.total_bytes() == before

    products.clear()
    values = decision_values(model, X[:7])
    assert products == [(7, 120)]
    stages = list(model.staged_predict(X[:9]))
    assert set(products[1:]) == {(120, 120), (9, 120)}
    assert pool.total_bytes() == before

    products.clear()
    assert_close(decision_values(model, sparse.csr_array(X[:7])), values, 1e-9)
    model.set_params(backend="cpu")
    assert_close(decision_values(model, X[:7]), values, 1e-9)
    assert_close(list(model.staged_predict(X[:9])), stages, 1e-5)
    assert not products


def test_a_fit_that_fails_leaves_nothing_on_the_gpu(pool):
    X, y = regression_problem()
    before = pool.total_bytes()
    with pytest.raises(ValueError, match="step"):
        kp.KernelRegressor(method="gd", n_iter=30, step=1e3, backend="cuda").fit(X, y)
    assert pool.total_bytes() == before


def test_a_model_from_the_gpu_predicts_where_the_gpu_is_hidden(tmp_path):
    X, y = regression_problem()
    model = kp.KernelRegressor(backend="cuda").fit(X, y)
    kp.save(model, tmp_path / "model")
    (tmp_path / "all").write_bytes(pickle.dumps((model, X, model.predict(X))))
    script = f"""
        import pathlib, pickle, numpy as np, kernelpath as kp

        folder = pathlib.Path({str(tmp_path)!r})
        pickled, X, expected = pickle.loads((folder / "all").read_bytes())
        for model in (pickled, kp.load(folder / "model")):
            np.testing.assert_allclose(model.predict(X), expected, atol=1e-9)
        try:
            kp.Gram(X, backend="cuda")
        except RuntimeError as error:
            print(error)
    """
    assert "no NVIDIA GPU" in run_script(script, env={"CUDA_VISIBLE_DEVICES": "-1"})
