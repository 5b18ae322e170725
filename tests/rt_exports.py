"""A planning system's export: a CT of 32 mm a side, structure sets by several sources, a dose."""

import pydicom

from tests.segmentation.io.samples import rectangle, rtstruct
from tests.segmentation.io.test_dicom_dose import rtdose
from tests.segmentation.io.test_layout_sources import ids, scan


def box(x, slices=(1, 2, 3)):
    """Six columns from x, which grows to the patient's left, and rows 10 to 15."""
    return [rectangle(x - 0.4, x + 5.4, 9.6, 15.4, z) for z in slices]


LEFT, MIDDLE, RIGHT = box(24), box(13), box(2)
CLINIC = {"Parotis li": LEFT, "Parotis re": RIGHT, "Myelon": MIDDLE, "PTV70": LEFT, "BODY": MIDDLE}
ACME = {"L_Parotid_AI": box(23), "R_Parotid_AI": RIGHT, "Cord_AI": box(13, range(6))}
ZENITH = {"Lt Parotid": LEFT, "cord": MIDDLE, "PTV63": LEFT}


def write_set(path, patient, structures, maker, how="AUTOMATIC", **tags):
    status = "APPROVED" if how == "MANUAL" else "UNAPPROVED"
    rtstruct(path, structures, Manufacturer=maker, ApprovalStatus=status, **ids(patient), **tags)
    dataset = pydicom.dcmread(path)
    for roi in dataset.StructureSetROISequence:
        roi.ROIGenerationAlgorithm = how
    dataset.save_as(path)


def write_export(folder, patients=("p1", "p2"), *, dose=True, **products):
    for patient in patients:
        scan(folder / patient, patient)
        write_set(folder / patient / "RS0.dcm", patient, CLINIC, "Clinic", "MANUAL")
        for n, (maker, own) in enumerate((products or {"Acme": ACME, "Zenith": ZENITH}).items(), 1):
            write_set(folder / patient / f"RS{n}.dcm", patient, own, maker)
        if dose:
            rtdose(folder / patient / "RD.dcm", **ids(patient))
    return folder
