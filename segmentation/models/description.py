"""model.json: a model's data, recipe and scores. Readable without torch."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from segmentation.errors import SegmentationError
from segmentation.models.familiarity import Familiar
from segmentation.models.files import atomic_file
from segmentation.models.plan import Intensity, Plan
from segmentation.models.quality import QualityModel, tested
from segmentation.models.recipes import Budget, Recipe

FORMAT = 2
DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
RETRAIN = (
    "Train this model again: it relies on the lesion lying in the middle of the crop. "
    "Elsewhere its masks are far worse than their predicted Dice."
)


@dataclass
class History:
    """One network's training. Each point of `curve` has step, seconds, loss and dice."""

    steps: int = 0
    seconds: float = 0.0
    loss: float = 0.0  # a moving average
    curve: list[dict[str, float]] = field(default_factory=list)
    joined_at: int = 0  # the step at which the withheld cases joined, if they have

    def record_step(self, loss: float) -> None:
        self.steps += 1
        self.loss += (loss - self.loss) / min(self.steps, 50)

    def record_point(self, validation_dice: float) -> None:
        point = {"step": self.steps, "seconds": self.seconds, "loss": self.loss}
        self.curve.append({**point, "dice": validation_dice})


@dataclass(frozen=True)
class Description:
    source: str  # whose segmentations it learnt from
    recipe: Recipe
    budget: Budget
    seed: int
    plan: Plan
    device: str
    case_counts: dict[str, int]  # of "train" and "validation"
    splits: dict[str, str]  # patient -> "train", "validation" or "test"
    histories: list[History]
    qualities: dict[str, QualityModel]  # by structure
    familiar: Familiar | None  # None in format 1
    validation: list[dict[str, Any]]  # the rows of an Evaluation, of every structure
    run_sha256: str  # of the data and settings
    weights_sha256: str

    @property
    def validation_dice(self) -> float:
        return float(sum(row["dice"] for row in self.validation) / len(self.validation))

    @property
    def warnings(self) -> list[str]:
        """What whoever uses the model must be told."""
        several = len(self.qualities) > 1
        return [RETRAIN] * self.plan.place_in_crop + [
            f"{structure}: " * several + quality.note
            for structure, quality in self.qualities.items()
            if quality.note
        ]

    @property
    def minutes(self) -> float:
        return sum(history.seconds for history in self.histories) / 60


def digest(content: Any) -> str:
    """SHA-256 of bytes, or of anything that JSON can hold."""
    if not isinstance(content, bytes):
        content = json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()


def write_description(description: Description, folder: Path) -> None:
    model = asdict(description)
    text = json.dumps({"format": FORMAT, "sha256": digest(model), "model": model}, indent=1)
    with atomic_file(folder / DESCRIPTION_FILE) as file:
        file.write(text.encode())


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION_FILE
    if not path.is_file():
        raise SegmentationError(
            f"{folder.name} is not a finished model: it has no {DESCRIPTION_FILE}. "
            "If its training was interrupted, run the same training again to resume it."
        )
    try:
        stored = json.loads(path.read_bytes())
        version = stored["format"]
        if version in (1, FORMAT) and stored["sha256"] == digest(stored["model"]):
            return _parsed(_upgraded(stored["model"]) if version == 1 else stored["model"])
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path) from error
    if version not in (1, FORMAT):
        raise SegmentationError(
            f"{folder.name}/{path.name} has format {version}, but this SegPanel reads 1 and 2."
        )
    raise _damaged(path)


def read_weights(folder: Path, description: Description) -> bytes:
    path = folder / WEIGHTS_FILE
    if not path.is_file() or digest(content := path.read_bytes()) != description.weights_sha256:
        raise _damaged(path)
    return content


def _damaged(path: Path) -> SegmentationError:
    return SegmentationError(
        f"The model is damaged: {path.parent.name}/{path.name} is not as training wrote it. "
        "Copy the whole folder again, or train again."
    )


def _upgraded(model: dict[str, Any]) -> dict[str, Any]:
    """From format 1: one structure, and a predicted Dice that was never put to the test."""
    structure, plan = model.pop("structure"), model["plan"]
    plan |= {"structures": [structure], "place_in_crop": plan["lesion_crops"]}
    rows = [row | {"structure": structure} for row in model["validation"]]
    acceptable_dice = model["recipe"]["acceptable_dice"]
    quality = tested(QualityModel(**model.pop("quality")), rows, acceptable_dice)
    return model | {"qualities": {structure: asdict(quality)}, "familiar": None, "validation": rows}


def _parsed(model: dict[str, Any]) -> Description:
    intensities = [Intensity(**intensity) for intensity in model["plan"]["intensities"]]
    parts: dict[str, Any] = {
        "recipe": Recipe(**model["recipe"]),
        "budget": Budget(**model["budget"]),
        "plan": Plan(**model["plan"] | {"intensities": intensities}),
        "histories": [History(**history) for history in model["histories"]],
        "qualities": {name: QualityModel(**one) for name, one in model["qualities"].items()},
        "familiar": model["familiar"] and Familiar(**model["familiar"]),
    }
    return Description(**model | parts)
