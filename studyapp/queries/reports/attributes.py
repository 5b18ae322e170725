"""The attributes of the cases that were read, in groups that are large enough to publish."""

from analysis.attributes import FEWEST_TO_PUBLISH, in_groups_of
from studyapp.models import Study
from studyapp.queries.design.case_sets import studied_cases


def grouped_attributes(study: Study) -> list[tuple[int, str, str]]:
    """Each case, attribute and value."""
    cases = studied_cases(study).values_list("id", "patient", "attributes")
    return in_groups_of(FEWEST_TO_PUBLISH, cases)
