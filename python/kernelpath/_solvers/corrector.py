"""Corrects the folds of a `SubspaceRun` until some candidates are as accurate as was asked."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import _core
from .._methods import Method
from .._select.loop import GaveUp, Unsuited
from .._typing import Floats
from .aims import Aims
from .spectral import MOST_ROUNDING_TIMES_TIME
from .subspace_run import SubspaceRun

# Far more products than Lanczos usually takes are not believed until they have been spent.
MOST_FORESEEN = 100
# The kept model's limit asks this many times more than the search's.
LATER_EXCESS = 3
# Ridge's residuals at neighbouring alphas soon become parallel. So a second direction for a target
# must add this share of the first one's length. Other filters' estimates rely on all of theirs.
LEAST_NEED_SHARE = 0.2
# Products between looks at the path: this share of those so far, and at least this many.
CORRECTIONS_GROWTH, LEAST_CORRECTIONS = 0.5, 3
# Steps at each shift of a spectrum's basis: the first leave ridge an error of about 1e-4. More are
# taken while that error is over this share of a limit.
FIRST_DEPTH, MOST_DEPTH, BASIS_SHARE = 6, 60, 0.5
# Lanczos takes over where the remainder is this share of the top eigenvalue, which makes it quick.
MOST_REMAINDER = 0.25
# The exponential's own error is smooth, so the remainder may be this many roundings below zero.
OWN_DEFECT = 30

FilterOn = Callable[[int, Method, Floats], tuple[_core.Filter, Floats]]


class Corrector:
    """The spectra hold up to the effective time `reach`. The kept fold's top eigenvalue is found to
    the share `top_error`, so that the step is the one that any other solver would take.
    """

    def __init__(self, run: SubspaceRun, filter_on: FilterOn, top_error: float) -> None:
        self._run, self._filter_on, self.top_error = run, filter_on, top_error
        self._depth, self._start, self.reach = FIRST_DEPTH, 0.0, 0.0
        self.limit: str | None = None

    def spectra(self, folds: Sequence[int]) -> list[list[_core.SubspaceSpectrum]]:
        return self._run.spectra(folds, self._start, self.reach, self._depth)

    def serve(self, aims: Aims) -> None:
        """The spectra must hold for these. Ridge's late rows need the shortest bases."""
        problem = self._run.problem
        is_late = aims and all(method.is_ridge for method in aims) and not self._run.costs.probes
        alphas = (values.max() for values, _ in aims.values())
        self._start = problem.folds[-1].total_weight / max(alphas) if is_late else 0.0

    @property
    def knows_top(self) -> bool:
        top = self._run.top(self._run.problem.kept)
        return top.doubt <= self.top_error * top.value

    def improve(self, aims: Aims, measured: list[int]) -> bool:
        """A few products, while the `measured` folds miss their aims. False if nothing changed."""
        run, before = self._run, self._run.products
        self.serve(aims)
        changed = self._deepen(aims, measured)
        most = max(round(CORRECTIONS_GROWTH * before), LEAST_CORRECTIONS)
        while run.products < before + most and not self.limit:
            excesses, directions = self._needs(aims, run.costs.width(len(run.folds)))
            excess = max(excesses[f] for f in measured)
            if excess <= 1 and self.knows_top:
                break
            run.problem.budget.report_excess(excess, is_kept=False)
            if not self._grow(aims, excess):
                self._correct(run.new_parts(directions))
            changed = True
        return changed

    def converge(self, aims: Aims) -> float:
        """Until every fold meets them. Returns the largest error over its limit.

        The lengths are measured on the rows, since the spectra's own lose half of their digits.
        """
        run = self._run
        self.serve(aims)
        # All that one ridge model needs is its residual.
        is_one_ridge = [(m.is_ridge, len(at)) for m, (at, _) in aims.items()] == [(True, 1)]
        width = 1 if is_one_ridge else run.costs.width(len(run.folds))
        while True:
            while self._deepen(aims, list(run.folds)):
                pass
            parts = run.new_parts(self._needs(aims, width)[1])
            longest = max(np.linalg.norm(own, axis=0).max(initial=0) for own in parts.values())
            excess = float(np.hypot(longest, BASIS_SHARE))
            if (excess <= 1 and self.knows_top) or self.limit:
                return excess
            run.problem.budget.report_excess(excess, is_kept=True)
            if not self._grow(aims, excess):
                self._correct(parts)

    def _needs(
        self, aims: Aims, width: int
    ) -> tuple[dict[int, float], dict[int, list[_core.Directions]]]:
        """Each fold's largest error over its limit, and the directions that would lower it."""
        run, kept = self._run, self._run.problem.kept
        excesses, directions = dict.fromkeys(run.folds, 0.0), dict[int, list[_core.Directions]]()
        share = LEAST_NEED_SHARE * all(method.is_ridge for method in aims)
        for f, spectra in zip(run.folds, self.spectra(list(run.folds)), strict=True):
            filters = [(*self._filter_on(f, m, values), w) for m, (values, w) in aims.items()]
            for j, spectrum in enumerate(spectra[: _columns(aims)]):
                needs = np.hstack([spectrum.needs(kind, at, w[:, j]) for kind, at, w in filters])
                excess, needs = spectrum.greatest(needs, width, share)
                excesses[f] = max(excesses[f], excess)
                directions.setdefault(f, []).append(spectrum.directions(needs))
        if not self.knows_top:
            directions.setdefault(kept, []).append(run.top(kept).direction)
        return excesses, directions

    def _deepen(self, aims: Aims, folds: list[int]) -> bool:
        """Lengthen the spectra's own bases, if their error is more than its share of a limit."""
        errors = (
            spectrum.basis_error(*self._filter_on(f, method, values)) * weights[:, j]
            for f, spectra in zip(folds, self.spectra(folds), strict=True)
            for j, spectrum in enumerate(spectra[: _columns(aims)])
            for method, (values, weights) in aims.items()
        )
        if all(own.max() <= BASIS_SHARE for own in errors):
            return False
        if self._depth >= MOST_DEPTH:
            raise GaveUp("it could not evaluate the methods accurately enough on its landmarks")
        self._depth += self._depth // 2
        return True

    def _grow(self, aims: Aims, excess: float) -> bool:
        """Add landmarks, if they cost less than the products that they would save."""
        run, kept = self._run, self._run.problem.kept
        if not (aims and run.can_grow and run.products_on_rank):
            return False
        filters = (self._filter_on(kept, method, values) for method, (values, _) in aims.items())
        time = max(kind.values(np.zeros(1), at).max() for kind, at in filters)
        condition = time * max(fold.remainder for fold in run.folds.values())
        # Conjugate gradients gain e^4 in about sqrt(condition) products. Far from its limit the
        # choice may yet move, so the products that these landmarks have taken count as still to
        # come.
        left = condition**0.5 * np.log(LATER_EXCESS * max(excess, 1)) / 4
        left = min(left, MOST_FORESEEN)
        left += run.products_on_rank * (excess > LATER_EXCESS)
        corrections = [fold.corrections for fold in run.folds.values()]
        rank = run.costs.best_landmarks(run.rank, corrections, left, run.decay)
        if grows := rank > run.rank:
            run.grow(rank)
        return grows

    def _correct(self, parts: dict[int, Floats]) -> None:
        run = self._run
        if run.problem.budget.left < 2:  # the last is for a solver that may have to take over
            self.limit = "max_products"
            return
        run.correct(parts)
        for f in parts:
            # The landmarks may have missed the top eigenvector, or K may be indefinite.
            if run.folds[f].remainder > MOST_REMAINDER * run.top(f).value:
                raise Unsuited("the landmarks explain too little, as under a narrow kernel")
            defect = run.folds[f].defect - OWN_DEFECT * run.entry_rounding
            if defect * self.reach > MOST_ROUNDING_TIMES_TIME:
                raise GaveUp("the kernel matrix is indefinite or coarsely rounded")


def _columns(aims: Aims) -> int:
    """The targets, and the probes if they are aimed at."""
    return max((weights.shape[1] for _, weights in aims.values()), default=0)
