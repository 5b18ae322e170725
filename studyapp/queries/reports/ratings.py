"""Which ratings count. Withdrawn patients and excluded readers enter no result."""

from collections.abc import Mapping, Sequence

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from analysis.statistics.scale import Scale
from studyapp.models import Question, Reader, Reading, Stimulus, Study, Submission
from studyapp.queries.reports.pseudonyms import ids_of

MOST_NAMES = 200
_BY_PSEUDONYM = {
    "item": "pk",
    "case": "segmentation__case",
    "patient": "segmentation__case__patient",
}


def scale_of(question: Question) -> Scale:
    options, line = question.options.all(), question.acceptable_from
    return Scale(
        values=tuple(str(option.value) for option in options),
        labels=tuple(option.label for option in options),
        last_is_best=question.higher_is_better,
        acceptable_from=None if line is None else str(line),
    )


def counted_readers(study: Study) -> QuerySet[Reader]:
    return study.readers.filter(ratings_excluded=False)


def counted_stimuli(study: Study) -> QuerySet[Stimulus]:
    return study.stimuli.filter(segmentation__case__patient__withdrawn_at=None)


def latest_submissions() -> QuerySet[Submission]:
    """Of ratings. An outline from scratch has a submission too, which holds none."""
    latest = Submission.objects.filter(revision=F("reading__revision"))
    return latest.exclude(reading__phase=Reading.Phase.SCRATCH)


def counted_readings(study: Study) -> QuerySet[Reading]:
    """Done or still to do."""
    return Reading.objects.filter(
        reader__in=counted_readers(study), stimulus__in=counted_stimuli(study), cancelled=False
    ).exclude(phase=Reading.Phase.SCRATCH)


def rated_stimuli(study: Study, selection: Mapping[str, Sequence[str]]) -> QuerySet[Stimulus]:
    """What a cell or point of the report stands for. Several readers mean: rated by them all."""
    wanted = {column: names[:MOST_NAMES] for column, names in selection.items()}
    rated = Reading.objects.filter(
        stimulus=OuterRef("pk"), revision__gt=0, reader__ratings_excluded=False
    ).exclude(phase__in=[Reading.Phase.PRACTICE, Reading.Phase.SCRATCH])
    stimuli = counted_stimuli(study).filter(Exists(rated))
    for reader in wanted.get("reader", ()):
        stimuli = stimuli.filter(Exists(rated.filter(reader__pseudonym=reader)))
    if "specialty" in wanted:
        stimuli = stimuli.filter(Exists(rated.filter(reader__specialty__in=wanted["specialty"])))
    if "case_set" in wanted:
        sets = study.case_sets.filter(name__in=wanted["case_set"])
        stimuli = stimuli.filter(pk__in=sets.values("stimuli"))
    if "structure" in wanted:
        stimuli = stimuli.filter(segmentation__structure__name__in=wanted["structure"])
    if "source" in wanted:
        if not study.unblinded_at:
            raise PermissionDenied("Results by source are hidden until the study is unblinded.")
        sources = wanted["source"]
        on_screen = Q(segmentation__source__name__in=sources) | Q(other__source__name__in=sources)
        stimuli = stimuli.filter(on_screen)
    for column, field in _BY_PSEUDONYM.items():
        if column in wanted:
            stimuli = stimuli.filter(**{f"{field}__in": ids_of(wanted[column])})
    return stimuli
