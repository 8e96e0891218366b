"""Fixtures that several test modules share."""

import os
import shutil

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
NO_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def small_forest(monkeypatch):
    """Growing the baseline's full forest would take most of the time of a test of `evaluate`."""
    monkeypatch.setattr("mmlit._evaluation.baselines.N_TREES", 25)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium under Playwright: the one named by $CHROMIUM, or else the first on the PATH."""
    executable = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if executable is None:
        pytest.skip("needs Chromium: put it on the PATH, or set CHROMIUM to its executable")
    sync_api = pytest.importorskip("playwright.sync_api", reason="needs Playwright to drive the browser")
    with sync_api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=NO_TRAFFIC)
        yield chromium
        chromium.close()
