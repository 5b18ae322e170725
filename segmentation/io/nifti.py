"""NIfTI 1 and 2, as one file or as a pair, and the older Analyze pair.

nibabel reads the header; zlib-ng inflates the voxels, and ISA-L deflates them: each is the
quicker at that.
"""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from isal import isal_zlib
from nibabel.nifti1 import Nifti1Header, Nifti1PairHeader
from nibabel.nifti2 import Nifti2Header, Nifti2PairHeader
from nibabel.spatialimages import HeaderDataError
from nibabel.spm2analyze import Spm2AnalyzeHeader
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from segmentation.box_mask import BoxMask
from segmentation.geometry import same_grid
from segmentation.io.errors import Unusable, file_errors
from segmentation.io.formats import pair_of
from segmentation.io.planar import as_picture, check_picture_size
from segmentation.io.raster import MAX_HEADER_BYTES, Raster, count_channels, read_channel
from segmentation.volume import Grid, Scan, Volume

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; everything else means millimetres
_MAX_EXTENSION_BYTES = 2**28
_GZIP = 31  # zlib's way to ask for that container
# No code says "placed, but with unknown sides", so the files that we write say it in words.
_UNORIENTED = b"orientation unknown"
_CONFLICT = (
    "holds two positions that disagree, its qform and its sform. The sform is used, as it is "
    "for every image and mask; other programs may use the qform."
)


def read(path: Path, channel: int | None) -> Raster:
    header_path, voxels_path = pair_of(path) or (path, None)
    with inflating(header_path.open("rb")) as (file, stream):
        header, extensions = _header(stream, paired=bool(voxels_path))
        if voxels_path is None:
            return _raster(header, extensions, file, stream, channel)
    if not voxels_path.is_file():
        raise Unusable(f"needs the file {voxels_path.name}, which does not exist.")
    with inflating(voxels_path.open("rb"), voxels_path.suffix.lower() == ".gz") as (file, stream):
        return _raster(header, extensions, file, stream, channel)


def channel_count(path: Path) -> int:
    return count_channels(_sizes(path))


def voxel_count(path: Path) -> int:
    return math.prod(_sizes(path))


def _sizes(path: Path) -> tuple[int, ...]:
    pair = pair_of(path)
    with inflating((pair[0] if pair else path).open("rb")) as (_, stream):
        return tuple(_header(stream, paired=bool(pair))[0].get_data_shape())


def from_nifti_bytes(data: bytes) -> Volume:
    """The stored values, in their stored type: a mask comes back as 0 and 1 in uint8."""
    with file_errors("The NIfTI file"), inflating(io.BytesIO(data)) as (file, stream):
        raster = _raster(*_header(stream, paired=False), file, stream, 0)
    return Volume(raster.array, raster.affine, raster.scan)


def for_export(data: bytes) -> bytes:
    """A stored .nii.gz file, written anew if it lacks the qform that ITK needs."""
    with inflating(io.BytesIO(data)) as (_, stream):
        header, _ = _header(stream, paired=False)
    return data if header["qform_code"] else nifti_bytes(from_nifti_bytes(data))


def nifti_bytes(volume: Volume | BoxMask) -> bytes:
    """A .nii.gz file whose header holds the geometry and nothing else."""
    deflate = isal_zlib.compressobj(1, wbits=_GZIP)
    return b"".join([*map(deflate.compress, _uncompressed(volume)), deflate.flush()])


def write_nifti(volume: Volume | BoxMask, path: Path | str) -> None:
    path = Path(path)
    if not path.name.lower().endswith((".nii", ".nii.gz")):
        with file_errors(path):
            raise Unusable("would be a NIfTI file, so its name must end in .nii.gz or .nii.")
    pieces = [nifti_bytes(volume)] if path.suffix.lower() == ".gz" else _uncompressed(volume)
    with path.open("wb") as file:
        file.writelines(pieces)


def _uncompressed(volume: Volume | BoxMask) -> Iterator[bytes | memoryview]:
    """The header, then the voxels. A mask's come slice by slice, and are never all in memory."""
    if isinstance(volume, BoxMask):
        slices = range(volume.grid.shape[2])
        planes = (volume.plane(k).T.view(np.uint8).ravel().data for k in slices)
        return chain(
            [_header_bytes(replace(volume.grid, scan=volume.grid.scan.of_mask), np.dtype("u1"))],
            planes,
        )
    array = volume.array
    if array.dtype == bool:
        array = array.view(np.uint8)
    elif array.dtype == np.float16:
        array = array.astype(np.float32)
    header = _header_bytes(volume.grid, array.dtype)
    return iter([header, array.ravel(order="F").view(np.uint8).data])


def _header_bytes(grid: Grid, dtype: np.dtype[Any]) -> bytes:
    header = Nifti1Header(endianness=dtype.str[0].replace("|", "<"))
    header.set_data_shape(grid.shape[:2] if grid.scan.picture else grid.shape)
    header.set_data_dtype(dtype)
    header.set_data_offset(352)
    header.set_xyzt_units("mm")
    header.set_sform(grid.affine, code=1)
    header.set_qform(_upright(grid.affine), code=1)
    header["descrip"] = b"" if grid.scan.oriented else _UNORIENTED
    return bytes(header.binaryblock) + bytes(4)


def _upright(affine: NDArray[np.float64]) -> NDArray[np.float64]:
    """Without the shear of a tilted gantry, which neither a qform nor ITK can hold.

    The first slice stays where it is, and every voxel keeps its volume.
    """
    directions, lengths = np.linalg.qr(affine[:3, :3])
    upright = affine.astype(np.float64)
    upright[:3, :3] = directions * lengths.diagonal()
    return upright


@contextmanager
def inflating(file: BinaryIO, compressed: bool | None = None) -> Iterator[tuple[BinaryIO, Any]]:
    """The file, and its content. A browser may unpack a file and keep its name."""
    with file:
        gzipped = file.read(2) == b"\x1f\x8b" and compressed is not False
        file.seek(0)
        yield file, gzip_ng.GzipNGFile(fileobj=file, mode="rb") if gzipped else file


def _header(stream: Any, *, paired: bool) -> tuple[Any, bytes]:
    """The header, and the extensions that follow it."""
    block = stream.read(348)
    kind: Any
    if len(block) < 348:
        raise EOFError
    if block[344:347] in (b"n+1", b"ni1"):
        kind = Nifti1PairHeader if paired else Nifti1Header
    elif block[4:7] in (b"n+2", b"ni2"):
        block += stream.read(540 - 348)
        kind = Nifti2PairHeader if paired else Nifti2Header
    elif paired and 348 in (int.from_bytes(block[:4], "little"), int.from_bytes(block[:4], "big")):
        return Spm2AnalyzeHeader(block, check=False), b""
    else:
        raise Unusable("is not a NIfTI file, although it is named like one.")
    header = kind(block, check=False)
    if paired:
        return header, stream.read(MAX_HEADER_BYTES)
    header.set_data_offset(max(header.get_data_offset(), header.single_vox_offset))
    return header, stream.read(min(header.get_data_offset() - len(block), MAX_HEADER_BYTES))


def _raster(
    header: Any, extensions: bytes, file: BinaryIO, stream: Any, channel: int | None
) -> Raster:
    dtype = header.get_data_dtype()
    if dtype.kind not in "uif":
        raise Unusable("holds colours or complex numbers, not one value for each voxel.")
    if (offset := header.get_data_offset()) > _MAX_EXTENSION_BYTES:
        raise Unusable(f"is damaged: its header puts the voxels {offset:,} bytes into the file.")
    stream.seek(offset)
    if len(sizes := header.get_data_shape()) == 2:
        check_picture_size(*sizes)
        sizes = (*sizes, 1)
    array = read_channel(file, stream, sizes, dtype, channel)
    slope, intercept = header.get_slope_inter()
    if slope is not None and (slope, intercept or 0) != (1, 0):
        array = array.astype(np.float32, copy=False)
        array *= np.float32(slope)
        array += np.float32(intercept or 0)
    return described(array, header, extensions)


def described(array: NDArray[Any], header: Any, extensions: bytes) -> Raster:
    """Placed by the sform if it is set, else by the qform, else by the voxel size alone."""
    if not isinstance(header, Nifti1Header):  # Analyze, on whose sides programs disagree
        return Raster(array, header.get_best_affine(), scan=Scan(oriented=False))
    pixdim = header["pixdim"]
    pixdim[0] = -1 if pixdim[0] < 0 else 1  # many writers leave 0 here, which means 1
    pixdim[1:4] = np.abs(pixdim[1:4])
    if flat := len(header.get_data_shape()) == 2:
        pixdim[3] = 1
    has_sform, has_qform = header["sform_code"] > 0, header["qform_code"] > 0
    notes: tuple[str, ...] = ()
    if has_sform:
        affine = header.get_sform()
        if has_qform and not _qform_agrees(header, Grid(array.shape[:3], affine)):
            notes = (_CONFLICT,)
    else:
        affine = _qform(header) if has_qform else np.diag([*pixdim[1:4], 1.0])
    affine[:3] *= _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    if flat and not affine[:3, 2].any():
        affine[:3, 2] = np.cross(affine[:3, 0], affine[:3, 1])
    scan = Scan(oriented=bool((has_sform or has_qform) and header["descrip"] != _UNORIENTED))
    raster = Raster(array, affine, notes, label_names=_label_names(extensions), scan=scan)
    return as_picture(raster) if flat else raster


def _qform(header: Any) -> NDArray[np.float64]:
    """A quaternion's first part is what the others leave of 1. Rounding them must not make it."""
    parts = np.array([header[f"quatern_{part}"] for part in "bcd"], np.float64)
    if parts @ parts > 1:
        header.quaternion_threshold = 1e-3
    elif np.array_equal(parts.round(6).astype(np.float32), parts.astype(np.float32)):
        header.quaternion_threshold = 2e-6
    return np.asarray(header.get_qform())


def _qform_agrees(header: Any, grid: Grid) -> bool:
    try:
        qform = Grid(grid.shape, _qform(header))
        return same_grid(qform, grid) or same_grid(qform, Grid(grid.shape, _upright(grid.affine)))
    except (ValueError, HeaderDataError):  # a qform that is no rotation at all
        return False


def _label_names(extensions: bytes) -> dict[int, str]:
    """From the table that TotalSegmentator and Connectome Workbench write."""
    start, end = extensions.find(b"<LabelTable"), extensions.find(b"</LabelTable>")
    try:
        table = ElementTree.fromstring(extensions[start:end] + b"</LabelTable>")
    except ElementTree.ParseError:
        return {}
    labels = ((one.get("Key", ""), (one.text or "").strip()) for one in table.iter("Label"))
    return {int(key): name for key, name in labels if name and re.fullmatch(r"[1-9]\d{0,9}", key)}
