"""Segmentations that leave the site. Each download is logged."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from django.core.files.base import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse
from django.utils.text import slugify

from studyapp import audit, storage
from studyapp.errors import Conflict, Refused
from studyapp.jobs.queue import enqueue
from studyapp.models import Case, Export, Segmentation, Source, Study, Upload, User
from studyapp.models.audit import Action
from studyapp.queries.importing.cases import kept_cases, segmentations_of
from studyapp.queries.reports.pseudonyms import case_pseudonym
from studyapp.services.importing import uploads
from studyapp.services.reports.downloads import Download


def folder_of(export: Export) -> str:
    return f"{uploads.temporary_folder(export.study_id)}/export-{export.pk}"


def contents_of(export: Export) -> QuerySet[Segmentation]:
    rows = segmentations_of(export.study).filter(case__patient__withdrawn_at=None)
    if export.sources:
        rows = rows.filter(source__name__in=export.sources)
    return rows.filter(case__from_dicom=True) if export.format != Export.Format.NIFTI else rows


def cases_of(export: Export) -> QuerySet[Case]:
    """With its images and all sources, an export is the whole study: also cases without a mask."""
    every = set(export.study.sources.values_list("name", flat=True))
    if export.with_images and every <= set(export.sources or every):
        return kept_cases(export.study)
    return export.study.cases.filter(pk__in=contents_of(export).values("case"))


@transaction.atomic
def start_export(
    study: Study,
    format: str,
    *,
    sources: Collection[Source] = (),
    with_images: bool = False,
    originals: Upload | None = None,
    by: User | None,
) -> Export:
    """A DICOM mask cites its patient and slices. Only the `originals` have those."""
    dicom = format != Export.Format.NIFTI
    if dicom != (originals is not None):
        raise Refused("Give the original DICOM files for a DICOM export, and for no other.")
    if originals:
        uploads.require_unused(originals)
    export = study.exports.create(
        format=format,
        sources=[source.name for source in sources],
        with_images=with_images and not dicom,
        upload=originals,
    )
    if not cases_of(export).exists():
        raise Refused(f"There is no segmentation{' of a DICOM case' if dicom else ''} to export.")
    export.job = enqueue("export", study=study, by=by, export=export.pk)
    export.save(update_fields=["job"])
    return export


def store_zip(export: Export, archive: Path) -> str:
    with archive.open("rb") as file:
        return default_storage.save(f"{folder_of(export)}/segmentations.zip", File(file))


@transaction.atomic
def finish_export(export: Export, key: str) -> None:
    if export.upload:
        uploads.remove_upload(export.upload)
    if not Export.objects.filter(pk=export.pk).update(key=key):
        storage.remove_on_commit([key])  # it holds something that was removed meanwhile


@transaction.atomic
def remove_export(export: Export) -> None:
    if export.upload:
        uploads.remove_upload(export.upload)
    transaction.on_commit(partial(storage.remove_folder, folder_of(export)), robust=True)
    export.delete()


def download_export(export: Export, *, by: User | None) -> FileResponse:
    if not (export.key and default_storage.exists(export.key)):
        raise Conflict("This export has no file. Wait for its job, or export again.")
    study = export.study
    if study.patients.filter(withdrawn_at__gte=export.created_at).exists():
        raise Conflict("A patient has been withdrawn since this export was made. Export again.")
    details = {"format": export.format, "sources": export.sources, "images": export.with_images}
    audit.record(study, by, Action.EXPORT_SEGMENTATIONS, **details)
    name = _file_name(study, study.name, export.format)
    return FileResponse(
        default_storage.open(export.key), as_attachment=True, filename=f"{name}.zip"
    )


def download_segmentation(segmentation: Segmentation, *, by: User | None) -> FileResponse:
    from segmentation.io.nifti import nifti_bytes  # loads nibabel

    study = segmentation.case.study
    names = {part: getattr(segmentation, part).name for part in ("case", "source", "structure")}
    content = nifti_bytes(storage.get_mask(segmentation.key, segmentation.case.grid))
    audit.record(
        study,
        by,
        Action.EXPORT_SEGMENTATION,
        **names,
        pseudonym=case_pseudonym(segmentation.case_id),
    )
    return Download(f"{_file_name(study, *names.values())}.nii.gz", content).response()


def _file_name(study: Study, *parts: str) -> str:
    named = "_".join(slugify(part)[:60] or "unnamed" for part in parts)
    return f"synthetic_{named}" if study.synthetic else named
