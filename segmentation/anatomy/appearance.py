"""The colour and the CT window that a structure has until someone chooses others."""

import colorsys
import re
from collections.abc import Collection
from itertools import chain, count

from segmentation.anatomy.names import is_target, organ_of
from segmentation.anatomy.vocabulary import BONES

# Bright enough to see on bone and on air, and far apart for organs that lie side by side.
_USUAL = {
    "#ff453a": "GTV Heart",
    "#ff7eb6": "CTV Lips Breast_L Prostate",
    "#5e8bff": "PTV Lung_R",
    "#30d158": "SpinalCord",
    "#ff9f0a": "Brainstem Liver Femur_Head_L",
    "#40e0e0": "Parotid_L Kidney_L Lung_L",
    "#bf7bff": "Parotid_R Kidney_R Breast_R",
    "#ffd60a": "Bone_Mandible Bladder",
    "#d9a066": "Esophagus Rectum",
    "#b4f04a": "Larynx Stomach Femur_Head_R",
    "#ff5cf0": "Cavity_Oral Spleen",
    "#8fd0ff": "Brain Trachea Bowel_Small",
}
_BY_NAME = {name: colour for colour, names in _USUAL.items() for name in names.split()}
_FIRST = ("#ffd60a", "#40e0e0", "#ff7eb6", "#30d158", "#ff9f0a", "#bf7bff", "#5e8bff", "#ff453a")
_WINDOWS = {
    "lung": r"Lung.*|Trachea|Bronchus.*|Carina",
    "bone": rf"{BONES}|Cochlea|Ear_.*|Joint_TM",
    "brain": r"Brain|Brainstem|Cerebellum|Cerebrum|Hippocamp.*|Hypothalmus|Lobe_.*|Pons|Pineal",
    "liver": r"Liver",
}
_GOLDEN_TURN = 0.381966


def default_colour(name: str, taken: Collection[str]) -> str:
    """The organ's usual colour or, if another structure has it, one that none has."""
    organ = organ_of(name)
    usual = _BY_NAME.get(organ.name if organ else name[:3].upper() if is_target(name) else "")
    colours = chain(filter(None, [usual]), _FIRST, _USUAL, map(_nth_colour, count()))
    return next(colour for colour in colours if colour not in taken)


def default_colours(names: Collection[str], taken: Collection[str] = ()) -> dict[str, str]:
    """Organs that have a usual colour choose first."""
    colours: dict[str, str] = {}
    used = set(taken)
    for name in sorted(names, key=lambda n: not ((o := organ_of(n)) and o.name in _BY_NAME)):
        colours[name] = default_colour(name, used)
        used.add(colours[name])
    return colours


def default_window(name: str) -> str:
    """A key of `stacks.CT_WINDOWS`, or "" where the name does not tell."""
    if not (organ := organ_of(name)):
        return ""
    fitting = (window for window, bases in _WINDOWS.items() if re.fullmatch(bases, organ.base))
    return next(fitting, "soft tissue")


def _nth_colour(n: int) -> str:
    lightness = 0.55 + 0.25 * (n * 0.7548777 % 1)
    channels = colorsys.hls_to_rgb(n * _GOLDEN_TURN % 1, lightness, 0.9)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
