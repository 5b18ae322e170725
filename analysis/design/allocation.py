"""Lighter designs, in which each screen goes to some of the readers who could read it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from analysis.design.schedule import Item

# By item, the readers' numbers.
Panels = Mapping[int, Sequence[int]]


def allocate(
    items: Sequence[Item], eligible: Panels, wanted: Mapping[int, int], rng: np.random.Generator
) -> dict[int, list[int]]:
    """For each item, `wanted` of its `eligible` readers, or all of them if there are too few.

    Readers get equal loads, and meet each other about equally often. A case's screens go to the
    same readers where they can, so that strictness does not enter a comparison of its sources.
    """
    cases = defaultdict(list)
    for item in items:
        cases[item.case, wanted[item.id], *eligible[item.id]].append(item)
    panels = _allocate(list(cases.values()), eligible, wanted, rng)
    if unlinked_groups(panels.values()) > unlinked_groups(eligible[item.id] for item in items):
        return _allocate([[item] for item in items], eligible, wanted, rng)
    return panels


def unlinked_groups(panels: Iterable[Sequence[int]]) -> int:
    """Into how many groups readers fall, between which no chain of shared screens runs."""
    groups: list[set[int]] = []
    for panel in {frozenset(panel) for panel in panels if panel}:
        joined = set(panel).union(*(group for group in groups if group & panel))
        groups = [group for group in groups if not group & panel] + [joined]
    return len(groups)


def _allocate(
    blocks: list[list[Item]], eligible: Panels, wanted: Mapping[int, int], rng: np.random.Generator
) -> dict[int, list[int]]:
    count = 1 + max((max(eligible[block[0].id], default=0) for block in blocks), default=0)
    # Blocks are dealt by their number, since unequal sizes would keep the same readers together.
    dealt, load = np.zeros(count, int), np.zeros(count, int)
    met, group = np.zeros((count, count), int), np.arange(count)
    blocks = [blocks[index] for index in rng.permutation(len(blocks))]
    # Those with the least choice go first, so that the others can even out the load.
    blocks.sort(key=lambda block: len(eligible[block[0].id]) - wanted[block[0].id])
    panels: dict[int, list[int]] = {}
    for block in blocks:
        free = rng.permutation(np.array(eligible[block[0].id], int))
        panel: list[int] = []
        for _ in range(min(wanted[block[0].id], len(free))):
            linked = group[free] == group[panel[0]] if panel else np.zeros(len(free), bool)
            at = np.lexsort((load[free], met[panel].sum(axis=0)[free], linked, dealt[free]))[0]
            panel.append(int(free[at]))
            group[group == group[panel[-1]]] = group[panel[0]]
            free = np.delete(free, at)
        dealt[panel] += 1
        load[panel] += sum(item.size for item in block)
        met[np.ix_(panel, panel)] += 1
        panels |= {item.id: list(panel) for item in block}
    _level([item for block in blocks for item in block], panels, eligible, load.tolist())
    return panels


def _level(
    items: list[Item], panels: dict[int, list[int]], eligible: Panels, load: list[int]
) -> None:
    """Hand single screens from busy readers to idle ones, while that narrows the gap."""
    moved = True
    while moved:
        moved = False
        for item in items:
            panel = panels[item.id]
            if not panel or len(panel) == len(eligible[item.id]):
                continue
            busy = max(panel, key=load.__getitem__)
            idle = min((r for r in eligible[item.id] if r not in panel), key=load.__getitem__)
            if load[busy] - load[idle] > item.size:
                panel[panel.index(busy)] = idle
                load[busy] -= item.size
                load[idle] += item.size
                moved = True
