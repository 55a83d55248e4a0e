"""Classification against a tuned SVC, the Huber loss under outliers, and Tanimoto's kernel.

Prints Markdown.
"""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

from common import data
from common.command import Section, make_parser, run_sections
from common.meters import best_seconds, seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, ratio
from table_jobs import load_table

C_VALUES = (1, 3, 10, 30, 100)
OUTLIER_SHARE, OUTLIER_SIZE = 0.05, 10.0


def _classify(model: Any, split: data.Split) -> Result:
    time = seconds(partial(model.fit, split.X, split.y))
    return {"seconds": time, "error": float(np.mean(model.predict(split.X_test) != split.y_test))}


def _gamma(dataset: str, split: data.Split) -> float:
    """1 / d for standardised features, and SVC's "scale" for pixels."""
    return float(1 / (split.X.shape[1] * (split.X.var() if dataset == "mnist10k" else 1)))


def our_classifier(folder: str, dataset: str, n: int) -> Result:
    import kernelpath as kp

    split = data.load(folder, dataset, n)
    model = kp.KernelClassifier(gamma=_gamma(dataset, split))
    return {**_classify(model, split), "products": int(model.n_products_)}


def svc_search(folder: str, dataset: str, n: int, threads: int) -> Result:
    from joblib import parallel_backend
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    split = data.load(folder, dataset, n)
    svc = SVC(gamma=_gamma(dataset, split), cache_size=1_000)
    search = GridSearchCV(svc, {"C": C_VALUES}, cv=5, n_jobs=threads)
    # libsvm releases the GIL, and with threads the peak covers every worker.
    with parallel_backend("threading"):
        return {**_classify(search, split), "C": search.best_params_["C"]}


def fit_with_outliers(folder: str, n: int, loss: str, share: float) -> Result:
    import kernelpath as kp

    X, y, X_test, y_test = data.load(folder, "kin8nm", n)
    rng = np.random.default_rng(0)
    moved = rng.choice(n, round(share * n), replace=False)
    y[moved] += OUTLIER_SIZE * y.std() * rng.choice([-1, 1], len(moved))
    model = kp.KernelRegressor(gamma=1 / X.shape[1], loss=loss)
    time = seconds(partial(model.fit, X, y))
    error = data.rmse(model.predict(X_test), y_test)
    return {"seconds": time, "products": int(model.n_products_), "rmse": error}


def classification(runner: Runner, options: Namespace, dataset: str) -> None:
    n = options.n or data.TRAINING_ROWS[dataset]
    problem = {"folder": options.data, "dataset": dataset, "n": n}
    with Table(
        f"Classification of {dataset}",
        f"n = {n:,}, the same gamma for both. SVC has a 1 GB cache and a 5-fold search over C in "
        f"{C_VALUES}, with n_jobs={runner.threads}.",
        *("model", "test error (%)", "time (s)", "times faster", "peak (MB)", "products", "C"),
    ) as table:
        results = runner.alternate(
            {
                "SVC search": Job(svc_search, threads=runner.threads, **problem),
                "KernelClassifier": Job(our_classifier, **problem),
            }
        )
        for name, result in results.items():
            table.row(
                *(name, cell(result, "error", ".2f", 100), cell(result, "seconds", ".1f")),
                *(ratio(results["SVC search"], result), cell(result, "peak", ",.0f")),
                *(cell(result, "products"), cell(result, "C")),
                results={dataset: result},
            )


def huber(runner: Runner, options: Namespace) -> None:
    n = options.n or data.TRAINING_ROWS["kin8nm"]
    job = partial(Job, fit_with_outliers, folder=options.data, n=n)
    with Table(
        "Huber against the squared loss",
        f"kin8nm, n = {n:,}. Outliers are training targets moved by +-{OUTLIER_SIZE:g} standard "
        "deviations; the test targets are untouched.",
        *("loss", "outliers", "test RMSE", "ratio to squared", "time (s)", "products"),
    ) as table:
        results = runner.alternate(
            {loss: job(loss=loss, share=OUTLIER_SHARE) for loss in ("squared", "huber")}
        )
        rows = [(loss, OUTLIER_SHARE, result) for loss, result in results.items()]
        rows.append(("squared", 0, runner.once(job(loss="squared", share=0))))
        for loss, share, result in rows:
            table.row(
                *(loss, f"{share:.0%}", cell(result, "rmse", ".4f")),
                ratio(result, results["squared"], "rmse", spec=".3f"),
                *(cell(result, "seconds", ".1f"), cell(result, "products")),
                results={"KernelRegressor": result},
            )


def timed_tanimoto(folder: str, n: int | None, built_in: bool, is_sparse: bool = False) -> Result:
    from scipy import sparse

    import kernelpath as kp

    def in_numpy(A: Any, B: Any) -> Any:
        shared = A @ B.T
        return shared / (A.sum(axis=1)[:, None] + B.sum(axis=1) - shared)

    X, y, X_test, _ = load_table(folder, "lipophilicity", n)
    form = sparse.csr_array if is_sparse else np.ascontiguousarray
    X, X_test = form(np.asarray(X, float)), form(np.asarray(X_test, float))
    kernel = "tanimoto" if built_in else in_numpy
    model = kp.KernelRegressor(kernel=kernel)
    return {
        "product": best_seconds(lambda: kp.Gram(X, kernel=kernel, storage="free") @ y, 2),
        "seconds": best_seconds(lambda: model.fit(X, y), 2),
        "predict": best_seconds(lambda: model.predict(X_test), 1),
    }


def tanimoto(runner: Runner, options: Namespace) -> None:
    given = {"folder": options.data, "n": options.n}
    results = runner.alternate(
        {
            "NumPy callable": Job(timed_tanimoto, **given, built_in=False),
            "built in": Job(timed_tanimoto, **given, built_in=True),
            "built in, sparse": Job(timed_tanimoto, **given, built_in=True, is_sparse=True),
        }
    )
    caption, keys = (
        "Seconds, and times faster than the callable.",
        ("product", "seconds", "predict"),
    )
    with Table("Tanimoto on lipophilicity", caption, "kernel", "K v", "fit", "predict") as table:
        for name, own in results.items():
            faster = (ratio(results["NumPy callable"], own, key, spec=".1f") for key in keys)
            cells = (f"{cell(own, key, '.3f')}, {x}" for key, x in zip(keys, faster, strict=True))
            table.row(name, *cells, results={name: own})


SECTIONS: dict[str, Section] = {
    "letter": partial(classification, dataset="letter"),
    "mnist10k": partial(classification, dataset="mnist10k"),
    "huber": huber,
    "tanimoto": tanimoto,
}

if __name__ == "__main__":
    run_sections(make_parser(__doc__, needs_data=True), SECTIONS, rounds=1)
