"""Headless Chromium, driven by Playwright."""

import contextlib
import shutil

import pytest
from django.db import connections
from playwright.sync_api import sync_playwright


@contextlib.contextmanager
def open_page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        raise RuntimeError("Chromium is not on PATH. Run scripts/test, which installs it.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page()
        page.set_default_timeout(60_000)
        yield page
        browser.close()


@pytest.fixture
def page(request, monkeypatch):
    # Django keeps separate connections for a thread with an event loop, so the database is set up before Playwright's.
    if "live_server" in request.fixturenames:
        request.getfixturevalue("transactional_db")
    # Playwright parks that loop in this thread, and the ORM would take it for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    with open_page() as opened:
        yield opened
        connections.close_all()
