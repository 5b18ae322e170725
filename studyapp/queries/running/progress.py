"""How far the readers are. Nothing here tells of a rating, a case or a source."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Max, Q

from studyapp.models import EmailFailure, Reader, Reading, Study, Submission, User
from studyapp.models.readings import UNFINISHED
from studyapp.queries.access import Access
from studyapp.queries.reading.sittings import Sitting, current_sittings, screen_through
from studyapp.queries.running.invitations import live_invitations

# Too short to have scrolled through a stack.
QUICK_SECONDS = 3


@dataclass(frozen=True)
class ReaderProgress:
    """Practice counts towards `total` and `done` only."""

    reader: Reader
    # None when nothing is left.
    sitting: Sitting | None = None
    # When the last link that works expires; None if there is none.
    invited_until: datetime | None = None
    total: int = 0
    done: int = 0
    repeats_left: int = 0
    last_active: datetime | None = None
    quick: int = 0
    # Answered "cannot assess".
    unassessed: int = 0

    @property
    def can_read(self) -> bool:
        return self.sitting is not None and self.sitting.open

    @property
    def repeats_due(self) -> bool:
        return self.sitting is not None and self.sitting.opens_at is not None and self.sitting.open

    @property
    def email_failure(self) -> EmailFailure | None:
        """It no longer matters once the reader has been back."""
        failure: EmailFailure | None = getattr(self.reader, "email_failure", None)
        overtaken = failure and self.last_active and self.last_active > failure.failed_at
        return None if overtaken else failure

    @property
    def needs_link(self) -> bool:
        return self.sitting is not None and self.reader.by_link and not self.invited_until


def reader_progress(study: Study) -> list[ReaderProgress]:
    readings = (
        Reading.objects.filter(reader__study=study, cancelled=False)
        .values("reader")
        .annotate(
            total=Count("id"),
            done=Count("id", filter=~UNFINISHED),
            repeats_left=Count("id", filter=Q(revision=0, repeat=True)),
        )
    )
    counted = ~Q(reading__phase=Reading.Phase.PRACTICE)
    quick = Q(revision=1, rest=False, active_seconds__lt=QUICK_SECONDS)
    declined = Q(revision=F("reading__revision"), cannot_assess=True)
    submissions = (
        Submission.objects.filter(reading__reader__study=study)
        .values(reader=F("reading__reader"))
        .annotate(
            last_active=Max("created_at"),
            quick=Count("id", filter=counted & quick),
            unassessed=Count("id", filter=counted & declined),
        )
    )
    links = live_invitations().filter(reader__study=study).order_by().values("reader")
    readers = list(study.readers.select_related("email_failure"))
    facts: dict[int, dict[str, Any]] = {reader.pk: {} for reader in readers}
    for rows in (readings, submissions, links.annotate(invited_until=Max("expires_at"))):
        for row in rows:
            facts[row["reader"]].update((k, v) for k, v in row.items() if k != "reader")
    sittings = current_sittings(study)
    return [
        ReaderProgress(reader, sittings.get(reader.pk), **facts[reader.pk]) for reader in readers
    ]


def progress_shown(access: Access) -> list[ReaderProgress]:
    """A member who reads is not told of their own repeats: the count would drop with each."""
    return [
        _without_repeats(each) if each.reader.user_id == access.user.pk else each
        for each in reader_progress(access.study)
    ]


def _without_repeats(progress: ReaderProgress) -> ReaderProgress:
    sitting = progress.sitting
    if sitting is not None and sitting.open:
        sitting = replace(sitting, opens_at=None)
    return replace(progress, sitting=sitting, repeats_left=0)


def readings_left(user: User) -> dict[int, int]:
    """Screens, by study, for the running ones in which the user reads."""
    unanswered = Reading.objects.filter(
        UNFINISHED, reader__user=user, reader__study__state=Study.State.RUNNING
    )
    return dict(
        unanswered.values_list("reader__study").annotate(
            left=Count(screen_through(), distinct=True)
        )
    )
