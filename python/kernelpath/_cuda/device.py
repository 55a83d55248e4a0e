"""CuPy, the GPU and its memory. An error says which of them is missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# A CuPy array. CuPy is optional, so its types cannot be named.
DeviceArray = Any

_INSTALL = 'pip install "kernelpath[cuda]" for CUDA 13, or "kernelpath[cuda12]" for CUDA 12'

# How the runtime, the driver and cuBLAS say that they found no memory outside CuPy's pool.
_NO_MEMORY = ("cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED")


def require_cupy() -> Any:
    """Return the `cupy` module, once it is known to reach a GPU and to compile for it."""
    try:
        import cupy
        import cupy.cublas
    except ImportError as error:
        raise ImportError(
            f'backend="cuda" needs CuPy, which could not be imported ({error}): {_INSTALL}'
        ) from error
    try:
        count, cause = cupy.cuda.runtime.getDeviceCount(), "the driver lists none"
    except RuntimeError as error:
        count, cause = 0, str(error)
    if count == 0:
        raise RuntimeError(
            f'backend="cuda" found CuPy, but no NVIDIA GPU with a driver that suits it ({cause}). '
            'Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use backend="cpu"'
        )
    _require_compiler(cupy)
    return cupy


@cache
def _require_compiler(cupy: Any) -> None:
    try:
        cupy.RawModule(code='extern "C" __global__ void probe() {}').get_function("probe")
    except Exception as error:  # a missing library, a card too old for it, or a full card
        if _is_out_of_memory(error):
            raise MemoryError(
                f'backend="cuda" cannot start, since the GPU\'s memory is full ({error}): end what '
                'else uses it, or use backend="cpu"'
            ) from error
        raise RuntimeError(
            f'backend="cuda" found CuPy and a GPU, but cannot compile for it ({error}): {_INSTALL}'
        ) from error


def is_usable() -> bool:
    try:
        require_cupy()
    except (ImportError, RuntimeError):
        return False
    return True


def free_bytes() -> int:
    """What CuPy can still allocate on the current GPU, counting the idle blocks of its pool."""
    cupy = require_cupy()
    pool = cupy.get_default_memory_pool()
    free = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
    if limit := pool.get_limit():
        free = min(free, max(limit - pool.used_bytes(), 0))
    return int(free)


def release_memory() -> None:
    """Hand the idle blocks of CuPy's pool back to the driver, for other programs to use."""
    require_cupy().get_default_memory_pool().free_all_blocks()


@contextmanager
def device_memory(purpose: str) -> Iterator[None]:
    """A context or a decorator, in which a lack of device memory raises a plain MemoryError."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not _is_out_of_memory(error):
            raise
        raise MemoryError(
            f"{purpose} needs more GPU memory than the {free_bytes() / 1e9:.3g} GB that is left "
            f'({error}): use float32, fewer rows or targets, or backend="cpu"'
        ) from None


def _is_out_of_memory(error: Exception) -> bool:
    from cupy.cuda.memory import OutOfMemoryError

    return isinstance(error, OutOfMemoryError) or str(error).startswith(_NO_MEMORY)
