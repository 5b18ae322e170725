"""A user's table of metrics, matched to the rated items."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.intake.columns import IDS, Sheet, assign_roles, plain, repeated_heading
from analysis.intake.records import IGNORED, METRICS, UNUSED, role_label
from analysis.numbers import MISSING, possible_values
from analysis.statistics.jackknife import Floats
from analysis.statistics.metric_info import MetricInfo
from analysis.tables import Table

ALIASES = {"dsc": "dice", "dicescore": "dice", "iou": "jaccard", "nsd": "surface_dice"}
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
NOT_METRICS = {"label", "fold", "index", "column1", "unnamed0"}


@dataclass(frozen=True, eq=False)
class Metrics:
    values: pd.DataFrame  # as `Dataset.metrics`
    uses: dict[str, str]  # by heading
    sentences: list[str]


def read_metrics(
    sheet: Sheet,
    names: pd.DataFrame,
    named: Mapping[str, str],
    ignored: Collection[str],
    descriptions: Mapping[str, MetricInfo],
) -> Metrics:
    """`names` is `Ratings.names`. Each metric has a column, or rows of `metric` and `value`."""
    if sheet.repeated:
        raise repeated_heading(sheet, min(sheet.repeated))
    headings = {plain(heading): heading for heading in sheet.headings if heading not in ignored}
    own = {role: name for role, name in named.items() if plain(name) in headings}
    roles = assign_roles(sheet, own | {"rating": "", "reader": ""}, headings.values())
    if "label" in headings and "structure" in names:
        roles.setdefault("structure", headings["label"])
    if not roles.keys() & set(IDS):
        roles["case"] = sheet.frame.columns[0]
    keys, usual = _keys(sheet, roles, names), _usual_names(descriptions)
    sheet.require_names(keys.values())
    if {"metric", "value"} <= headings.keys():
        table = _ids(sheet, keys | {"metric": headings["metric"]})
        table["value"] = _numbers(sheet, headings["value"])
        values = table.pivot(index=list(keys), columns="metric", values="value")
        uses = {headings["metric"]: "The metric's name", headings["value"]: "The metric's value"}
    else:
        numbers = {
            heading: _numbers(sheet, heading)
            for heading in sheet.frame.columns
            if heading not in (*roles.values(), *ignored)
            and plain(heading) not in NOT_METRICS
            and (plain(heading) in usual or _has_numbers(sheet, heading))
        }
        values = pd.DataFrame(numbers, index=_ids(sheet, keys).set_index(list(keys)).index)
        uses = dict.fromkeys(numbers, METRICS)
    if values.isna().all(axis=None):
        raise AnalysisError(f"{sheet.name} has no column of numbers. {sheet.listing}")
    sentences = [*sheet.notes, f"The metrics are {', '.join(values.columns)}."]
    wanted = names.set_index(list(keys)).index
    if unmatched := int((~wanted.isin(values.index)).sum()):
        sentences.append(f"They have no row for {unmatched:,} of the {len(names):,} rated items.")
    matched = values.reindex(wanted).rename(columns=lambda name: usual.get(plain(name), name))
    if len(twice := values.columns[matched.columns.duplicated(keep=False)]):
        raise AnalysisError(f"{sheet.name} has the same metric twice: {', '.join(twice)}.")
    uses = dict.fromkeys(sheet.headings, UNUSED) | dict.fromkeys(ignored, IGNORED) | uses
    uses |= {heading: role_label(role) for role, heading in keys.items()}
    return Metrics(matched.reset_index(drop=True).assign(item=names.index), uses, sentences)


def _ids(sheet: Sheet, keys: dict[str, str]) -> pd.DataFrame:
    table = pd.DataFrame({role: np.asarray(sheet.text(heading)) for role, heading in keys.items()})
    twice = table.duplicated().to_numpy()
    sheet.fail(twice, lambda row: f"{' / '.join(table.iloc[row])} is listed twice")
    return table


def _keys(sheet: Sheet, roles: dict[str, str], names: pd.DataFrame) -> dict[str, str]:
    """Columns of `names`, and the heading that each is matched with."""
    finest = next(role for role in IDS if role in roles)
    heading = roles[finest]
    theirs = set(sheet.text(heading).categories)
    matches = {role: int(names[role].isin(theirs).sum()) for role in IDS if role in names}
    # Like with like first: numbered cases would match numbered items too, and wrongly.
    ours = finest if matches.get(finest) else max(matches, key=matches.__getitem__)
    if not matches[ours]:
        raise AnalysisError(
            f'No {heading} in {sheet.name} was rated. It has "{sheet.text(heading)[0]}", and the '
            f'ratings have "{names[ours].iloc[0]}". Use the same names in both.'
        )
    keys = {ours: heading}
    for role in ("structure", "source", "patient"):
        needed = role != "patient" or names.duplicated(list(keys)).any()
        if role in roles and role in names and needed:
            keys.setdefault(role, roles[role])
    if (shared := names.duplicated(list(keys))).any():
        raise AnalysisError(
            f'In {sheet.name}, "{names[ours][shared].iloc[0]}" could be any of several rated '
            f"segmentations. Give it the columns that the ratings have: {', '.join(names.columns)}."
        )
    return keys


def _has_numbers(sheet: Sheet, heading: str) -> bool:
    if pd.api.types.is_numeric_dtype(sheet.frame[heading]):
        return True
    cells = set(map(str.lower, sheet.cells(heading))) - MISSING
    return bool(cells) and (cells <= TRUTHS.keys() or any(map(possible_values, cells)))


def _numbers(sheet: Sheet, heading: str) -> Floats:
    if pd.api.types.is_numeric_dtype(sheet.frame[heading]):
        return np.asarray(sheet.frame[heading].to_numpy(dtype=float, na_value=np.nan))
    cells = sheet.cells(heading)
    if all(cell.lower() in TRUTHS or cell.lower() in MISSING for cell in cells):
        return np.array([TRUTHS.get(cell.lower(), np.nan) for cell in cells])
    table = sheet.table or Table(
        sheet.name, (heading,), {heading: cells}, list(range(1, len(cells) + 1))
    )
    return np.array(table.numbers(table.columns[table.headings.index(heading)]), dtype=float)


def _usual_names(descriptions: Mapping[str, MetricInfo]) -> dict[str, str]:
    """Each spelling of a known metric, and its name."""
    return ALIASES | {
        plain(spelling): name
        for name, info in descriptions.items()
        for spelling in (info.label, info.title, name.removesuffix("_mm"), name)
    }
