"""What the report's methods say about a study, from what is on record."""

import re
from datetime import datetime
from typing import Literal

from analysis.statistics.inputs import Facts
from studyapp.models import Membership, Protocol, Question, Reader, Reading, Source, Study
from studyapp.models.audit import AMENDMENT, Action
from studyapp.queries.design.case_sets import practice_stimuli, shows_one_source, studied_cases
from studyapp.queries.reports.absences import cases_without_segmentations, read_case_sets
from studyapp.queries.reports.exceptions import exception_sentences
from studyapp.queries.reports.ratings import counted_readers, counted_readings, latest_submissions
from studyapp.standalone.descriptions import SOFTWARE
from studyapp.wording import counted, listed

_ORIGINS: dict[str, Literal["person", "model"]] = {
    Source.Kind.PERSON: "person",
    Source.Kind.MODEL: "model",
}
# In `CaseSet.method`, which released data folders hold as text.
_EXTENSION = re.compile(" (?=One set was later extended)")
_SHARED = re.compile("split them into")


def facts_of(study: Study) -> Facts:
    protocol = study.protocol
    sources = study.sources.filter(kind__in=_ORIGINS)
    amendments = study.events.filter(action__startswith=AMENDMENT).order_by("id")
    cases, guessed = studied_cases(study), study.questions.filter(kind=Question.Kind.ORIGIN)
    assumed = cases.filter(patient__assumed=True).count()
    patients_known = not assumed or assumed < cases.count()
    return Facts(
        title=study.name,
        software=SOFTWARE,
        synthetic=study.synthetic,
        finished=study.state == Study.State.CLOSED,
        patients_known=patients_known,
        readings_planned=counted_readings(study).count(),
        sources_hidden=study.unblinded_at is None,
        one_source=shows_one_source(study),
        reference=study.reference.name if study.reference else None,
        origins={source.name: _ORIGINS[source.kind] for source in sources},
        margin=protocol.noninferiority_margin,
        seed=study.seed,
        washout_days=protocol.washout_hours / 24 if protocol.repeat_count else None,
        question=study.questions.get(position=0).prompt,
        sampling=_sampling(study, assumed if patients_known else 0),
        procedure=_procedure(protocol),
        reader_details={r.pseudonym: _details(r) for r in counted_readers(study) if _details(r)},
        exclusions=_exclusions(study),
        caveats=_caveats(study),
        guessed_per_screen=protocol.structure_sets and guessed.filter(per_screen=True).exists(),
        amendments=tuple(f"{e.created_at:%Y-%m-%d}: {e.details['summary']}" for e in amendments),
    )


def _draws(study: Study) -> list[str]:
    """The sets of one draw share its sentence, and each goes on to tell of its own extensions."""
    methods = read_case_sets(study).values_list("method", flat=True)
    made: list[str] = []
    extended: list[str] = []
    for first, *later in (_EXTENSION.split(method) for method in methods):
        if first not in made or not _SHARED.search(first):
            made.append(first)
        extended += later
    if made and (unread := study.case_sets.count() - len(methods)):
        extended.append(f"Nobody whose ratings count was given {counted(unread, 'case set')}.")
    return made + extended


def _caveats(study: Study) -> tuple[str, ...]:
    sentences = exception_sentences(study)
    reopenings = study.events.filter(action=Action.STUDY_REOPENED.as_amendment).order_by("id")
    if reopened := reopenings.first():
        sentences.append(
            f"The study was closed, and {'first ' * (reopenings.count() > 1)}reopened on "
            f"{reopened.created_at:%Y-%m-%d}; {_given_since(study, reopened.created_at)} after "
            "that."
        )
    if study.unblinded_at and _readings_since(study, study.unblinded_at):
        sentences.append(
            f"The study's team could see results by source from {study.unblinded_at:%Y-%m-%d}; "
            f"{_given_since(study, study.unblinded_at)} after that unblinding."
        )
    if undrawn := cases_without_segmentations(study):
        sentences.append(
            f"{counted(undrawn, 'further case')} had a reference but no segmentation to rate, and "
            "could not be included. If a model failed there, these results flatter it."
        )
    return tuple(sentences)


def _readings_since(study: Study, time: datetime) -> int:
    readings = counted_readings(study).exclude(phase=Reading.Phase.PRACTICE)
    return latest_submissions().filter(reading__in=readings, created_at__gt=time).count()


def _given_since(study: Study, time: datetime) -> str:
    count = _readings_since(study, time)
    return f"{counted(count, 'rating')} {'was' if count == 1 else 'were'} given or changed"


def _sampling(study: Study, without_patient: int) -> str:
    sentences = _draws(study)
    if without_patient:
        sentences.append(
            f"No patient was given for {counted(without_patient, 'case')}, "
            "and each counts as a patient of its own."
        )
    events = study.events.filter(action__in=[Action.READERS_BALANCED, Action.READERS_ASSIGNED])
    # Balancing undoes whatever came before it.
    if balanced := events.filter(action=Action.READERS_BALANCED).first():
        events = events.filter(pk__gte=balanced.pk)
    assigned = dict.fromkeys(event.details["summary"] for event in events.order_by("id"))
    return " ".join([*sentences, *assigned])


def _procedure(protocol: Protocol) -> str:
    paired = protocol.study.kind == Study.Kind.COMPARISON
    shown = "two outlines side by side, with sides at random," if paired else "each outline"
    if protocol.structure_sets:
        shown = "two structure sets side by side, with sides at random," if paired else "each set"
    images = f" of {listed(protocol.sequences)}" if protocol.sequences else ""
    sentences = [
        f"Readers saw {shown} on {listed(protocol.planes)} slices{images} in a browser, "
        "each in a random order of their own.",
        "They were not shown the patient's identity, the source of an outline, its metrics or "
        "anyone else's answers.",
    ]
    if protocol.structure_sets:
        sentences.insert(
            0,
            "Each screen held a set of structures on one case, in colours and an order that did "
            "not depend on the source, and each structure was rated by itself.",
        )
    if protocol.smooth_outlines:
        sentences.append("All outlines were drawn smoothed.")
    if protocol.readers_per_screen:
        sentences.append(
            f"Each screen went to {protocol.readers_per_screen} of its case set's readers, drawn "
            "at random so that their loads were even and shared screens linked them all."
        )
    members = protocol.study.memberships.exclude(role=Membership.Role.READER)
    blind = counted_readers(protocol.study).filter(exceptions=None)
    if both := blind.filter(user__in=members.values("user")):
        sentences.append(
            f"{listed(both)} also helped to run the study, and could open neither its outlines by "
            "source nor its results before they had finished reading."
        )
    if protocol.practice_count:
        sentences.append(f"They began with {counted(protocol.practice_count, 'practice case')}.")
    if protocol.practice_feedback and practice_stimuli(protocol.study).exclude(practice_grade=None):
        sentences.append("After a practice rating they were shown the coordinator's.")
    if protocol.sitting_length:
        sentences.append(f"A sitting held at most {counted(protocol.sitting_length, 'screen')}.")
    if protocol.show_uncertainty:
        sentences.append("They could see a model's uncertainty map, where an outline had one.")
    if protocol.require_all_slices:
        sentences.append("A rating was accepted only after every outlined slice had been shown.")
    if protocol.allow_revision:
        sentences.append("They could correct an answer, and the last one counts.")
    return " ".join(sentences)


def _details(reader: Reader) -> str:
    years = "" if reader.years is None else counted(reader.years, "year")
    return ", ".join(filter(None, [years, reader.site]))


def _exclusions(study: Study) -> tuple[str, ...]:
    sentences = [
        f"Reader {reader} was withdrawn, and their ratings "
        + ("were left out." if reader.ratings_excluded else "up to then were kept.")
        for reader in study.readers.exclude(withdrawn_at=None)
    ]
    if patients := study.patients.exclude(withdrawn_at=None).count():
        sentences.append(f"The cases of {counted(patients, 'withdrawn patient')} were left out.")
    return tuple(sentences)
