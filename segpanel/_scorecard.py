"""`segpanel.scorecard`"""

from collections.abc import Mapping
from html import escape
from os import PathLike
from pathlib import Path

import pandas as pd

from analysis.report.scorecard.files import write_files
from analysis.report.scorecard.findings import findings
from analysis.report.scorecard.heat_maps import heat_maps
from analysis.report.scorecard.text import as_text
from analysis.scorecard import results
from segpanel._arguments import OneOrMore, texts
from studyapp.standalone import scorecard as standalone


class Scorecard(results.Scorecard):
    """Prints as its findings and its first grid. `as_json()` has every figure."""

    @property
    def cases(self) -> pd.DataFrame:
        """A row for each case, structure and source other than the reference."""
        return pd.DataFrame(self.flat_rows())

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each structure, source and measure."""
        return pd.DataFrame(self.summary_rows())

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        first = next(iter(self.grid.measures))
        said = "".join(f"<p>{escape(str(one))}</p>" for one in findings(self, first))
        return said + "".join(one.drawing.svg(one.caption) for one in heat_maps(self, first))

    def save(self, folder: PathLike[str] | str) -> None:
        """Write it as PDF, HTML, xlsx, CSV and JSON."""
        write_files(self, Path(folder))


def scorecard(
    manifest: PathLike[str] | str,
    *,
    reference: str | None = None,
    tolerance_mm: float = standalone.DEFAULT_TOLERANCE_MM,
    tolerances_mm: Mapping[str, float] | None = None,
    reference_slices_only: OneOrMore = (),
    people: OneOrMore = (),
    names: OneOrMore = (),
    rename: Mapping[str, str] | None = None,
    title: str = "",
    workers: int = 1,
) -> Scorecard:
    """Score every source on every structure, from a manifest, a folder or a zip file.

    A folder may be a hospital's DICOM export, or hold masks alone. `tolerances_mm` overrides
    `tolerance_mm` for single structures, and `reference_slices_only` names tubes such as the cord.
    `people` are sources whose agreement is the yardstick. `names` are the measures to show.
    `rename` maps names of sources or structures to others, or to "" to leave them out.
    """
    card = standalone.scorecard(
        Path(manifest),
        reference=reference,
        tolerance_mm=tolerance_mm,
        tolerances_mm=tolerances_mm,
        reference_slices_only=texts(reference_slices_only),
        people=texts(people),
        measures=texts(names),
        renamed=rename,
        title=title,
        workers=workers,
    )
    return Scorecard(card.grid)
