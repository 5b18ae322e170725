"""Named training settings. Importable without torch, so that forms can list them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from segmentation.errors import SegmentationError

METHODS = {
    "plain": "Plain U-Net",
    "ensemble": "Deep ensemble",
    "dropout": "Monte Carlo dropout",
}
LOSSES = {
    "dice": "Soft Dice",
    "weighted-ce": "Weighted cross-entropy",
    "dice-ce": "Dice plus cross-entropy",
}
FUSIONS = {"mean": "Mean probability", "staple": "STAPLE"}
DEVICES = {"auto": "A GPU if there is one", "cpu": "The CPU"}  # what a site offers
MAX_SAMPLES = 100
MAX_MEMBERS = 20
DEFAULT_MINUTES = 15.0
LEAST_SCORING_SHARE, MOST_SCORING_SHARE, LEAST_LEARNING_SHARE = 0.06, 0.3, 0.4


@dataclass(frozen=True)
class Recipe:
    """Sizes are in voxels as (x, y, z). What is `None` or "auto" is chosen from the data."""

    name: str
    summary: str
    method: str = "dropout"
    loss: str = "dice-ce"
    fusion: str = "mean"
    members: int = 5  # networks, if the method is "ensemble"
    samples: int = 10  # draws, if the method is "dropout"
    dropout: float = 0.2
    dropout_from_level: int = 0
    mirrored_samples: bool = False
    preprocessing: Literal["auto", "lung-window", "brain"] = "auto"
    patch: Sequence[int] | None = None
    augmentation: Literal["left-right", "full"] = "left-right"
    width: int = 16
    quality: Literal["paper", "calibrated"] = "paper"
    acceptable_dice: float = 0.8

    def __post_init__(self) -> None:
        for name, allowed in (("method", METHODS), ("loss", LOSSES), ("fusion", FUSIONS)):
            if (value := getattr(self, name)) not in allowed:
                raise SegmentationError(
                    f"The {name} must be one of {', '.join(allowed)}, not {value!r}."
                )
        for name, low, high in (
            ("members", 2, MAX_MEMBERS),
            ("samples", 2, MAX_SAMPLES),
            ("acceptable_dice", 0, 1),
        ):
            if not low <= (value := getattr(self, name)) <= high:
                raise SegmentationError(f"{name} must be from {low} to {high}, not {value}.")

    def changed(self, **changes: Any) -> "Recipe":
        """A change of `None` keeps the recipe's own value."""
        return replace(self, **{k: value for k, value in changes.items() if value is not None})

    @property
    def network_count(self) -> int:
        return self.members if self.method == "ensemble" else 1

    @property
    def sample_count(self) -> int:
        return self.samples if self.method == "dropout" else self.network_count

    @property
    def dropout_rate(self) -> float:
        return self.dropout if self.method == "dropout" else 0.0


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            name="default",
            summary="Spacing, normalisation and patch size chosen from your data",
            samples=8,
            dropout=0.1,
            dropout_from_level=1,
            mirrored_samples=True,
            augmentation="full",
            quality="calibrated",
        ),
        Recipe(
            name="lung-ct-2020",
            summary="Lung nodule crops, as in Hoebel et al. 2020",
            loss="dice",
            samples=20,
            preprocessing="lung-window",
            patch=[32, 32, 16],
        ),
        Recipe(
            name="brain-mri-2024",
            summary="Brain tumours on FLAIR, T1 and post-contrast T1, as in Hoebel et al. 2024",
            loss="weighted-ce",
            fusion="staple",
            preprocessing="brain",
            patch=[64, 64, 16],
        ),
    )
}


def recipe_named(name: str = "default", **changes: Any) -> Recipe:
    if name not in RECIPES:
        raise SegmentationError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    return RECIPES[name].changed(**changes)


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first. An ensemble's networks share it equally."""

    minutes: float | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.minutes is None and self.steps is None:
            object.__setattr__(self, "minutes", DEFAULT_MINUTES)
        for name, value in (("minutes", self.minutes), ("steps", self.steps)):
            if value is not None and not 0 < value < float("inf"):
                raise SegmentationError(f"The {name} must be a number above 0, not {value}.")

    def divided(self, preparing_seconds: float) -> tuple["Budget", float | None]:
        """The budget for learning once the cases are prepared, and the seconds to score the model.

        Both preparing and scoring take longer on more data, and on a busy computer.
        """
        if self.minutes is None:
            return self, None
        preparing = preparing_seconds / 60 / self.minutes
        scoring = min(LEAST_SCORING_SHARE + 2 * preparing, MOST_SCORING_SHARE)
        learning = max(1 - preparing - scoring, LEAST_LEARNING_SHARE)
        return replace(self, minutes=learning * self.minutes), scoring * self.minutes * 60

    def spent(self, steps: int, seconds: float) -> float:
        """The share of the budget that has gone, from 0 to 1 or a little more."""
        return max(
            steps / self.steps if self.steps else 0,
            seconds / 60 / self.minutes if self.minutes else 0,
        )
