"""Plant a marker in everything that is hidden, and search all that a reader's browser receives."""

import struct
import zlib
from contextlib import suppress
from datetime import timedelta

import nibabel as nib
import numpy as np
import pytest
from django.db.models import F
from playwright.sync_api import expect

from segmentation.io.read import read_image
from segmentation.volume import Volume
from studyapp import models as m
from studyapp import storage
from tests import factories as f
from tests.browser.reader import loaded, rate, rate_structure, ready, saved, start_reading

pytestmark = pytest.mark.browser

MARKER = "zqxj"
FIRST_ID = 7_654_321
METRIC, SEED, ORIGIN_MM = 0.918273, 192_837_465, 5647.25


def marked_image(folder):
    affine = np.eye(4)
    affine[:3, 3] = ORIGIN_MM
    image = nib.Nifti1Image(f.box().array.astype(np.int16), affine)
    for field in ("descrip", "aux_file", "intent_name", "db_name"):
        image.header[field] = MARKER
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", MARKER.encode()))
    nib.save(image, folder / f"{MARKER}.nii")
    return read_image(folder / f"{MARKER}.nii")


def marked_stimulus(study, image, number):
    """Rows have conspicuous ids too."""
    pk, name = FIRST_ID * 100 + 10 * number, f"{MARKER}-{number}"
    patient = study.patients.create(pk=pk, name=name, split="test")
    case = study.cases.create(
        pk=pk, name=name, patient=patient, attributes={MARKER: MARKER}, shape=[], affine=[]
    )
    key = storage.put_image(study.pk, image, image.grid)
    case.images.create(pk=pk, sequence=MARKER, key=key, digest=MARKER)
    mask = Volume(image.array > 0, image.affine)
    sides = []
    for side in range(2 if study.kind == "comparison" else 1):
        source = study.sources.create(
            pk=pk + side, name=f"{name}-{side}", kind="model", provenance={MARKER: MARKER}
        )
        segmentation = case.segmentations.create(
            pk=pk + side,
            source=source,
            structure=study.structures.get_or_create(name="tumour")[0],
            key=storage.put_mask(study.pk, mask),
            uncertainty_key=storage.put_uncertainty(study.pk, Volume(mask.array / 2, mask.affine)),
            digest=MARKER,
        )
        segmentation.metrics.create(name="dice", value=METRIC, note=MARKER)
        sides.append(segmentation)
    stimulus = study.stimuli.create(pk=pk, segmentation=sides[0], other=[*sides, None][1])
    study.case_sets.create(name=name, method=MARKER).stimuli.add(stimulus)
    return stimulus


def add_second_structure(reading):
    """The same sources' outlines of another structure follow on the reading's screen."""
    study, first = reading.reader.study, reading.stimulus
    structure = study.structures.get_or_create(name="whole organ")[0]
    sides = [
        side.case.segmentations.get_or_create(
            pk=side.pk + 5, source=side.source, structure=structure, key=side.key, digest=MARKER
        )[0]
        for side in filter(None, [first.segmentation, first.other])
    ]
    stimulus, _ = study.stimuli.get_or_create(
        pk=first.pk + 5, segmentation=sides[0], other=[*sides, None][1]
    )
    shared = {name: getattr(reading, name) for name in ("phase", "sitting", "repeat", "swapped")}
    f.make_reading(reading.reader, stimulus, pk=reading.pk + 50, index_on_screen=1, **shared)


def unpacked(body):
    """A pixel reply's parts, inflated, since compression would hide a marker."""
    while body:
        (length,) = struct.unpack_from("<I", body)
        part, body = body[4 : 4 + length], body[4 + length :]
        with suppress(zlib.error):
            part = zlib.decompress(part)
        yield part


@pytest.mark.parametrize("sets", [False, True])
@pytest.mark.parametrize("kind", ["rating", "comparison"])
def test_nothing_hidden_reaches_a_readers_browser(open_page, tmp_path, kind, sets):
    maps = kind == "rating" and not sets
    protocol = {"washout_hours": 1, "show_uncertainty": maps, "structure_sets": sets}
    study = f.make_study("Visible name", kind, **protocol)
    study.seed = SEED
    image = marked_image(tmp_path)
    stimuli = [marked_stimulus(study, image, number) for number in range(2)]
    colleague = f.make_reader(study, f.make_user(username=MARKER), name=MARKER, pseudonym=MARKER)
    theirs = f.make_reading(colleague, stimuli[1])
    f.make_rating(theirs, 1, comment=MARKER)
    reader = f.make_reader(study)
    screens = [{"phase": "practice"}, {}, {"sitting": 2, "repeat": True, "swapped": True}]
    for number, fields in enumerate(screens, 1):
        reading = f.make_reading(reader, stimuli[number > 1], pk=FIRST_ID * 100 + number, **fields)
        if sets:
            add_second_structure(reading)

    def rate_screen(key, place=None):
        rate(page, key, place)
        if sets:
            rate_structure(page, key, "whole organ")

    page, received, data = open_page(reader.user), [], []

    def record(route):
        reply = route.fetch()
        binary = reply.headers.get("content-type") == "application/octet-stream"
        parts = list(unpacked(reply.body())) if binary else [reply.body()]
        received.extend([route.request.url.encode(), str(reply.headers_array).encode(), *parts])
        if "/api/" in route.request.url:
            data.extend(parts)
        route.fulfill(response=reply)

    page.route("**/*", record)
    start_reading(page, reader)
    rate_screen(1)
    page.get_by_role("button", name="Start the sitting").click()
    rate_screen(2, "Sitting 1")
    expect(page.locator("#interval")).to_contain_text("opens on")
    reader.readings.update(answered_at=F("answered_at") - timedelta(hours=1))
    page.reload()
    ready(page, "Sitting 2")
    loaded(page)
    data.append(page.locator("#state").text_content().encode())
    # Errors, and the pages that a curious reader might try.
    base, pk = f"/studies/{study.pk}/", stimuli[1].pk
    for url in [
        "/",
        base,
        f"{base}cases/",
        f"{base}report/",
        f"/api{base}",
        f"/api{base}cases/",
        f"/api/readings/{reading.token}/slices/?at=99",
    ]:
        page.evaluate("async (url) => (await fetch(url)).status", url)
    for url in [f"{base}review/{pk}/opening/", f"{base}preview/{pk}/opening/"]:
        assert page.request.get(url).status == 403
    rate_screen(3)
    saved(page)
    expect(page.locator("#interval")).to_contain_text("You have finished")
    kept = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    received += [kept.encode(), str(page.context.cookies()).encode(), page.content().encode()]
    page.unroute_all(behavior="wait")

    everything = b"\n".join(received).lower()
    assert b"visible name" in everything
    assert b'"structure":"tumour"' in everything
    keys = [
        *m.Image.objects.values_list("key", flat=True),
        *m.Segmentation.objects.values_list("key", flat=True),
        *m.Segmentation.objects.values_list("uncertainty_key", flat=True),
    ]
    hidden = [MARKER, FIRST_ID, METRIC, SEED, ORIGIN_MM, theirs.token]
    for secret in [*hidden, *(key.rsplit("/", 1)[1] for key in keys if key)]:
        assert str(secret).encode() not in everything, secret
    for word in [b"repeat", b"swapped", b"source", b"patient", b"model"]:
        assert word not in b"\n".join(data).lower(), word
