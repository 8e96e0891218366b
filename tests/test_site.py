"""The built site: links resolve, maths renders, nothing is fetched from outside, and a phone can show it."""

import json
import re
import threading
from functools import cache, partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[1]
NBS, SITE = ROOT / "nbs", ROOT / "_docs"
NOTEBOOKS = sorted(
    path.relative_to(NBS) for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts
)
PAGES = sorted(
    {path.with_suffix(".html").as_posix() for path in NOTEBOOKS}
    | {f"api/{path.name}" for path in SITE.glob("api/*.html")}
)
# Markup that reaches the reader's eyes: TeX, a fenced div, or a reference that Quarto could not resolve.
LEFT_OVER = re.compile(r"\$\$|\$[^\s$]*[\\_^][^$]*\$|\\[a-zA-Z]{3,}\b|:::|\?@\w+|\{#[\w-]+\}")
PROSE = """() => {
    const main = document.querySelector("main").cloneNode(true);
    main.querySelectorAll("pre, code, script, style, .katex").forEach(element => element.remove());
    return main.textContent;
}"""
# KaTeX shows a formula that it cannot parse, and a command that it does not know, in red.
BROKEN_MATHS = """() => [...document.querySelectorAll("span.math")]
    .filter(span => !span.querySelector(".katex") || span.querySelector('[style*="204, 0, 0"], .katex-error'))
    .map(span => span.textContent)"""


class Targets(HTMLParser):
    """The ids in a page, and the addresses that it refers to."""

    def __init__(self, path):
        super().__init__()
        self.ids, self.addresses = set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name == "id":
                self.ids.add(value)
            elif name in ("href", "src") and value:
                self.addresses.add(value)


targets = cache(Targets)


def resolves(page, address):
    url = urlsplit(address)
    if url.scheme or url.netloc:
        return True
    # An address from the server's root would break under a prefix, as on GitHub Pages.
    path = (page.parent / unquote(url.path)).resolve() if url.path else page
    path = path / "index.html" if path.is_dir() else path
    if not (path.is_file() and path.is_relative_to(SITE.resolve())):
        return False
    return not url.fragment or unquote(url.fragment) in targets(path).ids


@pytest.fixture(scope="module")
def server():
    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=ROOT)) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}/{SITE.name}/"
        httpd.shutdown()


@pytest.fixture
def tab(browser, server):
    """A phone-sized tab that blocks outside requests, and notes them and any error in `tab.faults`."""
    tab = browser.new_page(viewport={"width": 390, "height": 800})
    tab.faults = []
    tab.route(lambda url: not url.startswith(server), lambda route: route.abort())
    tab.on("request", lambda request: request.url.startswith(server) or tab.faults.append(request.url))
    tab.on("response", lambda response: response.status < 400 or tab.faults.append(response.url))
    tab.on("pageerror", lambda error: tab.faults.append(str(error)))
    yield tab
    tab.close()


@pytest.mark.parametrize("page", PAGES)
def test_internal_links_resolve(page):
    assert [link for link in sorted(targets(SITE / page).addresses) if not resolves(SITE / page, link)] == []


@pytest.mark.parametrize("page", PAGES)
def test_page_renders_offline_and_fits_a_phone(page, tab, server):
    tab.goto(server + page)
    assert tab.faults == []
    assert tab.evaluate(BROKEN_MATHS) == []
    assert LEFT_OVER.findall(tab.evaluate(PROSE)) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]


def test_every_page_is_in_the_sidebar():
    listed = {address.removeprefix("./") for address in targets(SITE / "index.html").addresses}
    sidebar = (ROOT / "_quarto.yml").read_text().partition("sidebar:")[2]
    assert [page for page in PAGES if page not in listed or page.removesuffix("html") not in sidebar] == []


def test_every_page_offers_its_own_notebook():
    for notebook in NOTEBOOKS:
        links = targets(SITE / notebook.with_suffix(".html")).addresses
        assert any(link.endswith(f"notebooks/{notebook.as_posix()}?download") for link in links), notebook
        assert json.loads((SITE / "notebooks" / notebook).read_bytes()) == json.loads(
            (NBS / notebook).read_bytes()
        )


def test_each_explorer_responds_without_a_kernel(tab, server):
    tab.goto(server + "tutorials/explorers.html")
    explorers = tab.locator(".mmlit-static").all()
    assert len(explorers) == 4
    for explorer in explorers:
        views = set()
        for key in ("Home", "End"):
            explorer.locator("input").last.press(key)
            views.add(tuple(image.get_attribute("src") for image in explorer.locator("img:visible").all()))
        assert len(views) == 2
    assert tab.faults == []


def test_search_finds_an_estimator(tab, server):
    tab.goto(server + "api/index.html")
    tab.click("#quarto-search button")
    tab.keyboard.type("GreedyMappingSVC")
    tab.wait_for_selector(".aa-Item a[href*='api/estimators.html']")
    assert tab.faults == []
