from studyapp.models.accounts import User
from studyapp.models.audit import AuditEvent
from studyapp.models.blinding import BlindingException
from studyapp.models.cases import Case, DigestKey, Image, Patient
from studyapp.models.corrections import Correction
from studyapp.models.imports import ChosenName, Export, Import, Upload
from studyapp.models.jobs import Job, Worker
from studyapp.models.learning import TrainedModel
from studyapp.models.panels import CaseSet, EmailFailure, Invitation, Reader, Stimulus
from studyapp.models.protocols import Option, Protocol, Question
from studyapp.models.readings import Answer, Reading, Submission
from studyapp.models.reports import Report
from studyapp.models.revocations import Revocation
from studyapp.models.segmentations import MetricValue, Segmentation, Source, Structure
from studyapp.models.studies import Membership, Study
from studyapp.models.tokens import ApiToken

__all__ = [
    "Answer",
    "ApiToken",
    "AuditEvent",
    "BlindingException",
    "Case",
    "CaseSet",
    "ChosenName",
    "Correction",
    "DigestKey",
    "EmailFailure",
    "Export",
    "Image",
    "Import",
    "Invitation",
    "Job",
    "Membership",
    "MetricValue",
    "Option",
    "Patient",
    "Protocol",
    "Question",
    "Reader",
    "Reading",
    "Report",
    "Revocation",
    "Segmentation",
    "Source",
    "Stimulus",
    "Structure",
    "Study",
    "Submission",
    "TrainedModel",
    "Upload",
    "User",
    "Worker",
]
