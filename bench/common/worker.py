"""Runs one measurement: `python -m common.worker FILE FUNCTION JSON_ARGUMENTS OUTPUT`."""

import json
import runpy
import sys
import warnings
from pathlib import Path

from .meters import peak_megabytes


def main(file: str, function: str, arguments: str, output: str) -> None:
    measurement = runpy.run_path(file)[function]
    with warnings.catch_warnings(record=True) as caught:
        result = measurement(**json.loads(arguments))
    messages = sorted({f"{item.category.__name__}: {item.message}" for item in caught})
    Path(output).write_text(json.dumps({**result, "peak": peak_megabytes(), "warnings": messages}))


if __name__ == "__main__":
    main(*sys.argv[1:])
