"""Reproduce the results of Pagliana and Rosasco (2019) and of Dieuleveut's slides (2017).

Prints measured beside predicted values, and draws the figures of docs/reproduction.md. Three
experiments are also run on kp.reference, and the largest difference is printed.
Needs the "plot" extra. Only Figure 2 ("pumadyn") and "against_ridge" need data.
"""

import time
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from common import data
from common.command import make_parser
from experiments import (
    against_ridge,
    classical,
    exponents,
    markov_chain,
    pumadyn,
    qualification,
    saturation,
    simulation,
    splines,
)


def main() -> None:
    experiments: dict[str, Callable[[Path], None]] = {
        "simulation": simulation.report,
        "pumadyn": lambda figures: pumadyn.report(figures, options.data),
        "against_ridge": lambda _: against_ridge.report(options.data),
        "exponents": exponents.report,
        "qualification": qualification.report,
        "saturation": saturation.report,
        "splines": splines.report,
        "markov_chain": markov_chain.report,
        "classical": classical.report,
    }
    names = list(experiments)
    figures = Path(__file__).resolve().parents[1] / "docs" / "figures"
    parser = make_parser(__doc__, needs_data=False)
    parser.epilog = data.SOURCES
    parser.add_argument("data", nargs="?", type=Path, help="the data folder (see below)")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--output", type=Path, default=figures, help="default: docs/figures")
    options = parser.parse_args()
    if options.data is not None and not options.data.is_dir():
        parser.error(f"argument data: {options.data} is not a folder")
    try:
        options.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"argument --output: {error}")

    start = time.perf_counter()
    # NumPy's matrices here are small, and its threads would spin against the core's.
    with threadpool_limits(1, user_api="blas"):
        for name in options.only:
            experiments[name](options.output)
    print(f"\nTook {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
