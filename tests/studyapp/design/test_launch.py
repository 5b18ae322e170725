import re
from collections import Counter
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from studyapp.errors import Conflict, Refused
from studyapp.queries.design.case_sets import practice_stimuli, studied_cases
from studyapp.queries.design.readiness import check_readiness
from studyapp.queries.design.selection import Selection
from studyapp.queries.reading.sittings import current_sitting
from studyapp.services.design import launch, questions
from studyapp.services.design.assignments import assign
from studyapp.services.design.launch import launch_study
from studyapp.services.design.protocols import update_protocol
from studyapp.services.design.readers import remove_reader, update_reader
from tests import designs as d
from tests.factories import make_rating

pytestmark = pytest.mark.django_db
BOTH = Selection(sources=["reference", "model"])


def test_the_preset_yields_the_papers_264_ratings():
    study = d.designed(75, preset="hoebel-2024", visits=5, size=30, readers=8)
    assert check_readiness(study).ratings == 264
    launch_study(study, by=None)

    main = d.readings(study).filter(phase="main")
    assert main.count() == 264
    readers = Counter(main.filter(repeat=False).values_list("stimulus", flat=True))
    assert list(readers.values()) == [4] * 60
    repeats = Counter(main.filter(repeat=True).values_list("reader", flat=True))
    assert list(repeats.values()) == [4] * 6
    assert [s.readers.filter(double_reads=True).count() for s in study.case_sets.all()] == [3, 3]
    assert d.readings(study).filter(phase="practice").count() == 8 * 15
    practised = set(practice_stimuli(study).values_list("segmentation__case__patient", flat=True))
    assert practised.isdisjoint(studied_cases(study).values_list("patient", flat=True))


@pytest.mark.parametrize("seed", range(12))
def test_generated_designs_are_stored_whole(seed):
    rng = np.random.default_rng(seed)
    sets, size, visits, repeats, practice, length = map(
        int, rng.integers([1, 3, 1, 0, 0, 0], [4, 9, 4, 4, 4, 7])
    )
    design = {
        "seed": seed,
        "kind": ["rating", "comparison"][seed % 2],
        "sets": sets,
        "size": size,
        "readers": 2 * sets + 1,
        "visits": visits,
        "selection": BOTH,
        "repeat_count": repeats,
        "practice_count": practice,
        "sitting_length": length,
    }
    study = d.launched(40, **design)
    for reader in study.readers.all():
        readings = list(reader.readings.order_by("position"))
        first = [r.stimulus_id for r in readings if r.phase == "main" and not r.repeat]
        assert sorted(first) == [stimulus.pk for stimulus in reader.case_sets.get().stimuli.all()]
        assert [r.position for r in readings] == list(range(1, len(readings) + 1))
        assert sum(r.repeat for r in readings) == repeats
        assert sum(r.phase == "practice" for r in readings) == practice
    assert d.orders(d.launched(40, **design)) == d.orders(study)
    assert d.orders(d.launched(40, **design | {"seed": 99})) != d.orders(study)


def test_readers_of_one_set_have_orders_of_their_own():
    study = d.launched(sets=1, size=20, readers=5)
    each = (r.readings.order_by("position").values_list("stimulus") for r in study.readers.all())
    assert len({tuple(order) for order in each}) == 5


def test_the_reference_is_not_always_first_nor_told_by_its_id():
    study = d.launched(100, sets=1, size=100, readers=1, selection=BOTH)
    shown = {case: source for _, _, case, source, *_ in reversed(d.orders(study))}
    assert 30 < list(shown.values()).count("reference") < 70
    by_id = study.stimuli.values_list("segmentation__case", "segmentation__source__name")
    assert 25 < list(dict(by_id).values()).count("reference") < 75


def test_tokens_are_long_and_independent_of_the_seed():
    one, two = (list(d.readings(d.launched()).values_list("token", flat=True)) for _ in range(2))
    assert len({*one, *two}) == 48
    assert all(re.fullmatch("[0-9a-f]{32}", token) for token in one)


def test_repeats_open_only_after_the_washout():
    reader = d.launched(repeat_count=2, washout_hours=48).readers.first()
    for reading in reader.readings.filter(sitting=1):
        make_rating(reading, 3, at=timezone.now() - timedelta(hours=47))
    assert not current_sitting(reader).open
    reader.readings.filter(sitting=1).update(answered_at=timezone.now() - timedelta(hours=49))
    assert current_sitting(reader).open


def test_a_reader_can_be_kept_from_double_reads():
    study = d.designed(repeat_count=2)
    spared = update_reader(study.readers.first(), double_reads=False, by=None)
    launch_study(study, by=None)
    twice = d.readings(study).filter(repeat=True)
    assert (twice.count(), twice.filter(reader=spared).count()) == (6, 0)


def test_a_launch_that_fails_halfway_stores_nothing(monkeypatch):
    study, append = d.designed(), launch.append_readings

    def fail_on_the_last(study, reader, *rest):
        if reader.pseudonym == "R4":
            raise OSError("disk full")
        return append(study, reader, *rest)

    monkeypatch.setattr(launch, "append_readings", fail_on_the_last)
    with pytest.raises(OSError):
        launch_study(study, by=None)
    study.refresh_from_db()
    assert (study.state, d.readings(study).count()) == ("draft", 0)


def test_launch_freezes_the_design_even_for_a_stale_object():
    stale = d.designed()
    launch_study(type(stale).objects.get(pk=stale.pk), by=None)
    for change in (
        lambda: launch_study(stale, by=None),
        lambda: update_protocol(stale, practice_count=1, by=None),
        lambda: questions.add_question(stale, "text", by=None),
        lambda: remove_reader(stale.readers.first(), by=None),
    ):
        with pytest.raises(Conflict, match="frozen"):
            change()


@pytest.mark.parametrize(
    ("protocol", "explanation"),
    [
        ({"practice_count": 9}, "9 practice cases, but the case sets leave 8"),
        ({"repeat_count": 7}, "7 double reads, but Reader 1, .* as few as 6 cases"),
        ({"sequences": ["T1"]}, "sequence T1, which is missing from c0"),
        ({"show_uncertainty": True}, "missing on 12 screens"),
    ],
)
def test_impossible_protocols_are_explained(protocol, explanation):
    with pytest.raises(Refused, match=explanation):
        d.launched(**protocol)


def test_every_gap_in_the_panel_is_named_at_once():
    with pytest.raises(Refused, match=r"no case set yet.*\n.*no readers yet"):
        launch_study(d.draft(), by=None)
    study = d.designed()
    assign(study, {reader: [] for reader in study.case_sets.last().readers.all()}, by=None)
    with pytest.raises(Refused, match=r"assigned to Reader \d and Reader \d.\nNobody reads Set B"):
        launch_study(study, by=None)


def test_weak_designs_launch_with_warnings_on_record():
    study = d.launched(
        8, visits=8, sets=1, readers=1, practice_count=2, repeat_count=1, washout_hours=0
    )
    warnings = " ".join(study.events.get(action="study.launched").details["warnings"])
    for expected in ("too few other patients", "no washout", "more than half", "two readers"):
        assert expected in warnings
    assert "the sets have 1" in warnings
    assert check_readiness(d.designed()).warnings == []
