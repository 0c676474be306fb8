"""A real Chromium, the size of a phone."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.sandbox import need

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def phone_page(sandbox, **options):
    """Leaving it fails if a script threw, or broke the page's CSP."""
    need("chromium")
    expect.set_options(timeout=30_000)
    errors = []
    with sync_playwright() as playwright:
        env = sandbox.env | {"PATH": os.environ["PATH"], "HOME": str(sandbox.root / "tmp")}
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS, env=env)
        size = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
        page = browser.new_context(**size | options).new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
        browser.close()
    assert errors == []


def pair(sandbox, page):
    page.goto(sandbox.json("notifyd", "web")["pairing_url"])
    expect(page.get_by_text("Live")).to_be_visible()
