"""The slow half of adding to a study: write the files and compute the metrics.

Nothing here touches a row, so it runs outside any transaction and in any process.
`cases.add_staged` is the quick half.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from segmentation.box_mask import AnyMask, BoxMask
from segmentation.geometry import box_on_grid
from segmentation.volume import Grid, Volume
from studyapp import storage
from studyapp.errors import Refused
from studyapp.models import Case, Segmentation, Study
from studyapp.services.importing.scoring import Rule, Scored, Scorer


@dataclass(frozen=True)
class NewSegmentation:
    """`measures` are the model's own, such as its uncertainty. `notes` say why one is None."""

    source: str
    structure: str
    mask: AnyMask
    uncertainty: Volume | None = None
    measures: Mapping[str, float | None] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)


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
    dose_key: str = ""
    dose_digest: str = ""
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
        masks = [key for one in self.segmentations for key in (one.key, one.uncertainty_key)]
        return [key for key in (*(i.key for i in self.images), *masks, self.dose_key) if key]


def stage_case(
    study: Study,
    name: str,
    images: Mapping[str, Volume],
    segmentations: Iterable[NewSegmentation] = (),
    *,
    patient: str = "",
    split: str = "",
    attributes: Mapping[str, str] | None = None,
    dose: Volume | None = None,
) -> StagedCase:
    """A new case, on the grid of its first image."""
    if not images:
        raise Refused(f'Case "{name}" has no image.')
    grid = next(iter(images.values())).grid
    staged = StagedCase(
        name, patient or name, split, dict(attributes or {}), list(grid.shape), grid.affine.tolist()
    )
    staged.assumed = not patient
    Stager(study).fill(staged, grid, images, segmentations, dose)
    return staged


def stage_segmentations(case: Case, segmentations: Iterable[NewSegmentation]) -> StagedCase:
    """Further segmentations of a stored case."""
    staged = StagedCase(case.name, case.patient.name, "", {}, case.shape, case.affine, case.pk)
    Stager(case.study).fill(staged, case.grid, {}, segmentations)
    return staged


class Stager:
    """Stages cases against a study's reference and structures as they are now."""

    def __init__(
        self, study: Study, *, reference: str = "", rules: Mapping[str, Sequence[Any]] | None = None
    ) -> None:
        """`rules` are those that new structures will get, each in the order of `Rule`."""
        self.study_id = study.pk
        stored = Study.objects.values_list("reference__name", flat=True).get(pk=study.pk)
        self.reference = reference or stored
        self.rules = {name: Rule(*rule) for name, rule in (rules or {}).items()}
        for name, *rule in study.structures.values_list("name", *Rule._fields):
            self.rules[name] = Rule(*rule)

    def fill(
        self,
        staged: StagedCase,
        grid: Grid,
        images: Mapping[str, Volume],
        segmentations: Iterable[NewSegmentation],
        dose: Volume | None = None,
    ) -> None:
        """`dose` is for a case that has none yet."""
        for sequence, image in images.items():
            key = storage.put_image(self.study_id, image, grid)
            staged.images.append(StagedImage(sequence, key, storage.digest_of(image)))
        new = [(one, box_on_grid(one.mask, grid)) for one in segmentations]
        if dose:
            staged.dose_key = storage.put_dose(self.study_id, dose)
            staged.dose_digest = storage.digest_of(dose)
        dose, dose_digest = self._dose(staged) if new else (None, "")
        references = {one.structure: mask for one, mask in new if one.source == self.reference}
        scorers: dict[str, Scorer] = {}
        for one, mask in new:
            if (structure := one.structure) not in scorers:
                if reference := references.get(structure):
                    digest = storage.mask_digest(reference)
                else:
                    reference, digest = self._stored_reference(staged, structure, grid)
                rule = self.rules.get(structure, Rule())
                scorers[structure] = Scorer(rule, reference, digest, dose, dose_digest)
            scored = scorers[structure].score(mask, is_reference=one.source == self.reference)
            staged.segmentations.append(self._write(one, mask, scored))

    def _dose(self, staged: StagedCase) -> tuple[Volume | None, str]:
        """As it is stored, so that measuring again gives the same figures."""
        key, digest = staged.dose_key, staged.dose_digest
        if not key and staged.case_id is not None:
            stored = Case.objects.filter(pk=staged.case_id).values_list("dose_key", "dose_digest")
            key, digest = stored.first() or ("", "")
        return storage.get_image(key) if key else None, digest

    def _stored_reference(
        self, staged: StagedCase, structure: str, grid: Grid
    ) -> tuple[BoxMask | None, str]:
        if staged.case_id is None:
            return None, ""
        stored = Segmentation.objects.filter(
            case=staged.case_id, source__name=self.reference, structure__name=structure
        ).first()
        return (storage.get_mask(stored.key, grid), stored.digest) if stored else (None, "")

    def _write(self, new: NewSegmentation, mask: BoxMask, scored: Scored) -> StagedSegmentation:
        key, digest = storage.put_mask(self.study_id, mask), storage.mask_digest(mask)
        map_key = storage.put_uncertainty(self.study_id, new.uncertainty) if new.uncertainty else ""
        measures = {name: None if v is None else float(v) for name, v in new.measures.items()}
        scored.notes.update(new.notes)
        return StagedSegmentation(new.source, new.structure, key, digest, map_key, measures, scored)
