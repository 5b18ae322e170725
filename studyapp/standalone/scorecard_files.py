"""The cases that a scorecard is made of, under the names that it shows."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from segmentation.errors import SegmentationError
from segmentation.io.archives import extract_zip
from segmentation.io.errors import listed
from segmentation.io.layouts import names
from segmentation.io.layouts.propose import Proposal
from segmentation.manifest import CaseEntry, Manifest
from studyapp.standalone.manifests import read_with_proposal


@dataclass(frozen=True)
class Files:
    manifest: Manifest
    reference: str
    people: set[str]  # the sources whose headers say so


@contextmanager
def open_files(path: Path, reference: str | None, renamed: Mapping[str, str]) -> Iterator[Files]:
    """`path` is a table, a folder or a zip file. `renamed` is by source or structure."""
    with ExitStack() as cleanup:
        if path.suffix.lower() == ".zip" and path.is_file():
            folder = Path(cleanup.enter_context(TemporaryDirectory()))
            path = extract_zip(path, folder / path.stem)
        manifest, proposal = read_with_proposal(path, masks_alone=True)
        found = sources_of(manifest)
        sources = {name: renamed.get(name, name) for name in found}
        _require_told_apart(sources.values())
        proposed = sources.get(proposal.reference, "") if proposal else ""
        reference = _reference(reference or proposed, set(filter(None, sources.values())))
        own_name = next(name for name in found if sources[name] == reference)
        spelt, kinds = (_spellings(proposal, own_name), proposal.kinds) if proposal else ({}, {})
        structures = _structure_names(structures_of(manifest), spelt)
        for name in renamed:
            chosen(name, [*found, *structures.values()], "source or structure", exactly=True)
        structures = {name: renamed.get(shown, shown) for name, shown in structures.items()}
        cases = [_renamed(case, sources, structures) for case in manifest.cases]
        people = {sources[name] for name in found if kinds.get(name) == "person"}
        yield Files(replace(manifest, cases=[c for c in cases if c.masks]), reference, people)


def sources_of(manifest: Manifest) -> list[str]:
    return sorted({mask.source for case in manifest.cases for mask in case.masks}, key=str.casefold)


def structures_of(manifest: Manifest) -> list[str]:
    return sorted({mask.structure for case in manifest.cases for mask in case.masks})


def chosen(name: str, among: Collection[str], kind: str, *, exactly: bool = False) -> str:
    """The one of `among` that the user means, in whichever case they typed it."""
    alike = [one for one in among if one.casefold() == name.casefold() and not exactly]
    if name not in among and len(alike) != 1:
        choices = listed((f'"{one}"' for one in among), 60)
        raise SegmentationError(f'There is no {kind} "{name}". Choose from {choices}.')
    return name if name in among else alike[0]


def _require_told_apart(sources: Collection[str]) -> None:
    if undecided := [f'"{name}"' for name in sources if name.startswith(names.UNDECIDED)]:
        raise SegmentationError(
            f"Nothing tells the sources {listed(undecided, 4)} apart. Rename each, or list the "
            "files in a manifest."
        )


def _reference(asked: str, sources: set[str]) -> str:
    if len(sources) < 2:
        found = f"only {listed(sources)}" if sources else "no outlines"
        raise SegmentationError(f"A scorecard compares two sources or more, and there is {found}.")
    if asked:
        return chosen(asked, sorted(sources), "source")
    likely = [name for name in sources if names.names_the_reference(names.words(name))]
    if len(likely) != 1:
        raise SegmentationError(
            f"Name the source that is the reference: one of {listed(sorted(sources), 60)}."
        )
    return likely[0]


def _spellings(proposal: Proposal, source: str) -> dict[str, str]:
    """For each proposed structure, the name that this source gives it, if it has one."""
    used = {row["structure"] for row in proposal.found if row["source"] == source}
    own = [replace(m, found=sorted(m.found, key=lambda n: n not in used)) for m in proposal.matches]
    spelt = replace(proposal, reference=source, matches=own).spelt
    return {
        old.found[0]: spelt[new.found[0]] for old, new in zip(proposal.matches, own, strict=True)
    }


def _structure_names(structures: Collection[str], spelt: Mapping[str, str]) -> dict[str, str]:
    """The reference's name for each, unless that would join two."""
    uses = Counter(spelt.get(name, name) for name in structures)
    return {name: spelt[name] if uses[spelt.get(name, "")] == 1 else name for name in structures}


def _renamed(
    case: CaseEntry, sources: Mapping[str, str], structures: Mapping[str, str]
) -> CaseEntry:
    masks = [
        replace(mask, source=source, structure=structure)
        for mask in case.masks
        if (source := sources[mask.source]) and (structure := structures[mask.structure])
    ]
    uses = Counter((mask.source, mask.structure) for mask in masks)
    for (source, structure), count in uses.items():
        if count > 1:
            raise SegmentationError(
                f'With these names, case {case.name} would have "{structure}" of "{source}" twice.'
            )
    return replace(case, masks=masks)
