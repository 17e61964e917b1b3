import shutil
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.playground import Playground
from tests.support.tiny import reference_count

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
]
# Each window would load two hidden pages for its address bar and a spare process: most of a test's work.
# The flag replaces Playwright's own, so it repeats PaintHolding, which can swallow a page's first input.
LEAN = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,PaintHolding"


@pytest.fixture(scope="module")
def browser():
    """By module, since Playwright's event loop would be in the way of other folders' tests."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("the playground's tests need chromium on PATH")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=[*QUIET, LEAN]) as made,
    ):
        yield made


@pytest.fixture
def visit(browser):
    """Opens the page at a URL. The test fails on any console error or request to another origin."""
    opened = []

    def open_page(url, **options):
        opened.append(Playground(browser.new_context(**options), url))
        return opened[-1]

    yield open_page
    for playground in opened:
        playground.page.context.close()
    assert [fault for playground in opened for fault in playground.faults()] == []


@pytest.fixture
def playground(visit, server):
    return visit(server.url).sign_in()


@pytest.fixture
def reference(tiny_dir):
    """A text's count on the model Tiny, by the tokenizers library alone."""
    return partial(reference_count, folder=tiny_dir / "test/tiny")
