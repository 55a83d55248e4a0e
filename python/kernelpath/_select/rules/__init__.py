"""Rules that pick a candidate from a path. They do not know how the path was computed."""

from .discrepancy import Discrepancy
from .gcv import GeneralisedCrossValidation
from .rademacher import Rademacher
from .rule import Rule
from .validation import Validation

RULES: dict[str, type[Rule]] = {
    "cv": Validation,
    "gcv": GeneralisedCrossValidation,
    "discrepancy": Discrepancy,
    "rademacher": Rademacher,
}
