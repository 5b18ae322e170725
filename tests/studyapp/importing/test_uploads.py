import shutil
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from studyapp import storage
from studyapp.errors import Conflict, Refused
from studyapp.models import Upload
from studyapp.services.importing import imports, uploads
from studyapp.services.importing.cleanup import clean_up
from tests.imports import (
    cube,
    files_of,
    imported,
    kept_files,
    metrics,
    opened,
    problems,
    stored,
    upload,
    upload_folder,
    write_case,
    write_cases,
    write_manifest,
    zipped,
)
from tests.segmentation.io.samples import save


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(uploads, "PIECE_BYTES", 9000)


@pytest.fixture(params=["as configured", "fetched by each worker"])
def any_storage(request, monkeypatch):
    if request.param != "as configured":
        monkeypatch.setattr(uploads, "on_this_disk", lambda: False)


@pytest.mark.parametrize("kind", ["zip", "folder"])
def test_an_upload_is_imported_and_then_removed(study, tmp_path, kind, any_storage):
    files = files_of(write_cases(tmp_path)) | {".DS_Store": b"litter", "empty.txt": b""}
    inside = {f"export/{name}": content for name, content in files.items()}
    imported(study, upload(study, zipped(inside)) if kind == "zip" else upload_folder(study, files))
    assert metrics(study, "c1", "model")["dice"] == 0.8
    assert kept_files(study, "temporary") == [] and not study.uploads.exists()


def test_a_lone_case_is_named_after_its_folder(study, tmp_path, any_storage):
    save(tmp_path / "image.nii.gz", cube(value=90) + cube(3, value=7))
    save(tmp_path / "mask.nii.gz", cube())
    imported(study, upload_folder(study, files_of(tmp_path), name="patient-7"))
    assert study.cases.get().name == "patient-7"


def test_pieces_may_be_repeated_but_not_skipped_or_cut_short(study):
    started = uploads.start_upload(study, "zip", "a.zip", 20_000)
    for _ in range(2):
        uploads.add_piece(started, 0, bytes(9000))
    with pytest.raises(Conflict, match="has 9,000 of its 20,000"):
        uploads.add_piece(started, 18_000, bytes(2000))
    with pytest.raises(Refused, match="must have 9,000"):
        uploads.add_piece(started, 9000, bytes(10))
    with pytest.raises(Conflict, match="Only 9,000"):
        imports.start_import(started, by=None)


def test_an_upload_leaves_the_room_that_ratings_need(study, monkeypatch):
    started = upload(study, zipped({"a.nii": b"x"}))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=60 * 2**20))
    assert "no room" in opened(study, started).job.error


def test_an_upload_past_the_limit_is_refused_before_it_starts(study):
    with pytest.raises(Refused, match="up to 200 GB"):
        uploads.start_upload(study, "zip", "a.zip", 201 * 2**30)


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("zip", b"plain text", "is not a zip file"),
        ("zip", zipped({"../beside.nii": b"x"}), "points outside its folder"),
        ("zip", zipped({"notes.txt": b"x"}), "holds no manifest"),
        ("folder", b'[["../beside.nii", 1]]\nx', "points outside its folder"),
        ("folder", b'[["a", 1], ["a/b", 1]]\nxx', "twice"),
        ("folder", b'[["a.nii", 5]]\nx', "damaged"),
        ("folder", b'[["a.nii", -1]]\nx', "damaged"),
        ("folder", b"[1]\n", "damaged"),
        ("folder", b"no listing", "damaged"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(study, kind, content, cause):
    import_ = opened(study, upload(study, content, kind))
    assert cause in import_.job.error
    imports.discard(import_, by=None)
    assert kept_files(study) == []


def test_an_uploaded_manifest_reaches_nothing_outside_its_upload(study, tmp_path, settings):
    settings.IMPORT_ROOTS = [str(tmp_path)]
    other = opened(study, upload_folder(study, files_of(write_cases(tmp_path, 1)))).upload
    paths = [
        tmp_path / "c0/flair.nii.gz",
        f"../../../upload-{other.pk}/files/cases/c0/flair.nii.gz",
    ]
    manifest = "case,sequence,file\n" + "\n".join(f"c{n},T1,{p}" for n, p in enumerate(paths))
    found = problems(
        stored(opened(study, upload_folder(study, {"manifest.csv": manifest.encode()})))
    )
    assert ["lies outside" in text for _, text in found] == [True, True]


def test_server_folders_are_confined_to_the_roots(study, tmp_path, settings):
    allowed, private = tmp_path / "allowed", write_cases(tmp_path / "allowed-not", 1)
    rows = [*write_case(allowed, "a"), "b,b,,T1,,,,link/c0/flair.nii.gz"]
    write_manifest(allowed, rows)
    (allowed / "link").symlink_to(private)
    with pytest.raises(Refused, match="no server folder"):
        uploads.server_files(study, str(allowed))
    settings.IMPORT_ROOTS = [str(allowed)]
    for path in (private, allowed / "link", allowed / "../allowed-not", tmp_path / "absent"):
        with pytest.raises(Refused, match="lies outside"):
            uploads.server_files(study, str(path))
    import_ = stored(opened(study, uploads.server_files(study, str(allowed))))
    assert [(row, "lies outside" in text) for row, text in problems(import_)] == [(5, True)]
    imports.edit_rows(import_, {5: None})
    assert stored(import_).stage == "done"
    assert (allowed / "a/flair.nii.gz").exists()


def test_a_manifest_that_is_a_link_out_of_the_roots_is_not_read(study, tmp_path, settings):
    (tmp_path / "allowed").mkdir()
    (tmp_path / "allowed/manifest.csv").symlink_to(write_cases(tmp_path, 1) / "manifest.csv")
    settings.IMPORT_ROOTS = [str(tmp_path / "allowed")]
    import_ = opened(study, uploads.server_files(study, str(tmp_path / "allowed")))
    assert "lies outside" in import_.job.error and import_.rows == []


def test_abandoned_uploads_are_removed_and_fresh_ones_are_kept(study, tmp_path):
    files = files_of(write_cases(tmp_path, 1))
    forgotten, recent = (opened(study, upload_folder(study, files)) for _ in range(2))
    broken_off, under_way = (upload_folder(study, files) for _ in range(2))
    for row, hours in ((forgotten.upload, 25), (recent.upload, 23), (broken_off, 2)):
        Upload.objects.filter(pk=row.pk).update(touched_at=timezone.now() - timedelta(hours=hours))
    storage.put(f"{uploads.temporary_folder(study.pk)}/upload-999999/pieces/0", b"has no row")
    clean_up()
    folders = {name.split("/")[3] for name in kept_files(study)}
    assert folders == {f"upload-{recent.upload_id}", f"upload-{under_way.pk}"}
    forgotten.refresh_from_db()
    assert (forgotten.stage, forgotten.rows) == ("discarded", [])
