import numpy as np
import pytest
from pydicom.uid import RTDoseStorage

from segmentation.dose import dose_volume
from segmentation.errors import SegmentationError
from segmentation.io.dicom.rtdose import choose_dose
from segmentation.io.doses import read_dose
from segmentation.io.read import read_image, read_mask
from tests.segmentation.io import samples


def rtdose(path, offsets=(0, 2, 4, 6), z=0, orientation=samples.AXIAL, plans=(), **values):
    """The dose at (x, y, z) is 10 + x + 0.1 y + 2 z Gy, on 12 columns 3 mm apart and 16 rows."""
    across, down = np.reshape(orientation, (2, 3))
    corner = np.array([33 * (across[0] < 0), 0, z])
    depths, rows, columns = np.meshgrid(
        np.subtract(offsets, offsets[0]), 2 * np.arange(16), 3 * np.arange(12), indexing="ij"
    )
    steps = np.stack([columns, rows, depths], axis=-1)
    points = corner + steps @ [across, down, np.cross(across, down)]
    stored = np.round((10 + points @ [1, 0.1, 2]) / 1e-4).astype("<u4")
    given = {
        "Modality": "RTDOSE",
        "SeriesInstanceUID": "1.2.3.8",
        "Rows": 16,
        "Columns": 12,
        "NumberOfFrames": len(offsets),
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 32,
        "BitsStored": 32,
        "HighBit": 31,
        "PixelRepresentation": 0,
        "PixelSpacing": [2, 3],
        "ImagePositionPatient": corner.tolist(),
        "ImageOrientationPatient": list(orientation),
        "GridFrameOffsetVector": list(offsets),
        "DoseGridScaling": 1e-4,
        "DoseUnits": "GY",
        "DoseType": "PHYSICAL",
        "DoseSummationType": "PLAN",
        "ReferencedRTPlanSequence": [samples.item(ReferencedSOPInstanceUID=p) for p in plans],
        "PixelData": stored.tobytes(),
    }
    return samples.dicom(path, RTDoseStorage, **given | values)


@pytest.fixture
def grid(tmp_path):
    return read_image(samples.series(tmp_path / "ct")[0]).grid


@pytest.mark.parametrize(
    "geometry",
    [
        {},
        {"offsets": (-1, 1, 3, 5), "z": -1},
        {"offsets": (0, -2, -4, -6), "z": 6},
        {"offsets": (0, 1, 4, 6)},
        {"orientation": (-1, 0, 0, 0, 1, 0), "z": 6},
        {"DoseUnits": "CGY", "DoseGridScaling": 1e-2},
    ],
    ids=["relative", "absolute", "descending", "uneven", "feet first", "cGy"],
)
def test_dose_lands_where_its_header_puts_it(tmp_path, grid, geometry):
    outline = {"gland": [samples.rectangle(4.6, 9.4, 9.6, 14.4, z) for z in (2, 3)]}
    mask = read_mask(samples.rtstruct(tmp_path / "rs.dcm", outline), label="gland", grid=grid)
    dose, _ = read_dose(rtdose(tmp_path / "rd.dcm", **geometry), grid)
    assert dose_volume(dose, mask).mean_gy == pytest.approx(10 + 7 + 1.2 + 5, abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"DoseUnits": "RELATIVE"}, "not in Gy: its unit is RELATIVE"),
        ({"DoseSummationType": "BEAM"}, "not a whole plan's dose"),
        ({"DoseSummationType": "FRACTION"}, "not a whole plan's dose"),
        ({"DoseType": "ERROR"}, "difference between doses"),
        ({"DoseGridScaling": None}, "no Dose Grid Scaling"),
        ({"offsets": (0,)}, "no 3D dose grid"),
        ({"offsets": (3, 5, 7, 9)}, "first plane at 3 mm"),
        ({"offsets": (0, 4, 2, 6)}, "not in order"),
        ({"GridFrameOffsetVector": [0, 2]}, "4 planes, and places 2"),
        ({"FrameOfReferenceUID": "1.2.4"}, "another scan"),
        ({"z": 500}, "do not overlap"),
    ],
)
def test_a_dose_that_could_be_misread_is_refused(tmp_path, grid, fault, message):
    with pytest.raises(SegmentationError, match=f"rd.dcm .*{message}"):
        read_dose(rtdose(tmp_path / "rd.dcm", **fault), grid)


def test_a_volume_with_no_unit_must_look_like_gy(tmp_path):
    dose, notes = read_dose(samples.save(tmp_path / "gy.nii", samples.cube(60, np.float32)))
    assert dose.array.max() == 60
    assert "taken to be in Gy" in notes[-1]
    with pytest.raises(SegmentationError, match="not a dose in Gy"):
        read_dose(samples.save(tmp_path / "cgy.nii", samples.cube(6000, np.float32)))


def test_the_plans_dose_is_chosen_over_its_beams_and_its_copies(tmp_path):
    beam = rtdose(tmp_path / "beam.dcm", DoseSummationType="BEAM")
    plan, copy = (rtdose(tmp_path / name, SOPInstanceUID="1.5") for name in ("a.dcm", "b.dcm"))
    chosen, left_out = choose_dose([beam, plan, copy])
    assert (chosen, list(left_out)) == (plan, [beam])
    chosen, left_out = choose_dose([beam])
    assert chosen is None
    assert "Export the plan's total dose" in left_out[beam]


def test_two_plans_are_ambiguous_unless_a_third_sums_them(tmp_path):
    plans = [rtdose(tmp_path / f"{n}.dcm", plans=[f"1.{n}"]) for n in (1, 2)]
    chosen, left_out = choose_dose(plans)
    assert chosen is None
    assert "several doses (1.dcm and 2.dcm)" in left_out[plans[0]]
    total = rtdose(tmp_path / "sum.dcm", plans=["1.1", "1.2"], DoseSummationType="MULTI_PLAN")
    assert choose_dose([*plans, total])[0] == total
