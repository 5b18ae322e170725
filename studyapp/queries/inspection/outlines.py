"""All of one case's outlines, as the case viewer shows them: a side for each source."""

from dataclasses import dataclass

from django.db.models import Q

from studyapp.models import Case, Source, Structure
from studyapp.queries.reading.screens import Screen, Shown
from studyapp.queries.reports.scorecard import people


@dataclass(frozen=True)
class CaseOutlines:
    case: Case
    structures: list[Structure]
    sources: list[Source]
    # Storage keys, by structure and source.
    keys: dict[tuple[int, int], str]

    def screen(self, current: Structure) -> Screen:
        return Screen(
            structures=[self._shown(structure) for structure in self.structures],
            images=[(image.sequence, image.key) for image in self.case.images.all()],
            maps=[""] * len(self.sources),
            window=self.case.study.protocol.window,
            current=self.structures.index(current),
        )

    def _shown(self, structure: Structure) -> Shown:
        keys = (self.keys.get((structure.pk, source.pk)) for source in self.sources)
        masks = [[key] if key else [] for key in keys]
        return Shown(structure.name, structure.colour, structure.window, masks)


def outlines_of(case: Case) -> CaseOutlines:
    """A model that outlined nothing here is shown too, since that is its result."""
    study, rows = case.study, case.segmentations
    structures = study.structures.filter(pk__in=rows.values("structure"))
    sources = study.sources.filter(Q(pk__in=rows.values("source")) | ~Q(name__in=people(study)))
    return CaseOutlines(
        case,
        sorted(structures, key=lambda structure: (structure.name.casefold(), structure.name)),
        list(sources),
        {(of, by): key for of, by, key in rows.values_list("structure", "source", "key")},
    )
