"""What a user can state about a table of ratings. It loads no pandas, for pages and options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from analysis.errors import AnalysisError

LONG, READER_COLUMNS, READER_ROWS = "long", "reader-columns", "reader-rows"
LAYOUTS = {
    LONG: "a row for each rating",
    READER_COLUMNS: "a column for each reader",
    READER_ROWS: "a row for each reader and a column for each case",
}
# A column's use is a role, one of these, or "" while it is in doubt.
RATINGS, METRIC, UNUSED, IGNORED = "ratings", "metric", "unused", "ignored"


@dataclass(frozen=True)
class Corrections:
    """What the user states about a table of ratings. The rest is worked out."""

    layout: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # by role; "" turns a role off
    readers: Sequence[str] = ()  # headings, in which * stands for any text
    cases: Sequence[str] = ()
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.layout and self.layout not in LAYOUTS:
            raise AnalysisError(f'The layout is one of {", ".join(LAYOUTS)}; not "{self.layout}".')
        if self.readers and self.cases:
            raise AnalysisError("Name the columns of the readers or those of the cases, not both.")
        for named, layout in ((self.readers, READER_COLUMNS), (self.cases, READER_ROWS)):
            if named and self.layout not in ("", layout):
                raise AnalysisError(
                    f"The columns named need the layout {layout}, not {self.layout}."
                )
        if self.layout == READER_COLUMNS and self.columns.get("reader"):
            raise AnalysisError(f"The layout {READER_COLUMNS} has no column of readers' names.")

    def __bool__(self) -> bool:
        return bool(self.layout or self.columns or self.readers or self.cases or self.ignore)
