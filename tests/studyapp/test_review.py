import json

import pytest
from django.urls import reverse
from django.utils import timezone

from studyapp import storage
from studyapp.queries.reading.review import opinions_on, screen_of
from studyapp.services.reading.submissions import Mark, SubmissionInput, submit
from tests import factories as f

pytestmark = pytest.mark.django_db


def test_the_review_shows_latest_answers_by_pseudonym_and_the_source_only_after_unblinding(client):
    study = f.make_study()
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study, "MRN-1"), "secret-net"))
    reading = f.make_reading(f.make_reader(study, name="Real Name"), stimulus)
    f.make_rating(reading, 1, comment="a slip")
    f.make_rating(reading, 4, comment="<b>fine</b>")
    client.force_login(f.make_member(study, "analyst"))
    url = reverse("review", args=[study.pk, stimulus.pk])

    page = client.get(url).text
    assert "4 · No changes" in page
    assert "&lt;b&gt;fine" in page
    assert not [word for word in ("a slip", "Real Name", "MRN-1", "secret-net") if word in page]
    study.unblinded_at = timezone.now()
    study.save()
    assert "secret-net" in client.get(url).text


@pytest.mark.parametrize("page", ["review/{}/", "review/{}/opening/", "preview/{}/opening/"])
def test_a_coordinator_who_still_has_readings_sees_no_case(client, page):
    study = f.make_study()
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study)))
    coordinator = f.make_member(study, "coordinator")
    client.force_login(coordinator)
    f.make_reading(f.make_reader(study), stimulus)
    url = f"/studies/{study.pk}/{page.format(stimulus.pk)}"
    assert client.get(url).status_code == 200
    f.make_reading(f.make_reader(study, coordinator), stimulus)
    assert client.get(url).status_code == 403


def test_a_swapped_comparison_is_turned_back_to_the_sides_of_the_review():
    study = f.make_study(kind="comparison")
    study.unblinded_at = timezone.now()
    case = f.make_case(study)
    stimulus = f.make_stimulus(f.make_segmentation(case, "a"), f.make_segmentation(case, "b"))
    for swapped in (False, True):
        reading = f.make_reading(f.make_reader(study), stimulus, swapped=swapped)
        verdict = SubmissionInput(key="k", rating=-1, marks=[Mark([1, 2, 3], side=0)])
        submit(reading.token, verdict, by=reading.reader.user)
    found = [(each.rating, each.marks[0]["side"]) for each in opinions_on(study, stimulus)]
    assert found == [("Left", 0), ("Right", 1)]


def test_before_unblinding_a_comparisons_sides_stand_for_no_source():
    study = f.make_study(kind="comparison")
    reader, sources_on_the_left = f.make_reader(study), set()
    for _ in range(24):
        case = f.make_case(study)
        a, b = f.make_segmentation(case, "a"), f.make_segmentation(case, "b")
        stimulus = f.make_stimulus(a, b)
        prefers_a = SubmissionInput(key="k", rating=-1, marks=[Mark([1, 2, 3], side=0)])
        submit(f.make_reading(reader, stimulus).token, prefers_a, by=reader.user)
        left = case.segmentations.get(key=screen_of(study, stimulus).structures[0].masks[0][0])
        [opinion] = opinions_on(study, stimulus)
        found = (opinion.rating, opinion.marks[0]["side"])
        assert found == (("Left", 0) if left == a else ("Right", 1))
        sources_on_the_left.add(left.source.name)
    assert sources_on_the_left == {"a", "b"}


def test_with_several_sources_the_reference_and_the_map_wait_for_unblinding(client):
    study = f.make_study()
    case = f.make_case(study)
    model, reference = f.make_segmentation(case), f.make_segmentation(case, "reference")
    model.uncertainty_key = storage.put_uncertainty(study.pk, f.box())
    model.save()
    study.reference, study.state = reference.source, "running"
    study.save()
    client.force_login(f.make_member(study, "analyst"))
    url = reverse("review", args=[study.pk, f.make_stimulus(model).pk])

    def shown():
        opening, page = client.get(f"{url}opening/").content, client.get(url).text
        [side] = json.loads(opening[4 : 4 + int.from_bytes(opening[:4], "little")])["sides"]
        sent = {len(side["outlines"]) == 2, side["map"] is not None}
        return sent | {"swatch reference" in page, "swatch map" in page}

    assert shown() == {True}
    f.make_stimulus(reference)
    assert shown() == {False}
    study.unblinded_at = timezone.now()
    study.save()
    assert shown() == {True}


def test_an_analyst_who_is_to_read_sees_no_case_before_launch(client):
    study = f.make_study()
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study)))
    client.force_login(f.make_reader(study, f.make_member(study, "analyst")).user)
    assert client.get(f"/studies/{study.pk}/review/{stimulus.pk}/opening/").status_code == 403
