"""nnU-Net and Medical Segmentation Decathlon: imagesTr, labelsTr, imagesTs and dataset.json."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from segmentation.io.errors import file_errors
from segmentation.io.formats import stem
from segmentation.io.layouts.draft import Draft, Mask
from segmentation.io.layouts.names import REFERENCE, sequence_of, words
from segmentation.io.layouts.stored import Case

IMAGE_FOLDERS = {"imagesTr": "train", "imagesTs": "test"}
_REFERENCE_FOLDERS = ("labelsTr", "labelsTs")


def add_dataset(draft: Draft, top: Path, files: Sequence[Path]) -> None:
    """Any other folder whose files are named after cases is a source, such as predictions."""
    channels, structures = _description(top / "dataset.json")
    held_out = _first_fold(top / "splits_final.json")
    cases: dict[str, Case] = {}
    has_channels = _names_end_in_channels(files)
    for path in files:
        if split := IMAGE_FOLDERS.get(path.parent.name):
            numbered = re.fullmatch(r"(.+)_(00[0-9]{2})", stem(path)) if has_channels else None
            name = numbered[1] if numbered else stem(path)
            case = Case(name, split="validation" if name in held_out else split)
            case = cases.setdefault(name, case)
            if numbered or len(channels) < 2:
                number = int(numbered[2]) if numbered else 0
                draft.add(case, path, sequence=channels.get(number, f"channel {number}"))
            else:  # the Decathlon keeps a case's sequences in one 4D file
                for number, sequence in channels.items():
                    draft.add(case, path, sequence=sequence, channel=str(number))
    for path in files:
        if path.parent.name in IMAGE_FOLDERS:
            continue
        if stem(path) not in cases:
            draft.skip(path, "no image has the same name.")
            continue
        source = path.parent.relative_to(top).as_posix()
        source = REFERENCE if source in _REFERENCE_FOLDERS else source
        draft.add_mask(Mask(cases[stem(path)], path, source, declared=structures))


def _names_end_in_channels(files: Sequence[Path]) -> bool:
    """a_0001 is case a's second sequence, but amos_0001, with a mask of that name, is a case."""
    images = {stem(path) for path in files if path.parent.name in IMAGE_FOLDERS}
    outlined = {stem(path) for path in files if path.parent.name in _REFERENCE_FOLDERS}
    return any(name.endswith("_0000") for name in images) and images.isdisjoint(outlined)


def _json(path: Path, default: Any) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else default


def _description(path: Path) -> tuple[dict[int, str], dict[str, str]]:
    """The sequence in each channel, and the label of each structure."""
    with file_errors(path.name):
        dataset = _json(path, {})
        names = dataset.get("channel_names") or dataset.get("modality") or {}
        channels = {int(number): str(name) for number, name in names.items()}
        standard = {n: sequence_of(words(name)) or name for n, name in channels.items()}
        structures = {}
        for name, values in dataset.get("labels", {}).items():
            if name.isdecimal() and isinstance(values, str):  # the Decathlon has them reversed
                name, values = values, name
            numbers = [int(value) for value in (values if isinstance(values, list) else [values])]
            if any(numbers) and name != "ignore":
                structures[name] = " ".join(map(str, numbers))
    return standard if len(set(standard.values())) == len(standard) else channels, structures


def _first_fold(path: Path) -> set[str]:
    with file_errors(path.name):
        return {name for fold in _json(path, [])[:1] for name in fold["val"]}
