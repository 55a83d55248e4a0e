"""The default search on awkward problems, against a dense NumPy evaluation of the whole path.

Lists each search that ends over 2% above the path's best validation error, and then the totals.
It fails unless 99% are within 2%, and none is over 10% above without a warning.
"""

import argparse
import sys
from collections import Counter

from common.command import positive
from oracle_suite.paths import judge
from oracle_suite.problems import draw

CLOSE, FAR, SHARE = 0.02, 0.1, 0.99


def tallied(seeds: range, solver: str) -> Counter[str]:
    tally: Counter[str] = Counter()
    for seed in seeds:
        problem = draw(seed)
        excess, warning, model = judge(problem, solver=solver)
        tally.update([f"solved by {model.solver_}"])
        tally["within 2%"] += excess <= CLOSE
        tally["over 10% without a warning"] += excess > FAR and not warning
        tally["with a warning"] += bool(warning)
        if excess > CLOSE:
            ending = f"{model.solver_}, {model.n_products_} products, {model.path_.stop_reason}"
            print(
                f"{seed}: +{excess:.1%} [{', '.join(problem.traits)}] {ending}. {warning}",
                flush=True,
            )
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=positive, default=300, help="default: %(default)s")
    parser.add_argument("--first", type=int, default=0, help="the first problem's seed")
    parser.add_argument("--solver", default="auto", help="default: %(default)s")
    options = parser.parse_args()

    tally = tallied(range(options.first, options.first + options.count), options.solver)
    print(
        f"Of {options.count} searches:",
        *(f"{count} {what}" for what, count in sorted(tally.items())),
        sep="\n  ",
    )
    return int(
        tally["within 2%"] < SHARE * options.count or tally["over 10% without a warning"] > 0
    )


if __name__ == "__main__":
    sys.exit(main())
