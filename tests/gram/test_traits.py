"""What a kernel declares of itself is true of its entries."""

import numpy as np
import pytest

from helpers import KERNELS, assert_close, cauchy_kernel
from kernelpath import _core
from kernelpath._kernels import Kernel

X = np.random.default_rng(0).standard_normal((20, 2))


def entries(name, points=X, gamma=0.5):
    return Kernel.checked(name, gamma, 2, 1.0, 2).operator(points, X).entries()


@pytest.mark.parametrize("name", KERNELS)
def test_traits_describe_the_entries(name):
    kernel = Kernel.named(name)
    assert kernel.has_width != np.array_equal(entries(name), entries(name, gamma=2.0))
    assert kernel.is_linear == np.allclose(entries(name), X @ X.T)
    periodic = np.allclose(kernel.operator(X).entries(), kernel.operator(X + 1, X).entries())
    assert kernel.traits.is_periodic == periodic


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("coef0", [0.0, 1.0])
@pytest.mark.parametrize("name", ["poly", "linear"])
def test_a_polynomial_holds_a_constant_if_it_can_fit_one(name, degree, coef0):
    kernel = Kernel.checked(name, 0.5, degree, coef0, 2)
    K = kernel.operator(X).entries()
    assert kernel.holds_constant == np.allclose(K @ np.linalg.lstsq(K, np.ones(20), 1e-10)[0], 1)


def test_the_spline_kernel_has_mean_zero_and_the_stationary_kernels_hold_a_constant():
    grid, spline = np.arange(1000)[:, None] / 1000, Kernel.checked("spline", 1.0, 2, 0.0, 1)
    assert_close(spline.operator(grid).entries().mean(axis=0), np.zeros(1000), 1e-12, scale=1)
    without = [name for name in _core.kernel_names if not Kernel.named(name).holds_constant]
    assert without == ["linear", "spline", "cosine"]


@pytest.mark.parametrize("function", [cauchy_kernel, "precomputed"])
def test_a_kernel_without_a_formula_promises_nothing(function):
    kernel = Kernel.named(function)
    assert not any([kernel.has_width, kernel.holds_constant, kernel.is_linear])
    assert kernel.traits.frequencies is None
