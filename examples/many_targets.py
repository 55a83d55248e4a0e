"""Predict many outputs from the same inputs, and tune each of them in one fit.

Here 24 sensors measure one signal, with very different amounts of noise. Given a y with a column
for each, the fit shares its work among them, but chooses a stopping point for each. Noisy sensors
stop early, and so get smoother models.

Run `python many_targets.py [PICTURE]`. It needs Matplotlib.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import kernelpath as kp

Array = NDArray[np.float64]


def signal(X: Array) -> Array:
    return np.asarray(np.sin(2 * X[:, 0]) + 0.3 * np.sin(7 * X[:, 0]))


def main(picture: str = "many_targets.png") -> None:
    rng = np.random.default_rng(0)
    noise = np.geomspace(0.03, 2, 24)
    X = rng.uniform(-2, 2, (400, 1))
    Y = signal(X)[:, None] + noise * rng.normal(size=(400, 24))

    model = kp.KernelRegressor(method="nu", kernel="matern52", gamma=0.5).fit(X, Y)
    grid = np.linspace(-2, 2, 200)[:, None]
    predicted = model.predict(grid)  # a column for each sensor
    errors = np.sqrt(np.mean((predicted - signal(grid)[:, None]) ** 2, axis=0))

    sensors = {"cleanest": 0, "noisiest": 23}
    print(f"targets: {predicted.shape[1]}")
    for name, sensor in sensors.items():
        print(f"noise, {name} sensor: {noise[sensor]:.3f}")
        print(f"RMSE from the signal, {name} sensor: {errors[sensor]:.3f}")
        print(f"iterations, {name} sensor: {model.n_iter_[sensor]}")

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    left.loglog(noise, model.n_iter_, "ko")
    left.set(title="Noisier targets stop earlier", xlabel="noise", ylabel="chosen iterations")
    for name, sensor in sensors.items():
        right.plot(grid, predicted[:, sensor], label=f"{name} sensor")
    right.plot(grid, signal(grid), "k:", label="signal")
    right.set(title="Two of the 24 models", xlabel="input", ylabel="prediction")
    right.legend(frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
