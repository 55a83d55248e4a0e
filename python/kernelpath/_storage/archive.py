"""An uncompressed zip of one JSON document and numbered .npy arrays."""

import io
import json
import os
import zipfile
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from .._typing import AnyArray
from .values import array_from_bytes

_DOCUMENT = "model.json"
_ENCRYPTED = 0x1


def _array_name(index: int) -> str:
    return f"arrays/{index}.npy"


def write_archive(file: BinaryIO, document: dict[str, Any], arrays: Sequence[AnyArray]) -> None:
    # A ZipInfo's date is fixed, so that equal models give equal files.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for index, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(_array_name(index)), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


class ArchiveReader:
    """Allocates only in proportion to the file's real size. Reading checks each member's CRC."""

    def __init__(self, file: BinaryIO) -> None:
        size = file.seek(0, os.SEEK_END)
        self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        if any(m.compress_type != zipfile.ZIP_STORED or m.flag_bits & _ENCRYPTED for m in members):
            raise ValueError("it has compressed or encrypted members")
        claimed = sum(max(member.file_size, member.compress_size) for member in members)
        if claimed > size:
            raise ValueError(f"it claims to hold {claimed} bytes, but has only {size}")

    def document(self) -> Any:
        return json.loads(self._zip.read(_DOCUMENT))

    def arrays(self) -> list[AnyArray]:
        return [self._array(_array_name(index)) for index in range(len(self._zip.infolist()) - 1)]

    def _array(self, name: str) -> AnyArray:
        data = self._zip.read(name)
        stream = io.BytesIO(data)
        if np.lib.format.read_magic(stream) != (1, 0):
            raise ValueError(f"{name} is not in version 1.0 of the .npy format")
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
        if fortran_order:
            raise ValueError(f"{name} is not in C order")
        return array_from_bytes(dtype, shape, memoryview(data)[stream.tell() :])
