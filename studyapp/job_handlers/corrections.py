"""Import corrections from a table, or make a source of a study's corrections."""

from itertools import groupby

from django.db import transaction
from django.urls import reverse

from segmentation import fusion
from studyapp import storage
from studyapp.errors import USER_ERRORS, Refused
from studyapp.jobs.context import JobContext
from studyapp.models import Study, Upload
from studyapp.queries.importing.reader_outlines import reader_outlines
from studyapp.services.importing import corrections, uploads
from studyapp.services.importing.correction_tables import stage_table
from studyapp.services.importing.staging import NewSegmentation, StagedCase, stage_segmentations
from studyapp.services.importing.unpacking import unpack

_NOTES_KEPT = 50


def run(context: JobContext) -> None:
    assert context.job.study is not None
    (_import if "upload" in context.job.parameters else _make_source)(context, context.job.study)


def _import(context: JobContext, study: Study) -> None:
    """The uploaded files still have their headers, so they go whether or not they were sound."""
    if not (upload := Upload.objects.filter(pk=context.job.parameters["upload"]).first()):
        raise Refused("These files are no longer here. Upload them again.")
    uploads.touch(upload)
    try:
        checked = stage_table(
            study, unpack(upload, context.scratch, context.progress), context.progress
        )
    except USER_ERRORS:
        with transaction.atomic():
            uploads.remove_upload(upload)
        raise
    with context.finishing() as result:
        corrections.add_imported(study, checked.new, by=context.job.created_by)
        uploads.remove_upload(upload)
        result.update(
            added=len(checked.new),
            unchanged=checked.unchanged,
            notes=[uploads.printable(str(note)) for note in sorted(checked.notes)[:_NOTES_KEPT]],
            url=reverse("corrections", args=[study.pk]),
        )


def _make_source(context: JobContext, study: Study) -> None:
    given, by = context.job.parameters, context.job.created_by
    used = reader_outlines(study, given["readers"], given["original"])
    if not used:
        raise Refused("These corrections have been removed.")
    staged: list[StagedCase] = []
    count = len({one.case_id for one in used})
    for case_id, of_case in groupby(used, lambda one: one.case_id):
        context.progress(len(staged), count, "Making the source")
        case, new = study.cases.get(pk=case_id), []
        for structure, alike in groupby(of_case, lambda one: one.structure):
            fused = fusion.METHODS["staple"](
                [storage.get_mask(one.key, case.grid) for one in alike]
            )
            new.append(NewSegmentation(given["name"], structure, fused))
        staged.append(stage_segmentations(case, new))
    with context.finishing() as result:
        source = corrections.add_source(
            study, given["name"], staged, used, as_reference=given["as_reference"], by=by
        )
        result.update(source=source.pk, url=reverse("sources", args=[study.pk]))
