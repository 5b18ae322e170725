"""How pixels are encoded, and what reading them leaves behind in the process."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
from pydicom import uid

from segmentation.errors import SegmentationError
from segmentation.io.read import read_image
from tests.segmentation.io.samples import editing, item, series

RAMP = np.arange(32 * 32, dtype="<u2").reshape(32, 32)


def rewrite(path, declared, *, implicit, little=True):
    """Encoded one way, under a file header that declares another, or under none."""
    dataset = pydicom.dcmread(path)
    meta = dataset.file_meta
    bare = pydicom.Dataset(dataset)
    if not little:
        bare.PixelData = RAMP.astype(">u2").tobytes()
    body = pydicom.filebase.DicomBytesIO()
    body.is_implicit_VR, body.is_little_endian = implicit, little
    if declared:
        meta.TransferSyntaxUID = declared
        body.write(bytes(128) + b"DICM")
        pydicom.filewriter.write_file_meta_info(body, meta)
        body.is_implicit_VR, body.is_little_endian = implicit, little
    pydicom.filewriter.write_dataset(body, bare)
    path.write_bytes(body.getvalue())


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [
        (None, {"implicit": False}),
        (None, {"implicit": True}),
        (None, {"implicit": False, "little": False}),
        (uid.ImplicitVRLittleEndian, {"implicit": False}),
        (uid.ExplicitVRLittleEndian, {"implicit": True}),
        (uid.JPEGLosslessSV1, {"implicit": False}),
    ],
)
def test_pixels_are_read_as_they_are_written_whatever_is_declared(tmp_path, declared, encoding):
    for path in series(tmp_path, range(2), PixelData=RAMP.tobytes()):
        rewrite(path, declared, **encoding)
    assert np.array_equal(read_image(tmp_path).array[:, :, 1].T, RAMP)


def test_compressed_pixels_that_are_declared_plain_are_refused(tmp_path):
    [path] = series(tmp_path, [0], PixelData=np.random.default_rng(0).bytes(2048))
    with editing(path) as file:
        file.compress(uid.RLELossless)
    plain, rle = (name.encode() for name in (uid.ExplicitVRLittleEndian, uid.RLELossless))
    path.write_bytes(path.read_bytes().replace(rle, plain))
    with pytest.raises(SegmentationError, match="does not name the compression"):
        read_image(path)


@pytest.mark.parametrize(("signed", "first"), [(0, 2), (1, -1)])
def test_a_modality_lut_is_applied(tmp_path, signed, first):
    table = item()
    table.add_new("LUTDescriptor", "SS" if signed else "US", [3, first, 16])
    table.add_new("LUTData", "US", [500, 70, 60_000])
    stored = np.resize(np.arange(first - 1, first + 4), (32, 32)).astype("<i2").tobytes()
    series(tmp_path, ModalityLUTSequence=[table], PixelRepresentation=signed, PixelData=stored)
    assert read_image(tmp_path).array[:5, 0, 3].tolist() == [500, 500, 70, 60_000, 60_000]


def test_importing_the_readers_changes_no_global_state():
    script = """
import pkgutil, warnings
import highdicom, nibabel, nrrd, pydicom, scipy.ndimage, segmentation.io as io
state = lambda: (pydicom.config.settings.reading_validation_mode, list(warnings.filters))
before = state()
for module in pkgutil.walk_packages(io.__path__, "segmentation.io."):
    __import__(module.name)
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_reads_in_several_threads_are_lenient_and_leave_pydicom_as_it_was(tmp_path):
    with pydicom.config.disable_value_validation():
        for n in range(12):
            series(tmp_path / str(n), SeriesInstanceUID="1.02.patient-4711")
    with warnings.catch_warnings(action="error"):
        before = pydicom.config.settings.reading_validation_mode, list(warnings.filters)
        with ThreadPoolExecutor(4) as pool:
            shapes = {image.array.shape for image in pool.map(read_image, tmp_path.iterdir())}
        assert (pydicom.config.settings.reading_validation_mode, warnings.filters) == before
        with pytest.raises(UserWarning, match="Invalid value"):
            pydicom.dcmread(tmp_path / "0/0.dcm").get("SeriesInstanceUID")
    assert shapes == {(32, 32, 6)}
