"""Deviations, intervals, optimisation and probabilities, against exact answers and their peers.

The tables are those of bench/tables.py, and lipophilicity.npz has Morgan fingerprints (radius 2,
2,048 bits) and logD from MoleculeNet. Prints Markdown.
"""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from business_jobs import random_split
from common import data
from common.command import Section, make_parser, run_sections
from common.meters import best_seconds, seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell
from few_rows import FUNCTIONS, MODELS, on_few_boreholes, optimised
from table_jobs import as_numbers, load_table
from tables import CLASSES, REGRESSIONS, REGRESSIONS_AS_TEXT

COVERAGE, KINDS = 0.9, ("constant", "adaptive")


def timed_deviations(folder: str, name: str, n: int, kernel: str) -> Result:
    from scipy.linalg import cholesky, solve_triangular

    import kernelpath as kp

    X, y, X_test, y_test = data.load(folder, name, n)
    model, found = kp.KernelRegressor(kernel=kernel, gamma=None), list[Any]()
    fit = seconds(lambda: model.fit(X, y))
    first = seconds(lambda: found.extend(model.predict(X_test, return_std=True)))
    again = seconds(lambda: model.predict(X_test, return_std=True))

    K, alpha = kp.Gram(X, kernel=kernel).toarray(), n / model.effective_time_
    K.flat[:: n + 1] += alpha
    L = cholesky(K.T, lower=True, overwrite_a=True, check_finite=False)
    W = solve_triangular(L, kp.Gram(X_test, X, kernel=kernel).toarray().T, lower=True)
    ratios = found[1] / np.sqrt(1 + alpha - np.square(W).sum(axis=0))
    return {
        "fit": fit,
        "seconds": first,
        "again": again,
        "error": np.quantile(abs(ratios / np.median(ratios) - 1), 0.95),
        "standardised": data.rmse(found[0] / found[1], y_test / found[1]),
    }


def deviations(runner: Runner, options: Namespace) -> None:
    caption = (
        "The error is the 95th percentile of how far ours is from a multiple of the exact one. "
        "Test residuals over a calibrated deviation have an RMS of 1."
    )
    columns = "data", "kernel", "error (%)", "RMS", "fit (s)", "first call (s)", "later calls (s)"
    with Table("Deviations of 4,000 rows", caption, *columns) as table:
        for name in ("california", "protein", "kin40k"):
            for kernel in ("rbf", "matern12"):
                n = options.n or data.TRAINING_ROWS[name]
                job = Job(timed_deviations, folder=options.data, name=name, n=n, kernel=kernel)
                result = runner.alternate({"ours": job})["ours"]
                times = (cell(result, key, ".2f") for key in ("fit", "seconds", "again"))
                errors = cell(result, "error", ".1f", 100), cell(result, "standardised", ".2f")
                table.row(name, kernel, *errors, *times, results={"ours": result})


def judged_intervals(folder: str, name: str, n: int | None) -> Result:
    from sklearn.neighbors import NearestNeighbors

    import kernelpath as kp

    split = load_table(folder, name, n)
    model: Any = kp.AutoKernelRegressor()
    (points, _, new, _), metric = as_numbers(split), "euclidean"
    if name == "lipophilicity":
        model, metric = kp.KernelRegressor(kernel="tanimoto"), "jaccard"
        points, new = np.asarray(split.X) > 0, np.asarray(split.X_test) > 0
    distances = NearestNeighbors(n_neighbors=1, metric=metric).fit(points).kneighbors(new)[0][:, 0]
    result, is_novel = {}, distances >= np.quantile(distances, 0.8)
    model.fit(split.X, split.y)
    for kind in KINDS:
        lower, upper = model.predict_interval(split.X_test, COVERAGE, kind == "adaptive")
        outside = np.maximum(np.maximum(lower - split.y_test, split.y_test - upper), 0)
        result[kind] = np.mean(upper - lower + 2 / (1 - COVERAGE) * outside)
        result[f"{kind} all"] = np.mean(outside == 0)
        result[f"{kind} novel"] = np.mean(outside[is_novel] == 0)
    return result


def intervals(runner: Runner, options: Namespace) -> None:
    caption = (
        "Percentages of test rows, for the constant and the adaptive width. The novel fifth are "
        "the furthest from any training row. The score is Winkler's, over the constant width's."
    )
    scores = []
    with Table("90% intervals", caption, "data", "covered", "of the novel fifth", "score") as table:
        for name in (*REGRESSIONS, *REGRESSIONS_AS_TEXT, "lipophilicity"):
            result = runner.once(Job(judged_intervals, folder=options.data, name=name, n=options.n))
            pairs = (
                ", ".join(cell(result, f"{kind} {rows}", ".1f", 100) for kind in KINDS)
                for rows in ("all", "novel")
            )
            scores.append(result.get("adaptive", np.nan) / result.get("constant", np.nan))
            table.row(name, *pairs, f"{scores[-1]:.2f}", results={"ours": result})
        table.row("mean", "", "", f"{np.mean(scores):.2f}")


def judged_sides(folder: str, name: str, n: int | None, seed: int) -> Result:
    import kernelpath as kp

    split = random_split("kernelpath", folder, name, n, seed, undoes_log=name == "king_county")
    model, y = kp.AutoKernelRegressor().fit(split.X, split.y), split.y_test
    lower, upper = model.predict_interval(split.X_test, COVERAGE)
    outside = np.maximum(np.maximum(lower - y, y - upper), 0)
    score = np.mean(upper - lower + 2 / (1 - COVERAGE) * outside) / split.y.std()
    return {"below": np.mean(y < lower), "above": np.mean(y > upper), "score": score}


def sides(runner: Runner, options: Namespace) -> None:
    caption = "The percentages of test rows below and above it, and its score over y's spread."
    pythons = {"kernelpath": None} | ({"release": options.python} if options.python else {})
    with Table("The 90% interval of skewed amounts", caption, "data", "split", *pythons) as table:
        for name, seed in product(("insurance", "check_times", "king_county"), range(3)):
            job = partial(Job, judged_sides, folder=options.data, name=name, n=options.n, seed=seed)
            found = {key: runner.once(job(python=own)) for key, own in pythons.items()}
            forms = ("below", ".1f", 100), ("above", ".1f", 100), ("score", ".3f", 1)
            cells = (", ".join(cell(own, *form) for form in forms) for own in found.values())
            table.row(name, str(seed), *cells, results=found)


def optimisation(runner: Runner, options: Namespace, models: Sequence[str] = MODELS) -> None:
    caption = "The regret is how far the best run is above the minimum. Five seeds each."
    columns = "function", "model", "median at 40", "median at 80", "worst at 80", "a step (ms)"
    with Table("Expected improvement from 10 to 80 runs", caption, *columns) as table:
        for function in FUNCTIONS:
            jobs = {own: Job(optimised, model=own, name=function, seeds=5) for own in models}
            for model, result in runner.alternate(jobs).items():
                cells = (cell(result, key, ".1e") for key in ("halfway", "last", "worst"))
                step = cell(result, "seconds", ".0f", 1000)
                table.row(function, model, *cells, step, results={model: result})


def few_runs(runner: Runner, options: Namespace) -> None:
    caption = "The mean RMSE of ten seeds over y's spread, and the percentage in a 90% interval."
    with Table("Borehole", caption, "rows", *MODELS) as table:
        for n in (20, 40, 80):
            found = {k: runner.once(Job(on_few_boreholes, model=k, n=n, seeds=10)) for k in MODELS}
            cells = (
                f"{cell(r, 'error', '.4f')}, {cell(r, 'coverage', '.0f', 100)}"
                for r in found.values()
            )
            table.row(str(n), *cells, results=found)


def timed_gaps(n: int, patterns: int) -> Result:
    import kernelpath as kp

    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 8))
    Y = np.sin(X @ rng.normal(0, 0.35, (8, 60))) + 0.3 * rng.normal(size=(n, 60))
    is_known = (rng.random((n, patterns)) > 0.2)[:, np.arange(60) % patterns]
    model = kp.KernelRegressor()
    pairs = [(X[rows], y[rows]) for rows, y in zip(is_known.T, Y.T, strict=True)]
    found: list[Any] = []
    loop = seconds(lambda: found.extend(kp.KernelRegressor().fit(*own) for own in pairs))
    time = seconds(lambda: model.fit(X, np.where(is_known, Y, np.nan)))
    gap = data.rmse(model.predict(X), np.column_stack([own.predict(X) for own in found]))
    return {"seconds": time, "loop": loop, "gap": gap / Y.std()}


def gaps(runner: Runner, options: Namespace) -> None:
    caption = "A fifth of 60 targets' values are NaN. The loop fits each target on its own rows."
    columns = "rows", "patterns of gaps", "one fit (s)", "the loop (s)", "RMS difference"
    with Table("Missing targets", caption, *columns) as table:
        for n, patterns in product((500, 2000), (1, 4, 60)):
            found = runner.alternate({"ours": Job(timed_gaps, n=n, patterns=patterns)})
            cells = (cell(found["ours"], key, ".2f") for key in ("seconds", "loop"))
            table.row(
                str(n), str(patterns), *cells, cell(found["ours"], "gap", ".0e"), results=found
            )


def log_loss_of(
    folder: str, name: str, n: int | None, peer: bool = False, **options: Any
) -> Result:
    """On standardised, one-hot columns. A test row whose class was never seen is left out."""
    X, y, X_test, y_test = as_numbers(load_table(folder, name, n))
    if peer:
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.model_selection import GridSearchCV
        from sklearn.svm import SVC

        search = GridSearchCV(SVC(), {"C": np.logspace(-1, 3, 9)}, n_jobs=-1)
        model = CalibratedClassifierCV(SVC())
        time = seconds(
            lambda: model.set_params(estimator=search.fit(X, y).best_estimator_).fit(X, y)
        )
    else:
        import kernelpath as kp

        model = kp.KernelClassifier(**options)
        time = best_seconds(lambda: model.fit(X, y), 2)
    if not hasattr(model, "predict_proba"):
        return {"seconds": time}
    known = np.isin(y_test, model.classes_)
    chances = model.predict_proba(X_test)[known, np.searchsorted(model.classes_, y_test[known])]
    return {"seconds": time, "loss": -np.log(chances).mean()}


def probabilities(runner: Runner, options: Namespace) -> None:
    models: dict[str, dict[str, Any]] = {
        "default": {},
        "calibrated SVC": {"peer": True},
        "logistic, ridge": {"loss": "logistic"},
        "logistic, Nesterov": {"loss": "logistic", "method": "nesterov"},
    }
    rows = []
    with Table("Probabilities", "Test log loss, and the fit's seconds.", "data", *models) as table:
        for name in CLASSES:
            given = {"folder": options.data, "name": name, "n": options.n}
            results = runner.alternate(
                {k: Job(log_loss_of, **given, **own) for k, own in models.items()}
            )
            rows.append([own.get("loss", np.nan) for own in results.values()])
            cells = (
                f"{cell(r, 'loss', '.3f')}, {cell(r, 'seconds', '.2f')}" for r in results.values()
            )
            table.row(name, *cells, results=results)
        table.row("mean", *(f"{loss:.3f}" for loss in np.mean(rows, axis=0)))


SECTIONS: dict[str, Section] = {
    "deviations": deviations,
    "intervals": intervals,
    "sides": sides,
    "optimisation": optimisation,
    "few_runs": few_runs,
    "gaps": gaps,
    "probabilities": probabilities,
}

if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=True)
    parser.add_argument("--python", help="the interpreter of another release, to compare with")
    run_sections(parser, SECTIONS, rounds=1)
