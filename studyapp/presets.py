"""Ready-made scales, questions and protocols. Every value in them can be changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from studyapp.models import Question

Kind = Question.Kind


@dataclass(frozen=True)
class RatingScale:
    """Grades are numbered in order from `first_value`."""

    labels: Sequence[str]
    # The number of the worst grade that is still acceptable.
    acceptable_from: int | None = None
    higher_is_better: bool = True
    first_value: int = 1
    prompt: str = "How acceptable is this outline?"


@dataclass(frozen=True)
class FurtherQuestion:
    title: str
    prompt: str
    options: Sequence[str] = ()
    required: bool = False
    per_screen: bool = False


@dataclass(frozen=True)
class Preset:
    title: str
    protocol: Mapping[str, object] = field(default_factory=dict)
    scale: str = "hoebel-2024"
    # Kinds of further question.
    questions: Sequence[str] = ()
    # Whether case sets show the reference too, unless their sources are chosen.
    rates_reference: bool = False
    # What the form for drawing case sets proposes.
    sets: int = 1
    cases_per_set: int = 30


SCALES = {
    "hoebel-2024": RatingScale(
        [
            "Not acceptable",
            "Acceptable with moderate changes",
            "Acceptable with minor changes",
            "Acceptable without changes",
        ],
        acceptable_from=2,
    ),
    "radiotherapy": RatingScale(
        [
            "Unusable",
            "Major edits needed",
            "Minor edits needed",
            "Minor edits, not necessary",
            "Use as is",
        ],
        acceptable_from=4,
    ),
    "accept-reject": RatingScale(
        ["Reject", "Accept"], acceptable_from=2, prompt="Would you accept this outline?"
    ),
}
SCALE_TITLES = {
    "hoebel-2024": "Four grades (Hoebel et al. 2024)",
    "radiotherapy": "Five grades, as in radiotherapy",
    "accept-reject": "Accept or reject",
}

PREFERENCE_PROMPT = "Which outline is better?"
PREFERENCES = {-1: "Left is better", 0: "Equally good", 1: "Right is better"}

QUESTIONS: dict[str, FurtherQuestion] = {
    Kind.TAGS: FurtherQuestion(
        "Error tags",
        "What is wrong with it?",
        ["Too large", "Too small", "Misses a part", "Includes another structure", "Stray islands"],
    ),
    Kind.CONFIDENCE: FurtherQuestion(
        "Confidence", "How sure are you?", ["Unsure", "Fairly sure", "Certain"], required=True
    ),
    Kind.ORIGIN: FurtherQuestion(
        "Person or model",
        "Drawn by a person or a model?",
        ["A person", "A model"],
        required=True,
        per_screen=True,
    ),
    Kind.CHOICE: FurtherQuestion(
        "One choice", "How is the image quality?", ["Good", "Adequate", "Poor"]
    ),
    Kind.TEXT: FurtherQuestion("Text", "What would you change?"),
    Kind.NUMBER: FurtherQuestion(
        "Number", "How many minutes would your corrections take?", per_screen=True
    ),
}

PRESETS = {
    "hoebel-2024": Preset(
        "Hoebel et al. 2024: 15 practice cases, and 4 double reads by each of 6 readers",
        {"practice_count": 15, "repeat_count": 4, "repeat_readers": 6},
        sets=2,
    ),
    "commissioning": Preset(
        "Commissioning auto-contouring: whole structure sets, with the clinical ones among them",
        {
            "structure_sets": True,
            "smooth_outlines": True,
            "planes": ["axial", "coronal", "sagittal"],
            "practice_count": 1,
        },
        scale="radiotherapy",
        questions=[Kind.ORIGIN, Kind.NUMBER],
        rates_reference=True,
        cases_per_set=20,
    ),
    "": Preset("Plain: no practice and no double reads"),
}

_INSTRUCTIONS = {
    "rating": (
        "Each case shows one outline on a stack of slices. Scroll through every outlined slice, "
        "then rate the outline as you would for clinical use. Judge it on the images alone: you "
        "are told nothing about the patient or about who drew it."
    ),
    "comparison": (
        "Each case shows two outlines of the same structure, side by side. Scroll through every "
        "outlined slice, then choose the one that you would rather use clinically. The sides "
        "are chosen at random, and you are not told who drew either."
    ),
}
_SET_INSTRUCTIONS = {
    "rating": (
        "Each case shows a set of structures. Scroll through each in turn, and rate it as you "
        "would for clinical use; the next one then opens. Say so if a structure is missing. Judge "
        "on the images alone: you are told nothing about the patient or about who drew the set."
    ),
    "comparison": (
        "Each case shows two sets of structures, side by side. Scroll through each structure in "
        "turn, and choose the outline that you would rather use clinically. The sides are chosen "
        "at random for each case, and you are not told who drew either."
    ),
}


def instructions_for(kind: str, structure_sets: bool) -> str:
    return (_SET_INSTRUCTIONS if structure_sets else _INSTRUCTIONS)[kind]
