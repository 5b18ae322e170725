"""Load a manifest's cases one at a time: find what is wrong or new, and stage what is new."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from segmentation.box_mask import BoxMask
from segmentation.geometry import image_on_grid
from segmentation.io.cases import LoadedCase, load_case
from segmentation.io.errors import FileError, Unusable, file_errors
from segmentation.io.formats import Format, format_of
from segmentation.io.read import read_image
from segmentation.io.roots import is_inside
from segmentation.manifest import CaseEntry, Finding
from segmentation.volume import Grid, Volume
from studyapp import storage
from studyapp.models import Case, Study
from studyapp.services.importing.known_patients import Recogniser
from studyapp.services.importing.patient_checks import Identity, identify
from studyapp.services.importing.plans import first_row
from studyapp.services.importing.staging import NewSegmentation, StagedCase, Stager
from studyapp.services.importing.study_description import ModelOutput
from studyapp.services.importing.unpacking import Files
from studyapp.services.importing.uploads import printable

MaskDigests = dict[tuple[str, str], str]  # by source and structure


@dataclass
class Report:
    """Counts what is new, the stored cases that gain `details`, and the `unchanged` rows."""

    counts: Counter[str] = field(default_factory=Counter)
    problems: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)

    def as_data(self) -> dict[str, Any]:
        kinds = ("cases", "images", "segmentations", "doses", "details", "unchanged")
        return {
            "counts": {kind: self.counts[kind] for kind in kinds},
            "problems": _plain(self.problems),
            "notes": _plain(self.notes),
        }

    def include(self, data: dict[str, Any]) -> None:
        self.counts.update(data["counts"])
        self.problems += [Finding(**finding) for finding in data["problems"]]
        self.notes += [Finding(**finding) for finding in data["notes"]]


def _plain(findings: list[Finding]) -> list[dict[str, Any]]:
    return [{"row": one.row, "text": printable(one.text)} for one in sorted(findings)]


def _mask_digests(case: Case) -> MaskDigests:
    return {
        (one.source.name, one.structure.name): storage.stored_mask_digest(
            one.key, one.digest, case.grid
        )
        for one in case.segmentations.all()
    }


@dataclass(frozen=True)
class Exported:
    """What an export says of these cases and masks. Its paths start at `files.folder`."""

    files: Files
    dicom_cases: Collection[str]
    model_outputs: Mapping[str, ModelOutput]


class CaseValidator:
    """With a stager, it stages each case until it meets a problem."""

    def __init__(
        self, study: Study, names: Iterable[str], stager: Stager | None, exported: Exported
    ) -> None:
        stored = study.cases.filter(name__in=list(names)).prefetch_related(
            "patient", "images", "segmentations__source", "segmentations__structure"
        )
        self._stored = {case.name: case for case in stored}
        self._made_here = set(study.sources.exclude(provenance={}).values_list("name", flat=True))
        self._recogniser = Recogniser(study)
        self._stager, self._exported = stager, exported
        self._unchanged: set[int] = set()
        self.report = Report()
        self.staged: list[StagedCase] = []

    def examine(self, entry: CaseEntry) -> None:
        stored = self._stored.get(entry.name)
        loaded = load_case(entry, grid=stored.grid if stored else None)
        self.report.problems += loaded.problems
        self.report.notes += loaded.notes
        if stored:
            digests = _mask_digests(stored) if loaded.masks else {}
            self._leave_out_stored(entry, loaded, stored, digests)
            self._note_repeats(entry, loaded, digests)
        self._refuse_foreign_masks(entry, loaded)
        identity = identify(self._recogniser, entry, stored, self._unchanged)
        self.report.problems += identity.problems
        self.report.notes += identity.notes
        self.report.counts.update(
            cases=int(not stored),
            images=len(loaded.images),
            segmentations=len(loaded.masks),
            doses=int(loaded.dose is not None),
        )
        masks = self._new_segmentations(entry, loaded)
        if self._stager and not self.report.problems:
            assert loaded.grid is not None
            staged = self._staged(entry, loaded.grid, stored, identity)
            self._stager.fill(staged, loaded.grid, loaded.images, masks, loaded.dose)
            self.staged.append(staged)

    def _leave_out_stored(
        self, entry: CaseEntry, loaded: LoadedCase, stored: Case, masks: MaskDigests
    ) -> None:
        images = {image.sequence: image.digest for image in stored.images.all()}
        for image in entry.images:
            if image.sequence in images and (volume := loaded.images.pop(image.sequence, None)):
                advice = "Give it another sequence name, or remove the case first."
                same = storage.digest_of(volume) == images[image.sequence]
                self._compare(image.row, image.file, same, advice)
        for mask in entry.masks:
            key = mask.source, mask.structure
            if key in masks and (given := loaded.masks.pop(key, None)):
                advice = "A segmentation never changes: import this one under another source name."
                self._compare(mask.row, mask.file, storage.mask_digest(given) == masks[key], advice)
        if entry.dose and loaded.dose and stored.dose_key:
            same = storage.digest_of(loaded.dose) == stored.dose_digest
            advice = "A case has one dose: leave this one out, or remove the case first."
            self._compare(entry.dose.row, entry.dose.file, same, advice)
            loaded.dose = None
        gains_split = entry.split and not stored.patient.split
        if gains_split or entry.attributes.keys() - stored.attributes.keys():
            self.report.counts["details"] += 1
        for name, value in entry.attributes.items():
            if (kept := stored.attributes.get(name, value)) != value:
                note = f'The study has {name} "{kept}" for this case, and keeps it over "{value}".'
                self.report.notes.append(Finding(first_row(entry), note))

    def _compare(self, row: int, file: str, same: bool, advice: str) -> None:
        if same:
            self.report.counts["unchanged"] += 1
            self._unchanged.add(row)
        else:
            cause = f"{file} differs from what the study already has under these names. {advice}"
            self.report.problems.append(Finding(row, cause))

    def _note_repeats(self, entry: CaseEntry, loaded: LoadedCase, masks: MaskDigests) -> None:
        """Two sources that agree in every voxel are most likely one under two names."""
        sources = {digest: source for (source, _), digest in masks.items()}
        for mask in {mask.source: mask for mask in entry.masks}.values():
            given = loaded.masks.get((mask.source, mask.structure))
            other = sources.get(storage.mask_digest(given)) if given and given.count else None
            if other not in (None, mask.source):
                note = f'{mask.file} has the very voxels that the study has from "{other}".'
                self.report.notes.append(Finding(mask.row, note))

    def _refuse_foreign_masks(self, entry: CaseEntry, loaded: LoadedCase) -> None:
        for mask in entry.masks:
            if mask.source in self._made_here and (mask.source, mask.structure) in loaded.masks:
                cause = f'"{mask.source}" was made in this study. Use another source name.'
                self.report.problems.append(Finding(mask.row, cause))

    def _new_segmentations(self, entry: CaseEntry, loaded: LoadedCase) -> list[NewSegmentation]:
        new = []
        for mask in entry.masks:
            if volume := loaded.masks.get((mask.source, mask.structure)):
                said = self._exported.model_outputs.get(mask.file, ModelOutput({}, {}, ""))
                uncertainty = (
                    self._map(mask.row, said.uncertainty, volume) if said.uncertainty else None
                )
                names = mask.source, mask.structure
                if found := loaded.predictions.get(names):
                    uncertainty, said = (
                        found.uncertainty,
                        ModelOutput(found.measures, found.notes, ""),
                    )
                measures = {**mask.measures, **said.measures}
                new.append(NewSegmentation(*names, volume, uncertainty, measures, said.notes))
        return new

    def _map(self, row: int, file: str, mask: BoxMask) -> Volume | None:
        files = self._exported.files
        try:
            with file_errors(file):
                if files.roots is not None and not is_inside(files.folder / file, files.roots):
                    raise Unusable("lies outside the folders that may be imported from.")
                if not file.endswith(".nii.gz"):
                    raise Unusable("is not an uncertainty map of an export.")
                return image_on_grid(read_image(files.folder / file), mask.grid)
        except FileError as error:
            self.report.problems.append(Finding(row, f"{file} {error.cause}"))
            return None

    def _staged(
        self, entry: CaseEntry, grid: Grid, stored: Case | None, identity: Identity
    ) -> StagedCase:
        from_dicom = not stored and format_of(entry.images[0].path) is Format.DICOM
        return StagedCase(
            entry.name,
            entry.patient or entry.name,
            entry.split,
            entry.attributes,
            list(grid.shape),
            grid.affine.tolist(),
            case_id=stored.pk if stored else None,
            from_dicom=from_dicom or entry.name in self._exported.dicom_cases,
            assumed=not entry.patient,
            patient_digests=identity.patient_digests,
            uid_digests=identity.uid_digests,
        )
