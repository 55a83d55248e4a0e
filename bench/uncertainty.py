"""Deviations, adaptive intervals and probabilities, against exact answers and their peers.

The tables are those of bench/tables.py, and lipophilicity.npz has Morgan fingerprints (radius 2,
2,048 bits) and logD from MoleculeNet. Prints Markdown.
"""

from argparse import Namespace
from typing import Any

import numpy as np

from common import data
from common.command import Section, make_parser, run_sections
from common.meters import best_seconds, seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell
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
    "probabilities": probabilities,
}

if __name__ == "__main__":
    run_sections(make_parser(__doc__, needs_data=True), SECTIONS, rounds=1)
