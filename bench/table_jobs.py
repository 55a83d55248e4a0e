"""The models that bench/tables.py compares, each fitted to the same raw table."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

from common.data import TEST_ROWS, Split, rmse
from common.meters import peak_megabytes, seconds
from common.runner import Result

Fit = Callable[[Any, Any, bool], Any]  # from X, y and whether y is classes, to what can `predict`


def load_table(
    folder: str,
    name: str,
    n: int | None = None,
    noise: int = 0,
    seed: int = 0,
    tests: int = TEST_ROWS,
) -> Split:
    """Raw columns, with text as categories. Classes are integers, and other y standardised."""
    if (path := Path(folder) / f"{name}.npz").exists():
        with np.load(path) as file:
            X, y = pd.DataFrame(file["X"]).add_prefix("x"), file["y"]
        is_classes = name == "mnist10k"
    else:
        X = pd.read_csv(
            Path(folder) / "tables" / f"{name}.csv.gz", keep_default_na=False, na_values=[""]
        )
        is_classes, y = X.columns[-1] == "class", X.pop(X.columns[-1]).to_numpy()
        X.columns = [f"x{j}" for j in range(X.shape[1])]  # LightGBM refuses names with punctuation
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    n = n or min(5000, int(0.7 * len(X)))
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(X))[: n + tests]
    X, y = X.iloc[rows].reset_index(drop=True), y[rows]
    X = X.join(pd.DataFrame(rng.standard_normal((len(X), noise))).add_prefix("noise"))
    y = np.unique(y, return_inverse=True)[1] if is_classes else (y - y[:n].mean()) / y[:n].std()
    return Split(X[:n], y[:n], X[n:], y[n:])


def as_numbers(split: Split) -> Split:
    """With one-hot categories and medians for missing values, standardised by the training rows."""
    table, n = pd.get_dummies(pd.concat([split.X, split.X_test])).astype(float), len(split.y)
    X = np.ascontiguousarray(table.fillna(table[:n].median()).fillna(0))
    spread = X[:n].std(axis=0)
    X = (X - X[:n].mean(axis=0)) / np.where(spread > 0, spread, 1)
    return Split(X[:n], split.y, X[n:], split.y_test)


def borehole(seed: int) -> Split:
    """The flow of water through a borehole (Morris, Mitchell and Ylvisaker 1993), without noise."""
    low = [0.05, 100, 63_070, 990, 63.1, 700, 1120, 9855]
    high = [0.15, 50_000, 115_600, 1110, 116, 820, 1680, 12_045]
    X = np.random.default_rng(seed).uniform(low, high, (200 + TEST_ROWS, 8))
    rw, r, Tu, Hu, Tl, Hl, L, Kw = X.T
    log = np.log(r / rw)
    y = 2 * np.pi * Tu * (Hu - Hl) / (log * (1 + 2 * L * Tu / (log * rw**2 * Kw) + Tu / Tl))
    y = (y - y[:200].mean()) / y[:200].std()
    return Split(X[:200], y[:200], X[200:], y[200:])


def friedman(n: int) -> Split:
    """Ten columns, of which five count, and noise of deviation 1. y is not standardised."""
    X, y = make_friedman1(n + 100_000, noise=1, random_state=0)
    return Split(pd.DataFrame(X[:n]), y[:n], pd.DataFrame(X[n:]), y[n:])


def _auto() -> Fit:
    import kernelpath as kp

    def fit(X: Any, y: Any, is_classes: bool) -> Any:
        return (kp.AutoKernelClassifier if is_classes else kp.AutoKernelRegressor)().fit(X, y)

    return fit


def _plain(**arguments: Any) -> Fit:
    import kernelpath as kp

    def fit(X: Any, y: Any, is_classes: bool) -> Any:
        kind = kp.KernelClassifier if is_classes else kp.KernelRegressor
        return kind(**arguments).fit(X, y)

    return fit


def _histogram_boosting() -> Fit:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    def fit(X: Any, y: Any, is_classes: bool) -> Any:
        kind = HistGradientBoostingClassifier if is_classes else HistGradientBoostingRegressor
        X = X.dropna(axis=1, how="all")
        model = kind(random_state=0).fit(X, y)
        return SimpleNamespace(predict=lambda new: model.predict(new[X.columns]))

    return fit


def _lightgbm() -> Fit:
    import lightgbm

    def fit(X: Any, y: Any, is_classes: bool) -> Any:
        kind = partial(
            lightgbm.LGBMClassifier if is_classes else lightgbm.LGBMRegressor,
            learning_rate=0.04,
            subsample=0.8,
            subsample_freq=1,
            colsample_bytree=0.8,
            random_state=0,
            verbose=-1,
            n_jobs=0,  # OpenMP's number
        )
        cut, stop = 4 * len(y) // 5, lightgbm.early_stopping(100, verbose=False)
        known = np.isin(y[cut:], y[:cut]) if is_classes else slice(None)
        held_out = {"eval_X": X[cut:][known], "eval_y": y[cut:][known]}
        trial = kind(n_estimators=5000).fit(X[:cut], y[:cut], **held_out, callbacks=[stop])
        return kind(n_estimators=trial.best_iteration_).fit(X, y)

    return fit


def _catboost() -> Fit:
    import os

    import catboost

    def fit(X: Any, y: Any, is_classes: bool) -> Any:
        labels = list(X.select_dtypes("category"))

        def filled(table: Any) -> Any:
            return table.assign(**{name: table[name].cat.codes for name in labels})

        kind = catboost.CatBoostClassifier if is_classes else catboost.CatBoostRegressor
        threads = int(os.environ["OMP_NUM_THREADS"])
        model = kind(
            cat_features=labels, thread_count=threads, verbose=0, allow_writing_files=False
        )
        model.fit(filled(X), y)
        return SimpleNamespace(
            predict=lambda new: model.predict(filled(new)).ravel(),
            predict_proba=lambda new: model.predict_proba(filled(new)),
        )

    return fit


def _xrfm() -> Fit:
    import torch
    from xrfm import xRFM

    def fit(X: Any, y: Any, is_classes: bool) -> Any:
        numbers = X.select_dtypes("number")
        mean, spread = numbers.mean(), numbers.std().replace(0, 1)

        def encoded(table: Any) -> Any:
            scaled = table.assign(**((table[numbers.columns] - mean) / spread).fillna(0))
            return torch.tensor(pd.get_dummies(scaled).to_numpy(np.float32))

        points, cut = encoded(X), 4 * len(y) // 5
        targets = torch.tensor(y if is_classes else y.astype(np.float32)[:, None])
        model = xRFM(device=torch.device("cpu"), random_state=0, verbose=False)
        model.fit(points[:cut], targets[:cut], points[cut:], targets[cut:])
        return SimpleNamespace(predict=lambda new: np.ravel(model.predict(encoded(new))))

    return fit


def _gaussian_process() -> Fit:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def fit(X: Any, y: Any, is_classes: bool) -> Any:
        kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(X.shape[1]))
        kernel += kernels.WhiteKernel(1e-2, (1e-10, 1))
        return make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel)).fit(X, y)

    return fit


def _gpboost() -> Fit:
    """A Gaussian process with Vecchia's approximation, and a width for each feature."""
    import gpboost

    def fit(X: Any, y: Any, is_classes: bool) -> Any:
        mean, spread = X.mean(), X.std()
        points = ((X - mean) / spread).to_numpy()
        model = gpboost.GPModel(gp_coords=points, cov_function="matern_ard", gp_approx="vecchia")
        model.fit(y=y)
        return SimpleNamespace(
            predict=lambda new: model.predict(gp_coords_pred=((new - mean) / spread).to_numpy())[
                "mu"
            ]
        )

    return fit


# Each imports its library, which is not timed.
MODELS: dict[str, Callable[[], Fit]] = {
    "kernelpath": _auto,
    "HistGradientBoosting": _histogram_boosting,
    "LightGBM": _lightgbm,
    "CatBoost": _catboost,
    "xRFM": _xrfm,
    "GPBoost": _gpboost,
    "one width": _plain,
    "learned widths": partial(_plain, kernel="auto", gamma="learn"),
    "Gaussian process": _gaussian_process,
}


def _measured(model: str, split: Split) -> Result:
    X, y, X_test, y_test = split
    fit, is_classes, fitted = MODELS[model](), y.dtype.kind == "i", []
    time = seconds(lambda: fitted.append(fit(X, y, is_classes)))
    predicted = fitted[0].predict(X_test)
    error = 100 * float(np.mean(predicted != y_test)) if is_classes else rmse(predicted, y_test)
    return {"seconds": time, "error": error, "n": len(y)}


def on_table(model: str, **table: Any) -> Result:
    return _measured(model, load_table(**table))


def on_borehole(model: str, seed: int) -> Result:
    return _measured(model, borehole(seed))


def on_large_table(model: str, name: str, n: int, **table: Any) -> Result:
    """Classes are judged by their log loss. A row's time is its share of the first prediction."""
    X, y, X_test, y_test = (
        friedman(n) if name == "friedman" else load_table(name=name, n=n, **table)
    )
    fit, is_classes, found, before = MODELS[model](), y.dtype.kind == "i", [], peak_megabytes()
    result: Result = {"seconds": seconds(lambda: found.append(fit(X, y, is_classes)))}
    result["added"] = peak_megabytes() - before
    predict = found[0].predict_proba if is_classes else found[0].predict
    result["row"] = seconds(lambda: found.append(predict(X_test))) / len(y_test)
    result["n_neighbors"] = getattr(found[0], "n_neighbors_", None)
    if is_classes:
        chances = found[1][np.arange(len(y_test)), y_test]
        return result | {"error": float(-np.log(np.maximum(chances, 1e-6)).mean())}
    return result | {"error": rmse(found[1], y_test)}
