"""What the report's methods say about a study, from what is on record."""

from typing import Literal

from analysis.statistics.inputs import Facts
from studyapp.models import Membership, Protocol, Reader, Source, Study
from studyapp.queries.case_sets import shows_one_source, studied_cases
from studyapp.queries.ratings import counted_readers, counted_readings
from studyapp.standalone.agreement import SOFTWARE
from studyapp.wording import counted, listed

_ORIGINS: dict[str, Literal["person", "model"]] = {
    Source.Kind.PERSON: "person",
    Source.Kind.MODEL: "model",
}


def facts_of(study: Study) -> Facts:
    protocol = study.protocol
    sources = study.sources.filter(kind__in=_ORIGINS)
    amendments = study.events.filter(action__startswith="amendment.").order_by("id")
    cases = studied_cases(study)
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
        amendments=tuple(f"{e.created_at:%Y-%m-%d}: {e.details['summary']}" for e in amendments),
    )


def _sampling(study: Study, without_patient: int) -> str:
    read_sets = study.case_sets.filter(readers__in=counted_readers(study))
    sentences = list(dict.fromkeys(read_sets.values_list("method", flat=True)))
    if without_patient:
        sentences.append(
            f"No patient was given for {counted(without_patient, 'case')}, "
            "and each counts as a patient of its own."
        )
    events = study.events.filter(action__in=["readers.balanced", "readers.assigned"])
    # Balancing undoes whatever came before it.
    if balanced := events.filter(action="readers.balanced").first():
        events = events.filter(pk__gte=balanced.pk)
    assigned = dict.fromkeys(event.details["summary"] for event in events.order_by("id"))
    return " ".join([*sentences, *assigned])


def _procedure(protocol: Protocol) -> str:
    paired = protocol.study.kind == Study.Kind.COMPARISON
    shown = "two outlines side by side, with sides at random," if paired else "each outline"
    images = f" of {listed(protocol.sequences)}" if protocol.sequences else ""
    sentences = [
        f"Readers saw {shown} on {listed(protocol.planes)} slices{images} in a browser, "
        "each in a random order of their own.",
        "They were not shown the patient's identity, the source of an outline, its metrics or "
        "anyone else's answers.",
    ]
    members = protocol.study.memberships.exclude(role=Membership.Role.READER)
    if both := counted_readers(protocol.study).filter(user__in=members.values("user")):
        sentences.append(
            f"{listed(both)} also helped to run the study, and could open neither its outlines by "
            "source nor its results before they had finished reading."
        )
    if protocol.practice_count:
        sentences.append(f"They began with {counted(protocol.practice_count, 'practice case')}.")
    if protocol.sitting_length:
        sentences.append(f"A sitting held at most {counted(protocol.sitting_length, 'reading')}.")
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
