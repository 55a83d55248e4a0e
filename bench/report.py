"""Measure the tables of docs/benchmarks.md, and print them as they stand there.

With --write, each replaces the table that follows its mark in that page. The peers are those of the
"bench" extra. The whole run takes about half an hour of two cores, and 11 GB of memory.
"""

import io
import re
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import business
import cluster
import headlines
import sketches
import solvers
import tables
import uncertainty
from common.command import Section, make_parser, run_sections
from common.runner import Runner

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"

TABLES: dict[str, Section] = {
    "ridge": headlines.against_ridge,
    "grid": headlines.against_grid,
    "classes": headlines.against_svc,
    "targets": solvers.linear,
    "table_regression": business.SECTIONS["regression"],
    "table_classes": business.SECTIONS["classes"],
    "forecasts": business.forecasts,
    "large": tables.large,
    "growth": tables.growth,
    "sketch": sketches.speed,
    "cluster": cluster.sketched,
    "streams": headlines.running_errors,
    "intervals": uncertainty.intervals,
    "probabilities": uncertainty.probabilities,
    "optimisation": partial(
        uncertainty.optimisation, models=("learned widths", "Gaussian process")
    ),
    "oracle": headlines.best_models,
}


def with_table(page: str, name: str, table: str) -> str:
    mark = f"<!-- report: {name} -->\n\n"
    changed, count = re.subn(rf"{mark}(\|.*\n)*\n*", lambda _: f"{mark}{table}\n", page)
    if count != 1:
        raise ValueError(f"the page must have one mark {mark.strip()}, but has {count}")
    return changed


def reported(name: str, runner: Runner, options: Namespace) -> None:
    with redirect_stdout(io.StringIO()) as printed:
        TABLES[name](runner, options)
    print(text := printed.getvalue(), end="", flush=True)
    if " failed: " in text:
        sys.exit(f"A measurement of {name} failed, so the page keeps its old table.")
    if options.write:
        table = "".join(re.findall(r"^\|.*\n", text, re.MULTILINE))
        PAGE.write_text(with_table(PAGE.read_text("utf-8"), name, table), "utf-8")


if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=True)
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    large = [own[0] for own in tables.LARGE]
    parser.set_defaults(peers=business.PEERS, python=None, tables=large, m=2000)
    run_sections(parser, {name: partial(reported, name) for name in TABLES}, rounds=1)
