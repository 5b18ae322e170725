"""Stored files against the rows that name them."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from django.apps import apps
from django.db import connections, models

from studyapp import storage
from studyapp.config.folder import StoredFile
from studyapp.models import (
    Answer,
    AuditEvent,
    Case,
    Job,
    MetricValue,
    Reading,
    Report,
    Study,
    Submission,
    TrainedModel,
)
from studyapp.models.audit import Action
from studyapp.queries.importing.files import VOLUME_COLUMNS, Column, volume_keys
from studyapp.queries.reports.reports import BUNDLE, KEY, PAGE, RESULTS

# The random part of a key, as `storage.new_key` makes it.
RANDOM = re.compile(r"/([0-9a-f]{32})")
# What follows that part if a job made the key.
TAG = re.compile(r"/[0-9a-f]{32}-([0-9a-f]+)")
# Uploads and exports. They still have their headers, and the importer clears them itself.
UPLOAD = re.compile(r"studies/\d+/temporary/")
# Large tables that name no file.
NO_FILES = (Answer, MetricValue, Reading, Submission)


def needed(using: str = "default") -> set[str]:
    """The files that rows name, and that the site cannot make again."""
    volumes = volume_keys(Case.objects.using(using), _volume_columns(using))
    analyses = Report.objects.using(using).filter(study=None).values_list("key", flat=True)
    return {
        *(name for key in volumes for name in storage.volume_files(key)),
        *model_files(using),
        *(f"{key}/{name}" for key in analyses for name in (PAGE, RESULTS, BUNDLE, KEY)),
    }


def _volume_columns(using: str) -> Iterator[Column]:
    """Those that the database has: a site is backed up before it is upgraded, too."""
    introspection = connections[using].introspection
    with connections[using].cursor() as cursor:
        tables = {model._meta.db_table for model, _ in VOLUME_COLUMNS}
        present = {
            (table, field.name)
            for table in tables.intersection(introspection.table_names(cursor))
            for field in introspection.get_table_description(cursor, table)
        }
    return (each for each in VOLUME_COLUMNS if (each[0]._meta.db_table, each[1]) in present)


def model_files(using: str = "default") -> list[str]:
    keys = TrainedModel.objects.using(using).exclude(key="").values_list("key", flat=True)
    return [storage.model_file(key) for key in keys]


def missing() -> list[str]:
    """The rows are read first, so that no file of a new row is overlooked."""
    return sorted(needed().difference(file.name for file in storage.site_files()))


def unnamed(files: Collection[StoredFile]) -> list[StoredFile]:
    """Those whose key is in no row. List the files first, so that no new row is overlooked."""
    named = {key for text in _texts_with_a_slash() for key in RANDOM.findall(text)}
    return [
        file
        for file in files
        if (keys := RANDOM.findall(file.name)) and named.isdisjoint(keys)
        if not UPLOAD.match(file.name)
    ]


def tag_of(file: StoredFile) -> str | None:
    """The `file_tag` of the job that wrote it."""
    match = TAG.search(file.name)
    return match[1] if match else None


def leftovers(now: datetime) -> list[StoredFile]:
    """Files that no row names, and that none is going to. `now` is by the storage's own clock."""
    stored = list(storage.site_files())
    jobs = Job.objects.filter(parent=None).only("state", "created_at")
    ended: dict[str | None, bool] = {job.file_tag: not job.active for job in jobs}
    # With no job to ask, a file of the last day may belong to work that is still under way.
    day_ago = now - timedelta(days=1)
    settled = [file for file in stored if ended.get(tag_of(file), file.modified < day_ago)]
    strays = tuple(f"{storage.study_folder(pk)}/" for pk in _ownerless_study_ids())
    return sorted({*unnamed(settled), *(file for file in settled if file.name.startswith(strays))})


def folders_of_deleted_studies() -> list[str]:
    """Only of those that this database says were deleted: the storage may be another site's."""
    deletions = AuditEvent.objects.filter(study=None, action=Action.STUDY_DELETED)
    deleted = set(deletions.values_list("details__study_id", flat=True))
    return [storage.study_folder(pk) for pk in sorted(deleted & _ownerless_study_ids())]


def _ownerless_study_ids() -> set[int]:
    """The storage is listed first, so that no new study is overlooked."""
    return storage.study_ids() - set(Study.objects.values_list("pk", flat=True))


def _texts_with_a_slash() -> Iterator[str]:
    """Every text column is searched, so that a model added later cannot lose its files."""
    for model in apps.get_app_config("studyapp").get_models():
        for field in [] if model in NO_FILES else model._meta.fields:
            if isinstance(field, models.CharField | models.TextField | models.JSONField):
                rows = model._default_manager.filter(**{f"{field.name}__icontains": "/"})
                yield from map(str, rows.values_list(field.name, flat=True))
