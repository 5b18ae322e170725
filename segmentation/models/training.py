"""From labelled cases to a model folder."""

import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from segmentation.errors import SegmentationError
from segmentation.models.calibration import calibrate_on
from segmentation.models.cases import Case, naming, split_patients
from segmentation.models.description import (
    DESCRIPTION_FILE,
    WEIGHTS_FILE,
    Description,
    History,
    digest,
    read_description,
    read_weights,
    write_description,
)
from segmentation.models.device import Device, choose_device
from segmentation.models.files import atomic_file
from segmentation.models.fitting import fit
from segmentation.models.network import UNet
from segmentation.models.patches import Example, example_of
from segmentation.models.plan import Plan, make_plan
from segmentation.models.preprocessing import prepare, with_mask
from segmentation.models.recipes import Budget, Recipe
from segmentation.models.segmenter import Segmenter
from segmentation.models.steps import Learner
from segmentation.models.training_data import check_training_data
from segmentation.models.weights import pack_networks, unpack_networks
from segmentation.progress import Progress, no_progress

WORK_FOLDER = "unfinished"
IN_MEMORY_BYTES = 2**30
WATCHED_CASES, WATCHED_VOXELS = 30, 2**20
_TICKS = 1000


def train(
    cases: Sequence[Case],
    folder: Path,
    recipe: Recipe,
    budget: Budget,
    *,
    structure: str,
    source: str,
    sequences: Sequence[str] = (),
    seed: int = 0,
    device: str = "auto",
    progress: Progress = no_progress,
) -> Description:
    """Train on the train split, and calibrate on validation. Test cases are never opened.

    The same call again resumes an interrupted run, and returns a finished one as it is.
    """
    hardware, splits = choose_device(device), split_patients(cases, seed)
    cases = [replace(case, split=splits[case.patient]) for case in cases]
    cases = sorted((case for case in cases if case.split != "test"), key=lambda case: case.name)
    found = check_training_data(cases, recipe, sequences, progress)
    plan = make_plan(recipe, found.sequences, found.fingerprints, large=hardware.is_gpu)
    run = digest([found.sha256, asdict(recipe), asdict(plan), seed])
    if (folder / DESCRIPTION_FILE).exists():
        return _finished(folder, run, budget)
    work = _work_folder(folder, run)
    examples = _examples(cases, plan, work, progress)
    networks, histories = _fit_all(examples, plan, recipe, budget, seed, hardware, work, progress)
    weights = pack_networks(networks)
    segmenter = Segmenter(unpack_networks(weights, plan, recipe), plan, recipe, seed, hardware)
    quality, validation = calibrate_on(cases, segmenter, recipe, progress)
    description = Description(
        structure=structure,
        source=source,
        recipe=recipe,
        budget=budget,
        seed=seed,
        plan=plan,
        device=str(hardware),
        case_counts=dict(Counter(case.split for case in cases)),
        splits=splits,
        histories=histories,
        quality=quality,
        validation=validation,
        run_sha256=run,
        weights_sha256=digest(weights),
    )
    with atomic_file(folder / WEIGHTS_FILE) as file:
        file.write(weights)
    write_description(description, folder)  # last: its presence says that the model is whole
    return _finished(folder, run, budget)


def _finished(folder: Path, run: str, budget: Budget) -> Description:
    description = read_description(folder)
    if (description.run_sha256, description.budget) != (run, budget):
        raise SegmentationError(
            f"{folder.name} already holds a model from other data or settings. "
            "Choose another folder, or delete that one."
        )
    read_weights(folder, description)
    _remove_work(folder)
    return description


def _work_folder(folder: Path, run: str) -> Path:
    work = folder / WORK_FOLDER / run[:16]
    if not work.exists():
        if any((folder / WORK_FOLDER).glob("*/network-*")):
            raise SegmentationError(
                f"{folder.name} holds an interrupted training with other data or settings. "
                "Repeat those to resume it, or choose another folder."
            )
        _remove_work(folder)
        work.mkdir(parents=True)
    return work


def _remove_work(folder: Path) -> None:
    """Only what training put there: the user may have chosen a folder that holds other things."""
    for run in (folder / WORK_FOLDER).glob("[0-9a-f]" * 16):
        shutil.rmtree(run)
    with suppress(OSError):
        (folder / WORK_FOLDER).rmdir()


def _examples(
    cases: Sequence[Case], plan: Plan, work: Path, progress: Progress
) -> dict[str, list[Example]]:
    """Prepared once and kept on disk, so that neither memory nor a restart limits their number."""
    examples: dict[str, list[Example]] = {"train": [], "validation": []}
    size, watched_voxels = 0, 0
    for done, case in enumerate(cases):
        progress(done, len(cases), "Preparing the images")
        watched_enough = len(examples["validation"]) >= WATCHED_CASES or (
            watched_voxels >= WATCHED_VOXELS
        )
        if case.split == "validation" and watched_enough:
            continue
        if not (path := work / f"case-{done}.npy").exists():
            with naming(case):
                data = case.load()
                assert data.reference is not None
                array = with_mask(prepare(data, plan), data.reference)
            with atomic_file(path) as file:
                np.save(file, array)
        if (size := size + path.stat().st_size) <= IN_MEMORY_BYTES:
            example = example_of(partial(np.asarray, np.load(path)))
        else:
            example = example_of(partial(np.load, path, mmap_mode="r"))
        examples[case.split].append(example)
        watched_voxels += (case.split == "validation") * example.open()[0].size
    return examples


def _fit_all(
    examples: dict[str, list[Example]],
    plan: Plan,
    recipe: Recipe,
    budget: Budget,
    seed: int,
    device: Device,
    work: Path,
    progress: Progress,
) -> tuple[list[UNet], list[History]]:
    count, networks, histories = recipe.network_count, [], []
    share = Budget(
        budget.minutes and budget.minutes / count, budget.steps and -(-budget.steps // count)
    )

    def report(member: int, spent: float, history: History) -> None:
        message = f"Training: step {history.steps}, loss {history.loss:.3f}"
        if history.curve:
            message += ", validation Dice {dice:.3f} at step {step}".format(**history.curve[-1])
        progress(int(_TICKS * (member + spent) / count), _TICKS, message)

    for member in range(count):
        own_seed = int(digest([seed, member])[:8], 16)
        learner = Learner(plan, recipe, own_seed, device)
        checkpoint = work / f"network-{member}.safetensors"
        train, watched = examples["train"], examples["validation"]
        histories.append(fit(learner, train, watched, share, checkpoint, partial(report, member)))
        networks.append(learner.network)
    return networks, histories
