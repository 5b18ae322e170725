from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from analysis.design.allocation import allocate, unlinked_groups
from analysis.design.schedule import Item
from analysis.design.seeds import stream


def screens(cases, sources):
    return [Item(n, n // sources, n // sources) for n in range(cases * sources)]


def allocated(items, n, k, seed=0):
    ids = [item.id for item in items]
    return allocate(items, dict.fromkeys(ids, range(n)), dict.fromkeys(ids, k), stream(seed))


def groups(panels, n):
    met = np.zeros((n, n))
    for panel in panels.values():
        met[np.ix_(panel, panel)] = 1
    return connected_components(met)[0]


@pytest.mark.parametrize(
    ("cases", "sources", "n", "k"),
    [(20, 4, 6, 2), (20, 4, 8, 3), (4, 4, 8, 2), (3, 1, 4, 2), (30, 1, 30, 2), (7, 3, 9, 4)],
)
def test_each_screen_has_k_readers_with_equal_loads_who_are_all_linked(cases, sources, n, k):
    for seed in range(20):
        panels = allocated(screens(cases, sources), n, k, seed)
        assert {len(set(panel)) for panel in panels.values()} == {k}
        loads = Counter(reader for panel in panels.values() for reader in panel)
        assert len(loads) == n
        assert max(loads.values()) - min(loads.values()) <= 1
        assert groups(panels, n) == 1


def test_every_two_readers_meet_and_see_all_sources_of_their_cases():
    panels = allocated(screens(30, 4), 6, 2)
    assert all(panels[n] == panels[n - n % 4] for n in panels)
    met = Counter(pair for n in range(0, 120, 4) for pair in combinations(sorted(panels[n]), 2))
    assert len(met) == 15
    assert max(met.values()) <= 3


def test_loads_are_weighed_in_structures():
    sizes = np.random.default_rng(0).integers(5, 30, 60)
    items = [Item(n, n // 3, n // 3, tuple(range(size))) for n, size in enumerate(sizes)]
    loads = Counter()
    for item, panel in allocated(items, 7, 3).items():
        loads.update(dict.fromkeys(panel, int(sizes[item])))
    assert max(loads.values()) - min(loads.values()) <= sizes.max()


def test_a_screen_goes_only_to_its_own_readers():
    eligible = {0: [0, 1, 2], 1: [3], 2: []}
    panels = allocate(screens(3, 1), eligible, dict.fromkeys(eligible, 2), stream(0))
    assert set(panels[0]) < {0, 1, 2}
    assert (len(panels[0]), panels[1], panels[2]) == (2, [3], [])


def test_groups_are_linked_through_shared_readers():
    assert unlinked_groups([[0, 1], [2, 3], [4, 5], [1, 4]]) == 2
