"""Grouping leaves by the faces that they share, which works in any number and kind of columns.

Each dense leaf first joins the basin that covers most of its face. Touching basins then merge, the densest
link first, unless a valley parts them or they lie along different axes, as crossing subspace clusters do.
"""

import math
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.cltree.leaves import Leaves
from mr_algos.compiled import kernel

NO_GROUP = -1
JOINING_COVER = 0.25  # the share of a leaf's face that a basin must cover to take it
LINKING_COVER = 0.05  # and to count as touching it
# Two groups stay apart if any of these is reached.
VALLEY_DROP, VALLEY_Z = 2.5, 3.0  # how much sparser the leaf between them is, and how surely
HULL_GROWTH = 6.0  # the volume of the box round both, over the sum of their own
HULL_GROWTH_ACROSS_CATEGORIES = 2.0  # lower, since any two sets of categories touch
DILUTION = 30.0  # a group's density, over that of the box round both
CORE = 0.01  # the leaves that shape a group's box have this share of its density
SWEEPS = 2  # groups that have grown are judged again


class Link(NamedTuple):
    leaf: int
    basin: int
    across_categories: bool


class Group:
    """Some leaves, and the even box with their rows' mean and variance."""

    def __init__(self, leaves: Leaves, members: Ints) -> None:
        self.members = members = members[np.argsort(-leaves.density[members], kind="stable")]
        self.rows = int(leaves.rows[members].sum())
        self.level, self.level_rows = leaves.level(members)
        members = members[leaves.density[members] >= self.level + math.log(CORE)]
        grid, widths = leaves.grid, leaves.widths[members]
        weights = (leaves.rows[members] / leaves.rows[members].sum())[:, None]
        middles = leaves.low[members] / grid.sizes + widths / 2
        mean = (middles * weights).sum(axis=0)
        reach = np.sqrt(((3 * (middles - mean) ** 2 + widths**2 / 4) * weights).sum(axis=0))
        self.low, self.high = (mean - reach)[~grid.categorical], (mean + reach)[~grid.categorical]
        lift = np.einsum("lac,la->ac", leaves.allowed[members], weights / widths)
        self.categories = lift[grid.categorical] >= 0.5  # those with at least half their usual share
        self.volume = _volume(leaves, self.low, self.high, self.categories)


def group_by_faces(leaves: Leaves, smallest: float) -> Ints:
    """Each leaf's group, or NO_GROUP. A valley never protects a group of under `smallest` rows."""
    homes = np.full(len(leaves.rows), NO_GROUP)
    links = fill_basins(leaves, homes)
    groups = {home: Group(leaves, np.flatnonzero(homes == home)) for home in set(homes[leaves.dense].tolist())}
    for _ in range(SWEEPS):
        judged = set()
        for link in links:
            first, second = sorted((int(homes[link.leaf]), int(homes[link.basin])))
            if first == second or (first, second, link.across_categories) in judged:
                continue
            judged.add((first, second, link.across_categories))  # by their densest link alone
            if not _are_apart(leaves, groups[first], groups[second], link, smallest):
                members = np.append(groups[first].members, groups.pop(second).members)
                homes[members], groups[first] = first, Group(leaves, members)
    return homes


def fill_basins(leaves: Leaves, homes: Ints) -> list[Link]:
    """Give each dense leaf that lacks a home a denser neighbour's, or else its own number.

    Returns the other basins that those leaves touch, densest leaf first.
    """
    links, categorical = [], leaves.grid.categorical
    covers = np.zeros((max(homes.max() + 1, len(homes)), 2))
    linked = np.empty((len(homes), 2), np.int64)
    for leaf in leaves.dense[homes[leaves.dense] == NO_GROUP].tolist():
        count = _join(leaf, *leaves.contacts.of(leaf), categorical, homes, covers, linked)
        links += [Link(leaf, basin, bool(across)) for basin, across in sorted(linked[:count].tolist())]
    return links


@kernel
def _join(
    leaf: int, touching: Ints, shares: Floats, axes: Ints, categorical: Mask, homes: Ints, covers: Floats, linked: Ints
) -> int:
    """Give one leaf its home. Lists in `linked` each other basin that it touches, and if only across categories.

    `covers` is zero before and after. Between, it has each basin's cover along numbers, and along any axis.
    """
    for index, other in enumerate(touching):
        covers[homes[other], 0] += 0.0 if categorical[axes[index]] else shares[index]
        covers[homes[other], 1] += shares[index]
    home, most, count = len(covers), JOINING_COVER, 0
    for other in touching:
        basin = homes[other]
        if covers[basin, 0] > most or (covers[basin, 0] == most and basin < home):
            home, most = basin, covers[basin, 0]
    homes[leaf] = leaf if home == len(covers) else home
    for other in touching:
        basin = homes[other]
        if basin != homes[leaf] and covers[basin, 1] >= LINKING_COVER:
            linked[count, 0], linked[count, 1] = basin, covers[basin, 0] == 0
            count += 1
        covers[basin, 0] = covers[basin, 1] = 0.0
    return count


def _volume(leaves: Leaves, low: Floats, high: Floats, categories: Mask) -> float:
    shares = leaves.grid.shares[leaves.grid.categorical]
    return float(np.log(high - low).sum() + np.log((categories * shares).sum(axis=1)).sum())


def _are_apart(leaves: Leaves, first: Group, second: Group, link: Link, smallest: float) -> bool:
    low, high = np.minimum(first.low, second.low), np.maximum(first.high, second.high)
    hull = _volume(leaves, low, high, first.categories | second.categories)
    growth = HULL_GROWTH_ACROSS_CATEGORIES if link.across_categories else HULL_GROWTH
    if hull - np.logaddexp(first.volume, second.volume) >= math.log(growth):
        return True
    large = [group for group in (first, second) if group.rows >= smallest]
    both = math.log(first.rows + second.rows) - hull
    if any(math.log(group.rows) - group.volume - both >= math.log(DILUTION) for group in large):
        return True
    lower = min(first, second, key=lambda group: group.level)
    error = math.sqrt(1 / lower.level_rows + 1 / leaves.rows[link.leaf])
    drop = float(lower.level - leaves.density[link.leaf])
    return len(large) == 2 and drop >= max(math.log(VALLEY_DROP), VALLEY_Z * error)
