"""One-pass learning: its speed, a long sketched stream, its running errors, and its variants.

Prints Markdown.
"""

from argparse import Namespace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common.command import Section, make_parser, run_sections
from common.meters import best_seconds, peak_megabytes, seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, milliseconds, ratio

STREAMS = """
The streams are bike, and santafe with 40 lags as X. They keep their order.
"""
SHAPES = list(product(("float64", "float32"), (8, 32)))
STORED_ROWS, FIT_ROWS, CALLS = 10_000, 20_480, 300
LONG_ROWS, LONG_FEATURES, LONG_DIMENSION, CHUNK_ROWS, PARTS = 1_000_000, 500, 8, 1_000, 10
FIXED_STEPS = 1.2 * 0.9 ** np.arange(40)
FEATURES = 1_000
OPTIONS: dict[str, dict[str, Any]] = {
    'forgetting="auto"': {"forgetting": "auto"},
    "1,000 Nystroem features": {"n_components": FEATURES},
    "1,000 Fourier features": {"n_components": FEATURES, "sketch": "fourier"},
}
VARIANT_ROWS, VARIANT_STEPS, DESIGNS = 2_000, 0.5 ** np.arange(10), 8
PEER_STEPS: dict[str, Any] = {"eta0": np.geomspace(0.05, 2, 48), "power_t": (0, 0.05, 0.1, 0.25)}
# Its penalty shrinks the weights at every row, so a large one makes the model forget.
PEER_ALPHAS = {
    "step tuned, default alpha": [1e-4],
    "step and alpha tuned": [0, 1e-4, 1e-3, 1e-2, 0.1, 0.2, 0.3, 0.45],
}


def _generated(n: int, d: int, dtype: str, seed: int = 0) -> tuple[NDArray[Any], NDArray[Any]]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    return X.astype(dtype), np.sin(X[:, 0]) + 0.3 * rng.standard_normal(n)


def one_row(n: int, d: int, dtype: str, learn: bool) -> Result:
    """The mean of `CALLS` calls, after one that makes room for more rows."""
    import kernelpath as kp

    X, y = _generated(n + CALLS, d, dtype)
    model = kp.OnlineKernelRegressor(gamma=1 / d).fit(X[: n - 1], y[: n - 1])
    model.partial_fit(X[n - 1 : n], y[n - 1 : n])

    def calls() -> None:
        for i in range(n, n + CALLS):
            if learn:
                model.partial_fit(X[i : i + 1], y[i : i + 1])
            else:
                model.predict(X[i : i + 1])

    return {"seconds": seconds(calls) / CALLS}


def whole_fit(n: int, d: int, dtype: str, **options: Any) -> Result:
    import kernelpath as kp

    model = kp.OnlineKernelRegressor(gamma=1 / d, **options)
    return {"seconds": best_seconds(partial(model.fit, *_generated(n, d, dtype)))}


def one_product(n: int, d: int, dtype: str) -> Result:
    import kernelpath as kp

    X, y = _generated(n, d, dtype)
    K = kp.Gram(X, storage="free")
    return {"seconds": best_seconds(lambda: K @ y)}


def long_stream(n: int, sketch: str) -> Result:
    """Each chunk is generated when it is due, and that is not timed."""
    import kernelpath as kp

    d, rows = LONG_DIMENSION, min(CHUNK_ROWS, n // PARTS)
    model = kp.OnlineKernelRegressor(gamma=1 / d, n_components=LONG_FEATURES, sketch=sketch)
    times, peaks = [], []
    for seeds in np.array_split(np.arange(n // rows), PARTS):
        chunks = (_generated(rows, d, "float64", seed) for seed in seeds)
        times.append(np.mean([seconds(partial(model.partial_fit, *c)) for c in chunks]) / rows)
        peaks.append(peak_megabytes())
    return {
        "seconds": float(np.mean(times)),
        "first": float(times[0]),
        "last": float(times[-1]),
        "first peak": peaks[0],
        "last peak": peaks[-1],
        "error": model.running_error_,
    }


def _stream(folder: str, name: str, n: int | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Standardised as a whole, in the source's order unless the name ends in ", shuffled"."""
    dataset, shuffled, _ = name.partition(", shuffled")
    with np.load(Path(folder) / f"{dataset}.npz") as file:
        X, y = file["X"][:n].astype(np.float64), file["y"][:n].astype(np.float64)
    rows = np.random.default_rng(0).permutation(len(y)) if shuffled else np.arange(len(y))
    spread = X.std(axis=0)
    return ((X - X.mean(axis=0)) / np.where(spread > 0, spread, 1))[rows], (
        (y - y.mean()) / y.std()
    )[rows]


def our_errors(folder: str, name: str, n: int | None) -> Result:
    import kernelpath as kp

    X, y = _stream(folder, name, n)
    make = partial(kp.OnlineKernelRegressor, gamma=1 / X.shape[1], shuffle=False)
    model = make().fit(X, y)
    # With average="auto", one pass gives the running errors of the last iterate and of the mean.
    last, mean = np.min([make(step=step).fit(X, y).race_.loss for step in FIXED_STEPS], axis=0)
    choice = f"{model.step_:.2g}, {'mean' if model.average_ else 'last'}"
    errors = {
        "error": model.running_error_,
        "last": last,
        "mean": mean,
        "raced": model.race_.loss.min(),
    }
    for key, options in OPTIONS.items():
        errors[key] = make(**options).fit(X, y).running_error_
    return {**errors, "choice": choice}


def peer_error(folder: str, name: str, n: int | None, alphas: list[float]) -> Result:
    """SGDRegressor's lowest running error over `PEER_STEPS` and `alphas`, averaged or not.

    It takes a call for each row and setting, so its recursion is run here for the whole grid at
    once. The winner is then run in scikit-learn itself, and that is the error reported.
    """
    from sklearn.kernel_approximation import RBFSampler
    from sklearn.linear_model import SGDRegressor

    X, y = _stream(folder, name, n)
    Z = RBFSampler(gamma=1 / X.shape[1], n_components=FEATURES, random_state=0).fit_transform(X)
    grid = np.array(list(product(*PEER_STEPS.values(), alphas)))
    errors = _sgd_errors(Z, y, *grid.T)
    averaged, winner = np.unravel_index(errors.argmin(), errors.shape)
    settings = dict(zip([*PEER_STEPS, "alpha"], grid[winner].tolist(), strict=True))
    model = SGDRegressor(learning_rate="invscaling", average=bool(averaged), **settings)
    model.partial_fit(Z[:1], y[:1])
    total = 0.0
    for i in range(1, len(y)):
        total += float(y[i] - Z[i] @ model.coef_ - model.intercept_[0]) ** 2
        model.partial_fit(Z[i : i + 1], y[i : i + 1])
    choice = ", ".join(f"{key}={value:.2g}" for key, value in settings.items())
    return {"error": total / (len(y) - 1), "choice": f"{choice}, average={bool(averaged)}"}


def _sgd_errors(Z: NDArray[Any], y: NDArray[Any], eta0: Any, power_t: Any, alpha: Any) -> Any:
    """Summed squared errors of the last and the averaged iterate, for each setting.

    Within a block of rows, the weights are `shrunk` times (W + the block's updates).
    """
    W, W_sum = np.zeros((2, Z.shape[1], len(eta0)))
    b, b_sum, errors = np.zeros(len(eta0)), np.zeros(len(eta0)), np.zeros((2, len(eta0)))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in np.array_split(np.arange(len(y)), len(y) // 32 + 1):
            block = Z[rows]
            G, F, F_sum = block @ block.T, block @ W, block @ W_sum
            updates, counted = np.zeros((2, len(rows), len(eta0)))
            shrunk, shrunk_sum = np.ones(len(eta0)), np.zeros(len(eta0))
            for j, i in enumerate(rows):
                last = shrunk * (F[j] + G[j] @ updates) + b
                mean = (F_sum[j] + shrunk_sum * F[j] + G[j] @ counted + b_sum) / max(i, 1)
                errors += (i > 0) * (y[i] - np.array([last, mean])) ** 2
                eta = eta0 / (i + 1) ** power_t
                shrunk *= 1 - eta * alpha
                updates[j] = eta * (y[i] - last) / shrunk
                b += eta * (y[i] - last)
                counted += shrunk * updates
                shrunk_sum, b_sum = shrunk_sum + shrunk, b_sum + b
            W_sum += shrunk_sum * W + block.T @ counted
            W = shrunk * (W + block.T @ updates)
    return np.nan_to_num(errors, nan=np.inf, posinf=np.inf)


def speed(runner: Runner, options: Namespace) -> None:
    stored, n = options.n or STORED_ROWS, options.n or FIT_ROWS
    with Table(
        "One row",
        f"The default regressor with {stored:,} stored points; the mean of {CALLS} calls.",
        *("precision, d", "predict (ms)", "partial_fit (ms)", "ratio"),
    ) as table:
        for dtype, d in SHAPES:
            job = partial(Job, one_row, n=stored, d=d, dtype=dtype)
            results = runner.alternate({"predict": job(learn=False), "learn": job(learn=True)})
            times = (cell(result, "seconds", ".2f", 1e3) for result in results.values())
            over = ratio(results["learn"], results["predict"])
            table.row(f"{dtype}, {d}", *times, over, results=results)
    with Table(
        "One pass",
        f"n = {n:,}. The product is symmetric, matrix-free and has one column.",
        *("precision, d", "product (ms)", "default fit (ms)", "ratio", "one step, last (ms)"),
    ) as table:
        for dtype, d in SHAPES:
            shape: dict[str, Any] = {"n": n, "d": d, "dtype": dtype}
            results = runner.alternate(
                {
                    "product": Job(one_product, **shape),
                    "fit": Job(whole_fit, **shape),
                    "one step": Job(whole_fit, step=0.5, average=False, **shape),
                }
            )
            table.row(
                *(f"{dtype}, {d}", milliseconds(results["product"]), milliseconds(results["fit"])),
                *(ratio(results["fit"], results["product"]), milliseconds(results["one step"])),
                results=results,
            )


def long_streams(runner: Runner, options: Namespace) -> None:
    n = options.n or LONG_ROWS
    with Table(
        "A long stream",
        f"{n:,} rows of {LONG_DIMENSION} columns in chunks of at most {CHUNK_ROWS:,}, on "
        f"{LONG_FEATURES} features. Times are microseconds a row in the first and the last of "
        f"{PARTS} parts, and memory is the process's peak after them. The least error is 0.09.",
        *("sketch", "first (us)", "last (us)", "first (MB)", "last (MB)", "running error"),
    ) as table:
        for sketch in ("nystroem", "fourier"):
            result = runner.once(Job(long_stream, n=n, sketch=sketch))
            table.row(
                sketch,
                *(cell(result, key, ".1f", 1e6) for key in ("first", "last")),
                *(cell(result, key, ".0f") for key in ("first peak", "last peak")),
                cell(result, "error", ".4f"),
                results={sketch: result},
            )


def running_errors(runner: Runner, options: Namespace, name: str) -> None:
    problem: dict[str, Any] = {"folder": options.data, "name": name, "n": options.n}
    ours = runner.once(Job(our_errors, **problem))
    peers = [
        (f"SGDRegressor, {label}", runner.once(Job(peer_error, alphas=alphas, **problem)), "error")
        for label, alphas in PEER_ALPHAS.items()
    ]
    with Table(
        f"Running error on {name}",
        "The mean squared error of predicting each row but the first before learning it, with "
        f"gamma = 1 / d. Fixed steps are the best of {len(FIXED_STEPS)}. SGDRegressor learns from "
        f"RBFSampler's {FEATURES:,} features. Both are tuned in hindsight.",
        *("model", "running error", "default / this", "choice"),
    ) as table:
        for label, result, key in (
            ("default", ours, "error"),
            *((label, ours, label) for label in OPTIONS),
            ("best candidate of the race", ours, "raced"),
            ("best fixed step, last iterate", ours, "last"),
            ("best fixed step, mean", ours, "mean"),
            *peers,
        ):
            table.row(
                *(label, cell(result, key, ".4f"), ratio(ours, result, "error", key, ".3f")),
                cell(result, "choice") if key == "error" else "-",
                results={name: result},
            )


def variant_errors(degree: int, target: int, noise: float, n: int) -> Result:
    """Mean excess risks on a periodic spline problem, each method at its best step in hindsight."""
    import kernelpath as kp

    grid = (np.arange(2_000)[:, None] + 0.5) / 2_000
    bernoulli = {1: [1, -1 / 2], 2: [1, -1, 1 / 6], 3: [1, -3 / 2, 1 / 2, 0]}[target]
    methods: dict[str, Any] = {
        "averaged": kp.stochastic_approximation,
        "last": partial(kp.stochastic_approximation, average=False),
        "shrinking": kp.shrinking_approximation,
        "accelerated": lambda K, y, step: kp.accelerated_approximation(K, y, step=step / 2),
        "10 passes": partial(kp.stochastic_gradient_descent, n_passes=10),
    }
    risks = np.zeros((len(methods), len(VARIANT_STEPS)))
    for seed in range(DESIGNS):
        rng = np.random.default_rng(seed)
        X = rng.random((n, 1))
        y = np.polyval(bernoulli, X[:, 0]) + noise * rng.standard_normal(n)
        K, test = (kp.Gram(A, X, kernel="spline", degree=degree) for A in (X, grid))
        steps = VARIANT_STEPS / K.diagonal().max()
        for risk, method in zip(risks, methods.values(), strict=True):
            C = np.column_stack([method(K, y, step=step) for step in steps])
            risk += np.mean((test @ C - np.polyval(bernoulli, grid)) ** 2, axis=0) / DESIGNS
    return dict(zip(methods, risks.min(axis=1).tolist(), strict=True))


def variants(runner: Runner, options: Namespace) -> None:
    n, names = options.n or VARIANT_ROWS, ("last", "shrinking", "accelerated", "10 passes")
    with Table(
        "Variants",
        f"n = {n:,}, the spline kernel of order m, the Bernoulli polynomial B_k as the target, and "
        f"the mean of {DESIGNS} designs. Each method has the best of {len(VARIANT_STEPS)} steps. "
        "Risks after the first are ratios to it.",
        *("m, k, noise", "averaged", *names),
    ) as table:
        for m, k, noise in ((1, 1, 0.01), (2, 1, 0.01), (2, 2, 0.01), (1, 2, 0.1), (1, 3, 0.1)):
            result = runner.once(Job(variant_errors, degree=m, target=k, noise=noise, n=n))
            table.row(
                *(f"{m}, {k}, {noise}", cell(result, "averaged", ".2e")),
                *(ratio(result, result, name, "averaged") for name in names),
                results={"variants": result},
            )


SECTIONS: dict[str, Section] = {
    "speed": speed,
    "long": long_streams,
    "bike": partial(running_errors, name="bike"),
    "shuffled": partial(running_errors, name="bike, shuffled"),
    "santafe": partial(running_errors, name="santafe"),
    "variants": variants,
}

if __name__ == "__main__":
    run_sections(make_parser(f"{__doc__}{STREAMS}", needs_data=True), SECTIONS, rounds=3)
