"""Older studies keep each mask as a whole volume, with the digest of all of its voxels."""

import numpy as np

from segmentation.io.nifti import nifti_bytes
from studyapp import storage
from studyapp.models import Segmentation
from tests.factories import stored_voxels
from tests.imports import cube, imported, kept_files, opened, stored, write_case, write_manifest


def import_case(study, folder, **masks):
    return imported(study, write_manifest(folder, write_case(folder, "c", **masks)))


def keep_as_volumes(study):
    for row in Segmentation.objects.all():
        whole, key = (
            storage.get_mask(row.key, row.case.grid).volume(),
            storage.new_key(study.pk, "volumes"),
        )
        storage.put(f"{key}.nii.gz", nifti_bytes(whole))
        storage.put(f"{key}.stack", storage.get(f"{row.key}.stack"))
        storage.remove_volume(row.key)
        Segmentation.objects.filter(scored_against=row.digest).update(
            scored_against=storage.digest_of(whole)
        )
        Segmentation.objects.filter(pk=row.pk).update(key=key, digest=storage.digest_of(whole))


def test_the_same_files_change_nothing_in_an_older_study(study, tmp_path):
    import_case(study, tmp_path, reference=cube(), model=cube(2))
    keep_as_volumes(study)
    rows, files = list(Segmentation.objects.values()), kept_files(study, "volumes")
    again = import_case(study, tmp_path, reference=cube(), model=cube(2))
    assert (again.report["counts"]["unchanged"], again.report["problems"]) == (3, [])
    assert (list(Segmentation.objects.values()), kept_files(study, "volumes")) == (rows, files)
    assert not kept_files(study, "masks")


def test_an_older_study_tells_a_changed_mask_and_scores_a_new_one(study, tmp_path):
    import_case(study, tmp_path, reference=cube(), model=cube(2))
    keep_as_volumes(study)
    changed = write_manifest(tmp_path, write_case(tmp_path, "c", model=cube(3)))
    [problem] = stored(opened(study, changed)).report["problems"]
    assert "differs from what the study already has" in problem["text"]
    notes = import_case(study, tmp_path, copy=cube(2)).report["notes"]
    assert any('the study has from "model"' in note["text"] for note in notes)
    new = Segmentation.objects.get(source__name="copy")
    assert new.metrics.get(name="dice").value == 0.8
    assert np.array_equal(stored_voxels(new), cube(2) > 0)
    assert not study.jobs.filter(kind="measure").exists()
