"""Shared data and comparisons, and closed forms that share no code with the recursions."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.special import eval_gegenbauer, eval_jacobi
from threadpoolctl import ThreadpoolController

import kernelpath as kp

STATIONARY_KERNELS = ["rbf", "laplacian", "matern12", "matern32", "matern52"]
KERNELS = [*STATIONARY_KERNELS, "poly", "linear", "spline"]
DTYPES = [np.float32, np.float64]
TOLERANCE = {np.float32: 1e-5, np.float64: 1e-12}


def assert_close(actual, expected, tolerance, note="", *, scale=None):
    """The largest error is within `tolerance` of the largest expected value, or of `scale`."""
    __tracebackhide__ = True
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"shape {actual.shape}, not {expected.shape} {note}"
    scale = np.abs(expected).max() if scale is None else scale
    error = np.abs(actual - expected).max()
    assert error <= tolerance * scale, f"error {error:.3g} > {tolerance:g} * {scale:.3g} {note}"


def regression_problem(n=120, d=3, targets=None, dtype=np.float64, seed=0):
    """Normal X, and a smooth y with noise: (n,), or (n, targets)."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    y = np.sin(X @ rng.standard_normal((d, targets or 1)) / np.sqrt(d))
    y += 0.1 * rng.standard_normal(y.shape)
    return X.astype(dtype), y if targets else y[:, 0]


def cauchy_kernel(A, B):
    """A positive definite kernel that the core does not have."""
    return 1 / (1 + ((A[:, None] - B) ** 2).mean(axis=2))


def kernel_options(kernel, **arguments):
    """The kernel, and those of the arguments that it has. The others would warn."""
    own = {
        "poly": arguments,
        "spline": ["degree"],
        **{name: ["gamma"] for name in STATIONARY_KERNELS},
    }
    return {"kernel": kernel, **{k: v for k, v in arguments.items() if k in own.get(kernel, ())}}


def storages(backend):
    return ["free"] if backend == "cuda" else ["free", "cached"]


@cache
def _thread_pools():
    return ThreadpoolController()


def limit_threads(count):
    """A context in which OpenMP has this many threads."""
    return _thread_pools().limit(limits=count, user_api="openmp")


def run_python(*arguments, env=None, launcher=(), timeout=600):
    """Run this interpreter with warnings as errors."""
    command = [*launcher, sys.executable, "-W", "error", *arguments]
    environment = {key: value for key, value in {**os.environ, **(env or {})}.items() if value}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=timeout, check=False
    )


def run_script(script, **options):
    """Run a script that must succeed in a new process, and return what it printed."""
    result = run_python("-c", textwrap.dedent(script), **options)
    assert result.returncode == 0, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result.stdout


@dataclass(frozen=True)
class Recursion:
    """A batch method with its own parameter."""

    name: str
    function: str
    parameter: dict = field(default_factory=dict)

    def __str__(self):
        return "-".join([self.name, *(f"{value:g}" for value in self.parameter.values())])

    def core(self, *arguments, **options):
        return getattr(kp, self.function)(*arguments, **self.parameter, **options)

    def reference(self, *arguments, **options):
        return getattr(kp.reference, self.function)(*arguments, **self.parameter, **options)

    def regressor(self, **options):
        return kp.KernelRegressor(method=self.name, **self.parameter, **options)

    def residual(self, s, t):
        """r_t(s), where s in [0, 1] is the step times an eigenvalue."""
        s = np.asarray(s, dtype=float)
        if t == 0:
            return np.ones_like(s)
        return _RESIDUALS[self.name](s, int(t), **self.parameter)

    def closed_form(self, K, y, t, step, weights=None):
        """The coefficients at iteration t. K must be well conditioned: this divides by it."""
        root = np.sqrt(_shares(weights, len(K)))[:, None]
        values, U = np.linalg.eigh(root * K * root.T)
        g = (1 - self.residual(step * values, t)) / values
        return (root * (U * g) @ (U.T @ (root * y.reshape(len(y), -1)))).reshape(y.shape)


def _nu_residual(s, t, nu):
    return eval_jacobi(t, 2 * nu - 0.5, -0.5, 1 - 2 * s) / eval_jacobi(t, 2 * nu - 0.5, -0.5, 1.0)


def _nesterov_residual(s, t, beta):
    order = (beta + 1) / 2
    ratio = eval_gegenbauer(t - 1, order, np.sqrt(1 - s)) / eval_gegenbauer(t - 1, order, 1.0)
    return (1 - s) ** ((t + 1) / 2) * ratio


def _heavy_ball_residual(s, t, momentum):
    companion = np.zeros((*s.shape, 2, 2))
    companion[..., 0, 0], companion[..., 0, 1] = 1 + momentum - s, -momentum
    companion[..., 1, 0] = 1
    return np.linalg.matrix_power(companion, t)[..., 0, :].sum(axis=-1)


_RESIDUALS = {
    "gd": lambda s, t: (1 - s) ** t,
    "heavy_ball": _heavy_ball_residual,
    "nu": _nu_residual,
    "nesterov": _nesterov_residual,
}

GD = Recursion("gd", "gradient_descent")
HEAVY_BALL = Recursion("heavy_ball", "heavy_ball", {"momentum": 0.9})
NU = Recursion("nu", "nu_method", {"nu": 1.0})
NESTEROV = Recursion("nesterov", "nesterov", {"beta": 3.0})
METHODS = [GD, HEAVY_BALL, NU, NESTEROV]
METHOD_VARIANTS = [
    *METHODS,
    Recursion("heavy_ball", "heavy_ball", {"momentum": 0.3}),
    Recursion("nu", "nu_method", {"nu": 0.5}),
    Recursion("nu", "nu_method", {"nu": 2.5}),
    Recursion("nesterov", "nesterov", {"beta": 1.0}),
    Recursion("nesterov", "nesterov", {"beta": 6.5}),
]


def _shares(weights, n):
    return np.full(n, 1 / n) if weights is None else weights / np.sum(weights)


def top_eigenvalue(K, weights=None):
    """Of K diag(p), with p the weights scaled to sum to 1."""
    root = np.sqrt(_shares(weights, len(K)))
    return np.linalg.eigvalsh(root[:, None] * K * root)[-1]
