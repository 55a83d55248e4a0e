"""The jobs of bench/business.py. They return predictions, so that models can be averaged."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from common.data import Split
from common.meters import seconds
from common.runner import Result
from table_jobs import MODELS

TRAINING_ROWS, TEST_ROWS, WARM_ROWS = 10_000, 8000, 5000
DATES = {"seoul_temp": "Date", "hotel_rates": "arrival_date", "king_county": "date"}


def _read(folder: str, name: str) -> tuple[Any, Any]:
    """Classes are integers, and other targets floats."""
    path = Path(folder) / "tables" / f"{name}.csv.gz"
    X = pd.read_csv(path, keep_default_na=False, na_values=[""])
    is_classes, y = X.columns[-1] == "class", X.pop(X.columns[-1]).to_numpy()
    return X, np.unique(y, return_inverse=True)[1] if is_classes else y.astype(float)


def _for_trees(X: Any, name: str) -> Any:
    """A date becomes a number, a weekday and a day of the year, and other text a category."""
    if name in DATES:
        dates = pd.to_datetime(X[DATES[name]])
        X = X.assign(**{DATES[name]: (dates - dates.min()).dt.days})
        X = X.assign(weekday=dates.dt.day_of_week, day_of_year=dates.dt.day_of_year)
    X = X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)  # LightGBM refuses punctuation
    return X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))


def _split(model: str, name: str, X: Any, y: Any, training: Any, test: Any) -> Split:
    X = X if model == "kernelpath" else _for_trees(X, name)
    return Split(X.iloc[training], y[training], X.iloc[test], y[test])


def _fitted(model: str, split: Split) -> tuple[Any, Result]:
    """A miss is a test row's error over the spread of y, or the probability of its class."""
    (X, y, X_test, y_test), fit, found = split, MODELS[model](), []
    is_classes = y.dtype.kind == "i"
    result: Result = {"seconds": seconds(lambda: found.append(fit(X, y, is_classes))), "n": len(y)}
    if is_classes:
        chances = found[0].predict_proba(X_test)[np.arange(len(y_test)), y_test]
        return found[0], result | {"chances": chances.tolist()}
    misses = found[0].predict(X_test) - y_test
    result |= {"excess": misses.sum() / y_test.sum(), "spread": y.std()}
    result["sampling_error"] = misses.std() * len(misses) ** 0.5 / abs(y_test.sum())
    return found[0], result | {"misses": (misses / y.std()).tolist()}


def random_split(
    model: str, folder: str, name: str, n: int | None, seed: int = 0, *, undoes_log: bool = False
) -> Split:
    X, y = _read(folder, name)
    rows, n = np.random.default_rng(seed).permutation(len(y)), n or TRAINING_ROWS
    training, test = np.split(rows, [min(n, int(0.7 * len(y)))])
    y = np.exp(y) if undoes_log else y
    return _split(model, name, X, y, training, test[:TEST_ROWS])


def on_random_rows(model: str, **rows: Any) -> Result:
    return _fitted(model, random_split(model, **rows))[1]


def on_next_tenth(model: str, folder: str, name: str, n: int | None, tenths: int) -> Result:
    """The rows are in the order of time, so LightGBM counts its trees on the latest."""
    X, y = _read(folder, name)
    dates = pd.to_datetime(X[DATES[name]]).dropna().sort_values(kind="stable")
    days = dates.unique()
    last, end = (days[len(days) * own // 10 - 1] for own in (tenths, tenths + 1))
    training, test = dates.index[dates <= last], dates.index[(last < dates) & (dates <= end)]
    split = _split(model, name, X, y, training[-(n or len(training)) :], test)
    fitted, result = _fitted(model, split)
    if model == "kernelpath":
        lower, upper = fitted.predict_interval(split.X_test)
        result["coverage"] = float(np.mean((lower <= split.y_test) & (split.y_test <= upper)))
    return result


def warm_refit(folder: str, name: str, n: int | None) -> Result:
    """A tenth of the rows has been replaced since the first fit."""
    import kernelpath as kp

    (X, y), n = _read(folder, name), n or WARM_ROWS
    kind = kp.AutoKernelClassifier if y.dtype.kind == "i" else kp.AutoKernelRegressor
    rows = np.random.default_rng(0).permutation(len(y))
    old, new = rows[:n], rows[n // 10 : n + n // 10]
    model = kind(warm_start=True).fit(X.iloc[old], y[old])
    warm, cold = (seconds(partial(own.fit, X.iloc[new], y[new])) for own in (model, kind()))
    return {"seconds": warm, "cold": cold}
