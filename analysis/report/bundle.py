"""Everything that a manuscript needs, in one folder."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from analysis.errors import AnalysisError
from analysis.report.compose import compose
from analysis.report.document import Report
from analysis.report.html import ASSETS, page
from analysis.report.pdf import pdf_bytes, png_files, supplement_bytes
from analysis.report.sections.methods import paragraphs
from analysis.report.tidy import tidy_files
from analysis.report.workbook import workbook_bytes
from analysis.statistics.analyse import Progress, no_progress
from analysis.statistics.results import Results

# What an earlier bundle may have left, and would now be taken for part of this one.
OURS = re.compile(
    r"supplement\.pdf|figures/(figure-s?\d+-[a-z-]+\.(svg|png)|captions\.txt)"
    r"|data/(ratings|metrics|comparisons|answers|absent|scale)\.csv"
)


def bundle_files(results: Results, progress: Progress = no_progress) -> dict[str, bytes]:
    """By path within the bundle."""
    progress(0, 4, "Writing the page")
    report = compose(results)
    # Typst releases the interpreter's lock, so it works while the tables are written.
    with ThreadPoolExecutor() as typesetters:
        pdfs = {"report.pdf": typesetters.submit(pdf_bytes, report)}
        if report.supplement:
            pdfs["supplement.pdf"] = typesetters.submit(supplement_bytes, report)
        figures = typesetters.submit(_figure_files, report)
        files = {
            "report.html": page(report).encode(),
            "results.json": json.dumps(results.as_json(), indent=1, allow_nan=False).encode(),
            "methods.txt": ("\n\n".join(paragraphs(results)) + "\n").encode(),
            "recompute.py": (ASSETS / "recompute.py.txt").read_bytes(),
        }
        progress(1, 4, "Writing the data and the workbook")
        files |= {f"data/{name}": content for name, content in tidy_files(results.data).items()}
        files["report.xlsx"] = workbook_bytes(report)
        progress(2, 4, "Setting the PDF")
        files |= {name: pdf.result() for name, pdf in pdfs.items()}
        progress(3, 4, "Drawing the figures")
        files |= figures.result()
    progress(4, 4, "Written")
    return files


def write_bundle(results: Results, folder: Path, progress: Progress = no_progress) -> None:
    """Nothing is written until every file has been made. An earlier bundle there is replaced."""
    files = bundle_files(results, progress)
    if (folder / "recompute.py").exists():
        for path in [*folder.glob("*"), *folder.glob("*/*")]:
            if OURS.fullmatch(path.relative_to(folder).as_posix()):
                path.unlink()
    elif taken := [name for name in files if (folder / name).exists()]:
        raise AnalysisError(
            f"{folder / taken[0]} is not part of an earlier report. Choose another folder."
        )
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _figure_files(report: Report) -> dict[str, bytes]:
    drawings = [one.drawing.svg(one.caption, stamp=report.stamp) for one in report.figures]
    captions = "".join(f"{report.label(one)}. {one.caption}\n\n" for one in report.figures)
    files = {"figures/captions.txt": f"{captions}{report.stamp}".encode()} if captions else {}
    for figure, svg, png in zip(report.figures, drawings, png_files(drawings), strict=True):
        number = re.sub(r"\d+", lambda digits: digits[0].zfill(2), report.number(figure).lower())
        stem = f"figures/figure-{number}-{figure.name}"
        files |= {f"{stem}.svg": svg.encode(), f"{stem}.png": png}
    return files
