"""Results that leave the site. Each download is logged."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

from django.http import FileResponse
from django.utils.text import slugify

from segmentation.progress import Progress
from studyapp import audit
from studyapp.errors import Conflict, NotFound
from studyapp.models import Report, Study, User
from studyapp.models.audit import Action
from studyapp.queries.access import Access, Permission
from studyapp.queries.reports import pseudonyms, reports
from studyapp.services.reports.reports import dataset_for_results

TABLES = (
    "ratings.csv",
    "comparisons.csv",
    "answers.csv",
    "absent.csv",
    "corrections.csv",
    "metrics.csv",
    "scale.csv",
    "dictionary.csv",
)
# The files of a bundle that can also be had alone.
DOCUMENTS = ("report.pdf", "supplement.pdf", "report.xlsx", "report.html")
REPORT_FILES = (reports.BUNDLE, *DOCUMENTS, reports.RESULTS)


@dataclass(frozen=True)
class Download:
    name: str
    content: bytes

    def response(self) -> FileResponse:
        return FileResponse(io.BytesIO(self.content), as_attachment=True, filename=self.name)


def named_download(title: str, name: str, content: bytes) -> Download:
    return Download(f"{slugify(title)[:60] or 'study'}-{name}", content)


def export(access: Access, name: str) -> Download:
    """One of a study's TABLES or REPORT_FILES, or its key."""
    study, by = access.study, access.user
    if name in TABLES:
        return _export_table(study, name, by=by)
    if name == reports.KEY:
        access.require(Permission.CURATE)
        return _export_key(study, by=by)
    report = study.reports.first()
    if report is None:
        raise Conflict("This study has no report yet. Ask for one first.")
    # It could hold the ratings of someone who has since withdrawn.
    if reports.is_superseded(report):
        raise Conflict("The study has changed since this report was computed. Update it first.")
    return export_report(report, name, by=by)


def _export_table(study: Study, name: str, *, by: User | None) -> Download:
    """As the study is now, whether or not a report has been made."""
    from analysis.report.tidy import tidy_files  # loads pandas

    measured = name in ("metrics.csv", "corrections.csv", "dictionary.csv")
    data = dataset_for_results(study, with_metrics=measured)
    if name == "metrics.csv" and data.facts.metrics_would_unblind:
        raise Conflict("Metrics can give a source away, so they open when the study is unblinded.")
    if name == "absent.csv" and data.facts.sources_hidden:
        raise Conflict("That table names sources, so it opens when the study is unblinded.")
    files = tidy_files(data, only=name)
    if name not in files:
        raise Conflict(f"This study has no {name.removesuffix('.csv')} to export.")
    audit.record(study, by, Action.EXPORT_TABLE, file=name)
    return named_download(study.name, name, files[name])


def _export_key(study: Study, *, by: User | None) -> Download:
    """The names behind the pseudonyms of items, cases and patients."""
    import pandas as pd

    from analysis.report.tidy import NOTICE
    from analysis.statistics.inputs import SYNTHETIC
    from analysis.tables import csv_bytes

    key = pd.DataFrame(pseudonyms.key_rows(study), columns=pseudonyms.KEY_COLUMNS)
    if study.synthetic:
        key[NOTICE] = SYNTHETIC
    audit.record(study, by, Action.EXPORT_KEY)
    return named_download(study.name, reports.KEY, csv_bytes(key))


def export_report(report: Report, name: str, *, by: User | None) -> Download:
    """One of REPORT_FILES, or the key of an uploaded table."""
    if name not in REPORT_FILES and (report.study or name != reports.KEY):
        raise NotFound
    if name != reports.RESULTS and not report.has_bundle:
        raise Conflict("This report has no bundle yet. Ask for one first.")
    if name in DOCUMENTS:
        with zipfile.ZipFile(io.BytesIO(reports.file_of(report, reports.BUNDLE))) as bundle:
            if name not in bundle.namelist():
                raise Conflict(f"This report has no {name}. Its PDF holds all that there is.")
            content = bundle.read(name)
    else:
        content = reports.file_of(report, name)
    audit.record(report.study, by, Action.EXPORT_REPORT, file=name)
    return named_download(report.title, name, content)


def export_bundle(study: Study, folder: Path, *, progress: Progress) -> None:
    """For the command line, which writes straight to a folder."""
    from analysis.report.bundle import write_bundle
    from analysis.statistics.analyse import analyse

    write_bundle(analyse(dataset_for_results(study), progress), folder, progress)
    audit.record(study, None, Action.EXPORT_REPORT, file=reports.BUNDLE)
