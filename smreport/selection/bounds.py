"""Branch and bound, a whole frontier at a time.

A node has decided the first terms, and holds all the others. No model beneath it can fit better
than it does, or have a lower penalty than the terms that it has kept.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smreport.errors import OptionError
from smreport.numerics.arrays import Array, Index, Mask
from smreport.selection.criterion import Criterion
from smreport.selection.solvers import Solver
from smreport.selection.space import Space
from smreport.validation.progress import progress

MOST_MODELS, MOST_SECONDS = 2**20, 600
MOST_NUMBERS = 1_000_000  # in the states of one frontier
PILOT_SECONDS = 2
FEWEST_NODES = 8  # in a sample of a frontier
TIE = 1e-7  # rounding error, at the window's edge


class Nodes(NamedTuple):
    subsets: Mask
    loss: Array
    rank: Index  # of the terms kept so far
    state: Array

    def take(self, places: Mask | Index | slice) -> Nodes:
        return Nodes(self.subsets[places], self.loss[places], self.rank[places], self.state[places])


def _joined(*parts: Nodes) -> Nodes:
    return Nodes._make(map(np.concatenate, zip(*parts, strict=True)))


def too_large(size: str) -> OptionError:
    return OptionError(
        f"This search is too large to finish: it would {size}. Lower max_terms=, force terms in "
        "with keep=, or narrow within=."
    )


class Tree:
    def __init__(self, space: Space, solver: Solver, criterion: Criterion, within: float) -> None:
        self.space, self.solver, self.criterion, self.within = space, solver, criterion, within
        order, gains = solver.geometry.eliminate(space)
        self.best = self._first_guess(order, gains)
        # Terms that updates cannot handle are decided first, each subset solved afresh.
        shaky = (space.owns & solver.geometry.shaky).any(axis=1)
        shaky = (shaky | space.needs[shaky].any(axis=0)) & ~space.forced
        self.order, self.afresh = sorted(order, key=lambda term: not shaky[term]), int(shaky.sum())
        self.columns = [space.owns[term].nonzero()[0] for term in self.order]

    def _first_guess(self, order: list[int], gains: Array) -> float:
        """The criterion of the most promising model on the path of backward elimination."""
        space, sizes = self.space, np.arange(len(order) + 1)
        path = np.tile(space.forced, (len(sizes), 1))
        path[:, order] = sizes[:, None] > sizes[:-1]
        masks, lost = space.spread(path), np.append(np.cumsum(gains[::-1])[::-1], 0)
        ranks = np.minimum(masks.sum(axis=1), len(self.criterion.penalties) - 1)
        allowed = (path.sum(axis=1) <= space.max_terms) & masks.any(axis=1)
        guess = masks[allowed][[self.criterion(lost, ranks)[allowed].argmin()]]
        loss = self.solver.start(guess, [])[0]
        return float(self.criterion(loss, self.solver.geometry.rank(guess))[0])

    def _root(self) -> Nodes:
        everything, space = np.ones((1, len(self.space.names)), bool), self.space
        coming = [] if self.afresh else self.columns
        loss, state = self.solver.start(space.spread(everything), coming)
        return Nodes(
            everything, loss, self.solver.geometry.rank(space.spread(space.forced[None])), state
        )

    def _promising(self, loss: Array, rank: Index) -> Mask:
        bound = self.criterion(loss, rank)
        return (bound <= self.best + self.within + 1e3 * TIE) & (bound < np.inf)

    def _children(self, nodes: Nodes, depth: int) -> Nodes:
        space = self.space
        solver = self.solver
        term = self.order[depth]
        columns = self.columns[depth]
        decided = nodes.subsets.copy()
        decided[:, self.order[depth + 1 :]] = False
        is_afresh, rank = depth < self.afresh, nodes.rank + len(columns)
        if is_afresh:
            rank = solver.geometry.rank(space.spread(decided))
        kept = self._promising(nodes.loss, rank) & (decided.sum(axis=1) <= space.max_terms)
        kept &= decided[:, space.needs[term]].all(axis=1)
        without = nodes.subsets.copy()
        without[:, term] = False
        dropped = nodes._replace(subsets=without)
        if not space.may_be_empty:
            dropped = dropped.take(np.flatnonzero(without.any(axis=1)))
        masks = space.spread(dropped.subsets)
        loss, state = (
            solver.start(masks, []) if is_afresh else solver.drop(dropped.state, masks, columns)
        )
        dropped = dropped._replace(loss=loss, state=state).take(self._promising(loss, dropped.rank))
        kept_state = (nodes.state if is_afresh else solver.keep(nodes.state, columns))[kept]
        keeping = Nodes(nodes.subsets[kept], nodes.loss[kept], rank[kept], kept_state)
        found = _joined(keeping, dropped)
        if depth + 1 == self.afresh and len(found.loss):
            state = solver.start(space.spread(found.subsets), self.columns[depth + 1 :])[1]
            return found._replace(state=state)
        return found

    def _seconds(self, depth: int) -> float:
        return self.solver.seconds + (depth < self.afresh) * 4e-7 * len(self.space.columns) ** 2

    def _capacity(self, nodes: Nodes, depth: int) -> int:
        size = nodes.state[0].size if depth >= self.afresh else len(self.space.columns) ** 2
        in_time = PILOT_SECONDS / len(self.order) / self._seconds(depth)
        return int(max(min(MOST_NUMBERS / (size + 20), in_time), FEWEST_NODES))

    def _reached(self, leaves: Nodes) -> Nodes:
        self.best = min(self.best, self.criterion(leaves.loss, leaves.rank).min(initial=np.inf))
        return leaves._replace(state=np.empty(len(leaves.loss)))

    def _pilot(self) -> tuple[Nodes, float, float]:
        """Knuth's estimate: a frontier that is too wide is sampled, and each node stands for many.

        It gives the leaves, how many each stands for, and the seconds that the search would take.
        """
        nodes, copies, seconds, generator = self._root(), 1.0, 0.0, np.random.default_rng(0)
        for depth in range(len(self.order)):
            if not (count := len(nodes.loss)):
                break
            if count > (most := self._capacity(nodes, depth)):
                nodes = nodes.take(generator.choice(count, most, False))
                copies = copies * count / most
            seconds += copies * len(nodes.loss) * self._seconds(depth)
            nodes = self._children(nodes, depth)
        return self._reached(nodes), copies, seconds

    def _walk(self, found: list[Nodes], seconds: float) -> Iterator[None]:
        """Depth first, in pieces of bounded size. It yields at each hundredth of `seconds`."""
        pending, spent, ticks, held = [(self._root(), 0)], 0.0, 0, 0
        while pending:
            nodes, depth = pending.pop()
            if depth == len(self.order):
                found.append(self._reached(nodes))
                if (held := held + len(nodes.loss)) > MOST_MODELS:
                    found[:] = [own.take(self._promising(own.loss, own.rank)) for own in found]
                    if (held := sum(len(own.loss) for own in found)) > MOST_MODELS:
                        raise too_large(f"keep over {MOST_MODELS:,} models")
            elif len(nodes.loss):
                most = self._capacity(nodes, depth)
                if len(nodes.loss) > most:  # even an empty view would keep the states in memory
                    pending.append((nodes.take(slice(most, None)), depth))
                pending.append((self._children(nodes.take(slice(most)), depth), depth + 1))
                spent += min(most, len(nodes.loss)) * self._seconds(depth)
                if spent > 3 * MOST_SECONDS:
                    raise too_large("take far longer than its first estimate")
                while ticks < min(100 * spent / seconds, 99):
                    ticks += 1
                    yield

    def pilot(self) -> tuple[Nodes, float, float]:
        leaves, copies, seconds = self._pilot()
        if copies > 1 and seconds > MOST_SECONDS:  # it may be only that the first guess was poor
            return self._pilot()
        return leaves, copies, seconds

    def search(self, leaves: Nodes, copies: float, seconds: float) -> Nodes:
        """Exactly the models within the window, given the pilot's result."""
        if copies > 1:
            models = copies * self._promising(leaves.loss, leaves.rank).sum()
            if seconds > MOST_SECONDS or models > 2 * MOST_MODELS:
                raise too_large(
                    f"keep about {models:,.0f} models"
                    if models > MOST_MODELS
                    else f"take roughly {seconds / 60:,.0f} minutes"
                )
            found: list[Nodes] = []
            for _ in progress(self._walk(found, seconds), 100, "Searching"):
                pass
            leaves = _joined(*found)
        return leaves
