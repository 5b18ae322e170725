"""Choosing one structure from a mask file, by label value or by segment name."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence

from segmentation.box_mask import BoxMask
from segmentation.io.errors import Unusable, listed
from segmentation.io.raster import Segment


def _name_key(name: str) -> str:
    """What remains of a name when case, spaces and separators are ignored."""
    # A sign or a decimal point is no separator: "PTV-3" is not "PTV 3", nor "5.4" "54".
    numbers_apart = re.sub(r"(?<=\d)[\s_]+(?=\d)", "/", name.casefold())
    return re.sub(r"[\s_]+|[-.](?!\s*\d)", "", numbers_apart)


def label_values(label: str) -> list[int] | None:
    """The values in "1 2 4" or "1, 2, 4"; None if the label is a name."""
    words = re.split(r"[\s,;+]+", label.strip())
    if not all(re.fullmatch(r"-?[0-9]{1,10}(\.0+)?", word) for word in words):
        return None
    return [int(float(word)) for word in words]


class MaskFile(ABC):
    """An opened mask file, from which any number of structures can be taken."""

    notes: Sequence[str] = ()

    @abstractmethod
    def labels(self) -> list[str]:
        """The segment names in the file or, if it has none, its non-zero values."""

    @abstractmethod
    def select(self, label: str = "", threshold: float | None = None) -> BoxMask:
        """On the file's own grid. With no label, everything in the file."""

    def notes_on(self, label: str) -> list[str]:
        """What the user should know about the file, and about this structure of it."""
        return list(self.notes)

    def labels_in(self, frame_of_reference: str) -> list[str]:
        """The labels that can be drawn on an image with this frame of reference."""
        return self.labels()

    def has_names(self) -> bool:
        """Whether the file names its structures."""
        return True

    def values(self) -> list[int] | None:
        """The non-zero values in the file; None if it holds segments instead."""
        return None


def unique_labels(segments: Sequence[Segment]) -> list[str]:
    """The segments' names. Where several share one, each gets its place: "lesion #2"."""
    uses = Counter(segment.name for segment in segments)
    return [s.name if uses[s.name] == 1 else f"{s.name} #{n}" for n, s in enumerate(segments, 1)]


def choose_segments(segments: Sequence[Segment], label: str) -> list[Segment]:
    """The segments that a label means: a name, names joined by "|", or numbers."""
    if not label:
        return list(segments)
    parts = [label] if any(s.name == label for s in segments) else label.split("|")
    return [segment for part in parts for segment in _named(segments, part.strip())]


def _named(segments: Sequence[Segment], label: str) -> list[Segment]:
    names = unique_labels(segments)
    found = [s for s, name in zip(segments, names, strict=True) if name == label]
    found = found or [s for s in segments if _name_key(s.name) == _name_key(label)]
    wanted = 1
    if not found and (values := label_values(label)):
        found, wanted = [s for s in segments if s.value in values], len(set(values))
        if len({s.value for s in found}) < wanted:
            found = []
    present = listed((f'"{name}"' for name in names), most=30) or "none"
    if not found:
        raise Unusable(f'has no segment "{label}" (it has {present}). Correct the label.')
    if len(found) > wanted:
        raise Unusable(f'has several segments that "{label}" could mean. Choose from {present}.')
    return found
