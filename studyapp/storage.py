"""A study's files, in a folder or a bucket.

A key is random, and its folder says which files it has. An image or a map has two: `KEY.nii.gz`,
with pixels and geometry alone, and `KEY.stack`, from which the reading screen is served. A mask
needs only the second, which holds its bounding box, and a dose only the first. The libraries for
those are imported where they are used: loading them takes longer than backing up a small study.
"""

from __future__ import annotations

import hashlib
import io
import secrets
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import IO, TYPE_CHECKING, cast

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from studyapp.config.folder import Folder, StoredFile

if TYPE_CHECKING:
    from segmentation.box_mask import AnyMask, BoxMask
    from segmentation.volume import Grid, Volume

NIFTI, STACK = ".nii.gz", ".stack"
# By a key's folder. The masks of older studies are among the volumes.
_FILES = {"volumes": (NIFTI, STACK), "masks": (STACK,), "doses": (NIFTI,)}

_suffix = ContextVar("suffix of new keys", default="")


def study_folder(study_id: int) -> str:
    return f"studies/{study_id}"


def new_key(study_id: int, kind: str) -> str:
    return f"{study_folder(study_id)}/{kind}/{secrets.token_hex(16)}{_suffix.get()}"


def kind_of(key: str) -> str:
    return key.split("/")[-2]


@contextmanager
def tagged(tag: str) -> Iterator[None]:
    """Keys made meanwhile end in the tag, by which a broken job's files are found again."""
    outer = _suffix.set(f"-{tag}")
    try:
        yield
    finally:
        _suffix.reset(outer)


def put(name: str, data: bytes) -> None:
    """When this returns the file is whole and durable, so a row may name it."""
    default_storage.save(name, ContentFile(data))


def get(name: str) -> bytes:
    with default_storage.open(name) as file:
        data: bytes = file.read()
    return data


def sound_zip(name: str) -> io.BytesIO | None:
    """None if the file is missing, or fails its checksums."""
    with suppress(FileNotFoundError, zipfile.BadZipFile):
        packed = io.BytesIO(get(name))
        if zipfile.ZipFile(packed).testzip() is None:
            return packed
    return None


def files_in(folder: str) -> Iterator[StoredFile]:
    """At any depth. Nothing, if there is no such folder."""
    return cast(Folder, default_storage).walk(folder)


def study_ids() -> set[int]:
    """Of the studies that have a folder in the storage."""
    with suppress(FileNotFoundError):
        return {int(name) for name in default_storage.listdir("studies")[0] if name.isdecimal()}
    return set()


def site_files() -> Iterator[StoredFile]:
    """Whatever else shares the folder or bucket is none of ours to back up or remove."""
    for folder in ("studies", "analyses"):
        yield from files_in(folder)


def remove_folder(folder: str) -> None:
    """Raises OSError if any of its files has stayed."""
    if not folder.strip("/"):
        raise ValueError("An empty key would remove every study's files.")
    cast(Folder, default_storage).remove_folder(folder)


def put_image(study_id: int, image: Volume, grid: Grid) -> str:
    from segmentation.stacks import pack_image

    return _put_volume(study_id, image, pack_image(image, grid))


def put_mask(study_id: int, mask: AnyMask) -> str:
    from segmentation.stacks import pack_mask

    key = new_key(study_id, "masks")
    put(key + STACK, pack_mask(mask))
    return key


def put_dose(study_id: int, dose: Volume) -> str:
    from segmentation.io.nifti import nifti_bytes

    key = new_key(study_id, "doses")
    put(key + NIFTI, nifti_bytes(dose))
    return key


def put_uncertainty(study_id: int, uncertainty: Volume) -> str:
    from segmentation.stacks import pack_map

    return _put_volume(study_id, uncertainty, pack_map(uncertainty))


def _put_volume(study_id: int, volume: Volume, stack: bytes) -> str:
    from segmentation.io.nifti import nifti_bytes

    key = new_key(study_id, "volumes")
    put(key + STACK, stack)
    put(key + NIFTI, nifti_bytes(volume))
    return key


def volume_files(key: str) -> tuple[str, ...]:
    return tuple(key + ending for ending in _FILES[kind_of(key)])


def model_file(key: str) -> str:
    return f"{key}.zip"


def get_nifti(key: str) -> bytes:
    return get(key + NIFTI)


def get_image(key: str) -> Volume:
    """Or a map, or a dose."""
    from segmentation.io.nifti import from_nifti_bytes

    return from_nifti_bytes(get_nifti(key))


def get_mask(key: str, grid: Grid) -> BoxMask:
    """On its case's grid."""
    from segmentation.geometry import box_on_grid
    from segmentation.stacks import Stack

    return box_on_grid(Stack(io.BytesIO(get(key + STACK))).mask(), grid)


def open_stack(key: str) -> IO[bytes]:
    """Seekable, so that a request reads only the slices that it serves."""
    return default_storage.open(key + STACK)


def remove_volume(key: str) -> None:
    for name in volume_files(key):
        default_storage.delete(name)


def remove_on_commit(names: Iterable[str]) -> None:
    """Once the rows that name them are gone for good. A file that will not go stops no other."""
    for name in names:
        transaction.on_commit(partial(default_storage.delete, name), robust=True)


def remove_volumes_on_commit(keys: Iterable[str]) -> None:
    remove_on_commit(name for key in keys if key for name in volume_files(key))


def digest_of(volume: Volume) -> str:
    """Equal for equal pixels at the same place, however the file was compressed."""
    return _digest(volume.grid, volume.array.ravel("F").data)


def mask_digest(mask: BoxMask) -> str:
    """Equal for equal voxels on the same grid."""
    from numpy import packbits

    return _digest(
        mask.grid, repr((mask.start, mask.inside.shape)).encode(), packbits(mask.inside.T).data
    )


def stored_mask_digest(key: str, digest: str, grid: Grid) -> str:
    """The `mask_digest` of a row. Among the volumes, a mask has that of its whole grid instead."""
    return digest if kind_of(key) == "masks" else mask_digest(get_mask(key, grid))


def _digest(grid: Grid, *content: bytes | memoryview) -> str:
    # Adding zero turns -0.0 into 0.0.
    digest = hashlib.sha256(repr((grid.shape, (grid.affine.round(4) + 0.0).tolist())).encode())
    for piece in content:
        digest.update(piece)
    return digest.hexdigest()
