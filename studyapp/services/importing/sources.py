"""The reference and the kinds of source. Metrics follow every change."""

from collections.abc import Collection, Mapping, Sequence, Set
from functools import partial

from django.db import transaction

from segmentation.manifest import MAX_NAME_LENGTH
from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import Job, Source, Structure, Study, User
from studyapp.models.audit import Action
from studyapp.queries.importing.scores import members, unfused
from studyapp.services.changes import lock
from studyapp.services.importing import cases, scores
from studyapp.services.importing.staging import StagedCase
from studyapp.services.importing.structures import Settings, amend, update_structure

CONSENSUS_METHODS = {"staple": "STAPLE", "majority": "Majority"}


@transaction.atomic
def ensure_source(
    study: Study,
    name: str,
    kind: str = Source.Kind.UNSTATED,
    provenance: Mapping[str, object] | None = None,
) -> Source:
    """The source of this name. The kind and the provenance apply if it is new."""
    defaults = {"kind": kind, "provenance": dict(provenance or {})}
    return study.sources.get_or_create(name=name, defaults=defaults)[0]


def checked_name(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise Refused(f"The name must be one line of at most {MAX_NAME_LENGTH} characters.")
    return name


def free_name(study: Study, name: str) -> str:
    """For a source that is made here. A model keeps its name free for its segmentations."""
    name = checked_name(name)
    if any(rows.filter(name__iexact=name) for rows in (study.trained_models, study.sources)):
        raise Refused(f'There is already a model or a source named "{name}". Choose another name.')
    return name


@transaction.atomic
def set_reference(study: Study, source: Source | None, *, by: User | None) -> Job | None:
    """Returns the job that computes the metrics again, if any need it."""
    lock(study)
    if study.reference != source:
        study.reference = source
        study.save(update_fields=["reference"])
        audit.record(study, by, Action.REFERENCE_CHOSEN, source=source.name if source else None)
        amend(study, by, Action.REFERENCE_CHANGED, "The reference was changed.")
    return scores.refresh(study, by=by)


@transaction.atomic
def set_kind(source: Source, kind: str, *, by: User | None) -> None:
    if kind == source.kind:
        return
    if kind not in Source.Kind.values:
        raise Refused(f"The kind must be one of {', '.join(Source.Kind.values)}.")
    if source.provenance:
        raise Refused(f'"{source.name}" was made in this study, so its kind is known.')
    source.kind = kind
    source.save(update_fields=["kind"])
    audit.record(source.study, by, Action.SOURCE_CHANGED, source=source.name, kind=kind)


@transaction.atomic
def update_all(
    study: Study,
    reference: Source | None,
    kinds: Mapping[Source, str],
    settings: Mapping[Structure, Settings],
    *,
    by: User | None,
) -> None:
    """Together, so that one job computes the metrics again."""
    for source, kind in kinds.items():
        set_kind(source, kind, by=by)
    for structure, own in settings.items():
        update_structure(structure, own, by=by)
    set_reference(study, reference, by=by)


@transaction.atomic
def add_consensus(
    study: Study,
    sources: Collection[Source],
    method: str,
    *,
    name: str = "",
    as_reference: bool = False,
    by: User | None,
) -> Source:
    """A source that a job fills wherever two or more of these outline the same structure."""
    lock(study)
    if method not in CONSENSUS_METHODS:
        raise Refused(f"The method must be {' or '.join(CONSENSUS_METHODS)}.")
    names = sorted({source.name for source in sources})
    if len(names) < 2:
        raise Refused("A consensus needs two or more sources.")
    if any("fused_from" in source.provenance for source in sources):
        raise Refused("A consensus cannot be made from another consensus. Choose its sources.")
    name = free_name(study, name.strip() or f"{CONSENSUS_METHODS[method]} consensus")
    provenance = {"method": method, "fused_from": names}
    consensus = ensure_source(study, name, Source.Kind.CONSENSUS, provenance)
    if not unfused(consensus):
        raise Refused("No two of these sources outline the same structure in any case.")
    audit.record(study, by, Action.CONSENSUS_ADDED, source=name, **provenance)
    if as_reference:
        set_reference(study, consensus, by=by)
    else:
        scores.refresh(study, by=by)
    return consensus


@transaction.atomic
def add_fused(
    consensus: Source, staged: Sequence[StagedCase], voters: Set[int], *, by: User | None
) -> None:
    """Masks fused from the segmentations `voters`, unless they have been overtaken.

    A voter may have come or gone since, or another job may have been quicker. Then these are
    dropped, and the refresh with which every such job ends asks for what is still missing.
    """
    lock(consensus.study)
    pairs = {(case.case_id, one.structure) for case in staged for one in case.segmentations}
    rows = members(consensus) | consensus.segmentations.all()
    present = rows.filter(case__in={case for case, _ in pairs})
    columns = present.values_list("pk", "case", "structure__name")
    if {pk for pk, case, structure in columns if (case, structure) in pairs} == voters:
        cases.insert_staged(consensus.study, staged, by=by)
    else:
        transaction.on_commit(partial(cases.discard_staged, staged), robust=True)
