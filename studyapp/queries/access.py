"""What a user may do in a study. Every page and endpoint asks here."""

from dataclasses import dataclass
from enum import Enum, auto

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from studyapp.models import Membership, Reading, Study, User
from studyapp.models.readings import UNFINISHED

Role = Membership.Role


class Permission(Enum):
    # Progress and protocol: nothing that could sway a rating.
    OVERVIEW = auto()
    # Run the study without seeing what is in it: readers, invitations, closing.
    MANAGE = auto()
    # See or change cases, sources and segmentations by name.
    CURATE = auto()
    # See images beside those names. Whoever has done so cannot become a reader.
    INSPECT = auto()
    # Ratings, metrics and reports.
    RESULTS = auto()


@dataclass(frozen=True)
class Access:
    study: Study
    user: User
    roles: frozenset[str]
    # Whoever still has readings to do stays blind, whatever their other roles.
    still_reading: bool

    @property
    def overview(self) -> bool:
        return self.manage or Role.ANALYST in self.roles

    @property
    def manage(self) -> bool:
        return Role.COORDINATOR in self.roles

    @property
    def curate(self) -> bool:
        return self.manage and not self.still_reading

    @property
    def inspect(self) -> bool:
        """A coordinator who is going to read designs the study by names alone."""
        will_read = Role.READER in self.roles and self.study.state == Study.State.DRAFT
        return self.curate and not will_read

    @property
    def results(self) -> bool:
        return self.overview and not self.still_reading

    def require(self, permission: Permission) -> None:
        if getattr(self, permission.name.lower()):
            return
        if permission is Permission.INSPECT and self.curate:
            raise PermissionDenied(
                "You are a reader in this study. Its outlines open to you when you have rated "
                "your cases, or when you remove yourself as a reader."
            )
        if self.still_reading and self.overview:
            raise PermissionDenied(
                "You still have cases to rate in this study. "
                "Its cases and results open to you when you have finished."
            )
        raise PermissionDenied("Your role in this study does not allow this.")


def studies_of(user: User) -> QuerySet[Study]:
    return Study.objects.filter(pk__in=user.memberships.values("study"))


def access_to(study_id: int, user: User, permission: Permission | None = None) -> Access:
    """404 for a stranger, who must not learn that the study exists; 403 for the wrong role."""
    study = get_object_or_404(studies_of(user), pk=study_id)
    roles = frozenset(study.memberships.filter(user=user).values_list("role", flat=True))
    access = Access(study, user, roles, _still_reading(study, user, roles))
    if permission is not None:
        access.require(permission)
    return access


def _still_reading(study: Study, user: User, roles: frozenset[str]) -> bool:
    if Role.READER not in roles:
        return False
    if study.state == Study.State.DRAFT:
        # A coordinator needs the names to design the study. `inspect` keeps the images back.
        return Role.COORDINATOR not in roles
    unfinished = Reading.objects.filter(UNFINISHED, reader__study=study, reader__user=user)
    return study.state == Study.State.RUNNING and unfinished.exists()
