"""Compare the papers' methods on one problem: their errors, and the iterations that they take.

Gradient descent, the nu-method and Nesterov's method regularise by stopping early. All three reach
about the error of ridge, and the last two need far fewer iterations. Their curves nearly coincide
against effective time, which is 1 / the strength of the ridge that an iterate resembles. A single
pass of stochastic approximation sees each row once, and is less accurate.

Run `python methods.py [PICTURE]`. It needs Matplotlib.
"""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error

import kernelpath as kp

METHODS = {"gd": "gradient descent", "nu": "nu-method", "nesterov": "Nesterov", "ridge": "ridge"}


def main(picture: str = "methods.png") -> None:
    X, y = make_friedman1(1500, n_features=5, noise=1.0, random_state=0)
    X, X_test, y, y_test = X[:500], X[500:], y[:500], y[500:]
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")

    for method, name in METHODS.items():
        model = kp.KernelRegressor(method=method, gamma=1.0).fit(X, y)
        print(f"test RMSE, {name}: {root_mean_squared_error(y_test, model.predict(X_test)):.3f}")

        path = model.path_
        error, best = path.validation_error**0.5, [path.best_index]
        right.semilogx(path.effective_time, error, "-o", markevery=best, label=name)
        if method != "ridge":
            print(f"iterations, {name}: {model.n_iter_}")
            left.semilogx(path.iteration, error, "-o", markevery=best)

    one_pass = kp.OnlineKernelRegressor(gamma=1.0).fit(X, y)
    print(f"test RMSE, one pass: {root_mean_squared_error(y_test, one_pass.predict(X_test)):.3f}")

    left.set(title="Acceleration takes fewer iterations", xlabel="iterations")
    left.set(ylabel="validation RMSE (dot: chosen)")
    right.set(title="All reach about the same error", xlabel="effective time")
    right.legend(frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
