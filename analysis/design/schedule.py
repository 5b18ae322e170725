"""One reader's order: practice, first reads, then double reads among the last first reads."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.design.draws import draw_apart
from analysis.errors import AnalysisError

# A structure set shows a whole patient, who is easy to recognise. So a patient's sets come at even
# intervals, and stray from them by at most this share of one.
_STRAY = 0.25


class Item(NamedTuple):
    """What one screen shows. A case has several if it has several sources or structures."""

    id: int
    case: int
    patient: int
    # The ids of all that is rated on it, in the order of its list, if it is a structure set.
    structures: tuple[int, ...] = ()

    @property
    def rated(self) -> tuple[int, ...]:
        return self.structures or (self.id,)

    @property
    def size(self) -> int:
        return len(self.rated)


class Slot(NamedTuple):
    item: int
    practice: bool
    repeat: bool
    sitting: int  # from 1
    swapped: bool  # in a comparison, the second source is on the left


def make_schedule(
    items: Sequence[Item],
    rng: np.random.Generator,
    *,
    practice: Sequence[Item] = (),
    scratch: Sequence[Item] = (),
    repeats: int = 0,
    sitting_length: int = 0,
    paired: bool = False,
) -> list[Slot]:
    """A repeat always lies in a later sitting than its first read, so a washout can fall between.

    As many first reads as there are repeats are held back to go among them. Otherwise a reader
    would know that everything after the break has been seen before. What is to be outlined from
    `scratch` is mixed among the first reads, and never repeated.
    """
    if repeats > len(items):
        raise AnalysisError(f"{repeats:,} double reads cannot be made of {len(items):,} cases.")
    order, once = spread_order([*items, *scratch], rng), set(scratch)
    rated = [item for item in order if item not in once]
    kept = len(rated) - min(repeats, len(rated) - repeats)
    cut = order.index(rated[kept]) if kept < len(rated) else len(order)
    # Seeing a case under another outline just before its repeat would undo the washout.
    cases, later = [item.case for item in rated[:kept]], {item.case for item in order[cut:]}
    drawn = draw_apart(cases, later, repeats, rng) if repeats else []
    again = [rated[index] for index in drawn]
    early = [*spread_order(practice, rng), *order[:cut]]
    late = spread_order([*order[cut:], *again], rng)

    sittings = _sittings(len(early), sitting_length, 1)
    sittings += _sittings(len(late), sitting_length, max(sittings, default=0) + 1)
    practised = [True] * len(practice) + [False] * (len(order) + repeats)
    twice = set(again)
    repeated = [False] * len(early) + [item in twice for item in late]
    swapped = _sides(practised, repeated, rng) if paired else [False] * len(sittings)
    ids = [item.id for item in early + late]
    return list(map(Slot._make, zip(ids, practised, repeated, sittings, swapped, strict=True)))


def _sittings(count: int, length: int, first: int) -> list[int]:
    return [first + index // (length or count) for index in range(count)]


def _sides(practised: list[bool], repeated: list[bool], rng: np.random.Generator) -> list[bool]:
    """Half of each kind of reading is swapped, so that a liking for one side favours no source."""
    kinds = np.array(practised, int) + 2 * np.array(repeated, int)
    swapped = np.zeros(len(kinds), bool)
    for kind in range(3):
        places = np.flatnonzero(kinds == kind)
        swapped[places] = (rng.permutation(len(places)) + rng.integers(2)) % 2
    return list(swapped.tolist())


def spread_order(items: Sequence[Item], rng: np.random.Generator) -> list[Item]:
    """A random order in which each patient's items, and each case's, lie far apart.

    No two neighbours share a patient, unless one patient has more than half of the items.
    """
    keys, even = rng.random(len(items)), any(item.structures for item in items)
    keys = _spread(np.array([item.case for item in items], np.int64), keys, rng, even)
    keys = _spread(np.array([item.patient for item in items], np.int64), keys, rng, even)
    return _part_neighbours([items[index] for index in keys.argsort().tolist()], rng)


def _spread(
    groups: NDArray[np.int64], keys: NDArray[np.float64], rng: np.random.Generator, even: bool
) -> NDArray[np.float64]:
    """New keys in 0..1: the k members of a group keep their order, and get a k-th of it each."""
    order = np.lexsort((keys, groups))
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    rank = np.empty(len(keys))
    rank[order] = np.arange(len(keys)) - starts.repeat(sizes)
    size = np.empty(len(keys))
    size[order] = sizes.repeat(sizes)
    within = rng.random(len(keys))
    if even:
        within[order] = _STRAY * within[order] + (1 - _STRAY) * _slots(len(sizes), rng).repeat(
            sizes
        )
    return (rank + within) / size


def _slots(count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    return (rng.permutation(count) + 0.5) / count


def _part_neighbours(order: list[Item], rng: np.random.Generator) -> list[Item]:
    placed: list[Item] = []
    # All of the patient placed last, each waiting for another patient to come between.
    held: deque[Item] = deque()
    for item in order:
        if placed and item.patient == placed[-1].patient:
            held.append(item)
        else:
            placed.append(item)
            if held:
                placed.append(held.popleft())
    if not held:
        return placed
    theirs = [False] + [item.patient == held[0].patient for item in placed]
    gaps = [index for index in range(len(placed)) if not (theirs[index] or theirs[index + 1])]
    filled = set(rng.permutation(gaps)[: len(held)].tolist())
    parted: list[Item] = []
    for index, item in enumerate(placed):
        parted += [held.popleft(), item] if index in filled else [item]
    return parted + list(held)
