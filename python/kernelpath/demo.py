"""Every method on a small real data set and a larger generated one: `python -m kernelpath.demo`."""

import argparse
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from . import AutoKernelRegressor, Gram, KernelRegressor, show_config, stochastic_approximation
from ._methods import METHODS
from ._typing import AnyArray

_LINE = "{:<18}{:>10}{:>16}{:>10}{:>10}"


class _Fit(NamedTuple):
    method: str
    predictions: AnyArray
    iterations: str
    products: str
    seconds: float


def _fits(X: AnyArray, y: AnyArray, X_test: AnyArray) -> Iterator[_Fit]:
    for method in (*METHODS, "auto"):
        start = time.perf_counter()
        model = KernelRegressor(method=method, gamma=1 / X.shape[1]).fit(X, y)
        seconds = time.perf_counter() - start
        name = f"auto: {model.method_}" if method == "auto" else method
        stop = f"alpha {model.alpha_:.3g}" if model.n_iter_ is None else f"{model.n_iter_:,}"
        yield _Fit(name, model.predict(X_test), stop, f"{model.n_products_:,}", seconds)

    start = time.perf_counter()
    coefficients = stochastic_approximation(Gram(X), y - y.mean())
    seconds = time.perf_counter() - start
    predictions = y.mean() + Gram(X_test, X) @ coefficients
    yield _Fit("one-pass SA", predictions, f"{len(y):,}", "1 pass", seconds)


def _raw_table_fit(X: AnyArray, y: AnyArray, X_test: AnyArray) -> _Fit:
    start = time.perf_counter()
    model = AutoKernelRegressor().fit(X, y)
    seconds, inner = time.perf_counter() - start, model.estimator_
    stop, products = f"alpha {inner.alpha_:.3g}", sum(own.n_products_ for own in model.estimators_)
    return _Fit("raw table", model.predict(X_test), stop, f"{products:,}", seconds)


def _report(title: str, X: AnyArray, y: AnyArray, test_rows: int) -> None:
    X, X_test, y, y_test = train_test_split(X, y, test_size=test_rows, random_state=0)
    scaler = StandardScaler().fit(X)
    fits = _fits(scaler.transform(X), y, scaler.transform(X_test))

    def error(predictions: AnyArray) -> str:
        return f"{np.sqrt(np.mean((predictions - y_test) ** 2)):.3f}"

    def show(fit: _Fit) -> None:
        cells = error(fit.predictions), fit.iterations, fit.products, f"{fit.seconds:.3f}"
        print(_LINE.format(fit.method, *cells), flush=True)

    print(f"\n{title}: {len(X):,} training rows, {X.shape[1]} features, {X.dtype}")
    print(_LINE.format("method", "test RMSE", "iterations", "products", "seconds"))
    print(_LINE.format("the mean of y", error(y.mean()), "", "", "").rstrip())
    for fit in fits:
        show(fit)
    show(_raw_table_fit(X, y, X_test))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the demonstration. `arguments` takes the place of the command line."""
    parser = argparse.ArgumentParser(prog="python -m kernelpath.demo", description=__doc__)
    parser.add_argument("--n", type=int, default=8_000, help="generated training rows")
    n = parser.parse_args(arguments).n
    if n < 10:
        parser.error("--n must be at least 10")

    show_config()
    print("\nEach batch method picks its stopping point by 5-fold cross-validation, which the")
    print("products and seconds include. One-pass SA sees each row once and is not tuned.")
    print("Those get standardised columns and one kernel width. The raw-table fit, from")
    print("AutoKernelRegressor, gets the columns as they are, and learns its kernel.")
    X, y = load_diabetes(return_X_y=True, scaled=False)
    _report("Diabetes (real)", X, y, test_rows=110)
    X, y = make_friedman1(n + 2_000, noise=1.0, random_state=0)
    _report("Friedman 1 (generated, noise 1)", X.astype(np.float32), y, test_rows=2_000)


if __name__ == "__main__":
    main()
