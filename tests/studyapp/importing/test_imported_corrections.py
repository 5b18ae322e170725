"""Outlines edited elsewhere become corrections, and corrections become a source."""

import numpy as np
import pytest
from django.urls import reverse

from studyapp.errors import Conflict, Refused
from studyapp.jobs.runner import run_now
from studyapp.models import Correction, Job, Study
from studyapp.queries.reading.corrections import mask_of
from studyapp.services.importing import corrections, removals
from studyapp.services.reports.reports import dataset_for_results
from tests import factories as f
from tests.imports import cube, files_of, imported, kept_files, upload, write_cases, zipped
from tests.segmentation.io.samples import save
from tests.studyapp.test_corrections import correct, rate

HEADER = "case,structure,source,reader,minutes,file,label"
ROWS = [
    "c0,tumour,model,Ann,1.5,1.nii.gz,",
    "c0,Tumour,MODEL,Bob,3,2.nii.gz,",
    "c0,tumour,model,Cy,0,2.nii.gz,",
    "c1,tumour,,ann,12,1.nii.gz,",
]


@pytest.fixture
def send(study, tmp_path):
    """Imports two cases, and returns a function that uploads a table with two masks."""
    imported(study, write_cases(tmp_path / "cases"))
    for shift in (1, 2):
        save(tmp_path / "edited" / f"{shift}.nii.gz", cube(shift))

    def pack(*rows, header=HEADER):
        (tmp_path / "edited" / "times.csv").write_text("\n".join([header, *rows]))
        return upload(study, zipped(files_of(tmp_path / "edited")))

    return pack


def added(files):
    return run_now(corrections.start_import(files, by=None))


def test_a_table_gives_corrections_with_their_results_and_gives_them_once(study, send):
    assert added(send(*ROWS)).result["added"] == 4
    stored = Correction.objects.get(case__name="c0", reader_name="Ann")
    assert np.array_equal(mask_of(stored).array, cube(1) > 0)
    assert (stored.original.source.name, stored.active_seconds) == ("model", 90)
    table = dataset_for_results(study).corrections.table
    assert sorted(table["seconds"]) == [0, 90, 180, 720] and table["reader"].nunique() == 3
    assert list(table["outcome"]).count("from scratch") == 1
    assert added(send(*ROWS)).result["unchanged"] == Correction.objects.count() == 4
    assert not study.uploads.exists() and not kept_files(study, "temporary")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c9,tumour,model,Ann,1,1.nii.gz,", 'no case "c9"'),
        ("c1,liver,model,Ann,1,1.nii.gz,", 'no structure "liver"'),
        ("c1,tumour,other,Ann,1,1.nii.gz,", '"other" has no outline'),
        ("c1,tumour,model,,1,1.nii.gz,", "Name the reader"),
        ("c1,tumour,model,Ann,,1.nii.gz,", "minutes must be"),
        ("c1,tumour,model,Ann,-2,1.nii.gz,", "minutes must be"),
        ("c1,tumour,model,Ann,1,3.nii.gz,", "does not exist"),
        ("c1,tumour,model,Ann,1,../../1.nii.gz,", "outside"),
        ("c1,tumour,model,Ann,1,1.nii.gz,7", "label 7"),
        ("c0,tumour,model,ANN,1,1.nii.gz,", "Row 2 has the same"),
    ],
)
def test_one_bad_row_stops_the_import_and_is_named(study, send, row, cause):
    job = added(send(ROWS[0], row))
    assert "times.csv, row 3: " in job.error and cause in job.error
    assert not Correction.objects.exists() and not study.uploads.exists()


def test_a_stored_correction_changes_only_by_being_removed(study, send):
    files = kept_files(study, "masks")
    added(send(ROWS[0]))
    longer = ROWS[0].replace("1.5", "2")
    assert "another outline or time" in added(send(longer)).error
    with pytest.raises(Refused, match="has imported corrections"):
        removals.remove_source(study.sources.get(name="model"), by=None)
    corrections.remove_imported(study, "Ann", by=None)
    assert kept_files(study, "masks") == files
    added(send(longer, ROWS[3]))
    assert Correction.objects.get(case__name="c0").active_seconds == 120
    for case in study.cases.all():
        removals.remove_case(case, by=None)
    assert not (kept_files(study) or study.structures.exists())


@pytest.mark.parametrize(
    ("readers", "shifts", "kind"),
    [([], {"c0": 2, "c1": 1}, "consensus"), (["Ann"], {"c0": 1, "c1": 1}, "person")],
)
def test_corrections_become_the_reference(study, send, readers, shifts, kind):
    added(send(*ROWS))
    run_now(corrections.start_source(study, "Mended", readers=readers, as_reference=True, by=None))
    run_now(study.jobs.get(state=Job.State.QUEUED))
    study.refresh_from_db()
    assert (study.reference.name, study.reference.kind) == ("Mended", kind)
    for case, shift in shifts.items():
        made = study.reference.segmentations.get(case__name=case)
        assert np.array_equal(f.stored_voxels(made), cube(shift) > 0)
        model = made.case.segmentations.get(source__name="model")
        assert model.metrics.get(name="dice").value == 1 - (2 - shift) / 10


def test_an_accepted_outline_is_its_readers_version(db):
    study = f.make_study(correcting="below", correct_below=3)
    reader, shown = f.make_reader(study), {}
    for name, grade in (("mended", 1), ("accepted", 4), ("never mended", 2)):
        shown[name] = f.make_segmentation(f.make_case(study, name), "net")
        rate(reading := f.make_reading(reader, f.make_stimulus(shown[name])), grade)
        if name == "mended":
            correct(reading)
    Study.objects.filter(pk=study.pk).update(state=Study.State.CLOSED)
    assert not run_now(corrections.start_source(study, "Mended", by=None)).error
    made = {s.case.name: s.digest for s in study.sources.get(name="Mended").segmentations.all()}
    assert made == {"mended": Correction.objects.get().digest, "accepted": shown["accepted"].digest}


def test_no_source_is_made_while_readers_are_at_work(study, send):
    added(send(*ROWS))
    waiting = corrections.start_source(study, "Mended", by=None)
    Study.objects.filter(pk=study.pk).update(state=Study.State.RUNNING)
    assert "Close the study first" in run_now(waiting).error
    with pytest.raises(Conflict, match="Close the study first"):
        corrections.start_source(study, "Mended", by=None)


def test_the_pages_and_the_api_do_the_same(study, send, client):
    client.force_login(f.make_member(study, "coordinator"))
    page, model = reverse("corrections", args=[study.pk]), study.sources.get(name="model")

    def api(verb, **body):
        return client.post(
            reverse(f"api-corrections-{verb}", args=[study.pk]), body, "application/json"
        )

    def finish():
        assert not run_now(study.jobs.get(state=Job.State.QUEUED)).error

    client.post(reverse("corrections-import", args=[study.pk]), {"upload": send(*ROWS[:2]).pk})
    finish()
    assert api("import", upload=send(*ROWS).pk).status_code == 202
    finish()
    assert "added 2 corrections, and 2 were already there" in client.get(page).text
    client.post(page, {"name": "By page", "readers": ["Ann"], "original": model.pk})
    finish()
    assert api("source", name="By API", readers=["Ann"], original=model.pk).status_code == 202
    finish()
    for name in ("By page", "By API"):
        assert study.sources.get(name=name).segmentations.get().case.name == "c0"
    client.post(reverse("corrections-remove", args=[study.pk]), {"reader": "Ann"})
    assert api("remove", reader="Bob").status_code == 204
    assert Correction.objects.get().reader_name == "Cy"
