"""NIfTI 1 and 2. nibabel reads the header; ISA-L inflates the voxels straight into their array."""

import io
import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from isal import igzip
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from segmentation.geometry import same_grid
from segmentation.io.errors import Unusable, reading
from segmentation.io.raster import NO_ORIENTATION, Raster, check_length, read_voxels, volume_shape
from segmentation.volume import Grid, Volume

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; everything else means millimetres
_MAX_EXTENSION_BYTES = 2**28
_CONFLICT = (
    "holds two positions that disagree, its qform and its sform. The sform is used, as it is "
    "for every image and mask; other programs may use the qform."
)


def read_nifti(path: Path, channel: int | None = None) -> Raster:
    with path.open("rb") as file:
        return _read(file, channel)


def from_nifti_bytes(data: bytes) -> Volume:
    """The stored values, in their stored type: a mask comes back as 0 and 1 in uint8."""
    with reading("The NIfTI file"):
        raster = _read(io.BytesIO(data))
    return Volume(raster.array, raster.affine)


def nifti_bytes(volume: Volume) -> bytes:
    """A .nii.gz file whose header holds the geometry and nothing else."""
    return bytes(igzip.compress(_uncompressed(volume), compresslevel=2, mtime=0))


def write_nifti(volume: Volume, path: Path | str) -> None:
    path = Path(path)
    if not path.name.lower().endswith((".nii", ".nii.gz")):
        with reading(path):
            raise Unusable("would be a NIfTI file, so its name must end in .nii.gz or .nii.")
    path.write_bytes(nifti_bytes(volume) if path.suffix.lower() == ".gz" else _uncompressed(volume))


def _uncompressed(volume: Volume) -> bytes:
    array = volume.array
    if array.dtype == bool:
        array = array.view(np.uint8)
    elif array.dtype == np.float16:
        array = array.astype(np.float32)
    header = Nifti1Header(endianness=array.dtype.str[0].replace("|", "<"))
    header.set_data_shape(array.shape)
    header.set_data_dtype(array.dtype)
    header.set_data_offset(352)
    header.set_xyzt_units("mm")
    header.set_sform(volume.affine, code=1)
    header.set_qform(volume.affine, code=1)
    if not _qform_agrees(header, volume.grid):
        header["qform_code"] = 0  # a qform cannot hold a shear
    return b"".join([header.binaryblock, bytes(4), array.ravel(order="F").data])


def _read(file: BinaryIO, channel: int | None = None) -> Raster:
    compressed = file.read(2) == b"\x1f\x8b"  # a browser may unpack a file and keep its name
    file.seek(0)
    stream: Any = igzip.IGzipFile(fileobj=file, mode="rb") if compressed else file
    header = _header(stream)
    sizes = header.get_data_shape()
    shape = volume_shape(sizes if channel is None else sizes[:3])
    if channel is not None and not 0 <= channel < (count := math.prod(sizes[3:])):
        raise Unusable(f"has no channel {channel}: its channels are 0 to {count - 1}.")
    dtype = header.get_data_dtype()
    if dtype.kind not in "uif":
        raise Unusable("holds colours or complex numbers, not one value for each voxel.")
    offset = max(header.get_data_offset(), header.single_vox_offset)
    if offset > _MAX_EXTENSION_BYTES:
        raise Unusable(f"is damaged: its header puts the voxels {offset:,} bytes into the file.")
    affine, notes = _position(header, shape)
    length = math.prod(shape) * dtype.itemsize
    check_length(file, length, deflated=compressed)
    stream.seek(offset + (channel or 0) * length)
    array = read_voxels(stream, shape, dtype)
    slope, intercept = header.get_slope_inter()
    if slope is not None and (slope, intercept) != (1, 0):
        array = array.astype(np.float32, copy=False)
        array *= np.float32(slope)
        array += np.float32(intercept)
    return Raster(array, affine, notes)


def _header(stream: Any) -> Any:
    block = stream.read(348)
    if block[344:347] == b"n+1":
        return Nifti1Header(block, check=False)
    if block[4:7] == b"n+2":
        return Nifti2Header(block + stream.read(540 - 348), check=False)
    if len(block) < 348:
        raise EOFError
    raise Unusable("is not a NIfTI file, although it is named like one.")


def _position(header: Any, shape: tuple[int, ...]) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """The sform if it is set, else the qform, else the voxel size alone."""
    pixdim = header["pixdim"]
    pixdim[0] = -1 if pixdim[0] < 0 else 1  # many writers leave 0 here, which means 1
    pixdim[1:4] = np.abs(pixdim[1:4])
    notes: tuple[str, ...] = ()
    if header["sform_code"] > 0:
        affine = header.get_sform()
        if header["qform_code"] > 0 and not _qform_agrees(header, Grid(shape, affine)):
            notes = (_CONFLICT,)
    elif header["qform_code"] > 0:
        affine = header.get_qform()
    else:
        affine, notes = np.diag([*pixdim[1:4], 1.0]), (NO_ORIENTATION,)
    affine[:3] *= _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    return affine, notes


def _qform_agrees(header: Any, grid: Grid) -> bool:
    try:
        return same_grid(Grid(grid.shape, header.get_qform()), grid)
    except (ValueError, HeaderDataError):  # a qform that is no rotation at all
        return False
