"""The builds of the core that this process did not load."""

import platform
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from helpers import run_python, run_script
from kernelpath import _core

TESTS = Path(__file__).resolve().parents[1]
NUMERICAL_TESTS = [
    "gram/test_gram.py",
    "gram/test_gram_numerics.py",
    "functions/test_solvers.py",
    "functions/test_one_pass.py",
]
# These are slow, and what they add to the other tests does not depend on the instruction set.
LEFT_OUT = ["real_data", "overflows_32_bits", "cauchy_kernel", "shaped_like", "regressor"]
OTHER_SETS = [name for name in _core.usable_instruction_sets if name != _core.instruction_set]


def run_numerical_tests(name):
    arguments = [
        "-q",
        "-x",
        "--assert=plain",
        "-p",
        "no:cacheprovider",
        "-k",
        f"not ({' or '.join(LEFT_OUT)})",
    ]
    arguments += [str(TESTS / file) for file in NUMERICAL_TESTS]
    script = f"""
        import sys, pytest
        status = pytest.main({arguments!r})
        print(sys.modules["kernelpath._core"].instruction_set)
        sys.exit(status)
    """
    return run_script(script, env={"KERNELPATH_SIMD": name, "OMP_WAIT_POLICY": "passive"})


@pytest.fixture(scope="module")
def runs():
    """The runs are mostly serial, so they share the processors."""
    with ThreadPoolExecutor() as pool:
        yield {name: pool.submit(run_numerical_tests, name) for name in OTHER_SETS}


@pytest.mark.parametrize("name", OTHER_SETS)
def test_products_and_solvers_pass_on_every_other_instruction_set(runs, name):
    assert runs[name].result().split()[-1] == name


def test_an_unknown_instruction_set_lists_the_usable_ones():
    result = run_python("-c", "import kernelpath", env={"KERNELPATH_SIMD": "mmx"})
    message = result.stderr.splitlines()[-1]
    assert message.startswith("ImportError: KERNELPATH_SIMD='mmx'")
    assert all(name in message for name in _core.usable_instruction_sets)


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="needs an x86-64 Python and qemu-x86_64 (Debian's qemu-user)",
)
def test_a_processor_without_avx2_imports_and_fits():
    script = """
        import numpy as np
        import kernelpath as kp
        from kernelpath import _core

        X = np.random.default_rng(0).standard_normal((70, 3))
        y, K = np.sin(X[:, 0]), kp.reference.gram(X, gamma=0.3)
        model = kp.KernelRegressor(method="nu", n_iter=40, gamma=0.3, fit_intercept=False)
        error = abs(model.fit(X, y).predict(X) - K @ kp.reference.nu_method(K, y, 40)).max()
        print(*_core.usable_instruction_sets, error < 1e-7)
    """
    launcher = ["qemu-x86_64", "-cpu", "Nehalem"]
    # Either variable could force instructions that this processor lacks.
    unset = {"KERNELPATH_SIMD": None, "OPENBLAS_CORETYPE": None}
    printed = run_script(script, launcher=launcher, env=unset)
    assert printed.split() == ["baseline", "True"]
