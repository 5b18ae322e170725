"""A manifest's cases, as training and prediction take them."""

from dataclasses import replace

from segmentation.errors import SegmentationError
from segmentation.io.cases import label_problems, load_case
from segmentation.manifest import CaseEntry, Manifest, ManifestError, MaskEntry
from segmentation.models.cases import Case, CaseData
from segmentation.models.description import Description
from segmentation.models.preprocessing import require_sequences


def target_in(
    listing: Manifest, source: str, structure: str | None, brain_mask: str | None
) -> tuple[str, str]:
    """The source and the structure, as the manifest spells them."""
    masks = [m for case in listing.cases for m in case.masks if not _same(m.structure, brain_mask)]
    source = _spelt(listing, "source", source, {mask.source for mask in masks})
    structures = {mask.structure for mask in masks if mask.source == source}
    if structure is None and len(structures) > 1:
        raise SegmentationError(
            f'In {listing.name}, "{source}" outlines {", ".join(sorted(structures))}. '
            "A model segments one structure: name the structure to use."
        )
    return source, _spelt(listing, "structure", structure or min(structures), structures)


def _spelt(listing: Manifest, kind: str, wanted: str, present: set[str]) -> str:
    for name in present:
        if _same(name, wanted):
            return name
    found = ", ".join(sorted(present)) or "none"
    raise SegmentationError(f'{listing.name} has no {kind} "{wanted}" (it has {found}).')


def _same(name: str, other: str | None) -> bool:
    return other is not None and name.casefold() == other.casefold()


def _is_target(mask: MaskEntry, target: tuple[str, str]) -> bool:
    return _same(mask.source, target[0]) and _same(mask.structure, target[1])


def _narrowed(
    listing: Manifest, target: tuple[str, str], brain_mask: str | None
) -> list[CaseEntry]:
    """The cases with only the masks that a model uses, so that no others are read."""
    if brain_mask is not None:
        structures = {mask.structure for case in listing.cases for mask in case.masks}
        brain_mask = _spelt(listing, "structure", brain_mask, structures)
    entries = [
        replace(
            case,
            masks=[m for m in case.masks if _is_target(m, target) or m.structure == brain_mask],
        )
        for case in listing.cases
    ]
    if problems := label_problems(entries):
        raise ManifestError(listing.name, problems)
    return entries


def cases_to_train(
    listing: Manifest, target: tuple[str, str], brain_mask: str | None
) -> list[Case]:
    return [
        _case(listing, entry, target)
        for entry in _narrowed(listing, target, brain_mask)
        if any(_is_target(mask, target) for mask in entry.masks)
    ]


def cases_to_predict(
    listing: Manifest,
    model: Description,
    split: str | None,
    reference: tuple[str, str],
    brain_mask: str | None,
) -> list[Case]:
    cases = []
    for entry in _narrowed(listing, reference, brain_mask):
        # The model's own splits come first: it may have learnt from the manifest's test patients.
        if split in (None, model.splits.get(entry.patient, entry.split)):
            cases.append(_case(listing, entry, reference))
    if not cases:
        raise SegmentationError(f"{listing.name} has no case in the {split} split.")
    names = dict.fromkeys(image.sequence for case in listing.cases for image in case.images)
    require_sequences(list(names), model.plan.sequences, listing.name)
    return cases


def _case(listing: Manifest, entry: CaseEntry, target: tuple[str, str]) -> Case:
    def load() -> CaseData:
        loaded = load_case(entry)
        if loaded.problems:
            raise ManifestError(listing.name, loaded.problems)
        masks = {_is_target(m, target): loaded.masks[m.source, m.structure] for m in entry.masks}
        return CaseData(
            loaded.images,
            reference=masks.get(True),
            brain=masks.get(False),
            notes=[str(note) for note in loaded.notes],
        )

    return Case(entry.name, entry.patient, entry.split, load)
