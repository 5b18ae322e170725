"""The slow half of adding to a study: write the files and compute the metrics.

Nothing here touches a row, so it runs outside any transaction and in any process.
`cases.add_staged` is the quick half.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from segmentation.geometry import mask_on_grid
from segmentation.volume import Grid, Volume
from studyapp import storage
from studyapp.errors import Refused
from studyapp.models import Case, Segmentation, Structure, Study

DEFAULT_TOLERANCE_MM = Structure().tolerance_mm


@dataclass(frozen=True)
class NewSegmentation:
    """`measures` are the model's own, such as its uncertainty. `notes` say why one is None."""

    source: str
    structure: str
    mask: Volume
    uncertainty: Volume | None = None
    measures: Mapping[str, float | None] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Scored:
    """Metrics, with the digest of the reference ("" for none) and the tolerance they rest on."""

    against: str
    tolerance_mm: float
    values: dict[str, float | None]
    notes: dict[str, str]


@dataclass(frozen=True)
class StagedImage:
    sequence: str
    key: str
    digest: str


@dataclass(frozen=True)
class StagedSegmentation:
    source: str
    structure: str
    key: str
    digest: str
    uncertainty_key: str
    measures: dict[str, float | None]
    scored: Scored


@dataclass
class StagedCase:
    """`case_id` is set when this adds to a stored case. `dataclasses.asdict` gives plain data."""

    name: str
    patient: str
    split: str
    attributes: dict[str, str]
    shape: list[int]
    affine: list[list[float]]
    case_id: int | None = None
    from_dicom: bool = False
    # No patient was given, so `patient` is the case's own name.
    assumed: bool = False
    # Keyed digests from DICOM headers: the patient's, and by sequence those of the images' UIDs.
    patient_digests: list[str] = field(default_factory=list)
    uid_digests: dict[str, list[str]] = field(default_factory=dict)
    images: list[StagedImage] = field(default_factory=list)
    segmentations: list[StagedSegmentation] = field(default_factory=list)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "StagedCase":
        images = [StagedImage(**image) for image in data["images"]]
        segmentations = [
            StagedSegmentation(**{**one, "scored": Scored(**one["scored"])})
            for one in data["segmentations"]
        ]
        return cls(**{**data, "images": images, "segmentations": segmentations})

    @property
    def keys(self) -> list[str]:
        masks = [key for one in self.segmentations for key in (one.key, one.uncertainty_key) if key]
        return [image.key for image in self.images] + masks


def stage_case(
    study: Study,
    name: str,
    images: Mapping[str, Volume],
    segmentations: Iterable[NewSegmentation] = (),
    *,
    patient: str = "",
    split: str = "",
    attributes: Mapping[str, str] | None = None,
) -> StagedCase:
    """A new case, on the grid of its first image."""
    if not images:
        raise Refused(f'Case "{name}" has no image.')
    grid = next(iter(images.values())).grid
    staged = StagedCase(
        name, patient or name, split, dict(attributes or {}), list(grid.shape), grid.affine.tolist()
    )
    staged.assumed = not patient
    Stager(study).fill(staged, grid, images, segmentations)
    return staged


def stage_segmentations(case: Case, segmentations: Iterable[NewSegmentation]) -> StagedCase:
    """Further segmentations of a stored case."""
    staged = StagedCase(case.name, case.patient.name, "", {}, case.shape, case.affine, case.pk)
    Stager(case.study).fill(staged, case.grid, {}, segmentations)
    return staged


def score(mask: Volume, reference: Volume | None, digest: str, tolerance_mm: float) -> Scored:
    """With no reference there is nothing to miss, so only the mask's own shape is measured."""
    from segmentation.metrics.compare import compare, describe  # loads scipy

    scores = (
        describe(mask) if reference is None else compare(reference, mask, tolerance_mm=tolerance_mm)
    )
    return Scored(digest, tolerance_mm, scores.values, scores.notes)


class Stager:
    """Stages cases against a study's reference and tolerances as they are now."""

    def __init__(
        self, study: Study, *, reference: str = "", tolerances_mm: Mapping[str, float] | None = None
    ) -> None:
        """`tolerances_mm` are those that new structures will get."""
        self.study_id = study.pk
        stored = Study.objects.values_list("reference__name", flat=True).get(pk=study.pk)
        self.reference = reference or stored
        self.tolerances = dict(tolerances_mm or {})
        self.tolerances.update(study.structures.values_list("name", "tolerance_mm"))

    def fill(
        self,
        staged: StagedCase,
        grid: Grid,
        images: Mapping[str, Volume],
        segmentations: Iterable[NewSegmentation],
    ) -> None:
        for sequence, image in images.items():
            key = storage.put_image(self.study_id, image, grid)
            staged.images.append(StagedImage(sequence, key, storage.digest_of(image)))
        references: dict[str, tuple[Volume | None, str]] = {}
        done = {}
        # The references go first, and the rows keep the order in which they were given.
        ordered = sorted(enumerate(segmentations), key=lambda n: n[1].source != self.reference)
        for position, new in ordered:
            mask = mask_on_grid(new.mask, grid)
            digest = storage.digest_of(mask)
            tolerance_mm = self.tolerances.get(new.structure, DEFAULT_TOLERANCE_MM)
            if new.source == self.reference:
                references[new.structure] = mask, digest
                scored = score(mask, None, "", tolerance_mm)
            else:
                if new.structure not in references:
                    references[new.structure] = self._stored_reference(staged, new.structure)
                scored = score(mask, *references[new.structure], tolerance_mm)
            done[position] = self._write(new, mask, digest, scored)
        staged.segmentations += [done[position] for position in sorted(done)]

    def _stored_reference(self, staged: StagedCase, structure: str) -> tuple[Volume | None, str]:
        if staged.case_id is None:
            return None, ""
        stored = Segmentation.objects.filter(
            case=staged.case_id, source__name=self.reference, structure__name=structure
        ).first()
        return (storage.get_mask(stored.key), stored.digest) if stored else (None, "")

    def _write(
        self, new: NewSegmentation, mask: Volume, digest: str, scored: Scored
    ) -> StagedSegmentation:
        key = storage.put_mask(self.study_id, mask)
        map_key = storage.put_uncertainty(self.study_id, new.uncertainty) if new.uncertainty else ""
        measures = {name: None if v is None else float(v) for name, v in new.measures.items()}
        scored.notes.update(new.notes)
        return StagedSegmentation(new.source, new.structure, key, digest, map_key, measures, scored)
