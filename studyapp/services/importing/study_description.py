"""What an export says of its study beside the manifest, so that it imports as the same study."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from django.db import transaction

from segmentation.io.archives import safe_path
from segmentation.io.roots import is_inside
from studyapp.errors import Refused
from studyapp.models import Source, Study
from studyapp.queries.importing.scores import fused_sources
from studyapp.services.changes import lock
from studyapp.services.importing.sources import CONSENSUS_METHODS
from studyapp.services.importing.structures import (
    SETTINGS,
    check_settings,
    create_structures,
    settings_of,
)

FILE_NAME = "segpanel.json"
FORMAT = 1
_MOST_BYTES = 2**27
_MOST_IN_NAME, _MOST_IN_NOTE = 60, 200


@dataclass(frozen=True)
class ModelOutput:
    """What a model said of one of its masks. `uncertainty` is the path of its map, or ""."""

    measures: dict[str, float | None]
    notes: dict[str, str]
    uncertainty: str


@dataclass(frozen=True)
class Description:
    reference: str = ""
    kinds: dict[str, str] = field(default_factory=dict)
    # By structure, its `structures.SETTINGS`.
    structures: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By consensus, its `method` and the sources that it is `fused_from`.
    consensuses: dict[str, dict[str, Any]] = field(default_factory=dict)
    dicom_cases: list[str] = field(default_factory=list)
    # By the path of the mask.
    model_outputs: dict[str, ModelOutput] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **vars(self)}, default=vars, indent=1)

    def renamed(self, names: Mapping[str, Mapping[str, str]]) -> "Description":
        sources, structures = names.get("source", {}), names.get("structure", {})
        consensuses = {
            sources.get(name, name): one
            | {"fused_from": sorted({sources.get(member, member) for member in one["fused_from"]})}
            for name, one in self.consensuses.items()
        }
        return replace(
            self,
            kinds={sources.get(name, name): kind for name, kind in self.kinds.items()},
            structures={structures.get(n, n): own for n, own in self.structures.items()},
            consensuses=consensuses,
        )


def describe(study: Study, model_outputs: dict[str, ModelOutput], cases: list[str]) -> Description:
    from_dicom = set(study.cases.filter(from_dicom=True).values_list("name", flat=True))
    return Description(
        study.reference.name if study.reference else "",
        dict(study.sources.values_list("name", "kind")),
        settings_of(study),
        {source.name: source.provenance for source in fused_sources(study)},
        [name for name in cases if name in from_dicom],
        model_outputs,
    )


def read_description(folder: Path, file: str, roots: list[Path] | None) -> Description:
    """`file` is its path from the folder, from which the paths in the result start too."""
    path = folder / file
    if roots is not None and not is_inside(path, roots):
        raise Refused(f"{file} lies outside the folders that may be imported from.")
    try:
        with path.open("rb") as stream:
            return _parsed(json.loads(stream.read(_MOST_BYTES)), Path(file).parent)
    except (
        Refused,
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise Refused(
            f"{file} is damaged, or from a later release. Export the study again or, to import "
            "the images and masks alone, delete that file."
        ) from error


def _parsed(data: Any, above: Path) -> Description:
    from segmentation.metrics.catalogue import METRICS

    def below(file: str) -> str:
        return path.as_posix() if file and (path := safe_path(above, file)) else ""

    found = Description(
        str(data["reference"]),
        {name: Source.Kind(kind).value for name, kind in data["kinds"].items()},
        _structures(data),
        {
            name: {"method": one["method"], "fused_from": list(map(str, one["fused_from"]))}
            for name, one in data["consensuses"].items()
        },
        list(map(str, data["dicom_cases"])),
        {
            below(file): ModelOutput(
                {name: None if v is None else float(v) for name, v in one["measures"].items()},
                {name: str(note)[:_MOST_IN_NOTE] for name, note in one["notes"].items()},
                below(one["uncertainty"]),
            )
            for file, one in data["model_outputs"].items()
        },
    )
    outputs = found.model_outputs.values()
    measures = {name for one in outputs for name in (*one.measures, *one.notes)}
    if not (
        data["format"] == FORMAT
        and all(one["method"] in CONSENSUS_METHODS for one in found.consensuses.values())
        and all(name.isidentifier() and len(name) <= _MOST_IN_NAME for name in measures)
        and all(note.isprintable() for one in outputs for note in one.notes.values())
        and measures.isdisjoint(METRICS)
    ):
        raise ValueError
    return found


def _structures(data: Any) -> dict[str, dict[str, Any]]:
    if "structures" in data:
        kinds = dict(zip(SETTINGS, (str, str, float, bool), strict=True))
        given = data["structures"].items()
        found = {name: {key: kind(own[key]) for key, kind in kinds.items()} for name, own in given}
    else:  # from before a structure had more than a tolerance
        found = {name: {"tolerance_mm": float(mm)} for name, mm in data["tolerances_mm"].items()}
    for settings in found.values():
        check_settings(settings)
    return found


@transaction.atomic
def create_described(study: Study, description: Description, names: Mapping[str, set[str]]) -> None:
    """The sources and structures among `names` that are new, in the order that they had."""
    lock(study)
    described = [name for name in description.structures if name in names["structure"]]
    create_structures(study, described, description.structures)
    for name, kind in description.kinds.items():
        fusion = description.consensuses.get(name, {})
        # Without all of its sources, a consensus could not be made in the same way again.
        whole = names["source"].issuperset(fusion.get("fused_from", ()))
        if name in names["source"]:
            defaults = {"kind": kind, "provenance": fusion if whole else {}}
            study.sources.get_or_create(name=name, defaults=defaults)
