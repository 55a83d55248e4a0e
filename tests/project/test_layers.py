"""Dependencies point one way, in the order that docs/contributing.md draws."""

import ast
import re

from conftest import REPOSITORY

CPP_LAYERS = ["runtime", "kernels", "gram", "solvers"]
PYTHON_LAYERS = [
    *("_typing", "_system", "_core", "_validation"),
    *("_kernels", "_methods", "_losses", "_caching"),
    *("_rules", "_paths", "_sketches", "_dask"),
    *("_gram", "filters", "steps", "_solvers", "_stochastic"),
    *("_storage", "_estimators", "_online"),
    *("_plot", "_config"),
]
PACKAGE = REPOSITORY / "python" / "kernelpath"


def imported_layers(path):
    """The package's top-level modules and folders that a file imports."""
    depth = len(path.relative_to(PACKAGE).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from (name.partition(".")[0] for name in names)


def test_a_python_layer_imports_only_earlier_ones():
    for path in PACKAGE.rglob("*.py"):
        layer, imported = path.relative_to(PACKAGE).parts[0], set(imported_layers(path))
        if layer == "reference.py":
            assert not imported
        elif layer not in ("__init__.py", "demo.py"):
            earlier = PYTHON_LAYERS[: PYTHON_LAYERS.index(layer.removesuffix(".py"))]
            assert imported <= set(earlier), path


def test_a_cpp_layer_includes_only_itself_and_earlier_ones():
    core = REPOSITORY / "cpp" / "kernelpath"
    for path in core.rglob("*.?pp"):
        allowed = CPP_LAYERS[: CPP_LAYERS.index(path.relative_to(core).parts[0]) + 1]
        text = path.read_text(encoding="utf-8")
        assert set(re.findall(r'#include "kernelpath/(\w+)/', text)) <= set(allowed), path
        assert "pybind11" not in text, path
