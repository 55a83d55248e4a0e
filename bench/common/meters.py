"""Time and memory, as read inside the measured process."""

import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def best_seconds(action: Callable[[], object], budget: float = 0.5) -> float:
    """The fastest of the runs that start within `budget` seconds."""
    times = [seconds(action)]
    while sum(times) < budget:
        times.append(seconds(action))
    return min(times)


def peak_megabytes() -> float:
    """This process's largest resident size so far."""
    status = Path("/proc/self/status")
    words = status.read_text().split() if status.exists() else []
    # On Linux, getrusage would start from the parent's peak.
    if "VmHWM:" in words:
        return int(words[words.index("VmHWM:") + 1]) * 1024 / 1e6
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
