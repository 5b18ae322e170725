from enum import StrEnum

from django.db import models

from studyapp.models.accounts import User
from studyapp.models.studies import Study

AMENDMENT = "amendment."


class Action(StrEnum):
    """What the audit log records. Each makes a stored report out of date, unless marked False."""

    changes_results: bool

    def __new__(cls, value: str, changes_results: bool = True) -> "Action":
        member = str.__new__(cls, value)
        member._value_, member.changes_results = value, changes_results
        return member

    @property
    def as_amendment(self) -> str:
        """How it is logged after launch. The report lists amendments, so they all change it."""
        return AMENDMENT + self.replace(".", "_")

    ACCOUNT_ADDED = "account.added"
    ACCOUNT_CHANGED = "account.changed"
    ACCOUNT_CORRECTED = "account.corrected"
    ACCOUNT_LINK_MADE = "account.link_made"
    ACCOUNT_PASSWORD_SET = "account.password_set"
    ACCOUNT_SECOND_FACTOR_REMOVED = "account.second_factor_removed"
    ANALYSIS_MADE = "analysis.made"
    ANALYSIS_REMOVED = "analysis.removed"
    BLINDING_EXCEPTION = "blinding.exception"
    CASE_REMOVED = "case.removed"
    CASE_SET_ADDED = "case_set.added"
    CASE_SET_REMOVED = "case_set.removed"
    CASE_SETS_DRAWN = "case_sets.drawn"
    CASES_ADDED = "cases.added"
    CASES_COPIED = "cases.copied"
    CASES_ROUTED = "cases.routed"
    CONSENSUS_ADDED = "consensus.added"
    CORRECTION_SUBMITTED = "correction.submitted"
    CORRECTIONS_IMPORTED = "corrections.imported"
    CORRECTIONS_MADE_SOURCE = "corrections.made_source"
    CORRECTIONS_REMOVED = "corrections.removed"
    EARLY_UNBLINDING = "early.unblinding"
    EXPORT_AUDIT_LOG = "export.audit_log", False
    EXPORT_COPY = "export.copy", False
    EXPORT_KEY = "export.key", False
    EXPORT_MODEL = "export.model", False
    EXPORT_REPORT = "export.report", False
    EXPORT_SCORECARD = "export.scorecard", False
    EXPORT_SEGMENTATION = "export.segmentation", False
    EXPORT_SEGMENTATIONS = "export.segmentations", False
    EXPORT_TABLE = "export.table", False
    INVITATION_EMAIL_FAILED = "invitation.email_failed", False
    INVITATION_EMAILED = "invitation.emailed", False
    INVITATION_MADE = "invitation.made", False
    INVITATION_REVOKED = "invitation.revoked", False
    INVITATION_USED = "invitation.used", False
    JOB_CANCELLED = "job.cancelled", False
    JOB_RETRIED = "job.retried", False
    MEMBER_ADDED = "member.added", False
    MEMBER_REMOVED = "member.removed", False
    MEMBER_ROLE_CHANGED = "member.role_changed", False
    MEMBER_UNBLINDED = "member.unblinded", False
    MODEL_ASSESSED = "model.assessed"
    MODEL_REMOVED = "model.removed"
    MODEL_SEGMENTING = "model.segmenting"
    MODEL_STARTED = "model.started"
    MODEL_TRAINED = "model.trained"
    PATIENT_ERASED = "patient.erased"
    PATIENT_WITHDRAWN = "patient.withdrawn"
    PATIENTS_SPLIT = "patients.split"
    PRACTICE_GRADED = "practice.graded", False
    PROTOCOL_CHANGED = "protocol.changed"
    QUESTION_ADDED = "question.added"
    QUESTION_REMOVED = "question.removed"
    RATING_REVISED = "rating.revised"
    RATING_SIMULATED = "rating.simulated"
    RATING_SUBMITTED = "rating.submitted"
    READER_CHANGED = "reader.changed"
    READER_REMOVED = "reader.removed"
    READER_REPLACED = "reader.replaced"
    READER_WITHDRAWN = "reader.withdrawn"
    READERS_ADDED = "readers.added"
    READERS_ASSIGNED = "readers.assigned"
    READERS_BALANCED = "readers.balanced"
    REFERENCE_CHANGED = "reference.changed"
    REFERENCE_CHOSEN = "reference.chosen"
    REPORT_REQUESTED = "report.requested", False
    SCALE_CHANGED = "scale.changed"
    SITE_RESTORED = "site.restored"
    SOURCE_CHANGED = "source.changed"
    SOURCE_REMOVED = "source.removed"
    SOURCE_RENAMED = "source.renamed"
    STRUCTURE_CHANGED = "structure.changed"
    STRUCTURE_REMOVED = "structure.removed"
    STRUCTURE_RENAMED = "structure.renamed"
    STUDY_ADOPTED = "study.adopted"
    STUDY_CHANGED = "study.changed"
    STUDY_CLOSED = "study.closed"
    STUDY_CREATED = "study.created"
    STUDY_DELETED = "study.deleted"
    STUDY_LAUNCHED = "study.launched"
    STUDY_PAUSED = "study.paused"
    STUDY_REOPENED = "study.reopened"
    STUDY_RESUMED = "study.resumed"
    STUDY_UNBLINDED = "study.unblinded"
    TOKEN_CREATED = "token.created"
    TOKEN_REVOKED = "token.revoked"
    TOLERANCE_CHANGED = "tolerance.changed"


class AuditEvent(models.Model):
    """Who did what. Written in the transaction of the deed, and never changed."""

    study = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="events")
    # Null for the command line.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # An `Action`, or its `as_amendment`.
    action = models.CharField(max_length=60)
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.action
