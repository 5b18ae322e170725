"""Who drew a mask, and what it outlines, when no manifest says."""

import shutil

import pydicom
import pytest

from segmentation.anatomy.names import spelling_key
from segmentation.io.layouts.propose import propose
from segmentation.io.layouts.stored import Case, Stored
from tests.segmentation.io.samples import item, rectangle, rtstruct, series
from tests.segmentation.io.test_layouts import SQUARE, lay_out, summary


def ids(patient):
    n = sum(patient.encode())
    return {"PatientID": f"MRN-{n}", "StudyInstanceUID": f"1.{n}", "FrameOfReferenceUID": f"2.{n}"}


def scan(folder, patient):
    series(folder, SeriesInstanceUID=f"3.{sum(patient.encode())}", **ids(patient))


def outline(path, patient, names=("GTV",), how=None, **tags):
    rtstruct(path, dict.fromkeys(names, SQUARE), **ids(patient), **tags)
    if how:
        dataset = pydicom.dcmread(path)
        for roi in dataset.StructureSetROISequence:
            roi.ROIGenerationAlgorithm = how
        dataset.save_as(path)


def sources(proposal):
    return dict(sorted((row["file"], row["source"]) for row in proposal.rows if row["source"]))


@pytest.mark.parametrize(
    "pattern",
    [
        "{p}/{s}.dcm",
        "{p}/{s}/RS.1.2.{n}.dcm",
        "{s}/{p}/rtstruct.dcm",
        "{s}/{p}.dcm",
        "RS_{p}_{s}.dcm",
        "{p}/{s}_MRN-{n}_2024-01-0{k}.dcm",
    ],
)
@pytest.mark.parametrize("others", [("vendor_a", "vendor_b"), ("acme", "zenith")])
def test_a_missing_reference_promotes_no_other_source(tmp_path, pattern, others):
    expected = {}
    for k, patient in enumerate(("p1", "p2", "p3"), 1):
        scan(tmp_path / "x" / patient / "ct", patient)
        for source in others if patient == "p2" else ("reference", *others):
            file = pattern.format(p=patient, s=source, n=sum(patient.encode()), k=k)
            outline(tmp_path / "x" / file, patient)
            expected[file] = source
    proposal = propose(tmp_path / "x")
    assert (sources(proposal), proposal.reference) == (expected, "reference")


@pytest.mark.parametrize("tag", ["Manufacturer", "StructureSetLabel", "SeriesDescription"])
def test_numbered_files_are_named_by_their_headers(tmp_path, tag):
    expected = {}
    for patient, order in {
        "p1": ["Acme", "Zenith"],
        "p2": ["Zenith", "Acme"],
        "p3": ["Zenith"],
    }.items():
        scan(tmp_path / "x" / patient / "ct", patient)
        for number, source in enumerate(order, 1):
            outline(tmp_path / f"x/{patient}/RS{number}.dcm", patient, **{tag: source})
            expected[f"{patient}/RS{number}.dcm"] = source
    proposal = propose(tmp_path / "x")
    assert (sources(proposal), proposal.reference) == (expected, "")


def test_observers_on_one_system_are_told_apart_and_the_approved_one_is_the_reference(tmp_path):
    for patient, labels in {"p1": ["Alpha", "Beta"], "p2": ["Beta", "Alpha"]}.items():
        scan(tmp_path / "x" / patient / "ct", patient)
        for number, label in enumerate(labels):
            status = "APPROVED" if label == "Beta" else "UNAPPROVED"
            tags = {"Manufacturer": "Plan", "StructureSetLabel": label, "ApprovalStatus": status}
            outline(tmp_path / f"x/{patient}/RS{number}.dcm", patient, **tags)
    proposal = propose(tmp_path / "x")
    assert list(sources(proposal).values()) == [
        "Plan Alpha",
        "Plan Beta",
        "Plan Beta",
        "Plan Alpha",
    ]
    assert proposal.reference == "Plan Beta"


def test_a_model_and_a_person_on_one_system_are_two_sources_though_they_never_meet(tmp_path):
    for patient, how in {"p1": "MANUAL", "p2": "AUTOMATIC"}.items():
        scan(tmp_path / "x" / patient / "ct", patient)
        outline(tmp_path / f"x/{patient}/RS.dcm", patient, how=how, Manufacturer="Plan")
    assert list(sources(propose(tmp_path / "x")).values()) == ["Plan", "Plan automatic"]


def test_a_file_for_each_organ_is_one_source(tmp_path):
    for patient in ("p1", "p2"):
        scan(tmp_path / "x" / patient / "ct", patient)
        for organ in ("liver", "spleen"):
            outline(tmp_path / f"x/{patient}/{organ}.dcm", patient, [organ])
    assert set(sources(propose(tmp_path / "x")).values()) == {"reference"}


def test_masks_that_nothing_tells_apart_get_no_source(tmp_path):
    for patient, count in {"p1": 2, "p2": 1}.items():
        scan(tmp_path / "x" / patient / "ct", patient)
        for number in range(count):
            outline(tmp_path / f"x/{patient}/RS{number}.dcm", patient)
    proposal = propose(tmp_path / "x")
    assert list(sources(proposal).values()) == ["? p1/RS0.dcm", "? p1/RS1.dcm", "? p2/RS0.dcm"]
    assert proposal.reference == ""


def test_no_source_takes_a_patient_s_name(tmp_path):
    scan(tmp_path / "x/ct", "p1")
    for source in ("acme", "zenith"):
        outline(tmp_path / f"x/Doe_Jo_{source}.dcm", "p1")
    assert set(sources(propose(tmp_path / "x")).values()) == {"acme", "zenith"}


@pytest.mark.parametrize(
    ("images", "masks", "expected"),
    [
        ("p1/ct", "p1/reference p1/vendor_a p1/acme", "acme: reference: vendor_a:"),
        ("p1/ct", "p1/alice/liver p1/bob/liver", "alice:liver bob:liver"),
        ("p1/ct", "p1/liver/rater1 p1/liver/rater2", "rater1:liver rater2:liver"),
        ("p1/ct", "p1/liver_gt p1/liver_alice", "alice:liver reference:liver"),
        ("p1/ct", "p1/gt p1/seg", "reference: seg:"),
        ("p1/ct", "p1/reference p1/model_large", "model_large: reference:"),
        ("p1/ct", "p1/liver p1/model_a_liver", "model-a:liver unnamed:liver"),
        ("p1/ct", "p1/kidney/left p1/lung/left", "reference:kidney_left reference:lung_left"),
        ("p1/t1 p1/t2", "p1/lesion_t1 p1/lesion_t2", "reference:lesion_t1 reference:lesion_t2"),
        ("p1/ct", "p1/masks/T1 p1/masks/T2 p1/masks/T3", "reference:t1 reference:t2 reference:t3"),
        ("p1/t2", "p1/vertebra_T1", "reference:vertebra_t1"),
        ("p1/ct", "p1/PTV+3 p1/PTV-3", "reference:ptv_+_3 reference:ptv_3"),
        ("p1/ct", "p1/seg model_two/p1", "model_two: reference:"),
        ("images/p1", "labels/p1 model_two/p1 acme/p1", "acme: model_two: reference:"),
        ("set/images/p1", "set/labels/p1 set/acme/p1", "acme: reference:"),
        ("images/p1", "alice/p1/liver bob/p1/liver", "alice:liver bob:liver"),
        ("images/p1", "readings/p1_1 readings/p1_2", "readings-1: readings-2:"),
        ("images/p1", "gt_liver/p1 pred_liver/p1", "pred:liver reference:liver"),
        (
            "oncologist/p1/ct",
            "oncologist/p1/segmentations/Lens-Lt radiographer/p1/segmentations/Lens-Lt",
            "oncologist:lens_lt radiographer:lens_lt",
        ),
        ("alice/p1/ct bob/p1/ct", "alice/p1/liver bob/p1/liver", "alice:liver bob:liver"),
    ],
)
def test_a_path_gives_its_source_and_structure(tmp_path, images, masks, expected):
    proposal = propose(lay_out(tmp_path / "x", images, masks))
    found = [
        f"{row['source']}:{row['structure'].replace('foreground', '').replace(' ', '_')}"
        for row in proposal.rows
        if row["source"]
    ]
    assert sorted(found) == expected.split()
    assert {row["case"] for row in proposal.rows} == {"p1"}
    assert proposal.reference == ("reference" if "reference:" in expected else "")


@pytest.mark.parametrize(
    ("same", "other"),
    [
        (["PTV+3", "ptv +3"], "PTV-3"),
        (["PTV 54", "PTV_54", "PTV54"], "PTV 5.4"),
        (["PTV_54"], "PTV_5_4"),
        (["Lung_L", "left lung", "Lung-Lt", "Lung (L)", "L. Lung"], "Lung_R"),
        (["Lung_L_GTV"], "Lung_L-GTV"),
        (["Lungs-GTV"], "Lungs+GTV"),
        (["L 1"], "Left 1"),
        (["Optic-Nerve-Lt", "OpticNerve_L"], "OpticNerve~_L"),
        (["C1-2"], "C12"),
    ],
)
def test_spellings_are_united_and_signs_and_numbers_are_not(same, other):
    assert len(set(map(spelling_key, same))) == 1
    assert spelling_key(other) != spelling_key(same[0])


def phases(folder):
    for phase, start in (("a", 0), ("b", 1)):
        names = [f"{phase}{n}.dcm" for n in range(5)]
        series(folder, range(start, 10, 2), names=names, AcquisitionNumber=start + 1)


def test_a_mask_joins_the_phase_whose_slices_it_cites(tmp_path):
    for number, phase in enumerate("ab"):
        series(tmp_path / "ct", names=[f"{phase}{n}" for n in range(6)], AcquisitionNumber=number)
    cited = item(ReferencedSOPInstanceUID=pydicom.dcmread(tmp_path / "ct/b2").SOPInstanceUID)
    of_series = item(SeriesInstanceUID="1.2.3.1", ReferencedInstanceSequence=[cited])
    rtstruct(tmp_path / "rs.dcm", {"GTV": SQUARE}, ReferencedSeriesSequence=[of_series])
    assert summary(tmp_path, "sequence", "file") == ["CT:ct/b0", "CT 2:ct/a0", "rs.dcm"]


@pytest.mark.parametrize(("heights", "first"), [((2, 4), "ct/a0.dcm"), ((3, 5), "ct/b0.dcm")])
def test_a_mask_that_cites_nothing_joins_the_phase_on_whose_slices_it_lies(
    tmp_path, heights, first
):
    phases(tmp_path / "ct")
    rtstruct(tmp_path / "rs.dcm", {"GTV": [rectangle(4.4, 9.6, 4.4, 9.6, z) for z in heights]})
    assert summary(tmp_path, "file")[0] == first


def test_real_products_and_the_clinical_outlines(real_data):
    proposal = propose(real_data / "commissioning")
    makers = {
        file: pydicom.dcmread(real_data / "commissioning" / file).Manufacturer
        for file in sources(proposal)
    }
    assert (sources(proposal), proposal.reference) == (makers, "clinical")


def test_real_observers_join_stored_cases(real_data, tmp_path):
    for observer in ("oncologist", "radiographer"):
        for organ in ("Lens-Lt", "Lens-Rt"):
            file = f"{observer}/0522c0014/segmentations/{organ}.nrrd"
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(real_data / "head_neck" / file, tmp_path / file)
    proposal = propose(tmp_path, stored=Stored([Case("0522c0014"), Case("0522c0519")]))
    assert [(row["case"], row["source"], row["structure"]) for row in proposal.rows] == [
        ("0522c0014", observer, organ)
        for observer in ("oncologist", "radiographer")
        for organ in ("lens lt", "lens rt")
    ]
    assert proposal.reference == ""


def test_real_label_names_are_proposed_for_each_model(real_data):
    rows = propose(real_data / "abdomen").rows
    livers = [(row["source"], row["label"]) for row in rows if row["structure"] == "liver"]
    assert livers == [("fast", "liver"), ("full", "liver")]
    # What one of them missed is empty for it, and so counts against it.
    fast, full = (
        {r["structure"] for r in rows if r["source"] == name} for name in ("fast", "full")
    )
    assert fast == full


def test_an_outline_of_a_scan_that_is_not_there_is_named(tmp_path):
    series(tmp_path / "ct")
    dataset = pydicom.dcmread(rtstruct(tmp_path / "rs.dcm", {"on CT": SQUARE, "on MR": SQUARE}))
    for roi, frame in zip(dataset.StructureSetROISequence, ("1.2.3.9", "5.5"), strict=True):
        roi.ReferencedFrameOfReferenceUID = frame
    dataset.save_as(tmp_path / "rs.dcm")
    assert summary(tmp_path, "sequence", "structure") == ["CT", "on CT"]
    assert 'Left out "on MR" of rs.dcm' in propose(tmp_path).notes[0]
