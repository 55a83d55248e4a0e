"""The jobs of bench/uncertainty.py that optimise a simulator, or learn it from few runs."""

import warnings
from time import perf_counter
from typing import Any

import numpy as np
from scipy.stats import norm, qmc

from common.data import rmse
from common.runner import Result
from table_jobs import borehole

FIRST, HALFWAY, LAST = 10, 40, 80
MODELS = "learned widths", "Auto", "Gaussian process"


def branin(U: Any) -> Any:
    """On the unit square, less its minimum."""
    a, b = 15 * U[:, 0] - 5, 15 * U[:, 1]
    valley = b - 5.1 * (a / (2 * np.pi)) ** 2 + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * (np.cos(a) + 1)


def hartmann(U: Any) -> Any:
    """On the unit cube of six dimensions, less its minimum."""
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
        [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
        [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650],
        [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
    ]
    wells = np.exp(-(np.square(U[:, None] - centres) * steepness).sum(axis=2))
    return 3.32237 - wells @ [1, 1.2, 3, 3.2]


FUNCTIONS = {"Branin": (branin, 2), "Hartmann-6": (hartmann, 6)}


def _model(name: str, d: int) -> Any:
    """The process has the same kernel, a length scale for each feature, and no noise."""
    if name == "Gaussian process":
        from sklearn.gaussian_process import GaussianProcessRegressor, kernels

        warnings.filterwarnings("ignore", module="sklearn")  # of its optimiser, at most steps
        kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(d), nu=2.5)
        return GaussianProcessRegressor(kernel, alpha=1e-8, normalize_y=True)
    import kernelpath as kp

    if name == "Auto":
        return kp.AutoKernelRegressor()
    return kp.KernelRegressor(kernel="matern52", gamma="learn")


def _regrets(model: str, function: str, seed: int) -> Any:
    (f, d), rng = FUNCTIONS[function], np.random.default_rng(seed)
    X = qmc.LatinHypercube(d, seed=seed).random(FIRST)
    while len(y := f(X)) < LAST:
        anywhere = rng.random((700, d))
        steps = np.repeat([0.1, 0.03, 0.005], 100)[:, None] * rng.normal(size=(300, d))
        pool = np.vstack([anywhere, np.clip(X[y.argmin()] + steps, 0, 1)])
        mean, std = _model(model, d).fit(X, y).predict(pool, return_std=True)
        z = (y.min() - mean) / (std := np.maximum(std, 1e-12))
        X = np.vstack([X, pool[(std * (z * norm.cdf(z) + norm.pdf(z))).argmax()]])
    return y[:HALFWAY].min(), y.min()


def optimised(model: str, name: str, seeds: int) -> Result:
    """By expected improvement, among 700 random points and 300 near the best."""
    _model(model, 1)  # so that no import is timed
    start = perf_counter()
    halfway, last = np.array([_regrets(model, name, seed) for seed in range(seeds)]).T
    step = (perf_counter() - start) / (seeds * (LAST - FIRST))
    return {
        "halfway": np.median(halfway),
        "last": np.median(last),
        "worst": last.max(),
        "seconds": step,
    }


def on_few_boreholes(model: str, n: int, seeds: int) -> Result:
    found = []
    for seed in range(seeds):
        X, y, X_test, y_test = borehole(seed)
        low, span = X_test.min(axis=0), np.ptp(X_test, axis=0)  # the process needs a common scale
        fitted, new = _model(model, 8).fit((X[:n] - low) / span, y[:n]), (X_test - low) / span
        mean, std = fitted.predict(new, return_std=True)
        lower, upper = mean + np.outer(norm.ppf([0.05, 0.95]), std)
        if hasattr(fitted, "predict_interval"):
            lower, upper = fitted.predict_interval(new, adaptive=True)
        found.append([rmse(mean, y_test), np.mean((lower <= y_test) & (y_test <= upper))])
    return dict(zip(("error", "coverage"), np.mean(found, axis=0), strict=True))
