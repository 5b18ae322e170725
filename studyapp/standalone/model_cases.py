"""A manifest's cases, as training and prediction take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from segmentation.errors import SegmentationError
from segmentation.io.cases import label_problems, load_case
from segmentation.io.errors import listed
from segmentation.manifest import CaseEntry, Manifest, ManifestError, MaskEntry
from segmentation.models.cases import Case, CaseData
from segmentation.models.description import Description
from segmentation.models.preprocessing import require_sequences


@dataclass(frozen=True)
class Target:
    """Whose masks of what are the references."""

    source: str
    structures: Mapping[str, str]  # from the model's name for each to the manifest's

    def holds(self, mask: MaskEntry) -> bool:
        named = any(_same(mask.structure, name) for name in self.structures.values())
        return named and _same(mask.source, self.source)


def target_in(
    listing: Manifest, source: str, structures: Sequence[str], brain_mask: str | None
) -> Target:
    """As the manifest spells them. With no `structures`, all that the source outlines."""
    masks = [m for case in listing.cases for m in case.masks if not _same(m.structure, brain_mask)]
    source = _spelt(listing, "source", source, {mask.source for mask in masks})
    present = dict.fromkeys(mask.structure for mask in masks if mask.source == source)
    chosen = [_spelt(listing, "structure", name, set(present)) for name in structures] or present
    return Target(source, {name: name for name in chosen})


def reference_in(
    listing: Manifest,
    model: Description,
    source: str | None,
    structure: str | None,
    brain_mask: str | None,
) -> Target:
    """What to score the model against. One structure may have another name in the manifest."""
    own = {name: name for name in model.plan.structures}
    if not (source or structure):
        return Target(model.source, own)
    if structure and len(own) > 1:
        raise SegmentationError(
            f"The model segments {listed(own)}, and each is scored against the structure of the "
            "same name. Name no structure."
        )
    found = target_in(listing, source or model.source, [structure] if structure else [], brain_mask)
    if len(own) == len(found.structures) == 1:
        return Target(found.source, dict(zip(own, found.structures, strict=True)))
    if not any(_same(name, other) for name in own for other in found.structures):
        raise SegmentationError(
            f'In {listing.name}, "{found.source}" outlines {listed(found.structures)}, but the '
            f"model segments {listed(own)}. Name the structure to score against."
        )
    return Target(found.source, own)


def _spelt(listing: Manifest, kind: str, wanted: str, present: set[str]) -> str:
    for name in present:
        if _same(name, wanted):
            return name
    found = ", ".join(sorted(present)) or "none"
    raise SegmentationError(f'{listing.name} has no {kind} "{wanted}" (it has {found}).')


def _same(name: str, other: str | None) -> bool:
    return other is not None and name.casefold() == other.casefold()


def _narrowed(listing: Manifest, target: Target, brain_mask: str | None) -> list[CaseEntry]:
    """The cases with only the masks that a model uses, so that no others are read."""
    if brain_mask is not None:
        structures = {mask.structure for case in listing.cases for mask in case.masks}
        brain_mask = _spelt(listing, "structure", brain_mask, structures)
    entries = [
        replace(
            case,
            masks=[m for m in case.masks if target.holds(m) or m.structure == brain_mask],
        )
        for case in listing.cases
    ]
    if problems := label_problems(entries):
        raise ManifestError(listing.name, problems)
    return entries


def cases_to_train(listing: Manifest, target: Target, brain_mask: str | None) -> list[Case]:
    return [
        _case(listing, entry, target)
        for entry in _narrowed(listing, target, brain_mask)
        if any(target.holds(mask) for mask in entry.masks)
    ]


def cases_to_predict(
    listing: Manifest,
    model: Description,
    split: str | None,
    reference: Target,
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


def _case(listing: Manifest, entry: CaseEntry, target: Target) -> Case:
    def load() -> CaseData:
        loaded = load_case(entry)
        if loaded.problems:
            raise ManifestError(listing.name, loaded.problems)
        masks = {mask: loaded.masks[mask.source, mask.structure].volume() for mask in entry.masks}
        return CaseData(
            loaded.images,
            references={
                own: volume
                for own, name in target.structures.items()
                for mask, volume in masks.items()
                if target.holds(mask) and _same(mask.structure, name)
            },
            brain=next((volume for mask, volume in masks.items() if not target.holds(mask)), None),
            notes=[str(note) for note in loaded.notes],
        )

    return Case(entry.name, entry.patient, entry.split, load)
