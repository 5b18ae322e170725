"""What the case sets hold."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce, Concat, Greatest, Least

from analysis.design.draws import draw_apart
from analysis.design.schedule import Item
from analysis.design.seeds import stream
from studyapp.errors import Refused
from studyapp.models import Case, CaseSet, Reader, Reading, Segmentation, Stimulus, Study
from studyapp.queries.design.items import items_of, narrowed
from studyapp.queries.design.selection import Candidate, Selection, StimulusKey, candidates
from studyapp.wording import listed

CaseSetStimulus = CaseSet.stimuli.through


def counted_case_sets(study: Study) -> QuerySet[CaseSet]:
    """With counts that leave out withdrawn patients and readers, and the latter's own count."""
    kept = Q(stimuli__segmentation__case__patient__withdrawn_at=None)
    return study.case_sets.annotate(
        case_count=Count("stimuli__segmentation__case", filter=kept, distinct=True),
        patient_count=Count("stimuli__segmentation__case__patient", filter=kept, distinct=True),
        screen_count=Count(_screen_key(study), filter=kept, distinct=True),
        reader_count=_readers(withdrawn=False),
        withdrawn_count=_readers(withdrawn=True),
    ).order_by("id")


def _screen_key(study: Study) -> F | Concat:
    if not study.protocol.structure_sets:
        return F("stimuli")
    one = F("stimuli__segmentation__source")
    other = Coalesce("stimuli__other__source", one)
    parts = (F("stimuli__segmentation__case"), Least(one, other), Greatest(one, other))
    return Concat(
        *(each for part in parts for each in (part, Value(" "))), output_field=TextField()
    )


def _readers(*, withdrawn: bool) -> Coalesce:
    # A subquery, since a second join would multiply the rows that are counted.
    links = Reader.case_sets.through.objects.filter(
        caseset=OuterRef("pk"), reader__withdrawn_at__isnull=not withdrawn
    )
    counts = links.values("caseset").annotate(n=Count("id")).values("n")  # type: ignore[misc]
    return Coalesce(Subquery(counts), 0)


def reader_shortages(study: Study) -> list[str]:
    """While a study runs, a sentence on its sets without a reader, and one on those with one."""
    if study.state != Study.State.RUNNING:
        return []
    counts = study.case_sets.values_list("name", _readers(withdrawn=False))
    sentences = []
    if unread := [name for name, readers in counts if readers == 0]:
        sentences.append(f"Nobody reads {listed(unread)}.")
    if lone := [name for name, readers in counts if readers == 1]:
        sentences.append(f"Only one reader reads {listed(lone)}, and agreement needs two.")
    return sentences


def studied_stimuli(study: Study) -> QuerySet[Stimulus]:
    """Those in any case set, unless their patient has been withdrawn."""
    linked = Exists(CaseSetStimulus.objects.filter(stimulus=OuterRef("pk")))
    return study.stimuli.filter(linked, segmentation__case__patient__withdrawn_at=None)


def studied_cases(study: Study) -> QuerySet[Case]:
    # Not through `studied_stimuli`: PostgreSQL may plan nested subqueries as nested loops, when
    # its statistics do not yet know the study.
    linked = Exists(CaseSetStimulus.objects.filter(stimulus__segmentation__case=OuterRef("pk")))
    return study.cases.filter(linked, patient__withdrawn_at=None)


def shows_one_source(study: Study) -> bool:
    """Then there is no source to give away."""
    sources = study.stimuli.order_by().values("segmentation__source").distinct()
    return study.kind == Study.Kind.RATING and sources.count() == 1


def practice_stimuli(study: Study) -> QuerySet[Stimulus]:
    """As drawn at launch."""
    practice = Reading.objects.filter(reader__study=study, phase=Reading.Phase.PRACTICE)
    return Stimulus.objects.filter(
        pk__in=practice.values("stimulus"), segmentation__case__patient__withdrawn_at=None
    )


def practice_cases(study: Study) -> set[int]:
    return set(practice_stimuli(study).values_list("segmentation__case", flat=True))


def usable_cases(study: Study, selection: Selection) -> list[Candidate]:
    practised = practice_cases(study)
    cases = [case for case in candidates(study, selection) if case.id not in practised]
    if left_out := sorted(set(selection.cases) - {case.name for case in cases}):
        raise Refused(
            f"These cases cannot be used: {listed(left_out)}. A case needs the chosen sources and "
            "structures, must pass the filter, and may be neither withdrawn nor used for practice."
        )
    if not cases:
        raise Refused("No case has these sources and structures and also passes the filter.")
    return cases


def keys_of(stimuli: QuerySet[Stimulus]) -> set[StimulusKey]:
    return {StimulusKey(*row) for row in stimuli.values_list("segmentation", "other")}


def sets_by_case(study: Study) -> dict[int, list[str]]:
    """For each of `studied_cases`, the names of its sets."""
    links = CaseSetStimulus.objects.filter(
        caseset__study=study, stimulus__segmentation__case__patient__withdrawn_at=None
    ).order_by("caseset")
    names = defaultdict(list)
    for case, name in links.values_list("stimulus__segmentation__case", "caseset__name").distinct():
        names[case].append(name)
    return dict(names)


def cases_to_add(case_set: CaseSet, selection: Selection, from_other_sets: bool) -> list[Candidate]:
    """Those of the selection that the set lacks. A filter passes over the cases of other sets."""
    study = case_set.study
    held = keys_of(case_set.stimuli.all())
    cases = [case for case in usable_cases(study, selection) if not held.issuperset(case.keys)]
    if not cases:
        raise Refused(f"{case_set} already holds all of these cases.")
    if from_other_sets:
        return cases
    elsewhere, sets = keys_of(studied_stimuli(study)) - held, sets_by_case(study)
    taken = {
        case.id: f"{case.name} ({listed(sets[case.id])})"
        for case in cases
        if case.id in sets
        and (case_set.name not in sets[case.id] or elsewhere.intersection(case.keys))
    }
    if taken and (selection.cases or len(taken) == len(cases)):
        raise Refused(
            f"These cases are in another set: {listed(taken.values())}. Choose free cases, or say "
            "that cases from other sets are wanted."
        )
    return [case for case in cases if case.id not in taken]


def assigned_items(study: Study) -> dict[int, list[Item]]:
    """For each reader, what their case sets hold. Readers of the same sets share one list."""
    items = items_of(study, studied_stimuli(study))
    held = defaultdict(set)
    links = CaseSetStimulus.objects.filter(caseset__study=study)
    for case_set, stimulus in links.values_list("caseset", "stimulus"):
        held[case_set].add(stimulus)
    lists: dict[frozenset[int], list[Item]] = {}
    assigned = {}
    for reader in study.readers.prefetch_related("case_sets"):
        sets = frozenset(case_set.pk for case_set in reader.case_sets.all())
        if sets not in lists:
            stimuli = set().union(*(held[case_set] for case_set in sets))
            lists[sets] = narrowed(items, stimuli.__contains__)
        assigned[reader.pk] = lists[sets]
    return assigned


def more_like(stimuli: QuerySet[Stimulus]) -> Selection:
    """The sources and structures that these stimuli show."""
    shown = set(
        stimuli.values_list(
            "segmentation__structure__name", "segmentation__source__name", "other__source__name"
        )
    )
    return Selection(
        sources=sorted({source for _, *sources in shown for source in sources if source}),
        structures=sorted({structure for structure, *_ in shown}),
    )


class PracticeScreen(NamedTuple):
    keys: list[StimulusKey]
    # Its patient is in a case set all the same.
    studied: bool


def choose_practice(study: Study) -> list[PracticeScreen]:
    """One screen each from cases in no set.

    They are of the sources and structures that the sets show. There may be too few.
    """
    alike = more_like(studied_stimuli(study))
    if not (alike.sources and study.protocol.practice_count):
        return []
    studied = dict(studied_cases(study).values_list("id", "patient"))
    unfit = set(studied)
    for sequence in study.protocol.sequences:
        unfit.update(study.cases.exclude(images__sequence=sequence).values_list("id", flat=True))
    free = [case for case in candidates(study, alike) if case.id not in unfit]
    rng, patients = stream(study.seed, "practice"), set(studied.values())
    drawn = draw_apart([c.patient for c in free], patients, study.protocol.practice_count, rng)
    return [
        PracticeScreen(
            _on_screen_with(study, case, case.keys[rng.integers(len(case.keys))]),
            case.patient in patients,
        )
        for case in (free[index] for index in drawn)
    ]


def _on_screen_with(study: Study, case: Candidate, key: StimulusKey) -> list[StimulusKey]:
    if not study.protocol.structure_sets:
        return [key]
    rows = Segmentation.objects.filter(case=case.id).values_list("id", "source")
    source: dict[int | None, int | None] = {None: None, **dict(rows)}
    drawn_by = {source[pk] for pk in key}
    return [each for each in case.keys if {source[pk] for pk in each} == drawn_by]
