"""An exact, cross-validated classifier on all 60,000 images of Fashion-MNIST, in float32.

The folder holds the four gzipped IDX files (Xiao, Rasul and Vollgraf 2017, MIT licence), as in
Debian's dataset-fashion-mnist. It needs about 10 GB of memory to cache the matrix. Prints Markdown.
"""

import gzip
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from common.command import make_parser, run_sections
from common.meters import seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell


def _read(folder: str, part: str) -> tuple[Any, Any]:
    def values(name: str, header: int) -> Any:
        content = gzip.decompress((Path(folder) / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    return values("images-idx3", 16).reshape(-1, 784) / np.float32(255), values("labels-idx1", 8)


def classify(folder: str) -> Result:
    import kernelpath as kp

    model = kp.KernelClassifier()
    time = seconds(partial(model.fit, *_read(folder, "train")))
    error = 1 - model.score(*_read(folder, "t10k"))
    return {"seconds": time, "error": error, "products": int(model.n_products_)}


def report(runner: Runner, options: Namespace) -> None:
    with Table(
        "Fashion-MNIST",
        "`KernelClassifier()` on pixels / 255, with the standard 10,000 test images.",
        *("time (s)", "products", "peak (MB)", "test error (%)"),
    ) as table:
        results = runner.alternate({"kernelpath": Job(classify, folder=options.folder)})
        (ours,) = results.values()
        table.row(
            *(cell(ours, "seconds", ".0f"), cell(ours, "products"), cell(ours, "peak", ",.0f")),
            cell(ours, "error", ".2f", 100),
            results=results,
        )


if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=False)
    parser.add_argument("folder", help="such as /usr/share/datasets/fashion-mnist")
    run_sections(parser, {"fit": report}, rounds=1)
