from collections import Counter
from itertools import groupby, pairwise, permutations

import numpy as np
import pytest
from scipy.stats import chisquare

from analysis.design.schedule import Item, make_schedule, spread_order
from analysis.design.seeds import stream
from analysis.errors import AnalysisError


def generated(seed):
    """Patients with 1 to 8 cases, and 1 to 3 sources for each."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(n := rng.integers(1, 15)), rng.integers(1, 9, n))
    sources = rng.integers(1, 4)
    cases = [(c, int(p)) for c, p in enumerate(patients) for _ in range(sources)]
    items = [Item(index, *case) for index, case in enumerate(cases)]
    options = {
        "practice": [Item(1000 + n, 1000 + n, 1000 + n) for n in range(rng.integers(6))],
        "repeats": int(rng.integers(min(len(items), 12) + 1)),
        "sitting_length": int(rng.choice([0, 1, 5, 20])),
        "paired": bool(rng.integers(2)),
    }
    return items, options


@pytest.fixture(scope="module")
def designs():
    made = [generated(seed) for seed in range(300)]
    return [
        (items, options, make_schedule(items, stream(seed), **options))
        for seed, (items, options) in enumerate(made)
    ]


def test_every_item_is_read_once_after_the_practice(designs):
    for items, options, slots in designs:
        practice, main = slots[: len(options["practice"])], slots[len(options["practice"]) :]
        assert sorted(s.item for s in practice) == [item.id for item in options["practice"]]
        assert all(s.practice for s in practice) and not any(s.practice for s in main)
        assert sorted(s.item for s in main if not s.repeat) == [item.id for item in items]


def test_a_repeat_lies_in_a_later_sitting_than_its_first_read(designs):
    for _, options, slots in designs:
        first = {slot.item: slot.sitting for slot in slots if not slot.repeat}
        repeats = [slot for slot in slots if slot.repeat]
        assert len({slot.item for slot in repeats}) == len(repeats) == options["repeats"]
        assert all(slot.sitting > first[slot.item] for slot in repeats)


def test_sittings_count_up_from_one_and_keep_to_their_length(designs):
    for _, options, slots in designs:
        sizes = [(n, len(list(group))) for n, group in groupby(s.sitting for s in slots)]
        assert [n for n, _ in sizes] == list(range(1, len(sizes) + 1))
        assert max(size for _, size in sizes) <= (options["sitting_length"] or len(slots))


def test_sides_are_even_in_a_comparison_and_never_swapped_otherwise(designs):
    for _, options, slots in designs:
        sides = Counter(s.swapped for s in slots if not s.practice and not s.repeat)
        assert abs(sides[True] - sides[False]) <= 1 if options["paired"] else not sides[True]


def test_the_same_seed_gives_the_same_schedule_and_another_seed_another(designs):
    for seed, (items, options, slots) in enumerate(designs):
        assert make_schedule(items, stream(seed), **options) == slots
        if len({item.patient for item in items}) > 9:
            assert make_schedule(items, stream(seed + 1), **options) != slots


def test_a_patient_follows_themself_no_more_than_arithmetic_demands():
    for seed in range(1000):
        items, _ = generated(seed)
        order = spread_order(items, stream(seed))
        most = max(Counter(item.patient for item in items).values())
        assert sorted(order) == items
        together = sum(a.patient == b.patient for a, b in pairwise(order))
        assert together == max(0, 2 * most - len(items) - 1)


def test_the_sources_of_a_case_lie_farther_apart_than_after_a_shuffle():
    items = [Item(n, n // 2, n // 2) for n in range(100)]
    near = 0
    for seed in range(100):
        place = {item.id: n for n, item in enumerate(spread_order(items, stream(seed)))}
        near += sum(abs(place[n] - place[n + 1]) <= 5 for n in range(0, 100, 2))
    # A shuffle puts 9.8% of the pairs within five places of each other.
    assert near / 5000 < 0.02


def test_no_source_tends_to_come_first():
    items = [Item(n, n // 3, n // 6) for n in range(30)]
    seen = Counter(
        tuple(item.id for item in spread_order(items, stream(seed)) if item.case == 0)
        for seed in range(1200)
    )
    assert chisquare([seen[order] for order in permutations(range(3))]).pvalue > 0.01


def test_repeats_cannot_be_told_by_their_place():
    items = [Item(n, n, n) for n in range(30)]
    last = [
        [slot.repeat for slot in make_schedule(items, stream(seed), repeats=4) if slot.sitting == 2]
        for seed in range(600)
    ]
    assert np.shape(last) == (600, 8)
    assert np.mean(last, axis=0) == pytest.approx([0.5] * 8, abs=0.08)


def test_no_case_is_on_screen_twice_in_the_sitting_of_the_repeats():
    items = [Item(n, n // 3, n // 3) for n in range(36)]
    for seed in range(100):
        slots = make_schedule(items, stream(seed), repeats=4)
        assert len({slot.item // 3 for slot in slots if slot.sitting == 2}) == 8


def test_more_repeats_than_cases_are_refused():
    with pytest.raises(AnalysisError, match="3 double reads cannot be made of 2 cases"):
        make_schedule([Item(0, 0, 0), Item(1, 1, 1)], stream(0), repeats=3)


def test_a_patients_structure_sets_lie_at_least_half_their_even_interval_apart():
    items = [Item(n, n // 4, n // 4, (n,)) for n in range(20 * 4)]
    first_sources = Counter()
    for seed in range(100):
        order = spread_order(items, stream(seed))
        for patient in range(20):
            places = [at for at, item in enumerate(order) if item.patient == patient]
            assert min(np.diff(places)) >= 10
            first_sources[order[places[0]].id % 4] += 1
    assert chisquare(list(first_sources.values())).pvalue > 0.001
