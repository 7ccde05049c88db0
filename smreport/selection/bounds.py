"""Searches subsets by branch and bound, after Furnival and Wilson (1974).

The terms are put in order, and each level of a binary tree keeps or drops the next one. A node
stands for the model with the terms kept so far and all that are undecided. No model beneath it
can have a lower loss than that one, or a lower penalty than that of the terms kept so far. Their
sum bounds the criterion, and a node is pruned if the bound is already outside the window.

The nodes of one level, a frontier, are handled together as arrays. A pilot run goes down the tree
once. If every frontier was narrow enough, that was the whole search. Otherwise it followed a
sample, which estimates how long the whole search would take (Knuth, 1975).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smreport.numerics.arrays import Array, Index, Mask
from smreport.selection.criterion import Criterion
from smreport.selection.elimination import Elimination, eliminate_backward
from smreport.selection.limits import MOST_MODELS, MOST_NUMBERS, MOST_SECONDS, too_large
from smreport.selection.solvers import Models, Solver
from smreport.selection.space import Space
from smreport.validation.progress import progress

PILOT_SECONDS = 2
FEWEST_NODES = 8  # in a sample or a piece of a frontier
NUMBERS_BESIDE_STATE = 20  # roughly, in a node
SLACK = 1e-4  # in a bound, so that rounding error never prunes a model that is in the window


class Nodes(NamedTuple):
    """These are nodes at one depth of the tree, with a row for each."""

    subsets: Mask  # the terms that are kept or undecided
    loss: Array  # of the model with all of those
    rank: Index  # of the terms kept so far
    state: Array  # the solver's

    @property
    def size(self) -> int:
        return len(self.loss)

    def take(self, rows: Mask | Index | slice) -> Nodes:
        return Nodes(self.subsets[rows], self.loss[rows], self.rank[rows], self.state[rows])


class Pilot(NamedTuple):
    """A pilot run reached these `models`, each of which stands for `weight` in the whole search."""

    models: Models
    weight: float
    seconds: float  # that the whole search would take

    @property
    def is_complete(self) -> bool:
        return self.weight == 1


def pilot_seconds(space: Space, solver: Solver) -> float:
    """Estimate the time of a pilot run that takes the smallest sample at each level."""
    return len(space.names) * FEWEST_NODES * solver.seconds_per_drop


class Tree:
    """This is the tree of subsets. `best` is the lowest criterion that has been seen so far.

    The term at each depth is `order[depth]`. The strongest come first, as dropping one of those
    prunes the most. But collinear terms come before even them: updating a solution would lose too
    many digits there, so down to `collinear_depth` each subset is solved afresh.
    """

    def __init__(self, space: Space, solver: Solver, criterion: Criterion, within: float) -> None:
        self.space = space
        self.solver = solver
        self.criterion = criterion
        self.within = within
        elimination = eliminate_backward(solver.geometry, space)
        self.best = self._first_guess(elimination)

        is_collinear = (space.has_column & solver.geometry.is_collinear).any(axis=1)
        # A term must be decided after those that it needs.
        goes_first = (is_collinear | space.needs[is_collinear].any(axis=0)) & ~space.forced
        self.order = sorted(elimination.terms, key=lambda term: not goes_first[term])
        self.collinear_depth = int(goes_first.sum())
        self.columns_by_depth = [np.flatnonzero(space.has_column[term]) for term in self.order]

    def pilot(self) -> Pilot:
        """Go down the tree once, or twice if the first run says that the search is too long."""
        pilot = self._sample_down()
        if not pilot.is_complete and pilot.seconds > MOST_SECONDS:
            return self._sample_down()  # the first run may have found a better `best` to prune by
        return pilot

    def search(self, pilot: Pilot) -> Models:
        """Return every model in the window, and perhaps others. Refuse if that is too much work."""
        count = pilot.weight * self._is_promising(pilot.models.loss, pilot.models.rank).sum()
        if pilot.seconds > MOST_SECONDS or count > 2 * MOST_MODELS:  # the count is only a guess
            if count > MOST_MODELS:
                raise too_large(f"keep about {count:,.0f} models")
            raise too_large(f"take roughly {pilot.seconds / 60:,.0f} minutes")
        reached: list[Models] = []
        for _ in progress(self._walk(reached, pilot.seconds), 100, "Searching"):
            pass
        return Models.joined(reached)

    def _first_guess(self, elimination: Elimination) -> float:
        """Return the criterion of the most promising model on the path of backward elimination."""
        space = self.space
        count = len(elimination.terms)
        path = np.tile(space.forced, (count + 1, 1))
        path[:, elimination.terms] = np.tri(count + 1, count, -1, dtype=bool)  # row i has i of them
        masks = space.columns_in(path)

        # The sum of squares of the terms that are left out is roughly the rise in the loss.
        rough_loss = np.append(np.cumsum(elimination.sums_of_squares[::-1])[::-1], 0)
        rough_rank = np.minimum(masks.sum(axis=1), len(self.criterion.penalties) - 1)
        rough_values = self.criterion(rough_loss, rough_rank)
        is_allowed = (path.sum(axis=1) <= space.max_terms) & masks.any(axis=1)
        guess = masks[is_allowed][[rough_values[is_allowed].argmin()]]

        loss, _ = self.solver.start(guess, [])
        return float(self.criterion(loss, self.solver.geometry.rank(guess))[0])

    def _is_promising(self, loss: Array, rank: Index) -> Mask:
        """Say which bounds are within the window of the best model so far."""
        bound = self.criterion(loss, rank)
        return (bound <= self.best + self.within + SLACK) & (bound < np.inf)

    def _root(self) -> Nodes:
        space = self.space
        all_terms = np.ones((1, len(space.names)), bool)
        undecided = [] if self.collinear_depth else self.columns_by_depth
        loss, state = self.solver.start(space.columns_in(all_terms), undecided)
        rank = self.solver.geometry.rank(space.columns_in(space.forced[None]))
        return Nodes(all_terms, loss, rank, state)

    def _keeping(self, nodes: Nodes, depth: int) -> Nodes:
        """Return the promising children that keep this depth's term: same loss, higher rank."""
        space = self.space
        kept_terms = nodes.subsets.copy()
        kept_terms[:, self.order[depth + 1 :]] = False
        if depth < self.collinear_depth:
            rank = self.solver.geometry.rank(space.columns_in(kept_terms))
            state = nodes.state
        else:
            columns = self.columns_by_depth[depth]
            rank = nodes.rank + len(columns)
            state = self.solver.keep(nodes.state, columns)
        is_small_enough = kept_terms.sum(axis=1) <= space.max_terms
        has_its_parts = kept_terms[:, space.needs[self.order[depth]]].all(axis=1)
        children = Nodes(nodes.subsets, nodes.loss, rank, state)
        return children.take(is_small_enough & has_its_parts & self._is_promising(nodes.loss, rank))

    def _dropping(self, nodes: Nodes, depth: int) -> Nodes:
        """Return the promising children that drop this depth's term: higher loss, same rank."""
        subsets = nodes.subsets.copy()
        subsets[:, self.order[depth]] = False
        children = nodes._replace(subsets=subsets)
        if not self.space.may_be_empty:
            children = children.take(subsets.any(axis=1))
        masks = self.space.columns_in(children.subsets)
        if depth < self.collinear_depth:
            loss, state = self.solver.start(masks, [])
        else:
            loss, state = self.solver.drop(children.state, masks, self.columns_by_depth[depth])
        children = children._replace(loss=loss, state=state)
        return children.take(self._is_promising(loss, children.rank))

    def _children(self, nodes: Nodes, depth: int) -> Nodes:
        pairs = zip(self._keeping(nodes, depth), self._dropping(nodes, depth), strict=True)
        children = Nodes._make(map(np.concatenate, pairs))
        if depth + 1 == self.collinear_depth and children.size:
            # From here on solutions are updated, so they need a state to start from.
            masks = self.space.columns_in(children.subsets)
            _, state = self.solver.start(masks, self.columns_by_depth[depth + 1 :])
            return children._replace(state=state)
        return children

    def _seconds_per_node(self, depth: int) -> float:
        seconds = self.solver.seconds_per_drop
        if depth < self.collinear_depth:
            seconds += 4e-7 * len(self.space.columns) ** 2  # a singular value decomposition
        return seconds

    def _capacity(self, nodes: Nodes, depth: int) -> int:
        """Return how many nodes to branch at once, within the memory and the pilot's time."""
        if depth < self.collinear_depth:
            numbers = len(self.space.columns) ** 2
        else:
            numbers = nodes.state[0].size
        by_memory = MOST_NUMBERS / (numbers + NUMBERS_BESIDE_STATE)
        by_time = PILOT_SECONDS / len(self.order) / self._seconds_per_node(depth)
        return max(int(min(by_memory, by_time)), FEWEST_NODES)

    def _reach(self, leaves: Nodes) -> Models:
        """Update `best` from nodes that have decided every term, and return them as models."""
        self.best = self.criterion(leaves.loss, leaves.rank).min(initial=self.best)
        return Models(leaves.subsets, leaves.loss, leaves.rank)

    def _sample_down(self) -> Pilot:
        """Go down level by level, following a random sample of any frontier that is too wide."""
        generator = np.random.default_rng(0)
        nodes = self._root()
        weight = 1.0
        seconds = 0.0
        for depth in range(len(self.order)):
            if not nodes.size:
                break
            capacity = self._capacity(nodes, depth)
            if nodes.size > capacity:
                weight *= nodes.size / capacity
                nodes = nodes.take(generator.choice(nodes.size, capacity, replace=False))
            seconds += weight * nodes.size * self._seconds_per_node(depth)
            nodes = self._children(nodes, depth)
        return Pilot(self._reach(nodes), weight, seconds)

    def _walk(self, reached: list[Models], expected_seconds: float) -> Iterator[None]:
        """Walk the whole tree depth first, in pieces, and add its leaves to `reached`.

        It yields once for each hundredth of the expected work, for a progress bar.
        """
        pending = [(self._root(), 0)]
        seconds = 0.0
        percent = 0
        count = 0
        while pending:
            nodes, depth = pending.pop()
            if depth == len(self.order):
                reached.append(self._reach(nodes))
                count += nodes.size
                if count > MOST_MODELS:
                    reached[:] = [self._still_promising(Models.joined(reached))]
                    count = len(reached[0].loss)
                if count > MOST_MODELS:
                    raise too_large(f"keep over {MOST_MODELS:,} models")
            elif nodes.size:
                capacity = self._capacity(nodes, depth)
                if nodes.size > capacity:  # even an empty view would keep the states in memory
                    pending.append((nodes.take(slice(capacity, None)), depth))
                piece = nodes.take(slice(capacity))
                pending.append((self._children(piece, depth), depth + 1))
                seconds += piece.size * self._seconds_per_node(depth)
                if seconds > 3 * MOST_SECONDS:
                    raise too_large("take far longer than its first estimate")
                while percent < min(100 * seconds / expected_seconds, 99):
                    percent += 1
                    yield

    def _still_promising(self, models: Models) -> Models:
        """Forget the models that have fallen out of the window since they were reached."""
        return models.take(self._is_promising(models.loss, models.rank))
