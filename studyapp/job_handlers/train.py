"""Train a model. Its checkpoints are stored, so that any worker can resume it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from django.urls import reverse

from segmentation.models.cases import split_patients
from segmentation.models.install import require_installed
from studyapp import storage
from studyapp.jobs.context import JobContext
from studyapp.models import Job, TrainedModel
from studyapp.queries.learning.learning import Training, labelled_cases
from studyapp.services.learning import learning, model_files


def run(context: JobContext) -> None:
    require_installed()
    from segmentation.models.training import train  # loads torch

    model = learning.model_of(context.job)
    url = reverse("model", args=[model.study_id, model.pk])
    training = Training(**model.training)
    cases = labelled_cases(model.study, training)
    splits = split_patients(cases, model.study.seed)
    folder = context.scratch / "model"
    checkpoints = _Checkpoints(model, context.job, folder)

    def progress(done: int, total: int, message: str) -> None:
        checkpoints.exchange()
        context.progress(done, total, message)

    try:
        description = train(
            [replace(case, split=splits[case.patient]) for case in cases],
            folder,
            *training.settings(),
            structures=training.targets,
            source=training.source,
            sequences=training.sequences,
            seed=training.seed,
            device=training.device,
            progress=progress,
        )
    finally:
        checkpoints.exchange()  # a cancelled training has just written one
    key = model_files.store_folder(model, folder)
    with context.finishing() as result:
        learning.finish_training(model, key, description, by=context.job.created_by)
        result.update(model=model.pk, url=url)


class _Checkpoints:
    """Keeps the checkpoints in a local model folder in step with the stored ones."""

    def __init__(self, model: TrainedModel, job: Job, folder: Path) -> None:
        self.model, self.job, self.folder = model, job, folder
        self.to_restore: dict[str, str] = dict(model.checkpoints)
        self.stored: dict[Path, tuple[int, int]] = {}

    def exchange(self) -> None:
        # Training makes a folder named for its data and settings before it looks for a checkpoint.
        # If the study's cases have changed, the old folder never appears, and it starts afresh.
        for name in [name for name in self.to_restore if (self.folder / name).parent.is_dir()]:
            path = self.folder / name
            with suppress(FileNotFoundError):  # a lost checkpoint costs only time
                path.write_bytes(storage.get(self.to_restore.pop(name)))
                self.stored[path] = _version(path)
        for path in self.folder.glob("*/*/network-*.safetensors"):
            if self.stored.get(path) != (version := _version(path)):
                key = storage.new_key(self.model.study_id, "models")
                storage.put(key, path.read_bytes())
                name = path.relative_to(self.folder).as_posix()
                model_files.record_checkpoint(self.model, self.job, name, key)
                self.stored[path] = version


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
