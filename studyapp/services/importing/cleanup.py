"""Removing what imports and exports leave behind, even when their worker was killed."""

from contextlib import ExitStack, suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from studyapp import storage
from studyapp.errors import Conflict
from studyapp.models import Export, Import, Job, Study, Upload
from studyapp.services.importing import exports, imports, uploads

KEPT_FOR = timedelta(hours=24)
# An upload that no import or export has taken up has lost its browser.
UNUSED_FOR = timedelta(hours=1)


def clean_up() -> None:
    now = timezone.now()
    idle = Import.objects.filter(upload__touched_at__lt=now - KEPT_FOR)
    for import_ in idle.exclude(job__state__in=Job.ACTIVE):
        with suppress(Conflict):
            imports.discard(import_, by=None)
    old = Export.objects.filter(created_at__lt=now - KEPT_FOR)
    for export in old.exclude(job__state__in=Job.ACTIVE):
        exports.remove_export(export)
    unused = Upload.objects.filter(import__isnull=True, export__isnull=True)
    for upload in unused.filter(touched_at__lt=now - UNUSED_FOR):
        with transaction.atomic():
            uploads.remove_upload(upload)
    with ExitStack() as removals:  # Each is tried, even if another fails.
        for study_id in Study.objects.values_list("pk", flat=True):
            removals.callback(_remove_unowned, study_id)


def _remove_unowned(study_id: int) -> None:
    """A process may die between deleting a row and deleting its files."""
    folder = uploads.temporary_folder(study_id)
    # Listed first: a row is always older than its folder.
    found = {
        file.name.removeprefix(f"{folder}/").split("/")[0] for file in storage.files_in(folder)
    }
    if found:
        owned = {uploads.folder_of(row) for row in Upload.objects.filter(study=study_id)}
        owned |= {exports.folder_of(row) for row in Export.objects.filter(study=study_id)}
        for unowned in {f"{folder}/{name}" for name in found} - owned:
            storage.remove_folder(unowned)
