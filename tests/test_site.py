"""The built site: links resolve, maths renders, nothing is fetched from outside, and a phone can show it."""

import inspect
import json
import re
import threading
from functools import cache, partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import mmlit
from mmlit import datasets, explore, plot, solvers
from mmlit._evaluation.result import Evaluation

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[1]
NBS, SITE = ROOT / "nbs", ROOT / "_docs"
NOTEBOOKS = {  # nbdev drops the number from a notebook's name
    path.relative_to(NBS).with_name(re.sub(r"^\d+[a-z]?_", "", path.stem) + ".html").as_posix(): path
    for path in sorted(NBS.rglob("[!_]*.ipynb"))
    if ".ipynb_checkpoints" not in path.parts
}
PUBLIC = {
    name: getattr(module, name)
    for module in (mmlit, plot, explore, datasets, solvers)
    for name in module.__all__
} | {"Evaluation": Evaluation}
CLASSES = [name for name, value in PUBLIC.items() if inspect.isclass(value)]
PAGES = sorted({*NOTEBOOKS, *(path.relative_to(SITE).as_posix() for path in SITE.glob("api/*/*.html"))})
PHONE = {"width": 390, "height": 800}
LAPTOP = {"width": 1280, "height": 720}
# The entry of the top bar that a page belongs to: that of the first pattern to match.
SECTIONS = {
    r"index": None,
    r"tutorials/.*explore|source/explore/": "Explorers",
    r"tutorials/|limits": "Get started",
    r"\d_": "Methods",
    r"benchmarks/|experiments/": "Results",
    r"api/": "API",
    r"source/|contributing": "Source",
}
QUARTO_MARKUP = re.compile(r"^#\||^:::|\{#[\w-]+\}|@(?:eq|fig|tbl|sec)-|#without-a-kernel", re.MULTILINE)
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

# Scroll each table that is too wide to its end, and return those that show no hint, or lose or cover a row name.
BAD_TABLES = """async () => {
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    return [...document.querySelectorAll("main table")].filter(table => {
        if (table.scrollWidth <= table.clientWidth + 1) return false;
        table.scrollLeft = table.scrollWidth;
        const box = table.getBoundingClientRect();
        const hinted = table.previousElementSibling.innerText.includes("more columns")
            && table.previousElementSibling.offsetHeight;
        let edge = box.left;
        for (const cell of table.querySelector("tbody tr").querySelectorAll("th, :scope > :first-child")) {
            if (cell.getBoundingClientRect().left < edge - 1) return true;
            edge = cell.getBoundingClientRect().right;
        }
        return !hinted || edge - box.left > 0.7 * box.width;
    }).map(table => table.innerText.slice(0, 60));
}"""
# The displayed equations whose hint is not true to their width, or whose number is lost, off the screen or over them.
BAD_EQUATIONS = r"""async () => (await document.fonts.ready,
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))),
    [...document.querySelectorAll("main .katex-display")]).filter(equation => {
    if (!equation.checkVisibility()) return false;
    const [hint, number] = [".scroll-hint", ".equation-number"].map(name => equation.parentNode.querySelector(name));
    if (equation.scrollWidth > equation.clientWidth + 1 !== hint.checkVisibility()) return true;
    const tag = equation.querySelector("annotation").textContent.match(/\\tag\{(\d+)\}/);
    const [box, own] = [equation, number].map(element => element.getBoundingClientRect());
    const apart = own.left >= box.right - 1 || own.top >= box.bottom - 1;
    return tag && !(number.innerText === `(${tag[1]})` && apart && own.right <= innerWidth);
}).map(equation => equation.querySelector("annotation").textContent)"""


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
    """The site under a sub-path, as on GitHub Pages."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=ROOT)) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}/{SITE.name}/"
        httpd.shutdown()


@pytest.fixture(scope="module")
def shared_tab(browser, server):
    """A tab that blocks outside requests, and notes them and any error in `tab.faults`."""
    tab = browser.new_page()
    tab.route(re.compile(f"^(?!{re.escape(server)})"), lambda route: route.abort())
    tab.on("request", lambda request: request.url.startswith(server) or tab.faults.append(request.url))
    tab.on("response", lambda response: response.status < 400 or tab.faults.append(response.url))
    tab.on("pageerror", lambda error: tab.faults.append(str(error)))
    yield tab
    tab.close()


@pytest.fixture
def tab(shared_tab):
    """The same tab for every test, since opening one costs more than loading a page. It has a phone's size."""
    shared_tab.faults = []
    shared_tab.set_viewport_size(PHONE)
    return shared_tab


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
    assert tab.evaluate(BAD_TABLES) == []
    assert tab.evaluate(BAD_EQUATIONS) == []
    section = next(section for pattern, section in SECTIONS.items() if re.match(pattern, page))
    highlighted = [text.strip() for text in tab.locator(".navbar .nav-link.active").all_text_contents()]
    assert highlighted == ([section] if section else [])
    assert tab.locator("#quarto-sidebar a.active").count() == bool(section)


@pytest.mark.parametrize(("width", "scrolls"), [(200, True), (1280, False)])
def test_an_equation_says_when_it_scrolls_and_keeps_its_number(tab, server, width, scrolls):
    tab.goto(server + "1_paper/sdp.html")
    tab.set_viewport_size({"width": width, "height": 800})
    assert tab.evaluate(BAD_EQUATIONS) == []
    assert tab.locator(".equation-number:visible").first.inner_text() == "(1)"
    assert (tab.locator(".math .scroll-hint:visible").count() > 0) == scrolls


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_a_download_has_the_code_the_install_command_and_no_quarto_markup(page):
    path = f"notebooks/{NOTEBOOKS[page].relative_to(NBS).as_posix()}"
    assert any(link.endswith(f"{path}?download") for link in targets(SITE / page).addresses)
    source, download = (json.loads(file.read_bytes())["cells"] for file in (NOTEBOOKS[page], SITE / path))

    def code(cells):
        lines = (line for cell in cells if cell["cell_type"] == "code" for line in cell["source"])
        return [line.rstrip() for line in lines if not line.startswith("#|")]

    assert code(download) == code(source)
    assert re.search(r"(?s)install mmlit.*```sh\npip install .*```$", "".join(download[1]["source"]))
    assert QUARTO_MARKUP.findall("\n".join("".join(cell["source"]) for cell in download)) == []


@pytest.mark.parametrize("screen", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_the_home_page_opens_with_a_slider_and_a_picture_and_then_the_results(tab, server, screen):
    tab.set_viewport_size(screen)
    tab.goto(server)
    for part in ("input", "img:visible"):
        box = tab.locator(f".mmlit-static {part}").first.bounding_box()
        assert box["y"] + box["height"] <= screen["height"]
    assert tab.locator("main h2").first.inner_text().strip() == "Results"
    shape = tab.locator("#results img").evaluate(
        "async i => (await i.decode(), i.naturalWidth / i.naturalHeight)"
    )
    assert (shape < 1) == (screen is PHONE)  # where the chart's panels stand one above the other


def test_the_readme_opens_with_the_commands_and_its_links_resolve():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert "make test" in "".join(readme.splitlines()[:25])
    links = re.findall(r'(?:\]\(|src=")(?!http)([^)#"]+)', readme)
    assert len(links) > 20 and [link for link in links if not (ROOT / link).is_file()] == []


def test_each_explorer_responds_without_a_kernel(tab, server):
    tab.goto(server + "tutorials/explorers.html")
    explorers = tab.locator(".mmlit-static").all()
    assert len(explorers) == 4
    assert explorers[0].locator("label b").inner_text().strip() == "identity"  # and not the answer
    for explorer in explorers:
        slider = explorer.locator("input").last
        assert slider.bounding_box()["width"] > 0.75 * PHONE["width"]
        views = set()
        for key in ("Home", "End"):
            slider.press(key)
            views.add(tuple(image.get_attribute("src") for image in explorer.locator("img:visible").all()))
        assert len(views) == 2
    mixture, *others = (
        explorers[1].locator(f"img[alt*='{alt}']:visible").bounding_box() for alt in ("+", "φ₁:", "φ₂:")
    )
    assert all(mixture["y"] < other["y"] and mixture["width"] > 1.9 * other["width"] for other in others)
    assert tab.faults == []


@pytest.mark.parametrize("screen", [PHONE, LAPTOP], ids=["phone", "laptop"])
@pytest.mark.parametrize("kind", ["eq-", "code-", "plot_features"])
def test_a_link_lands_below_the_top_bar(tab, server, screen, kind):
    page, anchor = next(
        (page, name) for page in PAGES for name in sorted(targets(SITE / page).ids) if name.startswith(kind)
    )
    tab.set_viewport_size(screen)
    tab.goto(server + "api/index.html")
    tab.goto(f"{server}{page}#{anchor}")
    bar = tab.evaluate("document.querySelector('#quarto-header').offsetHeight")
    tab.wait_for_function("scrollY > 0")
    assert bar - 1 <= tab.evaluate("id => document.getElementById(id).getBoundingClientRect().top", anchor)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_has_a_page_with_an_example_and_all_its_methods(name):
    methods = {
        method for method, _ in inspect.getmembers(PUBLIC[name], inspect.isfunction) if method[0] != "_"
    }
    assert {"example", *methods} - targets(SITE / f"api/classes/{name}.html").ids == set()


def test_search_finds_the_reference_first(tab, server):
    tab.goto(server + "api/index.html")
    tab.click("#quarto-search button")
    for name in [*CLASSES, "evaluate", "plot_effects", "read_table", "save"]:
        tab.fill(".aa-Input", name)
        first = tab.locator(f".aa-Item a[href*='q={name}']").first.get_attribute("href")
        assert re.search(rf"api/(classes/{name}\.html|functions/.*#{name}$)", first), name
    tab.locator(".aa-Item a").first.click()
    tab.wait_for_url(f"{server}api/functions/*")
    assert tab.faults == []


@pytest.mark.parametrize(
    ("query", "owner", "anchor"),
    [
        ("predict_interval", "MonotoneSVR", "predict_interval"),
        ("MonotoneSVR.predict_interval", "MonotoneSVR", "predict_interval"),
        ("class_weight", "MonotoneSVC", "MonotoneSVC-class_weight"),
        ("mixture_", "GreedyMappingSVC", "GreedyMappingSVC-mixture_"),
    ],
)
def test_search_lands_on_a_method_a_parameter_or_an_attribute(tab, server, query, owner, anchor):
    tab.goto(server + "api/index.html")
    tab.click("#quarto-search button")
    tab.fill(".aa-Input", query)
    first = tab.locator(f".aa-Item a[href*='q={query}#']").first
    assert owner in first.inner_text()
    first.click()
    tab.wait_for_url(re.compile(rf"api/classes/{owner}\.html.*#{anchor}$"))
    tab.wait_for_function(
        "id => scrollY && document.getElementById(id).getBoundingClientRect().top < 400", arg=anchor
    )


def test_every_search_result_resolves():
    addresses = {entry["href"] for entry in json.loads((SITE / "search.json").read_bytes())}
    assert [address for address in sorted(addresses) if not resolves(SITE / "index.html", address)] == []
