"""A trained model's stored folder, and its checkpoints while it trains."""

import io
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import transaction

from segmentation.models.description import DESCRIPTION_FILE, WEIGHTS_FILE, read_description
from studyapp import storage
from studyapp.errors import USER_ERRORS, Refused
from studyapp.models import Job, TrainedModel


def store_folder(model: TrainedModel, folder: Path) -> str:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in (DESCRIPTION_FILE, WEIGHTS_FILE):
            archive.write(folder / name, name)
    key = storage.new_key(model.study_id, "models")
    storage.put(storage.model_file(key), packed.getvalue())
    return key


def fetch_folder(model: TrainedModel, folder: Path) -> None:
    with zipfile.ZipFile(zipped_folder(model)) as archive:
        archive.extractall(folder, [DESCRIPTION_FILE, WEIGHTS_FILE])


def warnings_of(model: TrainedModel) -> list[str]:
    """From the stored folder, since an earlier release did not note them with its scores."""
    try:
        with TemporaryDirectory() as folder:
            fetch_folder(model, Path(folder))
            return read_description(Path(folder)).warnings
    except USER_ERRORS as error:
        return [str(error)]


def zipped_folder(model: TrainedModel) -> io.BytesIO:
    if packed := storage.sound_zip(storage.model_file(model.key)):
        return packed
    raise Refused(
        f'The stored file of "{model.name}" is missing or damaged. '
        "Restore it from a backup, or train the model again."
    )


@transaction.atomic
def record_checkpoint(model: TrainedModel, job: Job, path: str, key: str) -> None:
    """Kept after a cancellation too, for a retry; but not once a later attempt has begun."""
    mine = Job.objects.select_for_update().filter(pk=job.pk, attempt=job.attempt).first()
    stored = TrainedModel.objects.select_for_update().filter(pk=model.pk, key="").first()
    if not (mine and stored):
        return storage.remove_on_commit([key])
    storage.remove_on_commit([stored.checkpoints[path]] if path in stored.checkpoints else [])
    stored.checkpoints[path] = key
    return stored.save(update_fields=["checkpoints"])
