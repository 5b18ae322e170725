"""A study's scorecard, and its downloads. It is computed afresh from the stored measures."""

from collections.abc import Sequence

from analysis.errors import AnalysisError
from analysis.report.scorecard.files import FILES
from analysis.scorecard.inputs import USUAL_MEASURES
from analysis.scorecard.results import Scorecard, scorecard_of
from segmentation.io.errors import listed
from studyapp import audit
from studyapp.errors import Conflict, NotFound
from studyapp.models import Study, User
from studyapp.models.audit import Action
from studyapp.queries.reports.scorecard import measurements_of, stored_measures
from studyapp.services.reports.downloads import Download, named_download
from studyapp.services.reports.reports import require_measured


def study_scorecard(
    study: Study, measures: Sequence[str] = (), *, detailed: bool = True
) -> Scorecard:
    """On the given measures, or else the usual ones."""
    if study.reference is None:
        raise Conflict("A scorecard needs a reference. Choose one among the study's sources.")
    require_measured(study)
    unusual = [name for name in measures if name not in USUAL_MEASURES]
    if unusual and not set(unusual) <= set(stored := stored_measures(study)):
        unknown = listed(f'"{name}"' for name in unusual if name not in stored)
        raise AnalysisError(f"This study has no measure {unknown}. It has {listed(stored, 100)}.")
    return scorecard_of(measurements_of(study, measures or USUAL_MEASURES, detailed=detailed))


def export_scorecard(study: Study, name: str, *, by: User | None) -> Download:
    if name not in FILES:
        raise NotFound
    content = FILES[name](study_scorecard(study))
    audit.record(study, by, Action.EXPORT_SCORECARD, file=name)
    return named_download(study.name, name, content)
