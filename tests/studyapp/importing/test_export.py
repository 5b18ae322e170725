import io
import zipfile
from datetime import timedelta

import nibabel as nib
import numpy as np
import pydicom
import pytest
from django.utils import timezone

from segmentation.volume import Volume
from studyapp import storage
from studyapp.errors import Refused
from studyapp.jobs.runner import run_now
from studyapp.models import MetricValue
from studyapp.services.importing import exports, imports, sources
from studyapp.services.importing.cases import add_staged
from studyapp.services.importing.chosen_names import Renaming
from studyapp.services.importing.cleanup import clean_up
from studyapp.services.importing.staging import NewSegmentation, stage_segmentations
from tests.factories import make_case, make_segmentation, make_study
from tests.imports import (
    cube,
    files_of,
    imported,
    kept_files,
    opened,
    run_jobs,
    stored,
    upload,
    upload_folder,
    write_case,
    write_cases,
    write_manifest,
)
from tests.segmentation.io.samples import rectangle, rtstruct, series
from tests.segmentation.io.test_layout_sources import ids, scan


def exported(study, format="nifti", **options):
    export = exports.start_export(study, format, **options, by=None)
    assert run_now(export.job).state == "done", export.job.error
    export.refresh_from_db()
    with exports.download_export(export, by=None).file_to_stream as file:
        return zipfile.ZipFile(io.BytesIO(file.read()))


def test_a_nifti_export_holds_the_masks_and_imports_again_as_the_same(study, tmp_path):
    imported(study, write_cases(tmp_path / "in"))
    exported(study, with_images=True).extractall(tmp_path / "out")
    mask = nib.load(tmp_path / "out/c1/model/tumour.nii.gz")
    assert np.array_equal(mask.get_fdata(), cube(2)) and np.array_equal(mask.affine, np.eye(4))
    assert imported(study, tmp_path / "out").report["counts"]["unchanged"] == 6
    assert study.events.filter(action="export.segmentations").count() == 1


def test_an_export_has_safe_distinct_names_and_no_withdrawn_patient(study):
    for name in ("../a", "A?", "gone"):
        make_segmentation(make_case(study, name), source="=cmd()")
    study.patients.filter(name="gone").update(withdrawn_at=timezone.now())
    archive = exported(study)
    assert archive.namelist() == ["a/cmd/tumour.nii.gz", "A_2/cmd/tumour.nii.gz", "manifest.csv"]
    assert b",=cmd" not in archive.read("manifest.csv")


def test_an_export_is_removed_after_a_day(study):
    make_segmentation(make_case(study))
    exported(study)
    clean_up()
    assert len(kept_files(study, "temporary")) == 1
    study.exports.update(created_at=timezone.now() - timedelta(hours=25))
    clean_up()
    assert kept_files(study, "temporary") == []


@pytest.fixture
def dicom_files(study, tmp_path):
    series(tmp_path / "p1/ct")
    rtstruct(tmp_path / "p1/rs.dcm", {"GTV": [rectangle(4.4, 14.6, 4.4, 9.6)]})
    imported(study, upload_folder(study, files_of(tmp_path)))
    return files_of(tmp_path)


def test_a_seg_cites_the_originals_which_are_then_removed(study, dicom_files):
    archive = exported(study, "seg", originals=upload_folder(study, dicom_files))
    [name] = archive.namelist()
    seg = pydicom.dcmread(io.BytesIO(archive.read(name)))
    expected = np.zeros((32, 32), np.uint8)
    expected[5:10, 5:15] = 1
    assert np.array_equal(seg.pixel_array, expected)
    assert (seg.PatientID, seg.SegmentSequence[0].SegmentLabel) == ("MRN-4711", "GTV")
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == "1.2.3.1"
    assert not any("upload" in name for name in kept_files(study))


def test_a_seg_is_never_filed_with_another_patients_series(study, dicom_files, tmp_path):
    series(tmp_path / "other", PatientID="other", PixelData=bytes(2048))
    originals = upload_folder(study, files_of(tmp_path / "other"))
    export = exports.start_export(study, "seg", originals=originals, by=None)
    assert "no series with the voxels" in run_now(export.job).error
    with pytest.raises(Refused, match="original DICOM files"):
        exports.start_export(study, "seg", by=None)


@pytest.mark.parametrize("format", ["seg", "rtstruct"])
def test_a_dicom_export_imports_again_with_its_sources(study, tmp_path, format):
    for patient, names in {"p1": ["Zoe", "Acme"], "p2": ["Zoe"]}.items():
        scan(tmp_path / "in" / patient / "ct", patient)
        for name in names:
            square = [rectangle(4.4, 8.6 + len(name), 4.4, 9.6)]
            path = tmp_path / f"in/{patient}/rs{len(name)}.dcm"
            rtstruct(path, {"GTV": square}, Manufacturer=name, **ids(patient))
    import_ = opened(study, tmp_path / "in")
    names = {"source": {"Zoe": "Dr. Zoë", "Acme": "Acme (v2)"}}
    imports.revise(import_, splits=None, reference="", renaming=Renaming(names))
    stored(import_)
    originals = upload_folder(study, files_of(tmp_path / "in"))
    exported(study, format, originals=originals).extractall(tmp_path / "out")
    counts = imported(study, tmp_path / "out").report["counts"]
    assert (counts["unchanged"], counts["segmentations"]) == (3, 0)


def everything(study):
    values = MetricValue.objects.filter(segmentation__case__study=study)
    names = [f"segmentation__{part}__name" for part in ("case", "source", "structure")]
    return {
        "reference": study.reference.name,
        "sources": list(study.sources.values_list("name", "kind", "provenance")),
        "structures": list(study.structures.values_list("name", "tolerance_mm")),
        "cases": list(study.cases.values_list("name", "patient__name", "attributes", "from_dicom")),
        "values": set(values.values_list(*names, "name", "origin", "value", "note")),
        "maps": [
            storage.get_image(key).array.tolist()
            for key in study.sources.values_list("segmentations__uncertainty_key", flat=True)
            if key
        ],
    }


def test_an_export_imports_as_the_same_study(study, tmp_path):
    rows = write_case(tmp_path, "c0", expert=cube(), reference=cube(1), model=cube(3))
    imported(study, write_manifest(tmp_path, [*rows, write_case(tmp_path, "bare")[0]]))
    expert, other, model = study.sources.all()
    said = {"measures": {"u_labelled": 0.25, "volume_cv": None}, "notes": {"volume_cv": "Empty."}}
    doubt = Volume(cube().astype(np.float32) / 2, np.eye(4))
    new = NewSegmentation("=net", "tumour", Volume(cube(2) > 0, np.eye(4)), doubt, **said)
    add_staged(study, [stage_segmentations(study.cases.first(), [new])], by=None)
    sources.add_consensus(study, [expert, other], "majority", by=None)
    kinds = {expert: "person", model: "model"}
    sources.update_all(
        study, expert, kinds, {study.structures.get(): {"tolerance_mm": 2.5}}, by=None
    )
    study.cases.filter(name="c0").update(from_dicom=True, attributes={"age": "-3"})
    run_jobs(study)

    copy = make_study()
    storage.remove_folder(storage.study_folder(copy.pk))
    archive = exported(study, with_images=True)
    imported(copy, upload(copy, archive.fp.getvalue()))
    run_jobs(copy)
    assert everything(copy) == everything(study)
    assert len(everything(copy)["maps"]) == 1


@pytest.mark.parametrize("damage", ["[]", "{", '{"format": 2}'])
def test_a_damaged_description_is_refused(study, tmp_path, damage):
    (write_cases(tmp_path, 1) / "segpanel.json").write_text(damage)
    assert "segpanel.json is damaged" in opened(study, tmp_path).job.error
