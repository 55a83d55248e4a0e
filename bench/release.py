"""The choices and times of this checkout on real data, alone or against another release.

To compare, install that release in its own environment, and pass its interpreter as --python.
Every model has gamma = 1 / d. Prints Markdown.
"""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from common import data
from common.command import Section, make_parser, run_sections
from common.meters import best_seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, ratio
from solvers import fit_targets

CLASSES = ("letter", "mnist10k")
REGRESSIONS = ("pumadyn8nh", "kin8nm", "california", "protein", "kin40k")
SOLVERS, SOLVER_ROWS, DENSE_ROWS = ("auto", "dense", "krylov", "subspace"), (400, 1500, 3000), 1500

Case = tuple[str, int | None, dict[str, Any]]  # the data, its rows if not the usual, the arguments


def fit(folder: str, dataset: str, n: int, arguments: dict[str, Any]) -> Result:
    import kernelpath as kp

    X, y, X_test, y_test = data.load(folder, dataset, n)
    kind = kp.KernelClassifier if dataset in CLASSES else kp.KernelRegressor
    model: Any = kind(**{"gamma": 1 / X.shape[1], **arguments})
    time, path = best_seconds(partial(model.fit, X, y), budget=2), model.path_
    errors = path.criterion if path.validation_error is None else path.validation_error
    predicted = model.predict(X_test)
    return {
        "seconds": time,
        "solver": model.solver_,
        "products": int(model.n_products_),
        "choice": f"{model.method_} {model.alpha_ or model.n_iter_:.3g}",
        "judged": None if errors is None else float(errors[path.best_index]),
        "test": (predicted != y_test).mean()
        if dataset in CLASSES
        else data.rmse(predicted, y_test),
    }


def _beside_release(
    runner: Runner, options: Namespace, job: Callable[..., Job]
) -> dict[str, Result]:
    theirs = {"other": job(python=options.python)} if options.python else {}
    return runner.alternate({**theirs, "this": job()})


def _caption(options: Namespace) -> str:
    pairs = "Pairs are the other release, and then this checkout."
    return pairs if options.python else "One release."


def compare(runner: Runner, options: Namespace, title: str, cases: list[Case]) -> None:
    with Table(
        title,
        _caption(options),
        *("data", "n", "arguments", "choice", "products", "time (s)", "times faster", "peak (MB)"),
        *("validation error ratio", "test error ratio"),
    ) as table:
        for dataset, rows, arguments in cases:
            n = options.n or rows or data.TRAINING_ROWS[dataset]
            job = partial(Job, fit, folder=options.data, dataset=dataset, n=n, arguments=arguments)
            results = _beside_release(runner, options, job)
            other, this, both = results.get("other", {}), results["this"], results.values()
            table.row(
                *(dataset, f"{n:,}", ", ".join(f"{k}={v}" for k, v in arguments.items())),
                " / ".join(result.get("choice", "failed") for result in both),
                " / ".join(cell(result, "products") for result in both),
                " / ".join(cell(result, "seconds", ".3g") for result in both),
                ratio(other, this),
                " / ".join(cell(result, "peak", ",.0f") for result in both),
                *(ratio(this, other, key, spec=".4f") for key in ("judged", "test")),
                results=results,
            )


def solvers(runner: Runner, options: Namespace) -> None:
    with Table(
        "The choice of solver",
        f"Seconds for the default search. The dense solver runs on up to {DENSE_ROWS:,} rows.",
        *("data", "n", *SOLVERS, "auto ran", "auto over the best"),
    ) as table:
        for dataset in (*REGRESSIONS, *CLASSES):
            for n in [options.n] if options.n else (*SOLVER_ROWS, data.TRAINING_ROWS[dataset]):
                job = partial(Job, fit, folder=options.data, dataset=dataset, n=n)
                names = [name for name in SOLVERS if name != "dense" or n <= DENSE_ROWS]
                results = runner.alternate({s: job(arguments={"solver": s}) for s in names})
                auto, *named = results.values()
                best = min(named, key=lambda result: result.get("seconds", float("inf")))
                times = (cell(results.get(name, {}), "seconds", ".3g") for name in SOLVERS)
                table.row(
                    dataset,
                    f"{n:,}",
                    *times,
                    auto.get("solver"),
                    ratio(auto, best),
                    results=results,
                )


def targets(runner: Runner, options: Namespace) -> None:
    n, count = options.n or 1200, 200
    job = partial(Job, fit_targets, n=n, k=count, solver="auto")
    results = _beside_release(runner, options, job)
    with Table(
        f"{count} generated targets",
        _caption(options),
        "n",
        "time (s)",
        "times faster",
        "peak (MB)",
    ) as table:
        table.row(
            f"{n:,}",
            " / ".join(cell(result, "seconds", ".3g") for result in results.values()),
            ratio(results.get("other", {}), results["this"]),
            " / ".join(cell(result, "peak", ",.0f") for result in results.values()),
            results=results,
        )


def _section(title: str, *cases: Case) -> Section:
    return partial(compare, title=title, cases=list(cases))


SECTIONS: dict[str, Section] = {
    "default": _section("The default fit", *((name, None, {}) for name in REGRESSIONS)),
    "small": _section(
        "Few rows", *((name, n, {}) for n in (500, 2000) for name in REGRESSIONS[1:])
    ),
    "large": _section(
        "Many rows",
        ("protein", 40_000, {}),
        ("protein", 30_000, {"kernel": "matern12"}),
        ("kin40k", 20_480, {"n_components": 5000}),
        ("protein", 40_000, {"solver": "krylov"}),
        ("letter", None, {}),
    ),
    "others": _section(
        "Other routes",
        ("letter", 4000, {}),
        ("mnist10k", 4000, {}),
        ("kin8nm", 3000, {"n_iter": "gcv"}),
        ("kin8nm", 3000, {"n_iter": "discrepancy"}),
        ("kin8nm", 3000, {"alpha": 0.03}),
        ("kin8nm", 3000, {"solver": "direct"}),
        ("kin8nm", 2000, {"loss": "huber"}),
        ("california", 3000, {"gamma": "cv"}),
        ("flights", 100_000, {"n_components": 1000}),
    ),
    "targets": targets,
    "solvers": solvers,
}

if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=True)
    parser.add_argument("--python", help="the other release's interpreter")
    run_sections(parser, SECTIONS, rounds=2)
