"""What the reader's endpoints may reveal. tests/browser/test_blinding.py watches a real browser."""

import json
import struct
import tracemalloc
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from segmentation.volume import Volume
from studyapp import storage
from tests import factories as f

pytestmark = pytest.mark.django_db


def opening(client, reading):
    client.force_login(reading.reader.user)
    return client.get(f"/api/readings/{reading.token}/opening/")


def facts(reply):
    (length,) = struct.unpack_from("<I", reply.content)
    return json.loads(reply.content[4 : 4 + length])


def shown(client, segmentation, other=None, **fields):
    reader = f.make_reader(segmentation.case.study)
    return opening(client, f.make_reading(reader, f.make_stimulus(segmentation, other), **fields))


def with_map(segmentation):
    uncertainty = Volume(f.box().array * np.float32(0.5), np.eye(4))
    segmentation.uncertainty_key = storage.put_uncertainty(segmentation.case.study_id, uncertainty)
    segmentation.save()
    return segmentation


def test_a_repeat_looks_like_any_other_case_and_is_never_cached(client):
    study = f.make_study(washout_hours=1)
    reader = f.make_reader(study)
    a, b = (f.make_stimulus(f.make_segmentation(f.make_case(study))) for _ in range(2))
    first = f.make_reading(reader, a)
    f.make_rating(first, 2, at=timezone.now() - timedelta(hours=2), comment="my first look")
    fresh = f.make_reading(reader, b, sitting=2)
    repeat = f.make_reading(reader, a, sitting=2, repeat=True)

    headers = [dict(opening(client, each).headers) for each in (fresh, repeat)]
    for each in headers:
        del each["Content-Length"], each["Expires"]
    assert headers[0] == headers[1]
    assert "no-store" in headers[0]["Cache-Control"]
    assert not {"ETag", "Last-Modified"} & headers[0].keys()
    alike = {"structure": 0, "revision": 0, "answer": None, "feedback": None}
    alike |= dict.fromkeys(["from_scratch", "correction_due", "corrected"], False)
    assert client.get(f"/api/studies/{study.pk}/sitting/").json()["readings"] == [
        {"token": fresh.token, "screen": fresh.token, "number": 1, **alike},
        {"token": repeat.token, "screen": repeat.token, "number": 2, **alike},
    ]
    assert opening(client, first).status_code == 404


def test_neither_the_source_nor_a_hidden_segmentation_changes_a_byte(client):
    case = f.make_case(f.make_study())
    alone = shown(client, with_map(f.make_segmentation(case, "model"))).content
    case.study.reference = f.make_segmentation(case, "reference", mask=f.box(0, 3)).source
    assert shown(client, f.make_segmentation(case, "person")).content == alone


def test_the_patients_position_in_the_scanner_is_not_sent(client):
    study, mask = f.make_study(), f.box()
    moved = mask.affine.copy()
    moved[:3, 3] = [123.4, -56.7, 890.1]
    replies = []
    for affine in (mask.affine, moved):
        case = f.make_case(study, image=Volume(mask.array.astype(np.uint8), affine))
        replies.append(shown(client, f.make_segmentation(case, mask=Volume(mask.array, affine))))
    assert replies[0].content == replies[1].content


def test_swapping_a_comparison_changes_only_the_order_of_its_outlines(client):
    case = f.make_case(f.make_study(kind="comparison"))
    pair = f.make_segmentation(case, "a"), f.make_segmentation(case, "b", mask=f.box(0, 5))
    straight, swapped = (facts(shown(client, *pair, swapped=each)) for each in (False, True))
    assert [outline["box"][2] for outline in straight["outlines"]] == [[6, 14], [0, 5]]
    assert swapped == {**straight, "outlines": straight["outlines"][::-1]}


def test_a_map_is_sent_only_if_the_protocol_shows_it_and_both_sides_have_one(client):
    case = f.make_case(f.make_study(show_uncertainty=True))
    model, person = with_map(f.make_segmentation(case, "a")), f.make_segmentation(case, "b")
    assert [side["map"] for side in facts(shown(client, model))["sides"]] == [1]
    assert [side["map"] for side in facts(shown(client, model, person))["sides"]] == [None, None]


def test_another_readers_token_is_answered_like_an_unknown_one(client):
    study = f.make_study()
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study)))
    theirs = f.make_reading(f.make_reader(study), stimulus)
    client.force_login(f.make_reader(study).user)
    known, unknown = (client.get(f"/api/readings/{each}/opening/") for each in (theirs.token, "0"))
    assert (known.status_code, known.content) == (404, unknown.content)


@pytest.mark.parametrize("query", ["", "at=16", "at=-1", "at=x", "&".join(["at=1"] * 33)])
def test_slices_outside_the_stack_or_too_many_are_refused(client, query):
    study = f.make_study()
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study)))
    reading = f.make_reading(f.make_reader(study), stimulus)
    client.force_login(reading.reader.user)
    assert client.get(f"/api/readings/{reading.token}/slices/?{query}").status_code == 400


def test_a_request_holds_only_the_slices_that_it_serves(client):
    study = f.make_study()
    noise = np.random.default_rng(0).integers(0, 4000, (128, 128, 900), np.int16)
    case = f.make_case(study, image=Volume(noise, np.eye(4)))
    stimulus = f.make_stimulus(f.make_segmentation(case, mask=f.box(shape=noise.shape)))
    reading = f.make_reading(f.make_reader(study), stimulus)
    opening(client, reading)
    tracemalloc.start()
    first = client.get(f"/api/readings/{reading.token}/opening/")
    more = client.get(f"/api/readings/{reading.token}/slices/?at=0&at=299")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (first.status_code, more.status_code) == (200, 200)
    assert peak < noise.nbytes / 10
