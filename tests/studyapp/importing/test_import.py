import csv
import errno
import gzip
import math
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from studyapp import storage
from studyapp.errors import Conflict, Refused
from studyapp.jobs import queue
from studyapp.jobs.runner import run_now
from studyapp.models import MetricValue, Segmentation
from studyapp.services.importing import imports
from studyapp.services.importing.chosen_names import Renaming
from tests.factories import stored_voxels
from tests.imports import (
    HEADER,
    cube,
    finish,
    imported,
    interrupt,
    kept_files,
    metrics,
    opened,
    problems,
    run_jobs,
    stored,
    write_case,
    write_cases,
    write_manifest,
)
from tests.segmentation.io.samples import save, shifted


def contents(study):
    rows = [study.cases, study.patients, study.sources, study.events, MetricValue.objects]
    return [list(each.values()) for each in rows], kept_files(study)


def test_a_manifest_is_imported_and_measured_against_its_reference(study, tmp_path):
    rows = write_case(tmp_path, "007", patient="p1", model=cube(2), reference=cube())
    imported(study, write_manifest(tmp_path, [f"{row},Leeds" for row in rows], f"{HEADER},site"))
    case = study.cases.get()
    assert (case.name, case.patient.name, case.patient.split) == ("007", "p1", "test")
    assert case.attributes == {"site": "Leeds"}
    assert study.reference.name == "reference"
    values = metrics(study, "007", "model")
    assert (values["dice"], values["hd95_mm"]) == (0.8, 2)
    assert values["surface_dice"] == pytest.approx(0.722882, abs=1e-6)
    assert "dice" not in metrics(study, "007", "reference")
    assert not study.jobs.filter(kind="measure").exists()


def test_a_missing_reference_is_not_an_empty_one(study, tmp_path):
    nothing = np.zeros_like(cube())
    rows = write_case(tmp_path, "missing", model=cube())
    rows += write_case(tmp_path, "empty", reference=nothing, model=cube())
    rows += write_case(tmp_path, "miss", reference=cube(), model=nothing)
    imported(study, write_manifest(tmp_path, rows))
    assert set(metrics(study, "missing", "model")) == {
        "prediction_volume_ml",
        "surface_area_mm2",
        "sphericity",
    }
    assert metrics(study, "empty", "model")["dice"] == 0
    assert metrics(study, "miss", "model")["hd95_mm"] == math.inf


def test_every_problem_is_listed_by_row_and_nothing_is_stored(study, tmp_path):
    rows = [row for name in "abcd" for row in write_case(tmp_path, name)]
    (tmp_path / "a/model.nii.gz").unlink()
    image = tmp_path / "b/flair.nii.gz"
    image.write_bytes(image.read_bytes()[:2000])
    save(tmp_path / "c/model.nii.gz", cube(), shifted(500))
    rows += [rows[-1], "e,e,test,,model,tumour,,d/model.nii.gz"]
    import_ = stored(opened(study, write_manifest(tmp_path, rows)))
    causes = ["does not exist", "truncated", "overlap", "duplicate", "has no image"]
    assert [row for row, _ in problems(import_)] == [4, 5, 10, 14, 15]
    assert all(cause in text for cause, (_, text) in zip(causes, problems(import_), strict=True))
    assert (import_.job.state, import_.stage) == ("failed", "review")
    assert not study.cases.exists() and not study.sources.exists()
    assert kept_files(study) == []


def test_a_problem_in_the_last_case_undoes_the_files_of_the_first(study, tmp_path):
    write_cases(tmp_path, 3)
    (tmp_path / "c2/model.nii.gz").write_bytes(gzip.compress(b"not an image"))
    assert [row for row, _ in problems(stored(opened(study, tmp_path)))] == [10]
    assert not study.cases.exists() and kept_files(study) == []


def test_a_check_counts_and_notes_but_stores_nothing(study, tmp_path):
    write_cases(tmp_path)
    save(tmp_path / "c1/model.nii.gz", cube(), shifted(0.4))
    import_ = opened(study, tmp_path)
    imports.check(import_, by=None)
    assert finish(import_).stage == "checked"
    assert [import_.report["counts"][kind] for kind in ("cases", "segmentations")] == [2, 4]
    [note] = import_.report["notes"]
    assert note["row"] == 7 and "resampled" in note["text"]
    assert not study.cases.exists() and kept_files(study) == []


def test_importing_again_changes_nothing_however_the_files_were_saved(study, tmp_path):
    imported(study, write_cases(tmp_path))
    before = contents(study)
    mirrored = np.diag([-1.0, 1, 1, 1]) @ shifted(-29)
    save(tmp_path / "c0/model.nii.gz", cube(2, value=255)[::-1].copy(), mirrored)
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(manifest.read_text().replace("FLAIR", "flair").replace(",tum", ",Tum"))
    assert imported(study, tmp_path).report["counts"]["unchanged"] == 6
    assert contents(study) == before


def test_what_contradicts_the_study_is_refused(study, tmp_path):
    imported(study, write_cases(tmp_path, 4))
    before = contents(study)
    rows = write_case(tmp_path, "c0", model=cube(3))
    rows += write_case(tmp_path, "c1", split="train")[:1]
    rows += write_case(tmp_path, "c2", patient="other")[:1]
    rows += ["c3,C3,test,FLAIR,,,,c3/flair.nii.gz"]
    found = problems(stored(opened(study, write_manifest(tmp_path, rows))))
    causes = ["never changes", "but in test in the study", 'patient "other"', 'spelt "c3"']
    assert [row for row, _ in found] == [3, 4, 5, 6]
    assert all(cause in text for cause, (_, text) in zip(causes, found, strict=True))
    assert contents(study) == before


def test_a_patient_cannot_enter_a_second_split_in_other_letter_case(study, tmp_path):
    imported(study, write_manifest(tmp_path, write_case(tmp_path, "a", "test", patient="p7")))
    write_manifest(tmp_path, write_case(tmp_path, "b", "train", patient="P7"))
    [(_, cause)] = problems(stored(opened(study, tmp_path)))
    assert 'Patient "P7" is spelt "p7" in the study' in cause


def test_masks_alone_are_added_to_stored_cases(study, tmp_path):
    imported(study, write_manifest(tmp_path, write_case(tmp_path, "a", patient="p", old=cube(1))))
    save(tmp_path / "truth.nii.gz", cube())
    save(tmp_path / "new.nii.gz", cube(3))
    header = "case,source,structure,file"
    imported(study, write_manifest(tmp_path, ["a,reference,tumour,truth.nii.gz"], header))
    imported(study, write_manifest(tmp_path, ["a,new,tumour,new.nii.gz"], header))
    assert metrics(study, "a", "new")["dice"] == 0.7
    run_jobs(study)
    assert metrics(study, "a", "old")["dice"] == 0.9
    assert [patient.name for patient in study.patients.all()] == ["p"]


def test_only_the_chosen_splits_are_read(study, tmp_path):
    rows = write_case(tmp_path, "a", patient="p") + write_case(tmp_path, "b", "", patient="p")
    rows += ["q,c,Training,FLAIR,,,,not/here.nii.gz"]
    import_ = opened(study, write_manifest(tmp_path, rows))
    imports.revise(import_, splits=["test"], reference="")
    assert stored(import_).stage == "done"
    assert [case.name for case in study.cases.all()] == ["a", "b"]


def test_choosing_a_split_does_not_hide_a_patient_in_two(study, tmp_path):
    rows = write_case(tmp_path, "a", patient="p") + write_case(tmp_path, "b", "train", patient="p")
    import_ = opened(study, write_manifest(tmp_path, rows))
    imports.revise(import_, splits=["test"], reference="")
    assert "must share one split" in problems(stored(import_))[0][1]


def test_labels_are_mapped_and_united_by_name(study, tmp_path):
    labels = cube()
    labels[10:15][labels[10:15] > 0] = 2
    labels[0, 0, 0] = 4
    rows = write_case(tmp_path, "a", truth=labels)[:1]
    rows += [f"a,a,test,,truth,label {n},{n},a/truth.nii.gz" for n in (1, 3, 4)]
    import_ = opened(study, write_manifest(tmp_path, rows))
    names = {
        "structure": {"label 1": "tumour", "label 3": "tumour", "label 4": ""},
        "source": {"truth": "expert"},
    }
    renaming = Renaming(names, {("truth", "label 3", "3"): "2"})
    imports.revise(import_, splits=None, reference="truth", renaming=renaming)
    stored(import_)
    study.refresh_from_db()
    segmentation = Segmentation.objects.get(case__study=study)
    assert (segmentation.structure.name, study.reference.name) == ("tumour", "expert")
    assert np.array_equal(stored_voxels(segmentation), cube() > 0)


def test_no_header_text_is_kept(study, tmp_path):
    write_cases(tmp_path, 1)
    for path in tmp_path.rglob("*.nii.gz"):
        image = nib.load(path, mmap=False)
        image = nib.Nifti1Image(np.asarray(image.dataobj), image.affine)
        image.header["descrip"] = b"MARKER Doe^Jo"
        nib.save(image, path)
    import_ = imported(study, tmp_path)
    unpacked = {".gz": gzip.decompress, ".stack": bytes}
    files = [unpacked[Path(name).suffix](storage.get(name)) for name in kept_files(study)]
    assert len(files) == 4 and not any(b"MARKER" in file for file in files)
    assert import_.rows == []


def test_a_full_disk_leaves_the_study_intact_and_the_import_can_be_tried_again(
    study, tmp_path, monkeypatch
):
    import_, put, room = opened(study, write_cases(tmp_path)), storage.put, iter(range(6))

    def put_while_there_is_room(name, data):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        put(name, data)

    with monkeypatch.context() as patch:
        patch.setattr(storage, "put", put_while_there_is_room)
        assert "disk is full" in stored(import_).job.error
    assert not study.cases.exists()
    assert stored(import_).stage == "done" and study.cases.count() == 2


def test_a_cancelled_import_stores_nothing(study, tmp_path, monkeypatch):
    import_ = opened(study, write_cases(tmp_path, 3))
    job = imports.store(import_, by=None)
    interrupt(monkeypatch, storage, "put_image", 3, lambda: queue.cancel(job, by=None))
    assert run_now(job).state == "cancelled"
    assert not study.cases.exists()


def test_two_imports_of_the_same_cases_store_them_once(study, tmp_path, monkeypatch):
    first, second = (opened(study, write_cases(tmp_path)) for _ in range(2))
    interrupt(monkeypatch, storage, "put_image", 2, lambda: stored(second))
    assert "already has" in stored(first).job.error
    assert study.cases.count() == 2 and Segmentation.objects.count() == 4


def test_a_manifest_cannot_change_under_its_job(study, tmp_path):
    import_ = opened(study, write_cases(tmp_path))
    with pytest.raises(Refused, match="It has reference and model"):
        imports.revise(import_, splits=None, reference="truth")
    imports.store(import_, by=None)
    with pytest.raises(Conflict, match="being worked on"):
        imports.edit_rows(import_, {2: None})


def test_stored_metrics_of_real_nodules_match_pymia(study, real_data):
    with (real_data / "expected/metrics.csv").open() as file:
        expected = {row["prediction"]: row for row in csv.DictReader(file)}
    import_ = opened(study, real_data / "lung/manifest.csv")
    scored = [c for _, c in import_.rows if f"lung/{c['file']}" in expected][:20]
    wanted = {cells["case"] for cells in scored}
    imports.edit_rows(
        import_, {n: None for n, cells in import_.rows if cells["case"] not in wanted}
    )
    stored(import_)
    assert len(scored) == 20
    for cells in scored:
        values = metrics(study, cells["case"], cells["source"])
        for name, value in list(expected[f"lung/{cells['file']}"].items())[2:]:
            assert values[name] == pytest.approx(float(value), abs=1e-6), (cells["case"], name)
