"""The options and the heading that every benchmark has."""

import argparse
import platform
from collections.abc import Callable, Mapping
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from . import data
from .runner import Runner

Section = Callable[[Runner, argparse.Namespace], None]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _data_folder(text: str) -> str:
    if not any(Path(text).glob("*.npz")):
        raise argparse.ArgumentTypeError(
            f"{text} holds no .npz file; `python bench/fetch.py {text}` downloads them"
        )
    return text


def make_parser(description: str | None, *, needs_data: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        epilog=data.SOURCES if needs_data else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    if needs_data:
        parser.add_argument("data", type=_data_folder, help="the data folder (see below)")
        parser.add_argument("--n", type=positive, help="training rows, in place of the usual")
    return parser


def run_sections(
    parser: argparse.ArgumentParser, sections: Mapping[str, Section], rounds: int
) -> None:
    """Add the shared options, read the command line and run the sections that it picks."""
    names = list(sections)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="sections to run")
    parser.add_argument("--rounds", type=positive, default=rounds, help="default: %(default)s")
    parser.add_argument("--threads", type=positive, default=2, help="for all; default: %(default)s")
    options = parser.parse_args()
    print(f"{_processor()}, {options.threads} threads, best of {options.rounds} rounds.")
    print(f"Python {platform.python_version()}, {', '.join(_versions())}.")
    for name in options.only:
        sections[name](Runner(options.threads, options.rounds), options)


def _processor() -> str:
    description = Path("/proc/cpuinfo")
    for line in description.read_text().splitlines() if description.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def _versions() -> list[str]:
    found = []
    for name in ("kernelpath", "numpy", "scipy", "scikit-learn", "himalaya", "pykeops"):
        try:
            found.append(f"{name} {version(name)}")
        except PackageNotFoundError:
            found.append(f"no {name}")
    return found
