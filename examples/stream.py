"""Learn from rows as they arrive, and keep up when the relation behind them changes.

Each chunk is predicted first and learned afterwards, so every error is an error on new rows.
Halfway through, the target changes. A sketch, which limits the model to 100 features, keeps the
memory and the time for a row constant, however long the stream runs.

Run `python stream.py [PICTURE]`. It needs Matplotlib.
"""

import sys
from collections.abc import Iterator

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import kernelpath as kp

Array = NDArray[np.float64]
CHUNKS, ROWS, NOISE = 80, 100, 0.2


def chunks() -> Iterator[tuple[Array, Array]]:
    """Yield noisy samples of a wave, whose phase jumps halfway through."""
    rng = np.random.default_rng(0)
    for index in range(CHUNKS):
        X = rng.uniform(-2, 2, (ROWS, 2))
        phase = 0.0 if index < CHUNKS // 2 else 1.5
        yield X, np.sin(2 * X[:, 0] + phase) * np.cos(X[:, 1]) + rng.normal(0, NOISE, ROWS)


def main(picture: str = "stream.png") -> None:
    # The mean of all past models is best while nothing changes, and the latest one after a change.
    # The default runs both, and predicts with the one that has done better so far.
    models = {
        "default": kp.OnlineKernelRegressor(gamma=1.0, n_components=100),
        "average=True": kp.OnlineKernelRegressor(gamma=1.0, n_components=100, average=True),
    }
    errors: dict[str, list[float]] = {name: [] for name in models}
    for index, (X, y) in enumerate(chunks()):
        for name, model in models.items():
            if index > 0:
                errors[name].append(np.sqrt(np.mean((model.predict(X) - y) ** 2)))
            model.partial_fit(X, y)

    print(f"rows learned: {models['default'].n_samples_seen_}")
    print(f"noise: {NOISE}")
    for name, values in errors.items():
        print(f"RMSE on the last ten chunks, {name}: {np.mean(values[-10:]):.3f}")

    figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for (name, values), width in zip(errors.items(), (3, 1.2), strict=True):
        ax.plot(ROWS * np.arange(1, CHUNKS), values, linewidth=width, label=name)
    ax.axhline(NOISE, color="black", linestyle=":", label="noise")
    ax.axvline(ROWS * CHUNKS / 2, color="grey", linestyle="--", label="the target changes")
    ax.set(title="Recovering from a change", xlabel="rows learned", ylabel="RMSE on the next chunk")
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
