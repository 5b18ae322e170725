"""Stored files against the rows that name them."""

import re
from collections.abc import Collection, Iterator

from django.apps import apps
from django.db import models

from studyapp import storage
from studyapp.config.folder import StoredFile
from studyapp.models import Answer, Case, MetricValue, Reading, Report, Submission, TrainedModel
from studyapp.queries.files import volume_keys
from studyapp.queries.reports import BUNDLE, KEY, PAGE, RESULTS

# The random part of a key, as `storage.new_key` makes it.
RANDOM = re.compile(r"/([0-9a-f]{32})")
# Uploads and exports. They still have their headers, and the importer clears them itself.
UPLOAD = re.compile(r"studies/\d+/temporary/")
# Large tables that name no file.
NO_FILES = (Answer, MetricValue, Reading, Submission)


def needed(using: str = "default") -> set[str]:
    """The files that rows name, and that the site cannot make again."""
    volumes = volume_keys(Case.objects.using(using))
    analyses = Report.objects.using(using).filter(study=None).values_list("key", flat=True)
    return {
        *(name for key in volumes for name in storage.volume_files(key)),
        *model_files(using),
        *(f"{key}/{name}" for key in analyses for name in (PAGE, RESULTS, BUNDLE, KEY)),
    }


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


def _texts_with_a_slash() -> Iterator[str]:
    """Every text column is searched, so that a model added later cannot lose its files."""
    for model in apps.get_app_config("studyapp").get_models():
        for field in [] if model in NO_FILES else model._meta.fields:
            if isinstance(field, models.CharField | models.TextField | models.JSONField):
                rows = model._default_manager.filter(**{f"{field.name}__icontains": "/"})
                yield from map(str, rows.values_list(field.name, flat=True))
