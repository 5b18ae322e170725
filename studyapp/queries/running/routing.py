"""Cases that deserve more readers."""

from django.db.models import Case, Exists, F, IntegerField, Max, Min, OuterRef, Q, QuerySet, When

from studyapp.models import Answer, MetricValue, Reading, Stimulus, Study
from studyapp.queries.design.case_sets import studied_stimuli
from studyapp.queries.reports.ratings import scale_of


def flagged_stimuli(study: Study) -> QuerySet[Stimulus]:
    """Those of which the model that drew them is unsure."""
    shown = Q(segmentation=OuterRef("segmentation")) | Q(segmentation=OuterRef("other"))
    flags = MetricValue.objects.filter(shown, name="flagged", value__gt=0)
    return studied_stimuli(study).filter(Exists(flags))


def disputed_stimuli(study: Study) -> QuerySet[Stimulus]:
    """First reads lie far apart on the scale or, in a comparison, prefer opposite sources."""
    answers = Answer.objects.filter(
        question__study=study,
        question__position=0,
        submission__revision=F("submission__reading__revision"),
        submission__reading__phase=Reading.Phase.MAIN,
        submission__reading__repeat=False,
        submission__reading__reader__ratings_excluded=False,
    )
    grade = Case(
        When(submission__reading__swapped=True, then=-F("option__value")),
        default=F("option__value"),
        output_field=IntegerField(),
    )
    spans = answers.values("submission__reading__stimulus").annotate(span=Max(grade) - Min(grade))
    apart = scale_of(study.questions.get(position=0)).disputed_span
    wide = spans.filter(span__gte=apart).values("submission__reading__stimulus")
    return studied_stimuli(study).filter(pk__in=wide)
