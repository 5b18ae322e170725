"""Driving the reading screen, and reading its pixels back."""

import base64
import io
from urllib.parse import urljoin

import numpy as np
from django.conf import settings
from django.test import Client
from PIL import Image
from playwright.sync_api import expect

from studyapp.models import Answer
from studyapp.services.running.invitations import invite
from tests import factories as f

OUTLINE = (255, 176, 0)
SUBMISSIONS = "**/submissions/"


def reader_with_cases(count=3, study=None, **protocol):
    study = study or f.make_study(**protocol)
    reader = f.make_reader(study)
    for _ in range(count):
        f.make_reading(reader, f.make_stimulus(f.make_segmentation(f.make_case(study))))
    return reader


def by_link(reader):
    """Make the reader one who has no password, and return the path of a new link."""
    reader.by_link = True
    reader.save()
    if reader.user.has_usable_password():
        reader.user.set_unusable_password()
        reader.user.save()
    return invite(reader.study, [reader], by=None)[0].path


def start_reading(page, reader):
    page.goto(f"/studies/{reader.study_id}/read/")
    if not reader.readings.filter(revision__gt=0).exists():
        page.get_by_role("button", name="Start", exact=True).click()
    ready(page)
    return page


def ready(page, place=None):
    if place:
        expect(page.locator("#place")).to_contain_text(place)
    page.wait_for_selector("#answers[data-ready=true]")


def rate(page, key, place=None):
    ready(page, place)
    page.keyboard.press(str(key))


def on_structure(page, name, place=None):
    if place:
        expect(page.locator("#place")).to_contain_text(place)
    expect(page.locator(".choose[aria-current=true] .name")).to_have_text(name)
    ready(page)


def rate_structure(page, key, name, place=None):
    on_structure(page, name, place)
    page.keyboard.press(str(key))


def saved(page):
    expect(page.locator("#save-state")).to_have_text("All ratings saved")


def unsaved(page):
    expect(page.locator("#save-state")).to_contain_text("Not saved yet")


def refocus(page):
    """As when the reader comes back to the tab."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def ratings(reader):
    """Every stored revision's rating, in the reader's order."""
    answers = Answer.objects.filter(submission__reading__reader=reader, question__position=0)
    ordered = answers.order_by("submission__reading__position", "submission__revision")
    return list(ordered.values_list("option__value", flat=True))


def loaded(page):
    expect(page.locator(".remark", has_text="Loading")).to_have_count(0)


def pictures(page, selector=".picture"):
    """Each visible panel's canvas after the next frame, as rows of RGB."""
    page.evaluate("new Promise(requestAnimationFrame)")  # A frame may show or hide panels.
    urls = page.locator(f"{selector}:visible").evaluate_all(
        """async (canvases) => {
            await new Promise(requestAnimationFrame);
            return canvases.map((canvas) => canvas.toDataURL());
        }"""
    )
    return [rgb(url) for url in urls]


def rgb(data_url):
    file = io.BytesIO(base64.b64decode(data_url.split(",")[1]))
    return np.asarray(Image.open(file).convert("RGB")).astype(int)


def coloured(picture, colour=OUTLINE):
    return (picture == colour).all(axis=2)


def extent(where):
    """Left, right, top and bottom of the true pixels, as pixel edges."""
    rows, columns = np.nonzero(where)
    return np.array([columns.min(), columns.max() + 1, rows.min(), rows.max() + 1])


def add_questions(study):
    for position, (kind, prompt, labels) in enumerate(
        [
            ("origin", "Who drew it?", ["A person", "A model"]),
            ("tags", "What is wrong?", ["Too large", "Too small"]),
            ("text", "What would you change?", []),
        ],
        start=1,
    ):
        required = kind == "origin"
        question = study.questions.create(
            position=position, kind=kind, prompt=prompt, required=required
        )
        for value, label in enumerate(labels):
            question.options.create(value=value, label=label)


def sign_in(page, user):
    client = Client()
    client.force_login(user)
    name = settings.SESSION_COOKIE_NAME
    cookie = {"name": name, "value": client.cookies[name].value}
    page.context.add_cookies([{**cookie, "url": urljoin(page.url, "/")}])
