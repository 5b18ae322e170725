"""What the analysis must know of the segmentation library's measures, and of sources."""

import re

from analysis.statistics.metric_info import UNCERTAINTY, MetricInfo
from segmentation.io.layouts.names import names_a_person, names_the_reference, words
from segmentation.metrics.catalogue import DOSE_METRICS, METRICS, USUAL_METRICS
from segmentation.uncertainty import ERROR_REGIONS, MEASURES
from studyapp import __version__

SOFTWARE = f"SegPanel {__version__}"
DESCRIPTIONS = {
    **{
        name: MetricInfo(m.label, m.group, m.unit, m.better, name in USUAL_METRICS)
        for name, m in METRICS.items()
    },
    **{
        name: MetricInfo(m.label, m.group, m.unit, m.better, m.better == "lower")
        for name, m in DOSE_METRICS.items()
    },
    **{name: MetricInfo(m.label, UNCERTAINTY, "", m.better) for name, m in MEASURES.items()},
    "reference_surface_area_mm2": MetricInfo(
        "Reference surface area", "boundary", "mm²", usual=False
    ),
    # These need a reference, so they cannot pick cases for review.
    **{
        name: MetricInfo(f"Uncertainty in {label.lower()}", "error regions", usual=False)
        for name, label in ERROR_REGIONS.items()
    },
}
_OBSERVER = re.compile(r"(rater|read(er|ing)|observer|expert|annotator|human|physicist)s?[0-9]*")
_PROGRAM = re.compile(r"(ai|dl|auto\w*|model|pred\w*|atlas|vendor|product)[0-9]*")


def describe(measure: str) -> MetricInfo:
    return DESCRIPTIONS.get(measure) or MetricInfo(measure)


def is_person(source: str) -> bool:
    """By its name alone, for a source of which nobody has said what it is."""
    name = words(source)
    human = names_a_person(name) or names_the_reference(name) or any(map(_OBSERVER.fullmatch, name))
    return human and not (is_consensus(source) or any(map(_PROGRAM.fullmatch, name)))


def is_consensus(source: str) -> bool:
    return not {"consensus", "staple", "majority"}.isdisjoint(words(source))
