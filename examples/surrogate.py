"""Replace a slow simulation by a model, and let the model choose which runs to make.

Each round runs the simulation where the model's standard deviation is largest, which is where runs
are scarce. This is active learning. The finished model also gives the simulation's gradient, as an
optimiser or a sensitivity study needs it.

Run `python surrogate.py [PICTURE]`. It needs Matplotlib.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import root_mean_squared_error

import kernelpath as kp

Array = NDArray[np.float64]
FIRST, LAST = 10, 50


def simulate(X: Array) -> Array:
    """Stand in for an expensive function of two inputs."""
    return np.asarray(np.sin(2 * X[:, 0]) * np.cos(2 * X[:, 1]) + X[:, 0] / 2)


def fit(X: Array, y: Array) -> kp.KernelRegressor:
    # The simulation has no noise, so a tiny alpha makes the model pass through every run.
    return kp.KernelRegressor(alpha=1e-6, gamma=0.7).fit(X, y)


def main(picture: str = "surrogate.png") -> None:
    pool = np.random.default_rng(0).uniform(-2, 2, (1000, 2))
    axis = np.linspace(-2, 2, 31)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    truth = simulate(grid)

    X, y = pool[:FIRST], simulate(pool[:FIRST])
    model = fit(X, y)
    errors: dict[str, list[float]] = {"chosen runs": [], "random runs": []}
    counts = range(FIRST, LAST + 1, 5)
    for n in counts:
        while len(X) < n:
            _, std = model.predict(pool, return_std=True)
            new = pool[[std.argmax()]]
            X, y = np.vstack([X, new]), np.append(y, simulate(new))
            model = fit(X, y)
        baseline = fit(pool[:n], simulate(pool[:n]))
        errors["chosen runs"].append(root_mean_squared_error(truth, model.predict(grid)))
        errors["random runs"].append(root_mean_squared_error(truth, baseline.predict(grid)))

    gradient = model.predict_gradient(grid)
    differences = np.column_stack([(simulate(grid + h) - truth) / 1e-6 for h in 1e-6 * np.eye(2)])
    miss = np.linalg.norm(gradient - differences) / np.linalg.norm(differences)
    for name, values in errors.items():
        print(f"RMSE after {LAST} {name}: {values[-1]:.3f}")
    print(f"relative error of the gradient: {miss:.3f}")

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for name, values in errors.items():
        left.semilogy(counts, values, label=name)
    left.set(title="Chosen runs teach more", xlabel="runs of the simulation", ylabel="RMSE")
    left.legend(frameon=False)
    surface = model.predict(grid).reshape(31, 31)
    figure.colorbar(right.contourf(axis, axis, surface, cmap="coolwarm"), label="prediction")
    right.quiver(axis[1::4], axis[1::4], *gradient.T.reshape(2, 31, 31)[:, 1::4, 1::4], alpha=0.6)
    right.plot(*X[:FIRST].T, "ko", markerfacecolor="white", label="first runs")
    right.plot(*X[FIRST:].T, "k.", label="chosen runs")
    right.set(title="The model and its gradient", xlabel="first input", ylabel="second input")
    right.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
