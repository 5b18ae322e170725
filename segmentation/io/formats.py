"""Which format a path is in, and which other files reading it would open."""

import re
from enum import Enum
from pathlib import Path

from segmentation.io.errors import Unusable

WHOLE_SLIDE = "is a whole slide, which is too large to be one picture. Export the regions you need."
VIDEO = "is a video, not one picture. Export the frames that you need, one to a file."


class Format(Enum):
    NIFTI = (".nii.gz", ".nii", ".hdr", ".hdr.gz")
    MGH = (".mgz", ".mgh")
    NRRD = (".seg.nrrd", ".seg.nhdr", ".nrrd", ".nhdr")
    METAIMAGE = (".mha", ".mhd")
    DICOM = (".seg.dcm", ".dcm", ".ima", ".dicom")
    PICTURE = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".bmp")


_REFUSED = {
    WHOLE_SLIDE: (".svs", ".ndpi", ".mrxs", ".scn", ".vms", ".vmu", ".bif", ".isyntax", ".svslide"),
    VIDEO: (".mp4", ".m4v", ".avi", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"),
}


def format_of(path: Path) -> Format | None:
    """By name or, since DICOM files often have no extension, by content. A folder is DICOM."""
    if path.is_dir():
        return Format.DICOM
    name = path.name.lower()
    for candidate in Format:
        if name.endswith(candidate.value):
            return candidate
    if not path.is_file() or pair_of(path):  # a pair is listed once, by its header
        return None
    with path.open("rb") as file:
        start = file.read(132)
    # Old archives omit the preamble, and begin with an element of group 2 or 8.
    bare = start[:2] in (b"\x02\x00", b"\x08\x00") and start[2:3] < b" " and start[3:4] == b"\x00"
    return Format.DICOM if start[128:] == b"DICM" or (bare and len(start) == 132) else None


def require_format(path: Path) -> Format:
    if not path.exists():
        raise Unusable("does not exist.")
    found = format_of(path) if path.is_file() or path.is_dir() else None
    if found is None and path.is_file() and pair_of(path):
        return Format.NIFTI
    for reason, endings in _REFUSED.items():
        if found is None and path.suffix.lower() in endings:
            raise Unusable(reason)
    if found is None:
        raise Unusable(
            "is not in a format that can be read. Use NIfTI (.nii, .nii.gz, .hdr with .img), NRRD "
            "(.nrrd, .nhdr), MetaImage (.mha, .mhd), FreeSurfer (.mgz, .mgh), DICOM, or a picture "
            "(.png, .jpg, .tif, .gif, .bmp)."
        )
    return found


def pair_of(path: Path) -> tuple[Path, Path] | None:
    """The .hdr and the .img file of a NIfTI or Analyze pair, given either."""
    if not (match := re.fullmatch(r"(.+)\.(hdr|img)(\.gz)?", path.name, re.IGNORECASE)):
        return None
    is_header = match[2].lower() == "hdr"
    ending = "img" if is_header else "hdr"
    endings = (ending, ending.upper(), f"{ending}.gz")
    candidates = [path.with_name(f"{match[1]}.{end}") for end in endings]
    other = next(filter(Path.is_file, candidates), None)
    if is_header:
        return path, other or candidates[0]
    return (other, path) if other else None


def stem(path: Path) -> str:
    """The name without its format's extension: "p07" for p07.nii.gz."""
    endings = (end for kind in Format for end in kind.value if path.name.lower().endswith(end))
    if (pair := pair_of(path)) and pair[0] != path:
        return stem(pair[0])
    return path.name[: len(path.name) - len(next(endings, ""))]


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without what operating systems leave in it."""
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))


def probabilities_beside(mask: Path) -> Path | None:
    """The .npz file that nnU-Net wrote with a mask, if there is one."""
    beside = mask.with_name(f"{stem(mask)}.npz")
    return beside if mask.is_file() and beside.is_file() else None


def mask_beside(probabilities: Path) -> Path:
    """The mask that gives nnU-Net's .npz file its geometry."""
    for ending in (end for kind in Format if kind is not Format.DICOM for end in kind.value):
        if (mask := probabilities.with_suffix(ending)).is_file():
            return mask
    raise Unusable("needs nnU-Net's mask of the same name beside it, which gives its geometry.")


def companions(path: Path) -> list[Path]:
    """The other files that reading this one may open."""
    return [*_parts(path), *filter(None, [probabilities_beside(path)])]


def _parts(path: Path) -> list[Path]:
    match require_format(path):
        case Format.NRRD:
            from segmentation.io import nrrd

            return [nrrd.data_file(path)]
        case Format.METAIMAGE:
            from segmentation.io import metaimage

            return [metaimage.data_file(path)]
        case Format.DICOM:
            return [p for p in visible(path if path.is_dir() else path.parent) if not p.is_dir()]
        case Format.NIFTI:
            return [other for other in pair_of(path) or () if other != path]
        case Format.MGH | Format.PICTURE:
            return []
