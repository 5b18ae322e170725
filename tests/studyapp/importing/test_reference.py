import numpy as np
import pytest

from segmentation.volume import Volume
from studyapp import storage
from studyapp.errors import Conflict, Refused
from studyapp.jobs.runner import run_now
from studyapp.models import MetricValue
from studyapp.queries.importing.scores import waiting
from studyapp.services.importing import cases, removals, sources
from studyapp.services.importing.staging import NewSegmentation, stage_case, stage_segmentations
from studyapp.services.importing.structures import update_structure
from tests.factories import make_reader, make_reading, make_stimulus, stored_voxels
from tests.imports import cube, interrupt, kept_files, metrics, run_jobs


def volume(array):
    return Volume(array, np.eye(4))


def masks(**shifts):
    return [NewSegmentation(name, "tumour", volume(cube(n) > 0)) for name, n in shifts.items()]


def add(study, name, **shifts):
    cases.add_staged(
        study, [stage_case(study, name, {"T1": volume(cube())}, masks(**shifts))], by=None
    )
    return study.cases.get(name=name)


def choose(study, name):
    return sources.set_reference(study, sources.ensure_source(study, name), by=None)


def consensus(study, names, method="majority", **options):
    chosen = list(study.sources.filter(name__in=names))
    return sources.add_consensus(study, chosen, method, name="panel", **options, by=None)


def test_a_new_reference_removes_the_old_metrics_at_once_and_a_job_replaces_them(study):
    choose(study, "a")
    add(study, "one", a=0, b=1, c=4)
    assert metrics(study, "one", "c")["dice"] == 0.6
    job = choose(study, "b")
    assert not MetricValue.objects.filter(name="dice").exists() and waiting(study) == 3
    run_now(job)
    assert [metrics(study, "one", name).get("dice") for name in "abc"] == [0.9, None, 0.7]
    assert waiting(study) == 0 and choose(study, "b") is None


def test_a_tolerance_changes_the_metrics_of_its_own_structure_only(study):
    choose(study, "a")
    case = add(study, "one", a=0, b=2)
    oedema = [NewSegmentation(m.source, "oedema", m.mask) for m in masks(a=0, b=2)]
    cases.add_staged(study, [stage_segmentations(case, oedema)], by=None)
    run_now(update_structure(study.structures.get(name="tumour"), {"tolerance_mm": 2}, by=None))
    found = MetricValue.objects.filter(name="surface_dice")
    assert dict(found.values_list("segmentation__structure__name", "value")) == pytest.approx(
        {"tumour": 1, "oedema": 0.722882}, abs=1e-6
    )
    for wrong in (-1, float("nan"), 1000):
        with pytest.raises(Refused, match="0 to 100 mm"):
            update_structure(study.structures.first(), {"tolerance_mm": wrong}, by=None)


def test_metrics_staged_before_the_reference_changed_are_not_kept(study):
    choose(study, "a")
    staged = stage_case(study, "one", {"T1": volume(cube())}, masks(a=0, b=1, c=4))
    choose(study, "b")
    cases.add_staged(study, [staged], by=None)
    assert metrics(study, "one", "c") == {}
    run_jobs(study)
    assert metrics(study, "one", "c")["dice"] == 0.7


def test_a_reference_that_changes_while_it_is_measured_against_wins(study, monkeypatch):
    add(study, "one", a=0, b=1, c=4)
    interrupt(monkeypatch, storage, "get_mask", 1, lambda: choose(study, "b"))
    run_now(choose(study, "a"))
    assert study.reference.name == "b" and "dice" not in metrics(study, "one", "c")
    run_jobs(study)
    assert metrics(study, "one", "c")["dice"] == 0.7


def test_a_models_own_measures_outlast_a_change_of_reference(study):
    case = add(study, "one", a=0)
    measures = {"u_labelled": 0.25, "volume_cv": None}
    new = NewSegmentation("m", "tumour", volume(cube(1) > 0), None, measures, {"volume_cv": "why"})
    cases.add_staged(study, [stage_segmentations(case, [new])], by=None)
    run_now(choose(study, "a"))
    values = metrics(study, "one", "m")
    assert (values["u_labelled"], values["dice"]) == (0.25, 0.9)
    assert MetricValue.objects.get(name="volume_cv").note == "why"


def test_a_batch_with_one_duplicate_adds_nothing(study):
    case = add(study, "one", a=0)
    batch = [
        stage_case(study, "two", {"T1": volume(cube())}),
        stage_segmentations(case, masks(a=1)),
    ]
    with pytest.raises(Conflict):
        cases.add_staged(study, batch, by=None)
    assert study.cases.count() == 1


@pytest.mark.parametrize("method", ["majority", "staple"])
def test_a_consensus_can_be_the_reference(study, method):
    add(study, "all", a=0, b=1, c=2, model=4)
    add(study, "alone", a=0, model=0)
    panel = consensus(study, "abc", method, as_reference=True)
    assert waiting(study) > 0
    run_jobs(study)
    assert np.array_equal(stored_voxels(panel.segmentations.get()), cube(1) > 0)
    assert metrics(study, "all", "model")["dice"] == 0.7
    assert "dice" not in metrics(study, "alone", "model")
    assert waiting(study) == 0


def test_a_missing_outline_is_no_vote_and_a_late_one_counts(study):
    add(study, "first", a=0, b=0, c=0, d=0, e=0)
    panel = consensus(study, "abcde")
    case = add(study, "late", a=0, b=2)
    run_jobs(study)
    fused = panel.segmentations.filter(case=case)
    assert stored_voxels(fused.get()).sum() == 800
    cases.add_staged(study, [stage_segmentations(case, masks(c=2))], by=None)
    run_jobs(study)
    assert np.array_equal(stored_voxels(fused.get()), cube(2) > 0)


def test_a_consensus_that_readers_are_shown_never_changes(study):
    add(study, "first", a=0, b=0, c=0)
    case = add(study, "late", a=0, b=2)
    panel = consensus(study, "abc")
    run_jobs(study)
    shown = make_stimulus(panel.segmentations.get(case=case)).segmentation
    cases.add_staged(study, [stage_segmentations(case, masks(c=2))], by=None)
    run_jobs(study)
    assert stored_voxels(panel.segmentations.get(case=case)).sum() == 800
    assert panel.segmentations.get(case=case) == shown


def test_a_consensus_needs_sources_that_meet(study):
    add(study, "one", a=0)
    add(study, "two", b=0)
    for names, cause in (("a", "two or more"), ("ab", "No two of these")):
        with pytest.raises(Refused, match=cause):
            consensus(study, names)
    assert study.sources.count() == 2


def test_changing_the_reference_after_launch_is_an_amendment(study):
    case = add(study, "one", a=0, b=1)
    choose(study, "a")
    make_reading(make_reader(study), make_stimulus(case.segmentations.first()))
    choose(study, "b")
    assert study.events.filter(action__startswith="amendment.").count() == 1


def test_a_case_is_removed_with_its_files_unless_it_is_scheduled(study):
    kept = add(study, "kept", a=0)
    files = kept_files(study)
    wrong = add(study, "wrong", a=0, stray=1)
    case_set = study.case_sets.create(name="A")
    case_set.stimuli.add(make_stimulus(wrong.segmentations.first()))
    removals.remove_case(wrong, by=None)
    assert kept_files(study) == files and not case_set.stimuli.exists()
    assert (study.patients.count(), study.sources.count()) == (1, 1)
    make_reading(make_reader(study), make_stimulus(kept.segmentations.get()))
    with pytest.raises(Refused, match="Withdraw its patient"):
        removals.remove_case(kept, by=None)


def test_a_source_is_removed_only_if_nothing_rests_on_it(study):
    case = add(study, "one", truth=0, a=0, b=1, shown=1, spare=3)
    choose(study, "truth")
    consensus(study, "ab")
    pair = [case.segmentations.get(source__name=name) for name in ("truth", "shown")]
    make_reading(make_reader(study), make_stimulus(*pair))
    for name, cause in (("a", "was made from"), ("shown", "schedule")):
        with pytest.raises(Refused, match=cause):
            removals.remove_source(study.sources.get(name=name), by=None)
    files = len(kept_files(study))
    for name in ("spare", "panel"):
        removals.remove_source(study.sources.get(name=name), by=None)
    assert (study.sources.count(), len(kept_files(study))) == (4, files - 1)
