"""What this installation runs on."""

import platform
from importlib.metadata import version

from . import _core, _system


def show_config() -> None:
    """Print the instruction set, threads, free memory and versions, as for a bug report.

    Examples
    --------
    >>> import kernelpath as kp
    >>> kp.show_config()  # doctest: +ELLIPSIS
         kernelpath: ...
    instruction set: ...
            threads: ...
    """
    usable = ", ".join(_core.usable_instruction_sets)
    rows = {
        "kernelpath": version("kernelpath"),
        "instruction set": f"{_core.instruction_set} (usable here: {usable})",
        "threads": f"{_core.max_threads()} ({'OpenMP' if _core.has_openmp else 'no OpenMP'})",
        "free memory": f"{_system.available_memory() / 1e9:.1f} GB",
        "compiler": _core.compiler,
        "Eigen": _core.eigen_version,
        "platform": f"{platform.system()} {platform.machine()}",
        "Python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in rows.items():
        print(f"{name:>15}: {value}")
