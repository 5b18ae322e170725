"""What launch must not tell where screens hold structure sets."""

import pytest

from studyapp.queries.design.readiness import check_readiness
from tests import factories as f
from tests.structure_sets import draft_of_sets

pytestmark = pytest.mark.django_db


def test_a_coordinator_who_reads_is_not_told_how_to_recognise_a_source():
    study = draft_of_sets(without={("vendor", "heart")})
    f.make_member(study, "coordinator", study.readers.get().user)
    [warning] = [each.text for each in check_readiness(study).warnings if "recognise" in each.text]
    assert "vendor" not in warning
    assert "heart" not in warning
