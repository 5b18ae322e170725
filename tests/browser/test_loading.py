"""How slices reach the browser, and how many it holds."""

import json
import struct
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from segmentation.volume import Volume
from tests import factories as f
from tests.browser.reader import loaded, rate, reader_with_cases, ready, start_reading

pytestmark = pytest.mark.browser

SLICES = "**/slices/*"
# What a slice of a planning CT takes to download.
CT_SLICE_BYTES = 164_000


def reader_of_deep_stacks(count):
    reader = reader_with_cases(0, planes=["axial", "coronal"])
    mask = np.zeros((8, 8, 250), bool)
    mask[2:6, 2:6, 124:127] = True
    for _ in range(count):
        case = f.make_case(reader.study, image=Volume(mask.astype(np.int16), np.eye(4)))
        segmentation = f.make_segmentation(case, mask=Volume(mask, np.eye(4)))
        f.make_reading(reader, f.make_stimulus(segmentation))
    return reader


def claim_slice_bytes(page, size):
    """The page plans its downloads as if the small stacks were this large."""

    def rewrite(route):
        body = route.fetch().body()
        (length,) = struct.unpack_from("<I", body)
        facts = json.dumps({**json.loads(body[4 : 4 + length]), "slice_bytes": size}).encode()
        route.fulfill(body=struct.pack("<I", len(facts)) + facts + body[4 + length :])

    page.route("**/opening/", rewrite)


def indices(request):
    return [int(at) for at in parse_qs(urlsplit(request.url).query)["at"]]


def test_a_planning_ct_comes_in_few_requests_with_each_slice_once(open_page):
    reader = reader_of_deep_stacks(1)
    page, batches = open_page(reader.user), []
    claim_slice_bytes(page, CT_SLICE_BYTES)
    page.on("request", lambda each: "/slices/" in each.url and batches.append(indices(each)))
    loaded(start_reading(page, reader))
    assert len(batches) <= 20
    assert batches[0][:4] == [126, 124, 127, 123]
    assert sorted(at for batch in batches for at in batch) == [*range(125), *range(126, 250)]


def test_a_jump_to_a_far_slice_does_not_wait_for_a_batch(open_page):
    reader = reader_of_deep_stacks(1)
    page = open_page(reader.user)
    page.route(SLICES, lambda route: 126 in indices(route.request) or route.continue_())
    start_reading(page, reader)
    page.locator("[data-plane=axial] .slice-bar").click(position={"x": 5, "y": 1})
    expect(page.locator("[data-plane=axial] .title")).to_have_text("axial 250/250")
    expect(page.locator("[data-plane=axial] .remark")).to_be_empty()
    expect(page.locator("[data-plane=coronal] .remark")).to_contain_text("Loading")


@pytest.mark.parametrize("fault", ["cut short", "a proxy's page"])
def test_a_broken_batch_is_asked_for_again(open_page, fault):
    reader = reader_of_deep_stacks(1)
    page = open_page(reader.user)

    def spoil(route):
        if fault == "cut short":
            route.fulfill(body=route.fetch().body()[:-3])
        else:
            route.fulfill(body="<h1>Hospital Wi-Fi</h1>", content_type="text/html")

    page.route(SLICES, spoil, times=1)
    start_reading(page, reader)
    expect(page.locator(".remark")).to_have_text(["", ""])


def test_no_more_cases_are_held_than_fit_in_300_mb(open_page):
    reader = reader_of_deep_stacks(4)
    tokens = list(reader.readings.order_by("position").values_list("token", flat=True))
    page, asked = open_page(reader.user), set()
    claim_slice_bytes(page, 120e6 / 250)
    page.on("request", lambda each: "/slices/" in each.url and asked.add(each.url.split("/")[5]))
    with page.expect_response(f"**/{tokens[2]}/opening/"):
        start_reading(page, reader)
    page.wait_for_timeout(500)
    assert asked == set(tokens[:2])
    rate(page, 3)
    rate(page, 3, "Case 2")
    ready(page, "Case 3")
    loaded(page)
