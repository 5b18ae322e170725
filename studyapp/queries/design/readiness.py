"""Whether a design can be launched, and what a coordinator should know before it is."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count, Q

from analysis.design.allocation import unlinked_groups
from analysis.design.schedule import Item
from analysis.design.seeds import stream
from studyapp.models import Patient, Question, Reader, Source, Study
from studyapp.models.readings import MOST_ON_SCREEN
from studyapp.queries.design.case_sets import (
    PracticeScreen,
    assigned_items,
    choose_practice,
    counted_case_sets,
    studied_cases,
    studied_stimuli,
)
from studyapp.queries.design.correcting import correcting_problem, scratch_items
from studyapp.queries.design.shares import Shares, readers_of, shared_out
from studyapp.queries.design.telling_structures import telling_structures
from studyapp.wording import counted, listed

MAX_READINGS_EACH = 30_000
MAX_READINGS = 1_000_000


@dataclass(frozen=True)
class Finding:
    text: str
    # The name of the page on which it is mended.
    page: str
    # A setting that the page should propose, as a query string.
    proposal: str = ""


@dataclass(frozen=True)
class Workload:
    """Counted in screens."""

    reader: Reader
    items: list[Item]
    practice: list[PracticeScreen]
    repeats: int
    seconds_per_rating: int
    scratch: list[Item]

    @property
    def total(self) -> int:
        return len(self.practice) + len(self.items) + self.repeats + len(self.scratch)

    @cached_property
    def ratings(self) -> int:
        """Without practice. Double reads are not drawn yet, and count as average screens."""
        first = sum(item.size for item in self.items)
        return first + round(self.repeats * first / max(1, len(self.items)))

    @property
    def readings(self) -> int:
        practice = sum(len(screen.keys) for screen in self.practice)
        return self.ratings + practice + sum(item.size for item in self.scratch)

    @property
    def hours(self) -> float:
        return self.readings * self.seconds_per_rating / 3600


@dataclass(frozen=True)
class Readiness:
    """What launching now would store. Problems forbid it; warnings do not."""

    problems: list[Finding]
    warnings: list[Finding]
    workloads: list[Workload]
    practice: list[PracticeScreen]

    @property
    def ratings(self) -> int:
        return sum(work.ratings for work in self.workloads)


def check_readiness(study: Study) -> Readiness:
    protocol, readers = study.protocol, list(study.readers.prefetch_related("case_sets"))
    assigned, practice = assigned_items(study), choose_practice(study)
    offered = {reader: assigned[reader.pk] for reader in readers}
    repeats = dict.fromkeys(_double_readers(study, readers), protocol.repeat_count)

    def workloads(readers_per_screen: int) -> list[Workload]:
        shares = shared_out(offered, readers_per_screen, stream(study.seed, "shares"))
        return [
            Workload(
                reader,
                items,
                practice,
                repeats.get(reader, 0),
                protocol.seconds_per_rating,
                scratch_items(study, items),
            )
            for reader, items in shares.items()
        ]

    work = workloads(protocol.readers_per_screen)
    problems = [
        *_panel_problems(study, work),
        *_protocol_problems(study, work, practice),
        *_sharing_problems(study, offered, work),
        *_budget_problems(study, work, workloads),
        *display_problems(study),
    ]
    warnings = [
        *_protocol_warnings(study, work, practice),
        *(Finding(text, "case-sets") for text in telling_structures(study)),
        *_analysis_warnings(study, work),
    ]
    return Readiness(problems, warnings, work, practice)


def _sharing_problems(study: Study, offered: Shares, work: list[Workload]) -> Iterator[Finding]:
    if not (wanted := study.protocol.readers_per_screen):
        return
    possible = readers_of(offered).values()
    if (fewest := min(map(len, possible), default=wanted)) < wanted:
        yield Finding(
            f"The protocol asks for {wanted} readers for each screen, and some cases have only "
            f"{fewest}. Give their case set more readers, or ask for fewer.",
            "assignment",
        )
        return
    panels = readers_of({w.reader: w.items for w in work}).values()
    idle = any(offered[w.reader] and not w.items for w in work)
    if idle or unlinked_groups(panels) > unlinked_groups(possible):
        yield Finding(
            f"There are too few screens to link all readers with {wanted} to a screen, so their "
            "strictness could not be compared. Give each screen more readers, or add cases.",
            "protocol-edit",
        )


def _budget_problems(
    study: Study, work: list[Workload], workloads: Callable[[int], list[Workload]]
) -> Iterator[Finding]:
    protocol = study.protocol
    budget, most = protocol.budget_hours, max((w.hours for w in work), default=0)
    if not budget or most <= budget:
        return
    text = (
        f"At {protocol.seconds_per_rating} seconds a rating, a reader would need up to "
        f"{most:,.1f} hours. The budget is {budget:g}."
    )
    panels = Counter(s for w in work for s in w.reader.case_sets.all()).values()
    now = protocol.readers_per_screen
    # Hours fall no faster than the readers to a screen, so no higher number can fit.
    highest = int((now or max(panels, default=0)) * budget / most)
    fewer = range(min(highest, min(panels, default=0)), 1, -1)
    if count := next((k for k in fewer if max(w.hours for w in workloads(k)) <= budget), 0):
        text += f" It is enough if each screen has {count} readers."
        yield Finding(text, "protocol-edit", f"readers_per_screen={count}")
    else:
        text += " Even two readers to a screen need more: add readers, or use fewer cases."
        yield Finding(text, "case-sets")


def _double_readers(study: Study, readers: list[Reader]) -> list[Reader]:
    """Drawn from each group of readers in turn, so that every case set has its share."""
    if not study.protocol.repeat_count:
        return []
    willing = [reader for reader in readers if reader.double_reads]
    drawn: Counter[frozenset[object]] = Counter()
    turn = {}
    for index in stream(study.seed, "double readers").permutation(len(willing)):
        group = frozenset(willing[index].case_sets.all())
        turn[willing[index]] = drawn[group]
        drawn[group] += 1
    return sorted(turn, key=turn.__getitem__)[: study.protocol.repeat_readers or None]


def _panel_problems(study: Study, work: list[Workload]) -> Iterator[Finding]:
    sets = list(counted_case_sets(study).values_list("id", "name", "screen_count"))  # type: ignore[misc]
    if not sets:
        yield Finding(
            "There is no case set yet, so readers would have nothing to rate.", "case-sets"
        )
    if empty := [name for _, name, keys in sets if not keys]:
        yield Finding(f"No case is left in {listed(empty)}. Remove the set.", "case-sets")
    if not work:
        yield Finding("There are no readers yet.", "readers")
    if not (sets and work):
        return
    if idle := [w.reader.name for w in work if not w.reader.case_sets.all()]:
        yield Finding(f"No case set is assigned to {listed(idle)}.", "assignment")
    read = {case_set.pk for w in work for case_set in w.reader.case_sets.all()}
    if unread := [name for pk, name, _ in sets if pk not in read]:
        yield Finding(
            f"Nobody reads {listed(unread)}. Assign a reader, or remove it.", "assignment"
        )


def _protocol_problems(
    study: Study, work: list[Workload], practice: list[PracticeScreen]
) -> Iterator[Finding]:
    protocol = study.protocol
    if problem := correcting_problem(protocol):
        yield Finding(problem, "protocol-edit")
    if any(w.items for w in work) and len(practice) < protocol.practice_count:
        yield Finding(
            f"The protocol asks for {counted(protocol.practice_count, 'practice case')}, but the "
            f"case sets leave {len(practice)} with the same sources and structures. Ask for "
            f"{len(practice)}, make the sets smaller, or import more cases.",
            "protocol-edit",
            f"practice_count={len(practice)}",
        )
    if short := [w for w in work if 0 < len(w.items) < w.repeats]:
        fewest = min(len(w.items) for w in short)
        yield Finding(
            f"The protocol asks for {counted(protocol.repeat_count, 'double read')}, but "
            f"{listed(w.reader.name for w in short)} would have as few as "
            f"{counted(fewest, 'case')} to read. Ask for fewer.",
            "protocol-edit",
            f"repeat_count={fewest // 2 or 1}",
        )
    totals = [w.readings for w in work]
    if sum(totals) > MAX_READINGS or max(totals, default=0) > MAX_READINGS_EACH:
        yield Finding(
            f"This makes {sum(totals):,} readings, and up to {max(totals):,} for one reader. The "
            f"limits are {MAX_READINGS:,} and {MAX_READINGS_EACH:,}. Use more and smaller sets.",
            "case-sets",
        )


def display_problems(study: Study) -> list[Finding]:
    """Cases that cannot be shown as the protocol says, or that would betray their source."""
    problems = []
    for sequence in study.protocol.sequences:
        lacking = studied_cases(study).exclude(images__sequence=sequence)
        if names := list(lacking.values_list("name", flat=True)):
            text = f"The protocol shows the sequence {sequence}, which is missing from"
            problems.append(Finding(f"{text} {listed(names)}.", "protocol-edit"))
    if study.protocol.structure_sets:
        cases = studied_stimuli(study).order_by().values("segmentation__case")
        sizes = cases.annotate(size=Count("segmentation__structure", distinct=True))
        if sizes.filter(size__gt=MOST_ON_SCREEN).exists():
            text = f"A screen holds at most {MOST_ON_SCREEN} structures. Choose fewer for the sets."
            problems.append(Finding(text, "case-sets"))
    if study.protocol.show_uncertainty:
        unmapped = studied_stimuli(study).filter(
            Q(segmentation__uncertainty_key="") | Q(other__uncertainty_key="")
        )
        if count := unmapped.count():
            text = (
                f"The protocol shows uncertainty maps, but one is missing on "
                f"{counted(count, 'screen')}. Readers could tell sources apart by that."
            )
            problems.append(Finding(text, "protocol-edit"))
    return problems


def _protocol_warnings(
    study: Study, work: list[Workload], practice: list[PracticeScreen]
) -> Iterator[Finding]:
    protocol = study.protocol
    if shared := sum(screen.studied for screen in practice):
        yield Finding(
            f"There are too few other patients for practice: {shared} of its "
            f"{counted(len(practice), 'case')} will come from patients who are in a case set.",
            "protocol-edit",
        )
    if protocol.uses_editor and protocol.budget_hours:
        yield Finding(
            f"The budget allows {protocol.seconds_per_rating} seconds for each outline. That must "
            "include correcting or drawing it, which takes minutes.",
            "protocol-edit",
        )
    twice = sum(bool(w.repeats) for w in work)
    if protocol.repeat_count and work and not twice:
        yield Finding("No reader is marked for double reads, so there will be none.", "readers")
    if twice and not protocol.washout_hours:
        yield Finding("With no washout, readers may remember a repeated case.", "protocol-edit")
    lists = {id(w.items): w.items for w in work if w.items}.values()
    if any(2 * max(Counter(i.patient for i in items).values()) > len(items) + 1 for items in lists):
        yield Finding(
            "One patient makes up more than half of a reader's cases, so some will follow "
            "each other.",
            "case-sets",
        )


def _analysis_warnings(study: Study, work: list[Workload]) -> Iterator[Finding]:
    # Imported here because it brings in SciPy.
    from analysis.statistics.jackknife import MIN_PATIENTS

    readers = Counter(s.name for w in work for s in w.reader.case_sets.all())
    if lone := [name for name, count in readers.items() if count == 1]:
        yield Finding(f"Agreement needs two readers, and {listed(lone)} has one.", "assignment")
    cases = studied_cases(study)
    if assumed := cases.filter(patient__assumed=True).count():
        yield Finding(
            f"No patient was given for {counted(assumed, 'case')}, so each counts as a patient of "
            "its own. If some share one, import them into a new study with a patient column.",
            "cases",
        )
    if 0 < (patients := cases.values("patient").distinct().count()) < MIN_PATIENTS:
        yield Finding(
            f"Confidence intervals need {MIN_PATIENTS} patients, and the sets have {patients}. "
            "The report will give estimates without them.",
            "case-sets",
        )
    if trained := cases.filter(patient__split=Patient.Split.TRAIN).count():
        yield Finding(
            f"The sets hold {counted(trained, 'case')} of the train split. A model looks better "
            "than it is on cases from which it learnt.",
            "case-sets",
        )
    if patients and study.reference_id is None:
        yield Finding("No source is the reference, so ratings cannot be set against Dice.", "cases")
    if study.questions.filter(kind=Question.Kind.ORIGIN).exists():
        shown = set(studied_stimuli(study).values_list("segmentation__source", flat=True))
        if unstated := study.sources.filter(pk__in=shown, kind=Source.Kind.UNSTATED):
            yield Finding(
                f"Readers will guess person or model. Say which it is for {listed(unstated)}, or "
                "their guesses cannot be scored.",
                "cases",
            )
