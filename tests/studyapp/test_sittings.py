from datetime import timedelta

import pytest
from django.utils import timezone

from studyapp.queries.reading import blinded, blinded_sitting, sittings
from tests import factories as f

pytestmark = pytest.mark.django_db


def hours_ago(hours):
    return timezone.now() - timedelta(hours=hours)


@pytest.fixture
def readings(client):
    """Practice, two cases, and then a sitting with a new case and a repeat of the first."""
    study = f.make_study(washout_hours=48)
    reader = f.make_reader(study)
    client.force_login(reader.user)
    a, b, c, d = (f.make_stimulus(f.make_segmentation(f.make_case(study))) for _ in range(4))
    return [
        f.make_reading(reader, a, phase="practice"),
        f.make_reading(reader, b),
        f.make_reading(reader, c),
        f.make_reading(reader, d, sitting=2),
        f.make_reading(reader, b, sitting=2, repeat=True),
    ]


def state(client, readings):
    return client.get(f"/api/studies/{readings[0].reader.study_id}/sitting/").json()


def visible(client, readings):
    replies = (client.get(f"/api/readings/{each.token}/opening/") for each in readings)
    return [at for at, reply in enumerate(replies) if reply.status_code == 200]


def test_practice_comes_first_and_alone(client, readings):
    now = state(client, readings)
    assert (now["practice"], now["total"], now["started"]) == (True, 1, False)
    assert visible(client, readings) == [0]


def test_a_reader_resumes_where_they_stopped(client, readings):
    f.make_rating(readings[0], 2, at=hours_ago(6), active_seconds=10)
    f.make_rating(readings[1], 4, at=hours_ago(5), active_seconds=30)
    now = state(client, readings)
    assert (now["sitting"], now["sittings"], now["total"], now["left"]) == (1, 2, 2, 1)
    assert [each["token"] for each in now["readings"]] == [readings[1].token, readings[2].token]
    assert (now["readings"][0]["answer"]["rating"], now["typical_seconds"]) == (4, 20)
    assert visible(client, readings) == [1, 2]


def test_repeats_wait_for_the_washout(client, readings):
    first_read = hours_ago(47)
    for reading in readings[:3]:
        f.make_rating(reading, 3, at=first_read)
    now = state(client, readings)
    assert (now["status"], now["readings"]) == ("waiting", [])
    assert now["opens_at"][:19] == (first_read + timedelta(hours=48)).isoformat()[:19]
    assert visible(client, readings) == []
    body = {"key": "k", "revision": 0, "rating": 1}
    url = f"/api/readings/{readings[4].token}/submissions/"
    assert client.post(url, body, "application/json").status_code == 400


def test_the_washout_counts_from_the_repeated_case_and_closes_the_earlier_sitting(client, readings):
    for reading, hours in zip(readings, [50, 49, 1], strict=False):
        f.make_rating(reading, 3, at=hours_ago(hours))
    assert visible(client, readings) == [3, 4]


def test_a_correction_restarts_the_washout(client, readings):
    for reading in readings[:3]:
        f.make_rating(reading, 3, at=hours_ago(49))
    f.make_rating(readings[1], 2, at=hours_ago(2))
    assert state(client, readings)["status"] == "waiting"


def test_a_cancelled_repeat_holds_nothing_up(client, readings):
    for reading in readings[:3]:
        f.make_rating(reading, 3, at=hours_ago(1))
    readings[4].cancelled = True
    readings[4].save()
    assert visible(client, readings) == [3]
    f.make_rating(readings[3], 3)
    assert state(client, readings)["status"] == "finished"


def test_all_readers_sittings_take_two_queries(readings, django_assert_num_queries):
    study = readings[0].reader.study
    for reading in readings[:3]:
        f.make_rating(reading, 3)
    other = f.make_reading(f.make_reader(study), readings[0].stimulus).reader
    with django_assert_num_queries(2):
        found = sittings.current_sittings(study)
    assert {pk: (each.number, each.open) for pk, each in found.items()} == {
        readings[0].reader_id: (2, False),
        other.pk: (1, True),
    }


def test_a_long_sitting_is_told_a_part_at_a_time(client, readings, monkeypatch):
    monkeypatch.setattr(blinded_sitting, "AHEAD", 1)
    monkeypatch.setattr(blinded_sitting, "FEWEST_SCREENS", 1)
    f.make_rating(readings[0], 3)
    now = state(client, readings)
    assert (now["left"], [each["number"] for each in now["readings"]]) == (2, [1])


def test_unsent_answers_are_still_collected_under_another_secret_key(readings, settings):
    reader = readings[0].reader
    owner = blinded.state_of(reader)["owner"]
    settings.SECRET_KEY = "that of a site restored from a backup"
    assert blinded.state_of(reader)["owner"] == owner
    assert blinded.state_of(f.make_reader(reader.study))["owner"] != owner


def test_a_pause_hides_every_case_but_stores_an_answer(client, readings):
    study = readings[0].reader.study
    study.paused_at = timezone.now()
    study.save()
    now = state(client, readings)
    assert (now["status"], now["reason"], now["readings"]) == ("closed", "paused", [])
    assert visible(client, readings) == []
    body = {"key": "k", "revision": 0, "rating": 1}
    url = f"/api/readings/{readings[0].token}/submissions/"
    assert client.post(url, body, "application/json").status_code == 201


def test_an_ended_sitting_is_told_only_to_those_who_may_still_correct_it(client, readings):
    reader = readings[0].reader
    for reading in readings[:3]:
        f.make_rating(reading, 3)
    told = state(client, readings)["previous"]["readings"]
    assert [each["token"] for each in told] == [readings[1].token, readings[2].token]
    f.make_member(reader.study, "analyst", reader.user)
    assert state(client, readings)["previous"] is None
