"""`uncertainty`: all that `predict` writes, from the folds or samples of anyone's model."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from segmentation.errors import SegmentationError
from segmentation.geometry import require_fit
from segmentation.io.errors import FileError, file_errors, listed
from segmentation.io.formats import mask_beside, visible
from segmentation.io.nnunet import Region, regions_of
from segmentation.io.read import list_values, open_mask, read_image
from segmentation.io.samples import grid_of_sample, predictions_of
from segmentation.manifest import MaskEntry
from segmentation.models.cases import Case, CaseData, naming
from segmentation.models.outside import assess_outside, start_outside
from segmentation.models.quality import require_line
from segmentation.models.result import Prediction
from segmentation.progress import Progress, no_progress
from studyapp.standalone.mask_files import require_labels
from studyapp.standalone.model_results import Results
from studyapp.standalone.pairing import files_by_case, match_cases

logger = logging.getLogger(__name__)

FOREGROUND = "foreground"


def uncertainty(
    folders: Path | str | Sequence[Path | str],
    output: Path | str,
    *,
    reference: Path | str | None = None,
    images: Path | str | None = None,
    labels: Mapping[str, int | str] | None = None,
    channels: Mapping[str, int] | None = None,
    threshold: float | None = None,
    acceptable_dice: float | None = None,
    flag_below: float | None = None,
    entropy: bool = False,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Write masks, uncertainty maps and cases.csv, and give that table.

    Each folder is a fold or sample, with a mask or probabilities for each case. Predicted Dice is
    fitted on the cases that have a mask in `reference`. By a structure's name, `labels` gives its
    values or segment, and `channels` its volume in 4D files whose channels may overlap.
    """
    given = [Path(f) for f in ([folders] if isinstance(folders, Path | str) else folders)]
    require_line(flag_below)
    samples = _samples_by_case(given)
    regions = _regions(given[0], labels or {}, channels or {})
    if not (labels or channels) and regions[0].name == FOREGROUND:
        _note_several_values(next(iter(samples.values()))[0])
    files = _Files(
        samples,
        _matched(samples, reference, "reference"),
        _matched(samples, images, "image"),
        regions,
        threshold,
        folds=max(map(len, samples.values())),
    )
    files.check_labels()
    name, origin = Path(output).resolve().name, listed(map(str, given))
    evaluations = {r.name: start_outside(name, r.name, origin, acceptable_dice) for r in regions}
    inputs = [*(p for paths in samples.values() for p in paths), *files.references.values()]
    results = Results(Path(output), evaluations, [*inputs, *files.images.values()], entropy=entropy)
    for done, case_name in enumerate(samples):
        progress(done, len(samples), "Measuring uncertainty")
        case = Case(case_name, case_name, "", partial(CaseData, {}))
        results.add(case, files.predictions(case))
    for structure, scored in evaluations.items():
        rows = [row for row in results.rows if row.cells["structure"] == structure]
        unscored = [row.cells for row in rows if "dice" not in row.cells]
        evaluations[structure], assessed = assess_outside(scored, unscored, flag_below)
        for row in rows:
            measures, notes = assessed[row.cells["case"]]
            row.cells |= measures
            row.notes |= notes
        if rows:
            found = evaluations[structure]
            logger.warning(
                "%s: %s",
                structure,
                found.note or f"Predicted Dice: {found.facts['Predicted Dice']}.",
            )
    return results.finish()


@dataclass(frozen=True)
class _Files:
    """By case."""

    samples: Mapping[str, Sequence[Path]]
    references: Mapping[str, Path]
    images: Mapping[str, Path]
    regions: Sequence[Region]
    threshold: float | None
    folds: int

    def check_labels(self) -> None:
        """A label that no mask has would make every case a perfect match of two empty masks."""
        entries = [
            MaskEntry(0, source, region.name, region.label, path)
            for source, paths in (
                ("the model", [path for paths in self.samples.values() for path in paths]),
                ("the reference", self.references.values()),
            )
            for path in paths
            for region in self.regions
            if region.channel is None and not region.declared
        ]
        require_labels(entries, list_values)

    def predictions(self, case: Case) -> Iterator[tuple[CaseData, Prediction]]:
        with naming(case):
            paths, image_path = self.samples[case.name], self.images.get(case.name)
            if len(paths) < self.folds:
                raise SegmentationError(
                    f"It has {len(paths)} of the {self.folds} samples that other cases have "
                    f"({listed(paths)}), so its measures would not compare with theirs."
                )
            image = read_image(image_path, channel=0) if image_path else None
            grid = image.grid if image else grid_of_sample(paths[0])
            references = {}
            if path := self.references.get(case.name):
                with file_errors(path):
                    file = open_mask(path, grid)
                    for region in self.regions:
                        references[region.name] = file.select(region.label).volume()
                        require_fit(references[region.name].grid, grid)
            notes: list[str] = []
            data = CaseData({"image": image} if image else {}, references, notes=notes)
            entries = [
                MaskEntry(0, "", r.name, r.label, path, threshold=self.threshold, channel=r.channel)
                for path in paths
                for r in self.regions
            ]
            for found in predictions_of(entries, grid, image, partial(_note, notes)):
                yield data, found


def _note(notes: list[str], entry: MaskEntry, text: str) -> None:
    if (note := f"{entry.path.name} {text}") not in notes:
        notes.append(note)


def _samples_by_case(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """The folds of a cross-validation hold different cases, and so give one sample of each."""
    if not folders or len({folder.resolve() for folder in folders}) < len(folders):
        raise SegmentationError("Give each folder of the model's results, and each only once.")
    samples: dict[str, list[Path]] = {}
    for folder in folders:
        for path in visible(_folder(folder)):
            if path.suffix == ".npz":
                with file_errors(path):
                    mask_beside(path)
        files = files_by_case(folder)
        known = match_cases({case: paths[0] for case, paths in samples.items()}, files)
        names = {path: case for case, path in known.items()}
        for case, path in files.items():
            samples.setdefault(names.get(path, case), []).append(path)
    return samples


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise SegmentationError(f"{path} is not a folder. Give a folder with a file for each case.")
    return path


def _matched(
    samples: Mapping[str, Sequence[Path]], folder: Path | str | None, kind: str
) -> dict[str, Path]:
    if folder is None:
        return {}
    files = files_by_case(_folder(Path(folder)), series=kind == "image")
    found = match_cases({case: paths[0] for case, paths in samples.items()}, files)
    lacking = [case for case in samples if case not in found]
    if not found or (lacking and kind == "image"):
        raise SegmentationError(
            f"{folder} has no {kind} named {listed(lacking, 4)} (it has {listed(files, 4)}). "
            "Give a case's files the same name."
        )
    if kind == "reference" and (unused := len(files) - len(found)):
        logger.warning("References that match none of the model's cases are left out: %s.", unused)
    return found


def _regions(
    folder: Path, labels: Mapping[str, int | str], channels: Mapping[str, int]
) -> list[Region]:
    if names := dict.fromkeys([*labels, *channels]):
        return [Region(name, str(labels.get(name, "")), channels.get(name)) for name in names]
    return regions_of(folder) or [Region(FOREGROUND, "", None)]


def _note_several_values(mask: Path) -> None:
    try:
        values = list_values(mask) or []
    except FileError:  # probabilities, or a fault that is reported with its case
        return
    if len(values) > 1:
        logger.warning(
            "%s holds the values %s, which count as one structure. Give labels to tell them apart.",
            mask,
            listed(values),
        )
