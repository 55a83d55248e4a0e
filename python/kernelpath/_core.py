"""Loads the build of the compiled core that suits this processor, and takes on its names."""

import importlib
import importlib.util
import os

from . import _system

_supported = importlib.import_module("._processor", __package__).sets.split()
usable_instruction_sets = [
    name for name in _supported if importlib.util.find_spec(f"._core_{name}", __package__)
]
if not usable_instruction_sets:
    raise ImportError(
        f"this kernelpath was built for another processor than one with {_supported[-1]}: "
        "install it again on this machine"
    )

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
