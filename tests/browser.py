"""A real Chromium, driven by Playwright. `make test` installs Debian's."""

import os
import shutil

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    """One for each module: while Playwright runs, its event loop keeps any other from starting in this thread."""
    from playwright.sync_api import sync_playwright

    program = os.environ.get("FIELDCAST_TEST_BROWSER") or next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        pytest.fail("No browser: install Chromium (apt-get install chromium), or name one in FIELDCAST_TEST_BROWSER.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A new page. An uncaught exception in it fails the test."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
