"""Small files for the readers' tests, written with the formats' own libraries."""

from contextlib import contextmanager

import nibabel as nib
import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmread
from pydicom.uid import (
    CTImageStorage,
    ExplicitVRLittleEndian,
    RTStructureSetStorage,
    SegmentationStorage,
    generate_uid,
)

AXIAL = (1, 0, 0, 0, 1, 0)


def cube(value=1, dtype=np.uint8):
    array = np.zeros((40, 40, 40), dtype)
    array[10:20, 10:20, 10:20] = value
    return array


def head():
    return np.random.default_rng(0).integers(-900, 900, (40, 40, 40)).astype(np.int16)


def shifted(x=0.0, y=0.0, z=0.0):
    return nib.affines.from_matvec(np.eye(3), (x, y, z))


def save(path, array, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(array, np.eye(4) if affine is None else affine), path)
    return path


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def dicom(path, storage, **values):
    identity = {
        "PatientID": "MRN-4711",
        "PatientName": "Doe^Jo",
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.1",
        "FrameOfReferenceUID": "1.2.3.9",
        "SOPInstanceUID": generate_uid(entropy_srcs=[path.name, path.parent.name]),
    }
    dataset = item(SOPClassUID=storage, **identity | values)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def _pixels(rows, columns, bits):
    return {
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": 0,
    }


def series(folder, heights=range(6), *, rows=32, columns=32, names=None, tilt=0, **values):
    """Every pixel of the nth slice is n + 1. Returns the files."""
    return [
        dicom(
            folder / (names[n] if names else f"{n}.dcm"),
            CTImageStorage,
            **_pixels(rows, columns, 16)
            | {
                "Modality": "CT",
                "ImagePositionPatient": [0, tilt * z, z],
                "ImageOrientationPatient": list(AXIAL),
                "PixelSpacing": [1, 1],
                "SliceThickness": 1,
                "PixelData": np.full((rows, columns), n + 1, "<u2").tobytes(),
            }
            | values,
        )
        for n, z in enumerate(heights)
    ]


def slices(folder, heights, name, *, first_number=None, thickness=None, **values):
    """A file for each height, whose pixels are 100 + ten times that height."""
    return [
        series(
            folder,
            [z],
            names=[f"{name}{n:02}.dcm"],
            SliceThickness=thickness[n] if isinstance(thickness, list) else thickness,
            InstanceNumber=None if first_number is None else first_number + n,
            **{"PixelData": np.full((32, 32), round(100 + 10 * z), "<u2").tobytes()} | values,
        )[0]
        for n, z in enumerate(heights)
    ]


@contextmanager
def editing(path):
    dataset = dcmread(path)
    yield dataset
    dataset.save_as(path)


def rectangle(x0, x1, y0, y1, z=2):
    return [(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z)]


def rtstruct(path, structures, **values):
    """`structures` gives each name's contours, as LPS points."""

    def contour(points):
        return item(
            ContourGeometricType="POINT" if len(points) == 1 else "CLOSED_PLANAR",
            NumberOfContourPoints=len(points),
            ContourData=[round(float(number), 5) for point in points for number in point],
        )

    return dicom(
        path,
        RTStructureSetStorage,
        Modality="RTSTRUCT",
        SeriesInstanceUID="1.2.3.7",
        StructureSetROISequence=[
            item(ROINumber=number, ROIName=name) for number, name in enumerate(structures, 1)
        ],
        ROIContourSequence=[
            item(ReferencedROINumber=number, ContourSequence=list(map(contour, contours)))
            for number, contours in enumerate(structures.values(), 1)
        ],
        **values,
    )


def seg(path, frames, *, kind="BINARY", names=("lesion",), **measures):
    """`frames` gives the pixels at each height, all of the first segment unless a label map."""
    stack = np.array(list(frames.values()), np.uint8)
    binary = kind == "BINARY"
    return dicom(
        path,
        SegmentationStorage,
        Modality="SEG",
        SeriesInstanceUID="1.2.3.8",
        SegmentationType=kind,
        NumberOfFrames=len(frames),
        SegmentSequence=[item(SegmentNumber=n, SegmentLabel=s) for n, s in enumerate(names, 1)],
        SharedFunctionalGroupsSequence=[
            item(
                PlaneOrientationSequence=[item(ImageOrientationPatient=list(AXIAL))],
                PixelMeasuresSequence=[item(PixelSpacing=[1, 1], **measures)],
                SegmentIdentificationSequence=[item(ReferencedSegmentNumber=1)],
            )
        ],
        PerFrameFunctionalGroupsSequence=[
            item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])]) for z in frames
        ],
        PixelData=(np.packbits(stack, bitorder="little") if binary else stack).tobytes(),
        **_pixels(*stack.shape[1:], 1 if binary else 8),
    )
