"""The GPU back end on any machine: its errors, its stored models, and that its sources compile."""

import pickle
import shutil
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import LeaveOneOut

import kernelpath as kp
from estimator_helpers import decision_values, estimator_problem
from helpers import KERNELS, cauchy_kernel, regression_problem, run_script
from kernelpath import _core
from kernelpath._cuda import device
from kernelpath._cuda.programs import source_of

X, y = regression_problem(40)


class OutOfMemoryError(MemoryError):
    pass


@pytest.fixture
def cupy(monkeypatch):
    """A stand-in that has one GPU, with 2 GB free and 1 GB idle in its pool."""
    cupy = MagicMock()
    cupy.cuda.runtime.getDeviceCount.return_value = 1
    cupy.cuda.runtime.memGetInfo.return_value = 2e9, 8e9
    cupy.get_default_memory_pool().free_bytes.return_value = 1e9
    cupy.get_default_memory_pool().get_limit.return_value = 0
    memory = SimpleNamespace(OutOfMemoryError=OutOfMemoryError)
    for name, module in {"cupy": cupy, "cupy.cublas": cupy, "cupy.cuda.memory": memory}.items():
        monkeypatch.setitem(sys.modules, name, module)
    return cupy


@pytest.fixture(params=["CuPy", "driver", "GPU", "compiler"])
def lacking(request, cupy, monkeypatch):
    """Takes one thing away, and gives the error that must name it."""
    if request.param == "CuPy":
        monkeypatch.setitem(sys.modules, "cupy", None)
        return ImportError, r"needs CuPy.*kernelpath\[cuda\]"
    if request.param == "driver":
        cupy.cuda.runtime.getDeviceCount.side_effect = RuntimeError("cudaErrorInsufficientDriver")
        return RuntimeError, "no NVIDIA GPU with a driver.*cudaErrorInsufficientDriver"
    if request.param == "GPU":
        cupy.cuda.runtime.getDeviceCount.return_value = 0
        return RuntimeError, "no NVIDIA GPU.*lists none"
    cupy.RawModule.side_effect = OSError("libnvrtc.so")
    return RuntimeError, "cannot compile.*libnvrtc"


def test_the_error_says_what_is_missing(lacking):
    kind, message = lacking
    with pytest.raises(kind, match=message):
        kp.Gram(X, backend="cuda")
    for kernel in ("rbf", "linear"):
        with pytest.raises(kind, match=message):
            kp.KernelRegressor(kernel=kernel, backend="cuda").fit(X, y)


@pytest.mark.parametrize("kind", [kp.KernelRegressor, kp.KernelClassifier])
@pytest.mark.usefixtures("lacking")
def test_a_stored_model_that_wants_a_gpu_predicts_on_the_cpu(kind, tmp_path):
    X, y = estimator_problem(kind, 40)
    model = kind().fit(X, y)
    values, stages = decision_values(model, X), list(model.staged_predict(X))
    kp.save(model.set_params(backend="cuda"), tmp_path / "model")
    for loaded in (kp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert loaded.backend == "cuda"
        np.testing.assert_array_equal(decision_values(loaded, X), values)
        np.testing.assert_array_equal(list(loaded.staged_predict(X)), stages)


@pytest.mark.parametrize(
    "error",
    [OutOfMemoryError("allocating 960 bytes"), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")],
    ids=["pool", "cuBLAS"],
)
def test_too_little_memory_is_a_memory_error_with_a_remedy(error, cupy):
    cupy.asarray.side_effect = error
    with pytest.raises(MemoryError, match=f'40 points .* than the 3 GB .*{error}.*backend="cpu"'):
        kp.Gram(X, backend="cuda")


def test_a_gpu_that_is_too_full_to_start_says_so(cupy):
    cupy.RawModule.side_effect = RuntimeError("cudaErrorMemoryAllocation: out of memory")
    with pytest.raises(MemoryError, match="GPU's memory is full"):
        kp.Gram(X, backend="cuda")


@pytest.mark.usefixtures("cupy")
@pytest.mark.parametrize("error", [MemoryError("on the host"), RuntimeError("another")], ids=repr)
def test_other_errors_are_not_blamed_on_the_gpus_memory(error):
    with pytest.raises(type(error)) as caught, device.device_memory("Work"):
        raise error
    assert caught.value is error


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (sparse.csr_array(X), {}, "needs dense points"),
        (X, {"kernel": cauchy_kernel}, "needs a built-in kernel"),
        (kp.reference.gram(X), {"kernel": "precomputed"}, 'not kernel="precomputed"'),
        (X, {"storage": "cached"}, 'storage="cached" needs backend="cpu"'),
        (X, {"storage": "attic"}, "storage='attic' is unknown"),
    ],
    ids=["sparse", "callable", "precomputed", "cached", "unknown"],
)
def test_what_the_gpu_cannot_multiply_is_refused(points, options, message):
    with pytest.raises(ValueError, match=message):
        kp.Gram(points, backend="cuda", **options)
    with pytest.raises(ValueError, match=message):
        kp.KernelRegressor(backend="cuda", **options).fit(points, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 10}, "fits the exact model"),
        ({"centers": X[:5]}, "fits the exact model"),
        ({"solver": "dense"}, 'needs backend="cpu"'),
        ({"cv": LeaveOneOut()}, "folds"),
    ],
    ids=["n_components", "centers", "dense", "LeaveOneOut"],
)
def test_a_fit_that_would_not_use_the_gpu_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        kp.KernelRegressor(backend="cuda", **options).fit(*regression_problem(1100))


def test_one_pass_refuses_a_matrix_on_the_gpu(monkeypatch):
    monkeypatch.setattr("kernelpath._gram.DeviceGram", MagicMock())
    with pytest.raises(ValueError, match='K has backend="cuda"'):
        kp.stochastic_approximation(kp.Gram(X, backend="cuda"), y)


def test_cupy_is_not_imported_until_a_gpu_is_asked_for(tmp_path):
    (tmp_path / "cupy.py").write_text("raise SystemExit('CuPy was imported')")
    script = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        import kernelpath as kp
        print(kp.KernelRegressor(n_iter=2).fit([[0], [1]], [3, 3]).predict([[0]])[0])
    """
    assert float(run_script(script)) == 3


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_every_kernel_compiles_in_both_precisions(tmp_path):
    shape = {"kDegree": 3, "kColumns": 2}
    fused = {**shape, "kFeatures": 2, "kRows": 1, "kUnrolled": 1}
    on_gpu = [name for name in _core.kernel_names if _core.kernel_traits(name, 3, 1).suits_gpu]
    assert len(on_gpu) == len(KERNELS)
    sources = []
    for is_single in (True, False):
        sources.append(source_of("columns.cu", is_single))
        for number, name in enumerate(on_gpu):
            mirrors = (number + is_single) % 2
            sources.append(source_of("entries.cu", is_single, name, kDegree=3))
            sources.append(source_of("stored.cu", is_single, name, **shape))
            sources.append(source_of("fused.cu", is_single, name, kMirrors=mirrors, **fused))
    # Starting nvcc takes longer than a program does, so all of them share one file.
    text = "".join(f"namespace program{i} {{\n{source}}}\n" for i, source in enumerate(sources))
    (tmp_path / "all.cu").write_text(text.replace('extern "C" ', ""))
    command = ["nvcc", "-std=c++17", "-Werror", "all-warnings", "-ptx", "all.cu"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "all.ptx").read_text().count(".entry") == text.count("__global__")


def test_a_mean_beside_its_deviation_is_also_offered_to_the_device(monkeypatch, rng):
    X = rng.standard_normal((30, 2))
    model = kp.KernelRegressor().fit(X, X[:, 0]).set_params(backend="cuda")
    monkeypatch.setattr("kernelpath._models.expansions.can_serve", asked := MagicMock())
    asked.return_value = False
    model.predict(X, return_std=True)
    asked.assert_called_once()
