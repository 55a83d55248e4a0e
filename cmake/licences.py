"""Writes the licences of what is compiled into the wheel to a folder: `licences.py EIGEN FOLDER`.

Eigen's package has no licence files. The MPL and the Apache licence are standard texts, so they
come from two build tools that are under them. Eigen's headers give their own notices.
"""

import re
import sys
from importlib.metadata import files
from pathlib import Path


def licence_of(package: str, phrase: str) -> str:
    for file in files(package) or ():
        if file.name.startswith("LICENSE") and phrase in (text := file.read_text("utf-8")):
            return text
    raise SystemExit(f"{package} has no licence file that says {phrase!r}")


def notices_in(eigen: Path) -> str:
    """The opening comments of the headers that have terms of their own."""
    notices = []
    for name in ("BFloat16.h", "Half.h"):
        text = (eigen / "Eigen/src/Core/arch/Default" / name).read_text("utf-8")
        notices.append(f"{name}\n\n{re.split(r'(?m)^#', text)[0].strip()}\n")
    return "\n\n".join(notices)


def main(eigen: Path, folder: Path) -> None:
    end = "END OF TERMS AND CONDITIONS"  # what follows it is the package's own
    texts = {
        "Eigen-MPL-2.0.txt": licence_of("pathspec", "Mozilla Public License Version 2.0"),
        "Eigen-Apache-2.0.txt": licence_of("scikit-build-core", end).partition(end)[0] + end + "\n",
        "Eigen-notices.txt": notices_in(eigen),
        "pybind11.txt": licence_of("pybind11", "Redistribution and use"),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
