"""Which readings are open to a reader now.

A reader is in the sitting of their first unfinished reading, practice first. It opens once every
repeat in it is a washout past the reader's last answer to the first read.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import F, Max, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from studyapp.models import Correction, Membership, Reader, Reading, Stimulus, Study, Submission
from studyapp.models.readings import MOST_ON_SCREEN, UNFINISHED

PRACTICE = Q(phase=Reading.Phase.PRACTICE)
# Long enough to correct a slip on a sitting's last case.
GRACE = timedelta(minutes=15)


@dataclass(frozen=True)
class Sitting:
    """The practice readings of a sitting, or all its others."""

    number: int
    practice: bool
    # When the washout of its unanswered repeats ends; None if it has none.
    opens_at: datetime | None = None

    @property
    def open(self) -> bool:
        return self.opens_at is None or self.opens_at <= timezone.now()

    @property
    def readings(self) -> Q:
        return Q(sitting=self.number, cancelled=False) & (PRACTICE if self.practice else ~PRACTICE)

    def same_as(self, other: "Sitting") -> bool:
        return (self.number, self.practice) == (other.number, other.practice)


def screen_through(path: str = "") -> Combinable:
    """`Reading.screen` in a query, which reaches the reading by this path."""
    return F(f"{path}position") - F(f"{path}index_on_screen")


def sitting_of(reading: Reading) -> Sitting:
    return Sitting(reading.sitting, reading.phase == Reading.Phase.PRACTICE)


def on_screen_with(reading: Reading) -> QuerySet[Reading]:
    """In the order of the screen's list, and with the reading itself."""
    first = reading.screen
    near = Reading.objects.filter(
        reader=reading.reader_id, position__range=(first, first + MOST_ON_SCREEN)
    )
    return near.filter(position=first + F("index_on_screen")).order_by("position")


def current_sittings(study: Study) -> dict[int, Sitting]:
    """By reader id, for those who have readings left."""
    return _current(study, Reading.objects.filter(reader__study=study))


def current_sitting(reader: Reader) -> Sitting | None:
    return _current(reader.study, reader.readings.all()).get(reader.pk)


def may_read(reader: Reader) -> bool:
    return reader.study.state == Study.State.RUNNING and reader.withdrawn_at is None


def is_open(reading: Reading) -> bool:
    """Whether its reader may see it and answer it now, for the first time or again."""
    reader = reading.reader
    if reading.cancelled or not may_read(reader) or patient_withdrawn(reading):
        return False
    if reading.revision and not reader.study.protocol.allow_revision:
        return False
    sitting = current_sitting(reader)
    if sitting is not None and sitting.same_as(sitting_of(reading)):
        return sitting.open
    correctable = correctable_sitting(reader) if reading.revision else None
    return correctable is not None and correctable.same_as(sitting_of(reading))


def awaits_outline(reading: Reading) -> bool:
    """Whether its reader is to correct it now, or to outline it from scratch."""
    if reading.from_scratch:
        return not reading.revision and is_open(reading)
    return reading.correction_due and may_read(reading.reader)


def withdrawn_stimuli() -> QuerySet[Stimulus]:
    return Stimulus.objects.filter(segmentation__case__patient__withdrawn_at__isnull=False)


def patient_withdrawn(reading: Reading) -> bool:
    # Apart from the reading's own query: PostgreSQL takes 2 ms to plan a join of all their tables.
    return withdrawn_stimuli().filter(pk=reading.stimulus_id).exists()


def correctable_sitting(reader: Reader) -> Sitting | None:
    """The sitting of the reader's last answer, while it stays open to corrections after its end."""
    recent = reader.readings.filter(answered_at__gt=timezone.now() - GRACE)
    last = recent.order_by("answered_at").last()
    # Whoever has another role may have seen the results by now.
    roles = reader.study.memberships.filter(user=reader.user_id)
    if last is None or roles.exclude(role=Membership.Role.READER).exists():
        return None
    return sitting_of(last)


def _current(study: Study, readings: QuerySet[Reading]) -> dict[int, Sitting]:
    unanswered = readings.filter(UNFINISHED)
    rows = list(
        unanswered.values_list("reader").annotate(
            first=Min("sitting"),
            first_practice=Min("sitting", filter=PRACTICE),
            first_repeat=Min("sitting", filter=Q(repeat=True)),
        )
    )
    repeats_next = any(first == repeat for _, first, _, repeat in rows)
    ends = _washout_ends(study, unanswered) if repeats_next else {}
    return {
        reader: Sitting(first, first == practice, ends.get((reader, first)))
        for reader, first, practice, _ in rows
    }


def _washout_ends(study: Study, unanswered: QuerySet[Reading]) -> dict[tuple[int, int], datetime]:
    """By reader and sitting. Revising or correcting shows the case again, and restarts it."""
    revisions = Submission.objects.filter(reading=OuterRef("pk"), revision__gt=1)
    corrections = Correction.objects.filter(submission__reading=OuterRef("pk"))
    corrected_at = Coalesce(Subquery(corrections.values("created_at")[:1]), "answered_at")
    revised_at = Subquery(revisions.order_by("-revision").values("created_at")[:1])
    first_read = Reading.objects.filter(
        reader=OuterRef("reader"),
        stimulus=OuterRef("stimulus"),
        phase=OuterRef("phase"),
        repeat=False,
    ).values(seen_at=Greatest(Coalesce(revised_at, "answered_at"), corrected_at))
    rows = (
        unanswered.filter(repeat=True)
        .values_list("reader", "sitting")
        .annotate(seen_at=Max(Subquery(first_read)))
    )
    washout = timedelta(hours=study.protocol.washout_hours)
    return {(reader, sitting): seen_at + washout for reader, sitting, seen_at in rows if seen_at}
