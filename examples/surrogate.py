"""Find the best settings of a slow simulator in few runs, with nothing to tune.

A model is fitted to the runs so far, and the next run is made where it expects the largest
improvement: where its prediction is low, or its doubt is high. This is Bayesian optimisation. The
model learns a width for each input, so they need no common scale, and it finds for itself that the
simulator has no noise. To use it, replace `simulate`, `LOW` and `HIGH`.

Run `python surrogate.py [PICTURE]`. It needs Matplotlib.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm, qmc

import kernelpath as kp

Array = NDArray[np.float64]
FIRST, LAST = 10, 50
# The range of each input: a temperature, a concentration, a time and a stirring speed.
LOW, HIGH = np.array([300, 0.001, 10, 100]), np.array([400, 0.01, 600, 900])


def simulate(X: Array) -> Array:
    """Stand in for a slow simulator. Its lowest cost is 0, and it ignores the stirring."""
    a, b, c = (X[:, :3] / [25, 0.003, 300] - [13.2, 1.5, 0.8]).T
    return np.asarray(a**2 / 4 + (b - np.sin(2 * a)) ** 2 + np.log1p(c**2))


def fit(X: Array, y: Array) -> kp.KernelRegressor:
    return kp.KernelRegressor(kernel="matern52", gamma="learn").fit(X, y)


def next_run(X: Array, y: Array, rng: np.random.Generator) -> Array:
    """Of random settings, and some near the best so far, that of the most expected improvement."""
    steps = np.geomspace(0.003, 0.2, 500)[:, None] * rng.normal(size=(500, len(LOW)))
    near = np.clip(X[y.argmin()] + steps * (HIGH - LOW), LOW, HIGH)
    settings = np.vstack([near, rng.uniform(LOW, HIGH, near.shape)])
    mean, std = fit(X, y).predict(settings, return_std=True)
    z = (y.min() - mean) / std
    return np.asarray(settings[[(std * (z * norm.cdf(z) + norm.pdf(z))).argmax()]])


def main(picture: str = "surrogate.png") -> None:
    rng = np.random.default_rng(0)
    X = LOW + (HIGH - LOW) * qmc.LatinHypercube(len(LOW), seed=0).random(FIRST)
    y = simulate(X)
    while len(X) < LAST:
        new = next_run(X, y, rng)
        X, y = np.vstack([X, new]), np.append(y, simulate(new))
    costs = {
        "chosen": y,
        "random": simulate(np.vstack([X[:FIRST], rng.uniform(LOW, HIGH, X.shape)])),
    }
    for name, values in costs.items():
        print(f"lowest cost in {LAST} {name} runs: {values[:LAST].min():.5f}")

    # What the finished model says of the temperature, with the other inputs at their best.
    model, line = fit(X, y), np.tile(X[y.argmin()], (200, 1))
    line[:, 0] = np.linspace(LOW[0], HIGH[0], 200)
    slopes = abs(model.predict_gradient(X)).mean(axis=0) * (HIGH - LOW)
    print(f"effect of the stirring, beside the temperature's: {slopes[3] / slopes[0]:.4f}")

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for name, values in costs.items():
        left.semilogy(
            range(1, LAST + 1), np.minimum.accumulate(values[:LAST]), label=f"{name} runs"
        )
    left.set(title="Chosen runs find the minimum", xlabel="runs", ylabel="lowest cost so far")
    left.legend(frameon=False)
    first, *_ = right.plot(line[:, 0], model.sample_y(line, 8), "C0", alpha=0.4, linewidth=1)
    first.set_label("draws from the model")
    right.plot(line[:, 0], simulate(line), "k:", label="the simulator")
    right.set(title="What the model has learned", xlabel="temperature", ylabel="cost")
    right.legend(frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
