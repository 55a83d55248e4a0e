"""Loads the build of the compiled core that suits this processor, and takes on its names."""

import importlib
import importlib.util
import os

from . import _system

_baseline = importlib.import_module("._core_baseline", __package__)

usable_instruction_sets = [
    name
    for name in _baseline.supported_instruction_sets()
    if importlib.util.find_spec(f"._core_{name}", __package__)
]

_chosen = os.environ.get("KERNELPATH_SIMD") or usable_instruction_sets[-1]
if _chosen not in usable_instruction_sets:
    raise ImportError(
        f"KERNELPATH_SIMD={_chosen!r} is not available here; use one of {usable_instruction_sets}"
    )

_module = importlib.import_module(f"._core_{_chosen}", __package__)
globals().update({key: value for key, value in vars(_module).items() if key[0] != "_"})

# OpenMP counts processors and does not see a quota. A user's own setting stands.
_quota = _system.cpu_quota()
if _quota is not None and "OMP_NUM_THREADS" not in os.environ:
    _module.set_thread_cap(_quota)
