"""The tables of bench/report.py that sum up longer ones of the other benchmarks."""

from argparse import Namespace
from functools import partial

import estimators
import fits
import streams
from common import data
from common.runner import Job, Result, Runner
from common.table import Table, cell, ratio


def _both(results: dict[str, Result], key: str, spec: str, scale: float = 1) -> str:
    return " / ".join(cell(result, key, spec, scale) for result in results.values())


def against_ridge(runner: Runner, options: Namespace) -> None:
    with Table(
        "Against one KernelRidge fit",
        "Pairs are our default search, and KernelRidge with a tuned alpha.",
        *("data", "n", "time (s)", "times faster", "peak (MB)", "test RMSE"),
        "times faster with the same alpha",
    ) as table:
        for name in fits.KNOWN_ALPHA:
            n = options.n or data.TRAINING_ROWS[name]
            job = partial(Job, fits.fit, folder=options.data, dataset=name, n=n, dtype="float64")
            found = runner.alternate(
                {m: job(model=m) for m in ("kernelpath", "KernelRidge", "given")}
            )
            pair, peer = {m: found[m] for m in ("kernelpath", "KernelRidge")}, found["KernelRidge"]
            table.row(
                *(name, f"{n:,}", _both(pair, "seconds", ".2f")),
                ratio(peer, found["kernelpath"], spec=".1f"),
                *(_both(pair, "peak", ",.0f"), _both(pair, "rmse", ".4f")),
                ratio(peer, found["given"], spec=".1f"),
                results=found,
            )


def against_grid(runner: Runner, options: Namespace) -> None:
    n = options.n or fits.GRID_ROWS[-1]
    with Table(
        "Against a grid search",
        f"n = {n:,}. Pairs are our default search, and GridSearchCV over KernelRidge.",
        *("data", "time (s)", "times faster", "test RMSE"),
    ) as table:
        for name in fits.KNOWN_ALPHA:
            job = partial(Job, fits.fit, folder=options.data, dataset=name, n=n, dtype="float64")
            found = runner.alternate({m: job(model=m) for m in ("kernelpath", "GridSearchCV")})
            faster = ratio(found["GridSearchCV"], found["kernelpath"], spec=".0f")
            times, errors = _both(found, "seconds", ".2f"), _both(found, "rmse", ".4f")
            table.row(name, times, faster, errors, results=found)


def against_svc(runner: Runner, options: Namespace) -> None:
    with Table(
        "Against a tuned SVC",
        "Pairs are KernelClassifier, and a search over SVC's C.",
        *("data", "n", "time (s)", "test error (%)", "peak (MB)"),
    ) as table:
        for name in ("letter", "mnist10k"):
            n = options.n or data.TRAINING_ROWS[name]
            job = partial(Job, folder=options.data, dataset=name, n=n)
            peer = job(estimators.svc_search, threads=runner.threads)
            found = runner.alternate({"ours": job(estimators.our_classifier), "SVC": peer})
            cells = _both(found, "seconds", ".1f"), _both(found, "error", ".2f", 100)
            table.row(name, f"{n:,}", *cells, _both(found, "peak", ",.0f"), results=found)


def running_errors(runner: Runner, options: Namespace) -> None:
    shown = {"default": "error"} | {label: label for label in streams.OPTIONS}
    peer = "step tuned, default alpha"
    caption = "The mean squared error of predicting each row before learning it."
    with Table("Streams", caption, "data", *shown, "SGDRegressor") as table:
        for name in ("bike", "bike, shuffled", "santafe"):
            job = partial(Job, folder=options.data, name=name, n=options.n)
            ours = runner.once(job(streams.our_errors))
            theirs = runner.once(job(streams.peer_error, alphas=streams.PEER_ALPHAS[peer]))
            cells = [
                *(cell(ours, key, ".4f") for key in shown.values()),
                cell(theirs, "error", ".4f"),
            ]
            table.row(name, *cells, results={"ours": ours, "SGDRegressor": theirs})


def searched(count: int) -> Result:
    from oracle import tallied

    return dict(tallied(range(count), "auto"))


def best_models(runner: Runner, options: Namespace) -> None:
    count, kinds = options.n or 300, ("within 2%", "over 10% without a warning", "with a warning")
    with Table("Awkward problems", "Of bench/oracle.py.", "searches", *kinds) as table:
        found = runner.once(Job(searched, count=count))
        table.row(count, *(cell(found, kind) for kind in kinds), results={"ours": found})
