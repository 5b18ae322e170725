"""What readers see, and how their work is laid out."""

from typing import Any

from django.db import transaction

from segmentation.stacks import CT_WINDOWS
from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import Protocol, Study, User
from studyapp.models.audit import Action
from studyapp.presets import instructions_for
from studyapp.queries.design.correcting import correcting_problem
from studyapp.services.changes import DRAFT, lock, validate
from studyapp.wording import listed

PLANES = ("axial", "coronal", "sagittal")
MAX_SEQUENCES = 4
LIMITS = {
    "practice_count": 500,
    "repeat_count": 5000,
    "repeat_readers": 200,
    "washout_hours": 24 * 365,
    "sitting_length": 5000,
    "readers_per_screen": 200,
    "budget_hours": 10_000,
    "seconds_per_rating": 3600,
    "scratch_percent": 100,
}
EDITABLE = (
    "instructions",
    "structure_sets",
    "smooth_outlines",
    "practice_feedback",
    *LIMITS,
    "planes",
    "sequences",
    "window",
    "show_uncertainty",
    "allow_revision",
    "require_all_slices",
    "correcting",
    "correct_below",
    "noninferiority_margin",
)


@transaction.atomic
def update_protocol(study: Study, *, by: User | None, **fields: Any) -> Protocol:
    """`fields` are any of EDITABLE."""
    lock(study, DRAFT)
    if unknown := fields.keys() - EDITABLE:
        raise Refused(f"A protocol has no setting {listed(sorted(unknown))}.")
    protocol = Protocol.objects.get(study=study)
    changed = {name: value for name, value in fields.items() if getattr(protocol, name) != value}
    usual = instructions_for(study.kind, protocol.structure_sets)
    if "structure_sets" in changed and changed.get("instructions", protocol.instructions) == usual:
        changed["instructions"] = instructions_for(study.kind, changed["structure_sets"])
    for name, value in changed.items():
        setattr(protocol, name, value)
    _check(protocol)
    protocol.save()
    study.protocol = protocol
    if changed:
        audit.record(study, by, Action.PROTOCOL_CHANGED, **changed)
    return protocol


def _check(protocol: Protocol) -> None:
    planes, sequences = protocol.planes, protocol.sequences
    if not (_distinct_names(planes) and planes and set(planes) <= set(PLANES)):
        raise Refused(f"Choose one or more of the planes {listed(PLANES)}, each once.")
    if not _distinct_names(sequences) or len(sequences) > MAX_SEQUENCES:
        raise Refused(f"Name at most {MAX_SEQUENCES} sequences, each once.")
    if protocol.window not in ("", *CT_WINDOWS):
        raise Refused(f"The window is {listed(CT_WINDOWS)}, or empty to suit each image.")
    validate(protocol, "study")
    for name, limit in LIMITS.items():
        if not 0 <= getattr(protocol, name) <= limit:
            words = name.replace("_", " ").capitalize()
            raise Refused(f"{words} may be at most {limit:,}, and not negative.")
    if protocol.readers_per_screen == 1:
        raise Refused("Agreement needs two readers for each screen. Ask for more, or 0 for all.")
    if not protocol.seconds_per_rating:
        raise Refused("Allow at least one second for a rating.")
    if protocol.structure_sets and protocol.show_uncertainty:
        raise Refused(
            "An uncertainty map belongs to one outline, and cannot be shown on a structure set. "
            "Hide the map, or show one outline at a time."
        )
    if problem := correcting_problem(protocol):
        raise Refused(problem)
    if not 0 < protocol.noninferiority_margin < 1:
        raise Refused("The non-inferiority margin is a share between 0 and 1, such as 0.1.")


def _distinct_names(names: object) -> bool:
    return (
        isinstance(names, list)
        and all(isinstance(name, str) and name.isprintable() and name for name in names)
        and len(set(names)) == len(names)
    )
