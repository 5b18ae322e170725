"""Further readers for the items that need them."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from analysis.design.draws import draw_apart
from analysis.design.schedule import Item


def route(
    wanted: Mapping[int, int],
    readers: Sequence[int],
    seen: set[tuple[int, int]],
    rng: np.random.Generator,
) -> dict[int, list[int]]:
    """The items for each reader: `wanted[item]` readers each, least burdened first.

    `seen` holds the pairs of reader and item that must not meet again.
    """
    free = {item: [r for r in readers if (r, item) not in seen] for item in wanted}
    load: Counter[int] = Counter()
    routed: dict[int, list[int]] = {}
    # Items with few possible readers go first, so that the others can even out the load.
    for item in sorted(free, key=lambda item: len(free[item])):
        shuffled = rng.permutation(free[item]).tolist()
        for reader in sorted(shuffled, key=load.__getitem__)[: wanted[item]]:
            routed.setdefault(reader, []).append(item)
            load[reader] += 1
    return routed


def fillers(
    routed: Sequence[Item], others: Sequence[Item], known_cases: set[int], rng: np.random.Generator
) -> list[Item]:
    """As many of the others as there are routed items, and of cases new to the reader if possible.

    If there are too few, the reader gets every item that they lack, which tells nothing either.
    """
    avoided = known_cases | {item.case for item in routed}
    return [others[at] for at in draw_apart([o.case for o in others], avoided, len(routed), rng)]
