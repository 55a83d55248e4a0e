"""The memory and processors that this process may use, control groups included."""

import math
from collections.abc import Iterator
from pathlib import Path

import psutil

# A solver may take this share of the free memory without being asked to.
MEMORY_SHARE = 0.5
# Fewer bytes are not worth asking about.
UNCHECKED_BYTES = 1e8

_PROC = Path("/proc")
_CGROUP = Path("/sys/fs/cgroup")

# For cgroup v2 and v1: the limits, the usage, and the parts of it that the kernel frees on demand.
# Past memory.high a process is throttled almost to a halt. The totals "file" and "cache" would
# include shared memory, which cannot be freed.
_MEMORY_FILES = (
    (
        ("memory.max", "memory.high"),
        "memory.current",
        ("active_file", "inactive_file", "slab_reclaimable"),
    ),
    (
        ("memory.limit_in_bytes",),
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
)


def _read(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _field(path: Path, key: str) -> int | None:
    words = _read(path)
    return int(words[words.index(key) + 1]) if key in words else None


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield this process's group and its ancestors, in cgroup v1 and v2: each can set a limit."""
    for line in _read(_PROC / "self/cgroup"):
        _, _, rest = line.partition(":")
        controllers, _, path = rest.partition(":")
        if controllers and controller not in controllers.split(","):
            continue
        root = _CGROUP / controller if controllers else _CGROUP
        parts = Path(path).parts[1:]
        for depth in range(len(parts) + 1):
            yield root.joinpath(*parts[:depth])


def _memory_headrooms() -> Iterator[int]:
    yield psutil.virtual_memory().available

    for group in _control_groups("memory"):
        for limit_files, usage_file, cache_keys in _MEMORY_FILES:
            words = [word for name in limit_files for word in _read(group / name)]
            if limits := [int(word) for word in words if word.isdigit()]:
                usage = int((_read(group / usage_file) or ["0"])[0])
                reclaimable = sum(_field(group / "memory.stat", key) or 0 for key in cache_keys)
                yield min(limits) - max(usage - reclaimable, 0)

    if not psutil.LINUX:
        return
    process = psutil.Process()
    for kind, key in ((psutil.RLIMIT_AS, "VmSize:"), (psutil.RLIMIT_DATA, "VmData:")):
        soft_limit = process.rlimit(kind)[0]
        if soft_limit != psutil.RLIM_INFINITY:
            yield soft_limit - 1024 * (_field(_PROC / "self/status", key) or 0)


def available_memory() -> int:
    """Bytes that can still be allocated, under the tightest limit."""
    return max(min(_memory_headrooms()), 0)


def cpu_quota() -> int | None:
    """The control groups' CPU quota, rounded up to whole processors."""
    quotas = []
    for group in _control_groups("cpu"):
        words = _read(group / "cpu.max") or (
            _read(group / "cpu.cfs_quota_us") + _read(group / "cpu.cfs_period_us")
        )
        if len(words) == 2 and words[0].isdigit():
            quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas, default=None)


def require_memory(size: float, purpose: str, remedy: str) -> None:
    """Refuse work that needs more bytes than are free, before it allocates them."""
    if size > (free := available_memory()):
        raise MemoryError(
            f"{purpose} needs {size / 1e9:.3g} GB, but only {free / 1e9:.3g} GB of memory is "
            f"available: {remedy}"
        )
