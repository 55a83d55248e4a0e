"""Exact cross-validated fits on a GPU, and one Cholesky fit in PyTorch beside them.

Prints Markdown. It needs CuPy and PyTorch. The kernel is RBF with gamma = 1 / d, and X is float32.
Each process first fits 3,000 rows, which starts the GPU and compiles its programs.
"""

import time
from argparse import Namespace
from typing import Any

import numpy as np

from common.command import Section, make_parser, run_sections
from common.data import TEST_ROWS, Split, load, rmse
from common.runner import Job, Result, Runner
from common.table import Table, cell
from gpu import card

# Rows, and the seconds within which the fit must end.
LARGE = {"flights": (320_000, 30), "friedman": (10**6, 120)}
CHOLESKY_ROWS, FIRST_ROWS = 40_000, 3_000


def _split(folder: str, name: str, n: int) -> Split:
    if name != "friedman":
        return load(folder, name, n, "float32")
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(n + TEST_ROWS, 8, noise=1, random_state=0)
    X, y = (((A - A[:n].mean(axis=0)) / A[:n].std(axis=0)).astype(np.float32) for A in (X, y))
    return Split(X[:n], y[:n], X[n:], y[n:])


def _timed(fit: Any, data: Split) -> tuple[Any, Result]:
    start = time.perf_counter()
    fit(data.X[:FIRST_ROWS], data.y[:FIRST_ROWS])
    middle = time.perf_counter()
    model = fit(data.X, data.y)
    return model, {"seconds": time.perf_counter() - middle, "first": middle - start}


def our_fit(folder: str, name: str, n: int) -> Result:
    import kernelpath as kp

    data = _split(folder, name, n)
    model, result = _timed(kp.KernelRegressor(gamma=1 / data.X.shape[1], backend="cuda").fit, data)
    return result | {
        "rmse": rmse(model.predict(data.X_test), data.y_test),
        "choice": f"{model.method_}, {model.alpha_ or model.n_iter_:.3g}",
        "alpha": n / model.effective_time_,
        "products": model.n_products_,
        "solver": model.solver_,
    }


def cholesky_fit(folder: str, name: str, n: int, alpha: float, dtype: str) -> Result:
    import torch

    def kernel(A: Any, B: Any) -> Any:
        A, B = (
            torch.as_tensor(part, dtype=getattr(torch, dtype), device="cuda") for part in (A, B)
        )
        gamma = 1 / A.shape[1]
        K = torch.addmm((B * B).sum(1), A, B.T, beta=-gamma, alpha=2 * gamma)
        return K.sub_(gamma * (A * A).sum(1, keepdim=True)).exp_()

    def fit(X: Any, y: Any) -> Any:
        K = kernel(X, X)
        K.diagonal().add_(alpha)
        L, targets = torch.linalg.cholesky(K), torch.as_tensor(y[:, None]).to(K)
        half = torch.linalg.solve_triangular(L, targets, upper=False)
        return torch.linalg.solve_triangular(L.T, half, upper=True).cpu()

    data = _split(folder, name, n)
    coefficients, result = _timed(fit, data)
    predicted = kernel(data.X_test, data.X) @ coefficients.cuda()
    return result | {"rmse": rmse(predicted[:, 0].cpu().numpy(), data.y_test)}


def large(runner: Runner, options: Namespace) -> None:
    with Table(
        "Large fits",
        f"The default five-fold fit on {card()}. Times are in seconds, and memory is the host's.",
        *("data", "rows", "fit", "target", "first small fit", "solver", "products", "choice"),
        *("test RMSE", "peak MB"),
    ) as table:
        for name, (n, target) in LARGE.items():
            job = Job(our_fit, folder=options.data, name=name, n=options.n or n)
            ours = runner.alternate({"kernelpath": job})["kernelpath"]
            table.row(
                *(name, f"{options.n or n:,}", cell(ours, "seconds", ".1f"), target),
                *(cell(ours, "first", ".1f"), cell(ours, "solver"), cell(ours, "products")),
                *(cell(ours, "choice"), cell(ours, "rmse", ".4f"), cell(ours, "peak", ",.0f")),
                results={"kernelpath": ours},
            )


def cholesky(runner: Runner, options: Namespace) -> None:
    n = options.n or CHOLESKY_ROWS
    with Table(
        "Beside Cholesky",
        f"n = {n:,} on {card()}. PyTorch makes one fit, with the alpha that our search found.",
        *("data", "fit", "seconds", "test RMSE"),
    ) as table:
        for name in LARGE:
            case: dict[str, Any] = {"folder": options.data, "name": name, "n": n}
            results = runner.alternate({"kernelpath, tuned": Job(our_fit, **case)})
            if alpha := results["kernelpath, tuned"].get("alpha"):
                results |= runner.alternate(
                    {
                        f"PyTorch, {dtype}": Job(cholesky_fit, alpha=alpha, dtype=dtype, **case)
                        for dtype in ("float32", "float64")
                    }
                )
            for fit, result in results.items():
                cells = cell(result, "seconds", ".2f"), cell(result, "rmse", ".4f")
                table.row(name, fit, *cells, results={fit: result})


SECTIONS: dict[str, Section] = {"large": large, "cholesky": cholesky}

if __name__ == "__main__":
    run_sections(make_parser(__doc__, needs_data=True), SECTIONS, rounds=1)
