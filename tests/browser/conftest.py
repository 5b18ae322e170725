import os
import shutil

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests.browser.programs import need

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

# Long enough for a busy machine. Only a test that fails waits for it.
expect.set_options(timeout=30_000)


def chromium_path():
    names = [os.environ.get("SEGPANEL_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="module")
def browser(django_db_setup):
    path = need(chromium_path(), "browser tests need Chromium on PATH, or in SEGPANEL_CHROMIUM")
    # Playwright runs an event loop in this thread, which Django takes for asynchronous code.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser, live_server, transactional_db):
    """Open a page on a computer of its own, signed in as the user if one is given.

    A script error or a blocked resource on any such page fails the test.
    """
    contexts, faults = [], []

    def open_page(user=None, **options):
        options = {"viewport": {"width": 1366, "height": 768}, **options}
        context = browser.new_context(base_url=live_server.url, **options)
        contexts.append(context)
        if user is not None:
            client = Client()
            client.force_login(user)
            name = settings.SESSION_COOKIE_NAME
            cookie = {"name": name, "value": client.cookies[name].value, "url": live_server.url}
            context.add_cookies([cookie])
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on(
            "console",
            lambda line: faults.append(line.text) if "Content Security" in line.text else None,
        )
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
