"""Sources, matches and doses of a radiotherapy export, however it is laid out."""

import numpy as np
import pytest

from segmentation.anatomy.sides import wrong_sides
from segmentation.box_mask import BoxMask
from segmentation.io.layouts.propose import propose
from segmentation.volume import Volume
from tests.rt_exports import ACME, CLINIC, LEFT, MIDDLE, ZENITH, write_export, write_set
from tests.segmentation.io.samples import item
from tests.segmentation.io.test_dicom_dose import rtdose
from tests.segmentation.io.test_layout_sources import ids, scan

SETS = {"clinical": CLINIC, "Acme": ACME, "Zenith": ZENITH}


def outlines(proposal, case="p1"):
    rows = [row for row in proposal.rows if row["source"] and row["case"] == case]
    return {(row["source"], row["label"]): row["structure"] for row in rows}


@pytest.mark.parametrize(
    ("scans", "sets"),
    [
        ("{p}/CT", "{p}/{s}/RS.dcm"),
        ("CT/{p}", "{s}/{p}/RS.dcm"),
        ("clinical/{p}", "{s}/{p}/RS.dcm"),
        ("{s}/{p}", "{s}/{p}/RS.dcm"),
        ("{p}/{s}", "{p}/{s}/RS.dcm"),
    ],
)
def test_each_product_is_one_source_though_one_system_wrote_every_file(tmp_path, scans, sets):
    top = tmp_path / "vendor comparison"
    for patient in ("p1", "p2"):
        for source, structures in SETS.items():
            scan(top / scans.format(p=patient, s=source), patient)
            write_set(top / sets.format(p=patient, s=source), patient, structures, "TPS", "")
    proposal = propose(top)
    found = {(row["case"], row["source"]) for row in proposal.rows if row["source"]}
    assert found == {(patient, source) for patient in ("p1", "p2") for source in SETS}
    assert proposal.reference == "clinical"


def test_structures_go_by_the_references_names_and_helpers_are_left_out(tmp_path):
    proposal = propose(write_export(tmp_path))
    assert outlines(proposal) == {
        **{("Clinic", name): name for name in ("Parotis li", "Parotis re", "Myelon", "PTV70")},
        ("Acme", "L_Parotid_AI"): "Parotis li",
        ("Acme", "R_Parotid_AI"): "Parotis re",
        ("Acme", "Cord_AI"): "Myelon",
        ("Zenith", "Lt Parotid"): "Parotis li",
        ("Zenith", "cord"): "Myelon",
        ("Zenith", "PTV63"): "PTV63",
    }
    assert 'Left out "BODY".' in proposal.notes
    assert proposal.kinds == {"Clinic": "person", "Acme": "model", "Zenith": "model"}


def test_products_with_the_same_headers_are_told_apart_by_their_names(tmp_path):
    for patient, order in {"p1": [ACME, ZENITH], "p2": [ZENITH, ACME]}.items():
        scan(tmp_path / "x" / patient, patient)
        for n, structures in enumerate(order):
            write_set(tmp_path / f"x/{patient}/RS{n}.dcm", patient, structures, "TPS")
    files = {(r["source"], r["file"]) for r in propose(tmp_path / "x").rows if r["source"]}
    assert files == {
        *(("TPS (Cord_AI)", file) for file in ("p1/RS0.dcm", "p2/RS1.dcm")),
        *(("TPS (Lt Parotid)", file) for file in ("p1/RS1.dcm", "p2/RS0.dcm")),
    }


def test_a_product_within_the_clinical_file_is_a_source_of_its_own(tmp_path):
    scan(tmp_path / "p1", "p1")
    write_set(tmp_path / "p1/RS.dcm", "p1", CLINIC | ACME, "TPS", "MANUAL")
    proposal = propose(tmp_path)
    found = outlines(proposal, proposal.rows[0]["case"])
    assert found["AI", "Cord_AI"] == found["reference", "Myelon"] == "Myelon"
    assert proposal.reference == "reference"


def test_two_outlines_of_one_organ_are_never_united(tmp_path):
    twice = {"Cord": LEFT, "SpinalCord": MIDDLE}
    found = outlines(propose(write_export(tmp_path, Acme=twice, Zenith={"Cord": MIDDLE})))
    assert found["Acme", "SpinalCord"] == found["Zenith", "Cord"] == "Myelon"
    assert found["Acme", "Cord"] == "Cord (extra)"


def test_a_files_own_word_marks_a_helper_but_never_an_organ(tmp_path):
    scan(tmp_path / "p1", "p1")
    types = [item(ReferencedROINumber=n, RTROIInterpretedType="CONTROL") for n in (1, 2)]
    structures = {"Konturo": LEFT, "Larynx": MIDDLE}
    write_set(tmp_path / "p1/RS.dcm", "p1", structures, "TPS", RTROIObservationsSequence=types)
    assert [row["structure"] for row in propose(tmp_path).rows] == ["", "Larynx"]


def test_a_dose_joins_only_the_scan_that_it_was_calculated_on(tmp_path):
    write_export(tmp_path, dose=False)
    rtdose(tmp_path / "a.dcm", **ids("p2"))
    rtdose(tmp_path / "b.dcm", **ids("p1") | {"FrameOfReferenceUID": "9.9"})
    proposal = propose(tmp_path)
    doses = [(row["case"], row["file"]) for row in proposal.rows if row["sequence"] == "RTDOSE"]
    assert doses == [("p2", "a.dcm")]
    assert "Left out b.dcm: it is the dose of a scan that is not among" in proposal.notes[0]


def warned(places_mm, *, with_ct=False, flipped=False):
    """Cubes at these distances to the right of the middle of a body that lies off centre."""
    affine = np.diag([-2.0 if flipped else 2.0, 2, 2, 1])
    xs = affine[0, 0] * np.arange(150)
    xs -= xs[95]
    ct = np.where(np.abs(xs) < 90, 0, -1000)[:, None, None] * np.ones((1, 8, 8))
    image = Volume(ct, affine)
    masks = {
        ("a", name): BoxMask.of((np.abs(xs - x) < 9)[:, None, None] & (ct > -1e4), image.grid)
        for name, x in places_mm.items()
    }
    return [name for _, name in wrong_sides(masks, image if with_ct else None)]


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize(
    ("places_mm", "with_ct", "expected"),
    [
        ({"Lung_L": -50, "Lung_R": 50}, True, []),
        ({"Lung_L": 50, "Lung_R": -50}, False, ["Lung_L", "Lung_R"]),
        ({"psoas left": 30, "psoas right": -30}, False, ["psoas left", "psoas right"]),
        ({"Lung_L": 50, "Lung_R": 50}, True, ["Lung_L"]),
        ({"Kidney_R": -30}, True, ["Kidney_R"]),
        ({"Kidney_L": -30}, True, []),
        ({"Kidney_R": -30}, False, []),
        ({"Kidney_R": -30, "cord": 0}, False, ["Kidney_R"]),
        ({"Lens_L": 20, "Lens_R": 75, "cord": 0}, True, []),  # a turned head
        ({"Ventricle_R": -30, "liver left lobe": 30, "cord": 0}, True, []),
    ],
)
def test_an_outline_on_the_wrong_side_is_found(places_mm, with_ct, expected, flipped):
    assert warned(places_mm, with_ct=with_ct, flipped=flipped) == expected
