"""A search that walks one method's path on K itself, judged on held-out rows."""

import numpy as np

from .._rules.rule import Verdict
from .accuracy import tight_tolerance
from .direct import DirectRun
from .outcome import Outcome
from .scores import MeanSquaredError
from .search import Search


def direct_search(search: Search) -> Outcome:
    problem, (method,) = search.problem, search.methods
    run = DirectRun(problem, needs_top=True)
    step, top = run.steps[-1], run.tops[-1]
    grid = search.blank_table(method, step, top)
    squared_error = np.zeros_like(grid.training_error)
    coefficients = np.zeros((1, problem.n, problem.k))
    held_out = [np.zeros((len(problem.fits[f].held_out), problem.k)) for f in problem.folds]
    known = np.ones((len(grid), search.score.count(problem)), bool)
    verdicts: list[Verdict] = []
    limit, rows = None, 0

    tol = search.accuracy.tol or max(tight_tolerance(problem), 1e-4)
    for stage in run.walk(method, grid.value, tol):
        if not stage.reached:
            limit = "max_products"
            if verdicts:
                break
        row, rows = rows, rows + 1
        grid.training_error[row] = stage.training_error
        for fold, (f, predictions) in enumerate(zip(problem.folds, stage.held_out, strict=True)):
            judged = problem, problem.fits[f], predictions[None]
            grid.fold_errors[row, fold] = search.score(*judged)[0]
            squared_error[row] += MeanSquaredError()(*judged)[0] / len(problem.folds)

        complete = {method} if rows == len(grid) else set()
        latest = search.decide(
            grid[:rows],
            squared_error[:rows],
            known[:rows],
            known[:rows],
            [complete] * problem.k,
            top,
        )
        # Only the best model so far is stored, so a choice may move to the newest row alone.
        verdicts = [
            new if new.row == row else new._replace(row=old.row)
            for new, old in zip(latest, verdicts or latest, strict=True)
        ]
        newest = search.chosen_rows(verdicts) == row
        coefficients[0][:, newest] = stage.coefficients[:, newest]
        for kept, predictions in zip(held_out, stage.held_out, strict=True):
            kept[:, newest] = predictions[:, newest]
        if all(verdict.reason for verdict in verdicts):
            break

    outcome = Outcome(grid[:rows], search.chosen_rows(verdicts), [], step, coefficients, held_out)
    return search.conclude(outcome, verdicts, known[:rows], limit)
