"""Which races are run, and which of their finalists are fitted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._data.folds import Splitting
from .._data.targets import Targets
from .._fit.fitted import Fit
from .._losses import Loss, SquaredLoss
from .._neighbours.trials import saving
from .._tune.pool import Task
from .._tune.race import KERNELS
from .._typing import Indices
from .amounts import positive_amounts, skewed_amounts
from .blending import attempts_of, blended, weighed
from .course import Course
from .entrants import Entrant, Race, features_with, plain
from .members import Tried, is_alike, members
from .panel import Panel
from .route import Route

# Each fold slows a large exact fit, and these many held-out rows choose and calibrate it to 0.5%.
_ENOUGH_ROWS = 8000
# A finalist whose error is further behind than this seldom gets a share of an exact blend.
_CONTENDING = 0.03
# With more targets than this, as of many classes, each race sends only its winner.
_COSTLY_TARGETS = 20_000
# On up to so many rows, races differ the most and fits cost little, so both try every kernel.
_FEW_ROWS = 5000
# A leader whose error grows by less than this factor when it predicts forward needs no rival.
_HOLDS_UP = 1.2
# A warm refit takes so many of the members. The others would double its time, and gain up to 1%.
_WARM_MEMBERS = 2
# With fewer rows outside the commonest class, a race learns much by chance.
_FEW_EXAMPLES = 500
# A large table fits a kernel of its labels' signs if that has under this share of the means' loss.
_CLEARLY_BETTER = 0.9


@dataclass(frozen=True)
class Trainer:
    route: Route
    loss: Loss
    shared: dict[str, Any]  # the members' arguments
    seed: int
    attempts: list[Bunch]  # of all the members so far

    def may_trend(self, targets: Targets) -> bool:
        return targets.coding is None and not self.loss.has_log_link

    def may_log(self, targets: Targets) -> bool:
        """A sketch has one member, so it could not compare the two scales."""
        is_least_squares = targets.coding is None and isinstance(self.loss, SquaredLoss)
        return is_least_squares and not self.route.is_sketch

    def logged(self, targets: Targets) -> Indices | None:
        return skewed_amounts(targets) if self.may_log(targets) else None

    def panel(self, course: Course) -> Panel:
        """A race is noisy, so a second one follows, with other blocks and on the better scale.

        The first resists wild targets, and the second heeds them. On few rows the marginal
        likelihood adds members too.
        """
        route, logged, targets = self.route, self.logged(course.targets), course.targets
        means, signs = (features_with(course.encoding, role) for role in ("means", "signs"))
        # A second sketch would double a long fit, for about 1% of the error.
        is_costly = route.is_sketch or (route.is_cheap and targets.Y.size > _COSTLY_TARGETS)
        first = Race(means, logged, self.seed, 1 if is_costly else 2, is_robust=route.is_cheap)
        entrants = self._finalists(course, first)
        if not route.is_cheap and "signs" in course.encoding.roles:
            second = Race(signs, logged, self.seed, 1, [entrants[0].kernel])
            others = self._finalists(course, second)
            entrants = others if others[0].loss < _CLEARLY_BETTER * entrants[0].loss else entrants
        if logged is not None:
            entrants = [*entrants, replace(entrants[0], logged=None)]
        tried = members(course, entrants, route, self.shared, [])
        for scale in [None] if logged is None else [logged, None]:
            race = Race(means, scale, self.seed, 2)
            likely = race.by_likelihood(course.encoding, self._task(course, race))
            tried = members(course, likely, route, self.shared, tried)
        if route.is_cheap and entrants[0].alpha is not None:
            raced = tried[: len(entrants)]
            leader = raced[weighed(course, raced, self.loss).argmax()].entrant
            second = Race(signs, leader.logged, self.seed + 1, first.most)
            if is_costly:  # the blend would have one kernel, which a small margin has chosen
                second = second._replace(kernels=[own for own in KERNELS if own != leader.kernel])
            elif len(targets.y) > _FEW_ROWS:
                second = second._replace(kernels=(leader.kernel,))
            more = self._finalists(course, second)
            if targets.coding is not None and _rarer_rows(targets) < _FEW_EXAMPLES:
                more.append(plain(course.encoding, means, targets.weights))
            tried = members(course, more, route, self.shared, tried)
        return self._settled(course, tried)

    def forecast(self, course: Course, blocks: Splitting, inside: Panel) -> Panel:
        """The leader of the training period may do as well after it, or only look up the day."""
        leader = _entrants_of(inside)[0]
        tried = members(course, [leader], self.route, self.shared, [])
        if _lowest_error(tried[0].fit) > _HOLDS_UP * _lowest_error(inside.members[0].fit):
            race = Race(leader.features, leader.logged, self.seed, 1, (leader.kernel,))
            found = self._finalists(course, race, blocks)
            tried = members(course, found, self.route, self.shared, tried)
        if self.may_log(course.targets) and tried[0].term.link.slopes is not None:
            # A trend may be a steady amount or a steady percentage.
            other = positive_amounts(course.targets) if leader.logged is None else None
            if other is not None or leader.logged is not None:
                found = [replace(own.entrant, logged=other) for own in tried]
                tried = members(course, found, self.route, self.shared, tried)
        return self._settled(course, tried)

    def refitted(self, course: Course, earlier: Panel) -> Panel:
        entrants = _entrants_of(earlier)[:_WARM_MEMBERS]
        if not self.may_log(course.targets):
            entrants = [replace(own, logged=None) for own in entrants]
        tried = members(course, entrants, self.route, self.shared, [])
        return self._settled(course, tried)

    def _task(self, course: Course, race: Race, cv: Splitting | None = None) -> Task:
        targets, task = course.scaled(race.logged).targets, (cv or course.splitting).task(self.loss)
        return task if targets is course.targets else replace(task, Y=targets.Y)

    def _finalists(self, course: Course, race: Race, cv: Splitting | None = None) -> list[Entrant]:
        targets, task = course.scaled(race.logged).targets, self._task(course, race, cv)
        # For classes, more learning lowered the blocks' hinge and not the log loss.
        polishes = self.route.n_neighbors is not None and targets.coding is None
        curvature = float(self.loss.typical(targets.Y).max()) if self.loss.has_log_link else 1
        return race.run(
            course.encoding, task, curvature, polishes=polishes, verbose=self.shared["verbose"]
        )

    def _settled(self, course: Course, tried: list[Tried]) -> Panel:
        """Where neighbours fell short, the contenders are fitted exactly."""
        if any(own.fit.is_short for own in tried):
            self.attempts.extend(attempts_of(tried, np.zeros(len(tried))))
            if course.splitting.is_random:
                course = replace(course, splitting=replace(course.splitting, enough=_ENOUGH_ROWS))
            contenders = [own.entrant for own in tried if _contends(own, tried)]
            tried = members(course, contenders, Route(), self.shared, [])
        shares = weighed(course, tried, self.loss)
        if self.route.is_sketch:  # whose doubt is a summary of its own misses, and not a blend's
            shares = np.eye(len(tried))[shares.argmax()]
        self.attempts.extend(attempts_of(tried, shares))
        return blended(course, tried, shares, self.seed)


def _rarer_rows(targets: Targets) -> int:
    signs = targets.Y[targets.weights > 0]
    return len(signs) - int(np.unique(signs, axis=0, return_counts=True)[1].max())


def _lowest_error(fit: Fit) -> Any:
    return fit.report.path.validation_error.min(axis=0).sum()


def _contends(one: Tried, tried: list[Tried]) -> bool:
    alike = [own for own in tried if is_alike(own.entrant, one.entrant)]
    starts = np.array([own.fit.start for own in alike])
    gaps = [-saving(starts.min(axis=0), start) for start in starts]
    return -saving(starts.min(axis=0), np.asarray(one.fit.start)) <= min(gaps) + _CONTENDING


def _entrants_of(panel: Panel) -> list[Entrant]:
    """What its members were fitted from. Other rows seldom want twice a member's alpha."""
    found, terms = [], panel.blend.terms
    for term, member, optimism in zip(terms, panel.members, panel.optimisms, strict=True):
        own = term.features, term.metric, term.link.logged, 2 * np.max(member.fit.report.alpha)
        found.append(Entrant(str(term.model.kernel.function), *own, optimism))
    return found
