"""Kernel least-squares learning that is regularised by stopping early."""

from importlib.metadata import version as _version

from . import filters, reference
from ._config import show_config
from ._estimators.classifier import KernelClassifier
from ._estimators.regressor import KernelRegressor
from ._gram import Gram
from ._plot import plot_path
from ._solvers import gradient_descent, heavy_ball, nesterov, nu_method, stochastic_approximation
from ._storage import load, save

__version__ = _version("kernelpath")

__all__ = [
    "Gram",
    "KernelClassifier",
    "KernelRegressor",
    "filters",
    "gradient_descent",
    "heavy_ball",
    "load",
    "nesterov",
    "nu_method",
    "plot_path",
    "reference",
    "save",
    "show_config",
    "stochastic_approximation",
]
