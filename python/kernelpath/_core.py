"""Loads the build of the compiled core that suits this processor, and takes on its names."""

import importlib
import importlib.util
import os

import threadpoolctl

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


class _OwnThreads(threadpoolctl.LibController):
    """Shows threadpoolctl the threads of a build without OpenMP, in OpenMP's place."""

    user_api, internal_api = "openmp", "kernelpath"
    filename_prefixes, check_symbols = (f"_core_{_chosen}",), (f"PyInit__core_{_chosen}",)
    get_num_threads = staticmethod(_module.wanted_threads)
    set_num_threads = staticmethod(_module.set_wanted_threads)

    def get_version(self) -> None:
        """The package has the version."""


if not _module.has_openmp:
    threadpoolctl.register(_OwnThreads)

# The count of processors does not allow for a quota. A user's own setting stands.
_quota = _system.cpu_quota()
if _quota is not None and "OMP_NUM_THREADS" not in os.environ:
    _module.set_thread_cap(_quota)
