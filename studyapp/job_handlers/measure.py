"""Bring a study's consensus masks and metrics up to date. It can stop and resume at any point."""

import math
from functools import lru_cache
from itertools import groupby

from segmentation import fusion
from segmentation.workers import bytes_for_voxels
from studyapp import storage
from studyapp.batches import in_groups
from studyapp.jobs.context import JobContext
from studyapp.models import Source, Study
from studyapp.queries.importing import scores
from studyapp.services.importing import sources
from studyapp.services.importing.scores import refresh, store_scores
from studyapp.services.importing.scoring import Rule, Scored, Scorer
from studyapp.services.importing.staging import NewSegmentation, StagedCase, stage_segmentations
from studyapp.wording import counted

IN_A_PART = 25


def run(context: JobContext) -> None:
    study = context.job.study
    assert study is not None
    fusing = [
        {"consensus": consensus.pk, "pairs": pairs}
        for consensus in scores.fused_sources(study)
        for pairs in in_groups(scores.unfused(consensus), IN_A_PART)
    ]
    voxels = max(map(math.prod, study.cases.values_list("shape", flat=True)), default=0)
    bytes_each = bytes_for_voxels([], voxels)
    context.fan_out(fusing, "Making the consensus", bytes_each=bytes_each)
    stale = scores.out_of_date(study).order_by("case", "structure", "pk")
    ids = list(stale.values_list("pk", flat=True))
    message = f"Measuring {counted(len(ids), 'segmentation')}"
    parts = [{"segmentations": part} for part in in_groups(ids, IN_A_PART)]
    context.fan_out(parts, message, bytes_each=bytes_each)
    with context.finishing() as result:
        refresh(study, by=context.job.created_by)  # for whatever has changed in the meantime
        result["measured"] = len(ids)


def run_part(context: JobContext) -> None:
    study, given = context.job.study, context.job.parameters
    assert study is not None
    if "consensus" in given:
        _fuse(context, study.sources.get(pk=given["consensus"]), given["pairs"])
    else:
        _measure(context, study, given["segmentations"])


def _measure(context: JobContext, study: Study, ids: list[int]) -> None:
    rows = scores.out_of_date(study).filter(pk__in=ids).order_by("case", "structure")
    get_dose = lru_cache(maxsize=1)(storage.get_image)
    scored: dict[int, Scored] = {}
    for (case, structure, key, digest), group in groupby(
        list(rows.select_related("case", "structure")),
        lambda row: (row.case, row.structure, row.reference_key, row.reference_digest),
    ):
        scorer = Scorer(
            Rule(structure.tolerance_mm, structure.reference_slices_only),
            storage.get_mask(key, case.grid) if key else None,
            digest,
            get_dose(case.dose_key) if case.dose_key else None,
            case.dose_digest,
        )
        for row in group:
            context.progress(len(scored), len(ids), "")
            scored[row.pk] = scorer.score(storage.get_mask(row.key, case.grid))
    with context.finishing():
        store_scores(study, scored)


def _fuse(context: JobContext, consensus: Source, pairs: list[list[int]]) -> None:
    method = fusion.METHODS[consensus.provenance["method"]]
    wanted = set(map(tuple, pairs))
    votes = scores.members(consensus).filter(case__in={case for case, _ in pairs})
    rows = list(
        votes.select_related("case__patient", "structure").order_by("case", "structure", "pk")
    )
    rows = [row for row in rows if (row.case_id, row.structure_id) in wanted]
    staged: list[StagedCase] = []
    for (case, structure), group in groupby(rows, lambda row: (row.case, row.structure)):
        context.progress(len(staged), len(pairs), "")
        fused = method([storage.get_mask(row.key, case.grid) for row in group])
        new = NewSegmentation(consensus.name, structure.name, fused)
        staged.append(stage_segmentations(case, [new]))
    with context.finishing():
        sources.add_fused(consensus, staged, {row.pk for row in rows}, by=context.job.created_by)
