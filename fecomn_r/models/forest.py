"""R's random forest as arrays, evaluated in Python."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fecomn_r.compiled import compiled
from fecomn_r.models.algorithms import Recipe
from fecomn_r.models.examples import Examples
from fecomn_r.models.in_r import TunedInR
from fecomn_r.r import pool
from fecomn_r.results import Floats

Nodes = NDArray[np.int32]
REFIT_TREES = 50


@dataclass(frozen=True, eq=False)
class Forest(TunedInR):
    """The nodes of all trees, one tree after another. A value equal to a threshold goes left."""

    roots: Nodes
    feature: Nodes
    """The column that a node splits on; -1 at a leaf."""
    threshold: Floats
    left: Nodes
    """A node's left child, which always comes after it. The right child is the next node."""
    value: Floats
    in_bag: Nodes
    """[tree, row]: how often the tree drew each training row."""

    # Its refits must later work without R.
    slow = prunes = keeps_refits = True

    @classmethod
    def fit(cls, examples: Examples, recipe: Recipe, ntree: int = 500) -> "Forest":
        settings = {"seed": recipe.seed, "mtry": recipe.params["mtry"], "ntree": ntree}
        return grow_forest(examples.x, examples.y, **settings).forest

    def refit(self, examples: Examples, recipe: Recipe) -> "Forest":
        return self.fit(examples, recipe, REFIT_TREES)

    def losses(self, x: Floats, sign: float, cutoff: float) -> Floats:
        from fecomn_r.models.forest_search import pruned_losses

        return sign * self.predict(x) if cutoff == np.inf else pruned_losses(self, x, sign, cutoff)

    def predict(self, x: NDArray[np.floating]) -> Floats:
        """The mean over the trees, added up in R's order."""
        x = np.array(x, np.float64, order="C")
        if x.shape[1] <= self.feature.max():
            raise ValueError(f"The forest needs more than {x.shape[1]} columns.")
        total = sum_trees(x, self.roots, self.feature, self.threshold, self.left, self.value)
        return total / len(self.roots)

    def leaves(self, x: NDArray[np.floating]) -> Nodes:
        """[tree, row]: the node in which each row ends."""
        x = np.array(x, np.float64, order="C")
        return _leaves(x, self.roots, self.feature, self.threshold, self.left)

    def weights(self, x: NDArray[np.floating], least: float = 0) -> Floats:
        """The number of in-bag draws that reach each node, given the training rows.

        A leaf gets at least `least`. R can split a node whose targets are all equal at a threshold
        left over from another column, and then no row reaches one side.
        """
        counts = np.bincount(self.leaves(x).ravel(), self.in_bag.ravel(), len(self.value))
        return _add_upwards(np.maximum(counts, least), self.feature, self.left)

    @cached_property
    def ends(self) -> Nodes:
        """One past each tree's last node."""
        return np.append(self.roots[1:], np.int32(len(self.value)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], examples: Examples, recipe: Recipe) -> "Forest":
        """Rebuild a stored forest. Compiled code trusts these indices, so all are checked."""
        kinds = {
            field.name: "float64" if field.type is Floats else "int32" for field in fields(cls)
        }
        forest = cls(
            **{name: arrays[name].astype(kind, casting="safe") for name, kind in kinds.items()}
        )
        size, inner = len(forest.value), np.flatnonzero(forest.feature >= 0)
        nodes = (forest.feature, forest.threshold, forest.left, forest.value)
        if not (
            all(array.shape == (size,) for array in nodes)
            and forest.roots.ndim == 1
            and forest.roots[:1].tolist() == [0]
            and (forest.ends > forest.roots).all()
            and forest.feature.max() < examples.x.shape[1]
            and (forest.left[inner] > inner).all()
            and np.array_equal(
                np.sort(np.concatenate([forest.roots, forest.left[inner], forest.left[inner] + 1])),
                np.arange(size),
            )
        ):
            raise ValueError("the arrays do not form trees")
        return forest


@dataclass(frozen=True, eq=False)
class GrownForest:
    """A forest fresh from R, with what R itself says about it."""

    forest: Forest
    importance: Floats
    """Each column's decrease in the residual sum of squares (IncNodePurity)."""
    predictions: Floats
    """R's own predictions for the rows given as `new`."""


def default_mtry(n_columns: int) -> int:
    return max(n_columns // 3, 1)


def grow_forest(
    x: Floats,
    y: Floats,
    *,
    seed: int,
    mtry: int | None = None,
    nodesize: int = 5,
    ntree: int = 500,
    new: Floats | None = None,
) -> GrownForest:
    """`set.seed(seed); randomForest(x, y, ...)` in R, with R's defaults. `seed` is below 2**31."""
    x = np.asarray(x, float)
    grown = pool.call(
        "grow_forest",
        x=x,
        y=np.asarray(y, float),
        mtry=mtry or default_mtry(x.shape[1]),
        nodesize=nodesize,
        ntree=ntree,
        seed=seed,
        new=x[:0] if new is None else np.asarray(new, float),
    )
    roots = (np.cumsum(grown["sizes"]) - grown["sizes"]).astype(np.int32)
    inner = grown["left"] > 0
    forest = Forest(
        roots=roots,
        feature=np.where(inner, grown["feature"] - 1, -1),
        threshold=np.where(inner, grown["threshold"], 0),
        left=np.where(inner, grown["left"] - 1 + roots.repeat(grown["sizes"]), 0),
        value=grown["value"],
        in_bag=np.ascontiguousarray(grown["in_bag"].T),
    )
    return GrownForest(forest, grown["importance"], grown["predictions"])


@compiled(inline="always")
def _descend(x: Floats, row: int, node: int, feature: Nodes, threshold: Floats, left: Nodes) -> int:
    while feature[node] >= 0:
        node = left[node] + (x[row, feature[node]] > threshold[node])
    return node


@compiled()
def sum_trees(
    x: Floats, starts: Nodes, feature: Nodes, threshold: Floats, left: Nodes, value: Floats
) -> Floats:
    """The sum over trees of each row's leaf, going down from the nodes `starts`."""
    total = np.zeros(len(x))
    # Tree by tree over a block of rows keeps both in the processor's cache.
    for first in range(0, len(x), 1024):
        for start in starts:
            for row in range(first, min(first + 1024, len(x))):
                total[row] += value[_descend(x, row, start, feature, threshold, left)]
    return total


@compiled()
def _leaves(x: Floats, roots: Nodes, feature: Nodes, threshold: Floats, left: Nodes) -> Nodes:
    out = np.empty((len(roots), len(x)), np.int32)
    for tree in range(len(roots)):
        for row in range(len(x)):
            out[tree, row] = _descend(x, row, roots[tree], feature, threshold, left)
    return out


@compiled()
def _add_upwards(counts: Floats, feature: Nodes, left: Nodes) -> Floats:
    for node in range(len(counts) - 1, -1, -1):
        if feature[node] >= 0:
            counts[node] = counts[left[node]] + counts[left[node] + 1]
    return counts
