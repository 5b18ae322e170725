import json

import numpy as np
import pytest

from segmentation.errors import SegmentationError
from segmentation.io.cases import load_case
from segmentation.io.layouts.propose import propose
from segmentation.io.layouts.structures import map_structures
from studyapp.standalone.manifests import read_manifest
from tests.segmentation.io.samples import head, item, rectangle, rtstruct, save, series

IMAGE = head()[:8, :8, :8]
SQUARE = [rectangle(4.4, 14.6, 4.4, 14.6)]


def mask(*values):
    array = np.zeros(IMAGE.shape, np.uint8)
    array[: len(values), 0, 0] = values
    return array


def lay_out(folder, images, masks, values=(1,)):
    for name in images.split():
        save(folder / f"{name}.nii.gz", IMAGE)
    for name in masks.split():
        save(folder / f"{name}.nii.gz", mask(*values))
    return folder


def summary(folder, *columns):
    columns = columns or ("case", "sequence", "source", "structure", "label")
    return [":".join(filter(None, (row[c] for c in columns))) for row in propose(folder).rows]


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("p1/ct p2/ct", "p1/seg p2/seg"),
        ("p1/p1_CT p2/p2_CT", "p1/p1_mask p2/p2_mask"),
        ("p1/images/ct p2/images/ct", "p1/masks/gt p2/masks/gt"),
        ("p1_ct p2_ct", "p1_label p2_label"),
        ("ct/p1 ct/p2", "labels/p1 labels/p2"),
        ("images/p1_ct images/p2_ct", "ground_truth/p1_seg ground_truth/p2_seg"),
        ("train/p1/ct test/p2/ct", "train/p1/seg test/p2/seg"),
        ("train/ct/p1 test/ct/p2", "train/masks/p1 test/masks/p2"),
    ],
)
def test_common_layouts_give_the_same_cases(tmp_path, images, masks):
    assert summary(lay_out(tmp_path / "set", images, masks)) == [
        *("p1:CT", "p1:reference:foreground", "p2:CT", "p2:reference:foreground")
    ]


def test_numbered_volumes_meet_their_own_segmentations(tmp_path):
    lay_out(tmp_path / "set", "volume-1 volume-10", "segmentation-1 segmentation-10")
    assert summary(tmp_path / "set", "case", "file") == [
        *("1:volume-1.nii.gz", "1:segmentation-1.nii.gz"),
        *("10:volume-10.nii.gz", "10:segmentation-10.nii.gz"),
    ]


@pytest.mark.parametrize(
    ("case", "names", "enhancing"),
    [
        ("BraTS20_Training_001", "_t1 _t1ce _t2 _flair", 4),
        ("BraTS-GLI-00000-000", "-t1n -t1c -t2w -t2f", 3),
    ],
)
def test_brats_gives_its_sequences_and_regions(tmp_path, case, names, enhancing):
    images = " ".join(f"{case}/{case}{name}" for name in names.split())
    lay_out(tmp_path / "set", images, f"{case}/{case}_seg", (1, 2, enhancing))
    assert summary(tmp_path / "set", "sequence", "structure", "label") == [
        *("FLAIR", "T1c", "T1", "T2", "whole tumour"),
        *(f"tumour core:1 {enhancing}", f"enhancing:{enhancing}"),
    ]


def test_brats_of_two_years_has_one_enhancing_tumour(tmp_path):
    lay_out(tmp_path / "brats", "a/flair", "a/seg", (1, 2, 4))
    lay_out(tmp_path / "brats", "b/flair", "b/seg", (1, 2, 3))
    assert summary(tmp_path / "brats", "structure", "label").count("enhancing:3 4") == 2


def test_the_mask_of_a_scan_that_is_not_there_is_left_out(tmp_path):
    lay_out(tmp_path / "set", "a/t1 b/t1", "a/ct_mask a/t1_mask b/ct_mask")
    proposal = propose(tmp_path / "set")
    masks = [row["file"] for row in proposal.rows if row["source"]]
    assert masks == ["a/t1_mask.nii.gz", "b/ct_mask.nii.gz"]
    assert "Left out a/ct_mask.nii.gz" in proposal.notes[0]


def test_a_file_for_each_organ_with_spellings_united_and_a_missing_one_left_missing(tmp_path):
    masks = "a/segmentations/kidney_left a/segmentations/liver b/L_Kidney b/model_2/kidney_left"
    assert summary(lay_out(tmp_path / "set", "a/ct b/ct", masks)) == [
        *("a:CT", "a:reference:kidney left", "a:reference:liver"),
        *("b:CT", "b:reference:kidney left", "b:model-2:kidney left"),
    ]


def test_visits_belong_to_their_patient(tmp_path):
    lay_out(tmp_path / "set", "p1/visit1/t1 p1/visit2/t1 p2/visit1/t1", "")
    assert summary(tmp_path / "set", "patient", "case") == [
        "p1:p1_visit1",
        "p1:p1_visit2",
        "p2:p2_visit1",
    ]


def test_nnunet_with_regions_predictions_and_a_fold(tmp_path):
    images = "imagesTr/a_0000 imagesTr/a_0001 imagesTs/b_0000"
    lay_out(tmp_path, images, "labelsTr/a fold_0/b fold_0/stray", (1, 2))
    labels = {"background": 0, "organ": [1, 2], "tumour": 2, "cyst": 3, "ignore": 4}
    description = {"channel_names": {"0": "T2", "1": "ADC"}, "labels": labels}
    (tmp_path / "dataset.json").write_text(json.dumps(description))
    (tmp_path / "splits_final.json").write_text('[{"train": [], "val": ["a"]}]')
    assert summary(tmp_path) == [
        *("a:T2", "a:ADC", "a:reference:organ:1 2", "a:reference:tumour:2"),
        *("b:T2", "b:fold_0:organ:1 2", "b:fold_0:tumour:2"),
    ]
    assert [case.split for case in read_manifest(tmp_path).cases] == ["validation", "test"]
    notes = " ".join(propose(tmp_path).notes)
    assert "cyst" in notes
    assert "fold_0/stray.nii.gz" in notes


def test_cases_numbered_with_four_digits_are_not_one_case_s_channels(tmp_path):
    images = "imagesTr/amos_0000 imagesTr/amos_0001 imagesTs/amos_0002"
    lay_out(tmp_path, images, "labelsTr/amos_0000 labelsTr/amos_0001")
    assert summary(tmp_path, "case", "source") == [
        *("amos_0000", "amos_0000:reference", "amos_0001", "amos_0001:reference", "amos_0002")
    ]


@pytest.mark.parametrize(
    "masks", ["masks/1_rater_2", "masks/rater_2_1", "1/rater_2", "rater_2/1", "fold_2/pred_1"]
)
def test_a_source_s_number_is_not_taken_for_a_case_s(tmp_path, masks):
    lay_out(tmp_path / "set", "images/1 images/2", masks)
    assert f"1:{masks}.nii.gz" in summary(tmp_path / "set", "case", "file")


def test_cases_numbered_anew_in_each_split_are_patients_of_their_own(tmp_path):
    lay_out(tmp_path / "set", "train/1/ct train/2/ct test/1/ct test/2/ct", "")
    assert [case.patient for case in read_manifest(tmp_path / "set").cases] == [
        "test_1",
        "test_2",
        "train_1",
        "train_2",
    ]


def test_reading_a_folder_warns_of_the_files_that_it_leaves_out(tmp_path, caplog):
    read_manifest(lay_out(tmp_path / "set", "images/p1 images/p2", "masks/p1 masks/p3"))
    assert caplog.messages == ["Left out masks/p3.nii.gz: no image was found for it."]


def test_the_decathlon_s_4d_images_load_by_channel(tmp_path):
    save(tmp_path / "Task05/imagesTr/prostate_00.nii.gz", np.stack([IMAGE, IMAGE + 1], axis=-1))
    save(tmp_path / "Task05/labelsTr/prostate_00.nii.gz", mask(1, 2, 2))
    (tmp_path / "Task05/imagesTr/._prostate_00.nii.gz").write_bytes(b"\0\5\26\7")
    description = {
        "modality": {"0": "T2", "1": "ADC"},
        "labels": {"0": "background", "1": "PZ", "2": "TZ"},
    }
    (tmp_path / "Task05/dataset.json").write_text(json.dumps(description))
    case = load_case(read_manifest(tmp_path).cases[0])
    assert np.array_equal(case.images["ADC"].array, IMAGE + 1)
    assert case.masks["reference", "TZ"].array.sum() == 2


def test_a_dicom_export_is_matched_by_headers_and_copies_none_of_their_text(tmp_path):
    cites = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID="1.2.3.2")])
    reference = item(FrameOfReferenceUID="1.2.3.9", RTReferencedStudySequence=[cites])
    series(tmp_path, names="abcdef")
    mr = {"Modality": "MR", "SeriesDescription": "Doe ax T1 post", "SeriesInstanceUID": "1.2.3.2"}
    series(tmp_path, range(4), names="ghij", **mr)
    rtstruct(tmp_path / "k", {"GTV": SQUARE}, ReferencedFrameOfReferenceSequence=[reference])
    series(
        tmp_path,
        names="lmnopq",
        PatientID="MRN-2",
        StudyInstanceUID="1.4",
        SeriesInstanceUID="1.4.1",
    )
    cases = sorted(read_manifest(tmp_path).cases, key=lambda case: len(case.masks))
    assert [[image.sequence for image in case.images] for case in cases] == [["CT"], ["T1c", "CT"]]
    assert load_case(cases[1]).masks["reference", "GTV"].array.sum() == 100
    assert "MRN" not in str(propose(tmp_path))
    assert "Doe" not in str(propose(tmp_path))


def test_dicom_patients_take_their_folders_names_and_their_nifti_masks(tmp_path):
    for n in (1, 2):
        series(tmp_path / f"p{n}/scan", PatientID=f"MRN-{n}", SeriesInstanceUID=f"1.{n}")
        save(tmp_path / f"p{n}/liver.nii.gz", mask(1))
    assert summary(tmp_path) == ["p1:CT", "p1:reference:liver", "p2:CT", "p2:reference:liver"]


def test_links_out_of_the_roots_are_refused_and_loops_end(tmp_path):
    folder = lay_out(tmp_path / "set", "a/ct", "a/seg")
    (folder / "a/back").symlink_to(folder)
    assert len(propose(folder, roots=[folder]).rows) == 2
    (folder / "b").symlink_to(lay_out(tmp_path / "private", "ct", ""))
    with pytest.raises(SegmentationError, match="set/b leads outside"):
        propose(folder, roots=[folder])


def test_a_folder_without_images_says_so(tmp_path):
    with pytest.raises(SegmentationError, match="no NIfTI"):
        propose(tmp_path)


def test_labels_mapped_to_one_structure_are_united(tmp_path):
    rows = propose(lay_out(tmp_path, "a/ct", "a/seg", (1, 2, 4))).rows
    names = {"foreground": "", "label 1": "core", "label 4": "core", "label 2": "oedema"}
    mapped = [(row["structure"], row["label"]) for row in map_structures(rows, names)]
    assert mapped == [("", ""), ("core", "1 4"), ("oedema", "2")]


@pytest.mark.parametrize("name", ["brain", "lung"])
def test_real_folders_give_the_files_of_their_manifests(real_data, name):
    expected = {
        (case.name, entry.file, entry in case.images)
        for case in read_manifest(real_data / name).cases
        for entry in case.images + case.masks
    }
    rows = propose(real_data / name).rows
    assert {(row["case"], row["file"], bool(row["sequence"])) for row in rows} == expected
