"""Which segmentations a study's design calls for and does not have."""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

from django.db.models import Count, QuerySet

from studyapp.models import Case, CaseSet, Segmentation, Source, Study
from studyapp.queries.design.case_sets import CaseSetStimulus
from studyapp.queries.reports.ratings import counted_readers
from studyapp.queries.reports.scorecard import people


class Absence(NamedTuple):
    case: int
    patient: int
    structure: str
    source: str
    by_design: bool


def read_case_sets(study: Study) -> QuerySet[CaseSet]:
    return study.case_sets.filter(pk__in=counted_readers(study).values("case_sets"))


def absences(study: Study) -> list[Absence]:
    """A case set expects each of its sources to draw each of its structures in each of its cases.

    An absence is by design if the source draws that structure in no case, if the case has a
    reference without that structure, or if people were never given the case to draw.
    """
    drawn: dict[int, set[tuple[str, str]]] = defaultdict(set)
    rows = Segmentation.objects.filter(source__study=study)
    for case, structure, source in rows.values_list("case", "structure__name", "source__name"):
        drawn[case].add((structure, source))
    offered = set().union(*drawn.values())
    reference = study.reference.name if study.reference else None
    fused = study.sources.filter(kind=Source.Kind.CONSENSUS).values_list("name", flat=True)
    by_people = {reference, *people(study), *fused}
    found = set()
    for cases, structures, sources in _contents(study):
        for case, patient in cases:
            here = drawn[case]
            present, took_part = ({pair[side] for pair in here} for side in (0, 1))
            found |= {
                Absence(
                    case,
                    patient,
                    structure,
                    source,
                    (structure, source) not in offered
                    or (reference in took_part and (structure, reference) not in here)
                    or (source in by_people and source not in took_part),
                )
                for structure, source in product(structures & present, sources)
                if (structure, source) not in here
            }
    return sorted(found)


def cases_without_segmentations(study: Study) -> int:
    """Cases like those that were read, with a reference, that lack the segmentations for a screen.

    They could enter no case set, and nothing tells whether a model failed on them or was not run.
    """
    shown = CaseSetStimulus.objects.filter(caseset__in=read_case_sets(study))
    sources, structures, splits = (
        set(shown.values_list(f"stimulus__segmentation__{field}", flat=True).distinct())
        for field in ("source", "structure", "case__patient__split")
    )
    sources |= set(shown.values_list("stimulus__other__source", flat=True).distinct()) - {None}
    drawn = Segmentation.objects.filter(structure__in=structures)
    alike = Case.objects.filter(study=study, patient__split__in=splits, patient__withdrawn_at=None)
    rated = drawn.filter(source__in=sources).order_by().values("case", "structure")
    needed = 2 if study.kind == Study.Kind.COMPARISON else 1
    usable = rated.annotate(count=Count("id")).filter(count__gte=needed).values("case")
    referenced = drawn.filter(source=study.reference).values("case")
    return alike.filter(pk__in=referenced).exclude(pk__in=usable).count()


def _contents(study: Study) -> list[tuple[set[tuple[int, int]], set[str], set[str]]]:
    """The cases with their patients, the structures and the sources of each set that is read."""
    contents = []
    for case_set in read_case_sets(study):
        rows = case_set.stimuli.filter(segmentation__case__patient__withdrawn_at=None).values_list(
            "segmentation__case",
            "segmentation__case__patient",
            "segmentation__structure__name",
            "segmentation__source__name",
            "other__source__name",
        )
        sources = {source for row in rows for source in row[3:] if source}
        contents.append(({row[:2] for row in rows}, {row[2] for row in rows}, sources))
    return contents
