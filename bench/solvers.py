"""Many targets and many classes against their usual tools, and the solvers against each other.

The data are generated. Needs the "bench" extra. Prints Markdown.
"""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from common.command import Section, make_parser, run_sections
from common.meters import best_seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, ratio

LINEAR_ALPHAS, RBF_ALPHAS = np.logspace(-1, 6, 15), np.logspace(-5, 2, 15)


# Each model imports its own library, so that no other counts towards its peak.
def _ours(**arguments: Any) -> Any:
    from sklearn.model_selection import LeaveOneOut

    import kernelpath as kp

    if arguments.pop("leave_one_out", False):
        arguments["cv"] = LeaveOneOut()
    return kp.KernelRegressor(**arguments)


def _himalaya() -> Any:
    from himalaya.kernel_ridge import KernelRidgeCV

    # Five alphas at a time is faster here than one, or all.
    return KernelRidgeCV(
        LINEAR_ALPHAS, cv=5, fit_intercept=True, solver_params={"n_alphas_batch": 5}, warn=False
    )


def _ridge_cv() -> Any:
    from sklearn.linear_model import RidgeCV

    return RidgeCV(LINEAR_ALPHAS, alpha_per_target=True)


LINEAR_MODELS: dict[str, tuple[Callable[[], Any], str]] = {
    "himalaya": (_himalaya, "himalaya"),
    'method="ridge"': (partial(_ours, kernel="linear", method="ridge"), "himalaya"),
    "default": (partial(_ours, kernel="linear"), "himalaya"),
    "RidgeCV": (_ridge_cv, "RidgeCV"),
    "cv=LeaveOneOut()": (partial(_ours, kernel="linear", leave_one_out=True), "RidgeCV"),
}


def fit_linear(model: str) -> Result:
    """The targets' noise runs from a third of their signal to three times it."""
    rng, (n, d, k) = np.random.default_rng(0), (2000, 1000, 1000)
    X = rng.standard_normal((n + 500, d))
    Y = X @ rng.standard_normal((d, k)) / d**0.5
    Y += rng.standard_normal(Y.shape) * np.geomspace(1 / 3, 3, k)
    estimator = LINEAR_MODELS[model][0]()
    time = best_seconds(partial(estimator.fit, X[:n], Y[:n]), budget=5)
    return {
        "seconds": time,
        "error": np.mean((estimator.predict(X[n:]) - Y[n:]) ** 2 / Y.var(axis=0)),
    }


def fit_classes(model: str) -> Result:
    rng, n = np.random.default_rng(0), 1000
    labels = np.arange(3 * n) % 100
    X = rng.standard_normal((100, 16))[labels] + 0.8 * rng.standard_normal((3 * n, 16))
    estimator: Any
    y: Any
    if model == "kernelpath":
        import kernelpath as kp

        estimator, y = kp.KernelClassifier(), labels[:n]
    else:
        from sklearn.kernel_ridge import KernelRidge
        from sklearn.model_selection import GridSearchCV

        ridge = KernelRidge(kernel="rbf", gamma=1 / (16 * X[:n].var()))
        estimator = GridSearchCV(ridge, {"alpha": RBF_ALPHAS}, scoring="neg_mean_squared_error")
        y = 2 * np.eye(100)[labels[:n]] - 1
    time = best_seconds(partial(estimator.fit, X[:n], y), budget=3)
    values = getattr(estimator, "decision_function", estimator.predict)(X[n:])
    return {"seconds": time, "error": np.mean(values.argmax(axis=1) != labels[n:])}


def fit_targets(n: int, k: int, solver: str) -> Result:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 8))
    Y = np.sin(X @ rng.standard_normal((8, k)) / 2) + 0.3 * rng.standard_normal((n, k))
    estimator = _ours(solver=solver)
    return {"seconds": best_seconds(partial(estimator.fit, X, Y), 1), "solver": estimator.solver_}


def _against_peers(
    title: str, caption: str, results: dict[str, Result], peers: dict[str, str]
) -> None:
    columns = "model", "time (s)", "times faster than its peer", "peak (MB)", "test error"
    with Table(title, caption, *columns) as table:
        for name, result in results.items():
            table.row(
                *(name, cell(result, "seconds", ".3g"), ratio(results[peers[name]], result)),
                *(cell(result, "peak", ",.0f"), cell(result, "error", ".4f")),
                results={name: result},
            )


def linear(runner: Runner, options: Namespace) -> None:
    _against_peers(
        "1,000 targets, each with its own choice",
        "n = 2,000, d = 1,000, the linear kernel. The peers search 15 alphas.",
        runner.alternate({name: Job(fit_linear, model=name) for name in LINEAR_MODELS}),
        {name: peer for name, (_, peer) in LINEAR_MODELS.items()},
    )


def classes(runner: Runner, options: Namespace) -> None:
    names = "GridSearchCV", "kernelpath"
    _against_peers(
        "100 classes on 1,000 rows",
        "The peer searches 15 alphas of KernelRidge on five folds.",
        runner.alternate({name: Job(fit_classes, model=name) for name in names}),
        dict.fromkeys(names, names[0]),
    )


def targets(runner: Runner, options: Namespace) -> None:
    with Table(
        "The cost of more targets",
        "The default fit.",
        "n",
        "targets",
        "solver",
        "time (s)",
        "against a tenth as many",
    ) as table:
        for n in 1000, 3000:
            jobs = {str(k): Job(fit_targets, n=n, k=k, solver="auto") for k in (1, 10, 100, 1000)}
            before: Result = {}
            for k, result in runner.alternate(jobs).items():
                time = cell(result, "seconds", ".3g")
                table.row(
                    n, k, result.get("solver"), time, ratio(result, before), results={k: result}
                )
                before = result


def switch(runner: Runner, options: Namespace) -> None:
    solvers = "dense", "krylov", "auto"
    with Table(
        "The choice of solver",
        "Seconds for the default search.",
        "n",
        "targets",
        *solvers,
        "auto ran",
    ) as table:
        for n, k in (
            (60, 1),
            (150, 1),
            (300, 1),
            (1000, 1),
            (300, 4),
            (1000, 4),
            (1000, 10),
            (2000, 10),
        ):
            results = runner.alternate({s: Job(fit_targets, n=n, k=k, solver=s) for s in solvers})
            times = (cell(result, "seconds", ".3g") for result in results.values())
            table.row(n, k, *times, results["auto"].get("solver"), results=results)


SECTIONS: dict[str, Section] = {
    "linear": linear,
    "classes": classes,
    "targets": targets,
    "switch": switch,
}

if __name__ == "__main__":
    run_sections(make_parser(__doc__, needs_data=False), SECTIONS, rounds=2)
