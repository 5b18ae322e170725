"""From labelled cases to a model folder."""

import math
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.models.calibration import score_cases, withheld_cases
from segmentation.models.cases import Case, split_patients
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
from segmentation.models.device import choose_device
from segmentation.models.examples import prepare_examples
from segmentation.models.familiarity import learn_familiar
from segmentation.models.files import atomic_file
from segmentation.models.fitting import fit
from segmentation.models.patches import Example
from segmentation.models.plan import make_plan
from segmentation.models.quality import calibrate_each
from segmentation.models.recipes import Budget, Recipe
from segmentation.models.segmenter import Segmenter
from segmentation.models.steps import Learner
from segmentation.models.training_data import check_training_data
from segmentation.models.weights import pack_networks
from segmentation.progress import Progress, no_progress

WORK_FOLDER = "unfinished"
_TICKS = 1000


def train(
    cases: Sequence[Case],
    folder: Path,
    recipe: Recipe,
    budget: Budget,
    *,
    structures: Sequence[str],
    source: str,
    sequences: Sequence[str] = (),
    seed: int = 0,
    device: str = "auto",
    began: float | None = None,
    progress: Progress = no_progress,
) -> Description:
    """Train on the train split, and calibrate on validation. Test cases are never opened.

    The same call again resumes an interrupted run, and returns a finished one as it is. The
    budget's minutes count from `began` on the monotonic clock, or else from now.
    """
    began = began or time.monotonic()
    hardware, splits = choose_device(device), split_patients(cases, seed)
    cases = [replace(case, split=splits[case.patient]) for case in cases]
    cases = sorted((case for case in cases if case.split != "test"), key=lambda case: case.name)
    found = check_training_data(cases, recipe, sequences, structures, progress)
    plan = make_plan(recipe, found.sequences, structures, found.fingerprints, hardware.step_voxels)
    run = digest([found.sha256, asdict(recipe), asdict(plan), seed])
    if (folder / DESCRIPTION_FILE).exists():
        return _finished(folder, run, budget)
    work = _work_folder(folder, run)
    taught, watched = prepare_examples(cases, plan, found.outlined, work, progress)
    familiar = learn_familiar((one.images() for one in [*watched, *taught.values()]), plan)
    withheld = [taught.pop(case.name) for case in withheld_cases(cases, recipe)]
    seeds = [int(digest([seed, member])[:8], 16) for member in range(recipe.network_count)]
    learners = [Learner(plan, recipe, own_seed, hardware) for own_seed in seeds]
    learning, scoring_seconds = budget.divided(time.monotonic() - began)
    histories = _fit_all(learners, [*taught.values()], withheld, watched, learning, work, progress)
    deadline = time.monotonic() + (scoring_seconds or math.inf)
    networks = [learner.network for learner in learners]
    final, early = Segmenter(networks, plan, recipe, seed, hardware), None
    if all(history.joined_at for history in histories):
        early = Segmenter([one.early_network for one in learners], plan, recipe, seed, hardware)
    rows = score_cases(cases, recipe, final, early, deadline, progress)
    qualities, validation = calibrate_each(structures, rows, recipe)
    weights = pack_networks(networks)
    description = Description(
        source=source,
        recipe=recipe,
        budget=budget,
        seed=seed,
        plan=plan,
        device=str(hardware),
        case_counts=dict(Counter(case.split for case in cases)),
        splits=splits,
        histories=histories,
        qualities=qualities,
        familiar=familiar,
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


def _fit_all(
    learners: Sequence[Learner],
    examples: Sequence[Example],
    withheld: Sequence[Example],
    watched: Sequence[Example],
    budget: Budget,
    work: Path,
    progress: Progress,
) -> list[History]:
    count, histories = len(learners), []
    share = Budget(
        budget.minutes and budget.minutes / count, budget.steps and -(-budget.steps // count)
    )

    def report(member: int, spent: float, history: History) -> None:
        message = f"Training: step {history.steps}, loss {history.loss:.3f}"
        if history.curve:
            message += ", validation Dice {dice:.3f} at step {step}".format(**history.curve[-1])
        progress(int(_TICKS * (member + spent) / count), _TICKS, message)

    for member, learner in enumerate(learners):
        checkpoint, heard = work / f"network-{member}.safetensors", partial(report, member)
        histories.append(fit(learner, examples, withheld, watched, share, checkpoint, heard))
    return histories
