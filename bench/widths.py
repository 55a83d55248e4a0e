"""The default gamma on raw and on standardised columns, against gamma="scale" on standardised ones.

With --python, another release fits with gamma="scale". Pixels are never standardised. Prints
Markdown.
"""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

from common import data
from common.command import make_parser, run_sections
from common.meters import best_seconds
from common.runner import Job, Result, Runner
from common.table import Table, cell, ratio
from table_jobs import as_numbers, load_table

ROWS = data.TRAINING_ROWS | {"letter": 4000, "flights": 12_288, "cpu_act": 5000}
FEW_ROWS = 1000


def fit(folder: str, dataset: str, n: int, gamma: str, is_raw: bool) -> Result:
    import kernelpath as kp

    split, is_classes = load_table(folder, dataset, n), dataset in ("letter", "mnist10k")
    X, y, X_test, y_test = split if is_raw or dataset == "mnist10k" else as_numbers(split)
    X, X_test = (np.ascontiguousarray(own, float) for own in (X, X_test))
    if is_classes:
        y, y_test = np.split(np.unique(np.append(y, y_test), return_inverse=True)[1], [n])
    model: Any = (kp.KernelClassifier if is_classes else kp.KernelRegressor)(gamma=gamma)
    seconds, predicted = best_seconds(partial(model.fit, X, y), budget=2), model.predict(X_test)
    error = np.mean(predicted != y_test) if is_classes else data.rmse(predicted, y_test)
    return {"seconds": seconds, "test": float(error)}


def compare(runner: Runner, options: Namespace, rows: dict[str, int]) -> None:
    with Table(
        "The default gamma",
        'The last four columns are the ratios of the default to gamma="scale".',
        *("data", "n", "test error", "time (s)"),
        *("standardised: error", "time", "raw: error", "time"),
    ) as table:
        for dataset, usual in rows.items():
            n = options.n or usual
            job = partial(Job, fit, folder=options.data, dataset=dataset, n=n)
            other = {"python": options.python} if options.python else {}
            results = runner.alternate(
                {
                    "scale": job(gamma="scale", is_raw=False, **other),
                    "standardised": job(gamma="spread", is_raw=False),
                    "raw": job(gamma="spread", is_raw=True),
                }
            )
            scale, *ours = results.values()
            table.row(
                *(dataset, f"{n:,}", cell(scale, "test", ".4f"), cell(scale, "seconds", ".3g")),
                *(
                    ratio(own, scale, key, spec=spec)
                    for own in ours
                    for key, spec in (("test", ".3f"), ("seconds", ".2f"))
                ),
                results=results,
            )


SECTIONS = {
    "usual": partial(compare, rows=ROWS),
    "small": partial(compare, rows=dict.fromkeys(ROWS, FEW_ROWS)),
}

if __name__ == "__main__":
    parser = make_parser(__doc__, needs_data=True)
    parser.add_argument("--python", help="the other release's interpreter")
    run_sections(parser, SECTIONS, rounds=2)
