"""The explorers in Chromium: the tutorial live in JupyterLab, and the stored frames with no kernel at all."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright to drive the browser").expect

NBS = Path(__file__).parents[1] / "nbs"
PATIENCE = 120_000  # milliseconds; the first run compiles the kernels
# Without windowing, JupyterLab keeps cells that are out of sight in the page.
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/themes": {"theme": "JupyterLab Dark"},
    "apputils-extension/notification": {"fetchNews": "false"},
}


def start_lab(folder, token):
    for name, values in SETTINGS.items():
        path = folder / f"settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    places = [
        "JUPYTER_CONFIG_DIR",
        "JUPYTER_DATA_DIR",
        "JUPYTER_RUNTIME_DIR",
        "JUPYTERLAB_WORKSPACES_DIR",
        "IPYTHONDIR",
    ]
    env = os.environ | {name: str(folder / name.lower()) for name in places}
    env |= {"JUPYTERLAB_SETTINGS_DIR": str(folder / "settings"), "JUPYTER_TOKEN": token}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    with open(folder / "server.log", "w") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=env, stdout=log, stderr=log
        )


def address_of(server, folder):
    deadline = time.monotonic() + PATIENCE / 1000
    while server.poll() is None and time.monotonic() < deadline:
        for path in folder.glob("jupyter_runtime_dir/jpserver-*.json"):
            if (text := path.read_text()).endswith("}"):
                return json.loads(text)["url"]
        time.sleep(0.1)
    pytest.fail(f"JupyterLab did not start:\n{(folder / 'server.log').read_text()}")


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    """The tutorial that `make lab` opens, after Run All Cells."""
    pytest.importorskip("jupyterlab", reason="needs JupyterLab")
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex(16)
    shutil.copy(NBS / "tutorials/04_explorers.ipynb", folder)
    server = start_lab(folder, token)
    try:
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(PATIENCE)
        page.goto(f"{address_of(server, folder)}lab/tree/04_explorers.ipynb?token={token}")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle", timeout=PATIENCE)
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator("[data-command='notebook:run-all-cells'], [data-command='runmenu:run-all']").click()
        expect(page.locator(".mmlit-readout")).to_have_count(5, timeout=PATIENCE)
        yield page
        page.close()
    finally:
        server.terminate()
        try:
            server.wait(20)
        finally:
            server.kill()


def check_redraw(explorer, action, panel=0):
    """Do `action`, and wait until a picture and the numbers have both changed."""
    picture, readout = explorer.locator("img").nth(panel), explorer.locator(".mmlit-readout")
    pixels = """async image => {
        await image.decode();
        const canvas = Object.assign(document.createElement('canvas'), {width: 400, height: 400});
        canvas.getContext('2d').drawImage(image, 0, 0);
        return canvas.toDataURL();
    }"""
    source, before, numbers = picture.get_attribute("src"), picture.evaluate(pixels), readout.text_content()
    action()
    expect(readout).not_to_have_text(numbers, timeout=PATIENCE)
    expect(picture).not_to_have_attribute("src", source, timeout=PATIENCE)
    assert picture.evaluate(pixels) != before
    expect(explorer.get_by_role("alert")).to_have_count(0)


def click_track(slider, x=0.5, y=0.5):
    track = slider.locator(".noUi-base")
    box = track.bounding_box()
    track.click(position={"x": x * box["width"], "y": y * box["height"]})


def slider_named(explorer, name):
    return explorer.locator(".widget-slider", has=explorer.page.get_by_text(name, exact=True))


def text_box(explorer, name):
    return slider_named(explorer, name).locator("..").get_by_role("textbox")


def type_into(explorer, name, text):
    text_box(explorer, name).fill(text)
    text_box(explorer, name).press("Enter")


def number(explorer, name):
    return float(
        explorer.locator(".mmlit-readout div:has(> b)", has_text=name)
        .locator("b")
        .inner_text()
        .strip("%")
        .replace(",", "")
    )


def play_with_shape(explorer):
    preset = explorer.get_by_role("combobox")
    check_redraw(explorer, lambda: preset.select_option("square root"))
    expect(preset).to_have_value("square root")
    check_redraw(explorer, lambda: click_track(explorer.locator(".widget-vslider").last, y=0.05))
    expect(preset).not_to_have_value("square root")
    by_hand = number(explorer, "objective"), number(explorer, "validation error")
    check_redraw(explorer, explorer.get_by_role("button", name="Let the solver take over").click)
    assert number(explorer, "objective") < by_hand[0] and number(explorer, "validation error") < by_hand[1]


def play_with_mix(explorer):
    check_redraw(explorer, lambda: click_track(slider_named(explorer, "m"), x=0.95), panel=1)
    lopsided = number(explorer, "objective")
    check_redraw(explorer, explorer.get_by_role("button", name="Let the solver choose m").click, panel=1)
    assert number(explorer, "objective") < lopsided


def play_with_solver(explorer):
    check_redraw(explorer, lambda: explorer.get_by_role("combobox").select_option("extragradient"))
    final_gap = number(explorer, "gap")
    check_redraw(explorer, lambda: click_track(slider_named(explorer, "Iteration"), x=0.1))
    assert number(explorer, "gap") > final_gap
    explorer.locator(".widget-play button").first.click()
    expect(explorer.locator(".mmlit-readout")).to_contain_text(f"{final_gap:.1f}%gap", timeout=PATIENCE)


def play_with_compare(explorer):
    distorted = number(explorer, "linear error")
    check_redraw(explorer, lambda: explorer.get_by_role("combobox").select_option("linear"))
    assert number(explorer, "linear error") < distorted
    check_redraw(explorer, lambda: click_track(slider_named(explorer, "Noise"), x=0.9))
    check_redraw(explorer, lambda: type_into(explorer, "Noise", "10%"))
    expect(text_box(explorer, "Noise")).to_have_value("10%")
    type_into(explorer, "Noise", "40")
    expect(explorer.get_by_role("alert")).to_contain_text("Noise must be from 0% to 30%", timeout=PATIENCE)
    expect(text_box(explorer, "Noise")).to_have_value("10%")
    legend = explorer.locator(".mmlit-readout > small").first  # the theme is dark
    expect(legend).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(legend).to_have_css("color", "rgb(0, 0, 0)")


def type_a_bad_c(explorer):
    """The kernel answers in order, so once the complaint is withdrawn any echo from the slider has had its effect."""
    numbers = explorer.locator(".mmlit-numbers").inner_text()
    for text in ("0", "-1"):
        type_into(explorer, "C", text)
        expect(explorer.get_by_role("alert")).to_contain_text(f"got {text}", timeout=PATIENCE)
        expect(text_box(explorer, "C")).to_have_value("10")
    type_into(explorer, "C", "10")
    expect(explorer.get_by_role("alert")).to_have_count(0, timeout=PATIENCE)
    expect(explorer.get_by_role("checkbox")).to_be_checked()
    assert explorer.locator(".mmlit-numbers").inner_text() == numbers


def flatten_the_curve(explorer):
    check_redraw(explorer, lambda: explorer.get_by_role("combobox").select_option("log"))
    type_a_bad_c(explorer)
    check_redraw(explorer, lambda: type_into(explorer, "C", "3"), panel=2)
    expect(explorer.get_by_role("checkbox")).not_to_be_checked()
    expect(text_box(explorer, "C")).to_have_value("3")  # not snapped to a step of the slider
    type_into(explorer, "C", "20000")
    expect(text_box(explorer, "C")).to_have_value("2e+04", timeout=PATIENCE)
    type_into(explorer, "C", "3")
    for handle in explorer.locator(".widget-vslider .noUi-handle").all():
        handle.press("Home")
    expect(explorer.get_by_role("alert")).to_contain_text("Every ramp is at zero", timeout=PATIENCE)
    expect(explorer.locator(".widget-vslider .noUi-handle:not([aria-valuenow='0.0'])")).to_have_count(1)
    expect(explorer).to_contain_text("subsample of 600 of your 4,601 rows")


def test_every_explorer_follows_its_controls_in_jupyterlab(lab):
    # One test, so that parallel workers do not each start a server.
    plays = [play_with_shape, play_with_mix, play_with_solver, play_with_compare, flatten_the_curve]
    for k, play in enumerate(plays):
        play(lab.locator(".mmlit-explorer").nth(k))
    expect(
        lab.locator(
            "[data-mime-type='application/vnd.jupyter.stderr'], [data-mime-type='application/vnd.jupyter.error']"
        )
    ).to_have_count(0)


def stored_frames(name):
    cells = json.loads((NBS / f"source/explore/{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    pages = [
        "".join(output.get("data", {}).get("text/html", ""))
        for cell in cells
        for output in cell.get("outputs", [])
    ]
    return next(page for page in pages if 'class="mmlit-static"' in page)


def test_static_explorers_work_offline_and_fit_a_phone(browser):
    page, requests = browser.new_page(offline=True, viewport={"width": 375, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content("".join(stored_frames(name) for name in ("shape", "mix", "solver", "compare")))
    shown = (
        "box => [...box.querySelectorAll('img')].filter(i => i.offsetWidth && i.naturalWidth).map(i => i.src)"
    )
    for explorer, n_panels in zip(page.locator(".mmlit-static").all(), (3, 5, 4, 3), strict=True):
        for slider in explorer.get_by_role("slider").all():
            pictures, numbers = (
                explorer.evaluate(shown),
                explorer.locator(".mmlit-readout:visible").inner_text(),
            )
            slider.press("End" if slider.input_value() == "0" else "Home")
            assert len(pictures) == len(explorer.evaluate(shown)) == n_panels
            assert explorer.evaluate(shown) != pictures
            assert explorer.locator(".mmlit-readout:visible").inner_text() != numbers
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert [url for url in requests if not url.startswith("data:")] == []
    page.close()
