"""`segpanel.agreement`"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from html import escape
from os import PathLike
from pathlib import Path
from textwrap import fill

from analysis.intake.columns import Source
from analysis.intake.grades import declare_scale
from analysis.report.bundle import write_bundle
from analysis.report.compose import opening, opening_figure
from analysis.statistics.inputs import Facts
from analysis.statistics.results import Results
from segpanel._arguments import OneOrMore, texts
from studyapp.standalone import agreement as standalone


@dataclass(frozen=True, eq=False, repr=False)
class Agreement(Results):
    """Prints as the report's opening findings. `as_json()` has every figure."""

    notes: Sequence[str] = ()  # how the tables were read, with their own headings

    def __repr__(self) -> str:
        return "\n".join(fill(text, 100) for text in (*opening(self), *self.notes))

    def _repr_html_(self) -> str:
        findings = "".join(f"<p>{escape(finding)}</p>" for finding in opening(self))
        notes = "<br>".join(map(escape, self.notes))
        return f"{findings}{opening_figure(self)}<p><small>{notes}</small></p>"

    def save(self, folder: PathLike[str] | str) -> None:
        """Write the bundle: the report as HTML, PDF and xlsx, its figures and its data."""
        write_bundle(self, Path(folder))


def agreement(
    ratings: Source,
    scale: str | Sequence[object],
    *,
    metrics: Source | None = None,
    best: object = None,
    acceptable_from: object = None,
    reference: str | None = None,
    margin: float | None = None,
    absent_by_design: bool = False,
    title: str = "Agreement between readers",
    layout: str = "",
    columns: Mapping[str, str] | None = None,
    readers: OneOrMore = (),
    cases: OneOrMore = (),
    ignore: OneOrMore = (),
    cannot_assess: OneOrMore = (),
    keep_names: bool = False,
) -> Agreement:
    """Analyse a table of ratings from anywhere: a path or a DataFrame, long or wide.

    `scale` lists the grades from worst to best, as "1-4" or ["poor", "fair", "good"]. Sources are
    compared with the `reference`; a `margin` such as 0.1 tests their non-inferiority. `layout`,
    `columns`, `readers`, `cases` and `ignore` correct how the table is read. Readers, patients and
    cases get pseudonyms, unless `keep_names`.
    """
    notes: list[str] = []
    results = standalone.agreement(
        ratings,
        declare_scale(scale, best=best, acceptable_from=acceptable_from),
        metrics,
        facts=Facts(
            title=title, reference=reference, margin=margin, absent_by_design=absent_by_design
        ),
        layout=layout,
        columns=columns,
        readers=texts(readers),
        cases=texts(cases),
        ignore=texts(ignore),
        cannot_assess=texts(cannot_assess),
        keep_names=keep_names,
        note=notes.append,
    )
    parts = {field.name: getattr(results, field.name) for field in fields(results)}
    return Agreement(**parts, notes=notes)
