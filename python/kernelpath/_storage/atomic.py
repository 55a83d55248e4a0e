"""Replaces a file in one step, so that a crash leaves the old file or the new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a temporary file, which takes the place of `path` once it is whole and on the disk."""
    target = Path(os.path.realpath(path))  # a link keeps pointing at the model
    if not target.parent.is_dir():
        raise FileNotFoundError(f"the folder of path {os.fspath(path)!r} does not exist")
    if target.exists() and not target.is_file():
        raise ValueError(f"path {os.fspath(path)!r} exists and is not a regular file")
    temporary = target.with_name(f".kernelpath-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
    with suppress(OSError):  # not every file system can sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
