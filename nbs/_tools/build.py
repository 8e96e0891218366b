"""Build the site or the README: nbdev stages the notebooks in _proc, and Quarto renders them."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from download import install_note, write_download
from fastcore.nbio import read_nb, write_nb
from nbdev.quarto_render import render_quarto
from pages import PageFilter
from reference import lead_search, write_reference

ROOT = Path(__file__).resolve().parents[2]
NBS, STAGE, SITE = ROOT / "nbs", ROOT / "_proc", ROOT / "_docs"
RENDERED = SITE / ".rendered.json"
README_FIGURES = Path("nbs/assets/readme")


def notebooks() -> list[Path]:
    """The paths below nbs/ of the notebooks that become pages."""
    found = (path.relative_to(NBS) for path in NBS.rglob("[!_]*.ipynb"))
    return sorted(path for path in found if ".ipynb_checkpoints" not in path.parts)


def stage(pages: list[Path], *, for_site: bool) -> None:
    """Start _proc afresh, with the pages as Quarto should see them."""
    shutil.rmtree(STAGE, ignore_errors=True)
    shutil.copytree(NBS / "assets", STAGE / "assets")
    for page in pages:
        notebook = read_nb(NBS / page)
        PageFilter(page, for_site=for_site)(notebook)
        (STAGE / page).parent.mkdir(parents=True, exist_ok=True)
        write_nb(notebook, STAGE / page)


def quarto(*arguments: str | Path) -> None:
    subprocess.run(["quarto", *map(str, arguments)], cwd=STAGE, check=True)


def stage_settings() -> None:
    """Copy _quarto.yml with its globs of notebooks spelt out, since Quarto would expand them for every page."""

    def listed(pattern: re.Match[str]) -> str:
        return json.dumps([page.as_posix() for page in notebooks() if page.match(pattern[0])])

    settings = (ROOT / "_quarto.yml").read_text(encoding="utf-8")
    (STAGE / "_quarto.yml").write_text(re.sub(r"\S+/\*\.ipynb", listed, settings), encoding="utf-8")


def fingerprints() -> dict[str, str]:
    """For each staged page, a hash of all that goes into it: its content, the style and the other pages' titles."""
    parts = {path: path.read_text(encoding="utf-8").split("---\n", 2)[1:] for path in STAGE.rglob("*.qmd")}
    for path in STAGE.rglob("*.ipynb"):
        cells = [[cell.source, cell.get("outputs")] for cell in read_nb(path).cells]
        parts[path] = [json.dumps(cells[0]), json.dumps(cells[1:])]
    pages = {path.relative_to(STAGE).as_posix(): parts[path] for path in sorted(parts)}
    shared = sha256(json.dumps({page: header for page, (header, _) in pages.items()}).encode())
    for path in [STAGE / "_quarto.yml", STAGE / "api/links.json", *sorted(STAGE.glob("assets/*.*"))]:
        shared.update(path.read_bytes())
    return {page: sha256(shared.digest() + body.encode()).hexdigest() for page, (_, body) in pages.items()}


def build_site(only: list[Path], jobs: int) -> None:
    """Render the notebooks `only`, or else every page that has changed since the last build."""
    stage(notebooks(), for_site=True)
    stage_settings()
    names = write_reference(STAGE, NBS / "api/_examples.ipynb")
    now = fingerprints()
    before = json.loads(RENDERED.read_bytes()) if RENDERED.exists() else {}
    pages = [page.resolve().relative_to(NBS).as_posix() for page in only]
    pages = pages or [page for page in now if now[page] != before.get(page)]
    if len(pages) > len(now) / 2 or (not only and before.keys() - now.keys()):
        render_quarto(STAGE, SITE, n_workers=jobs)
        before = now
    elif pages:
        # Quarto adds to the search index that it finds, and will only write inside its project.
        if SITE.exists():
            shutil.copytree(SITE, STAGE / SITE.name)
        quarto("render", *pages, "--no-clean", "--quiet")
        shutil.copytree(STAGE / SITE.name, SITE, dirs_exist_ok=True)
    RENDERED.write_text(json.dumps(before | {page: now[page] for page in pages}))
    lead_search(SITE / "search.json", names)
    for pattern in ("katex.min.*", "fonts/*.woff2"):
        for file in (ROOT / ".tools/katex").glob(pattern):
            copy(file, SITE / file.relative_to(ROOT / ".tools"))
    install = install_note(NBS / "index.ipynb")
    for page in notebooks():
        write_download(NBS / page, SITE / "notebooks" / page, install)
    print(f"Rendered {len(pages)} of {len(now)} pages.")
    print("The site is in _docs. To read it, run: python3 -m http.server --bind 127.0.0.1 --directory _docs")


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def render_readme() -> dict[Path, bytes]:
    """The contents of README.md and of its figures, by path in the repository."""
    stage([Path("index.ipynb")], for_site=False)
    options = ["--to", "gfm", "--wrap", "preserve", "--lua-filter", "assets/readme.lua"]
    quarto("render", "index.ipynb", "--quiet", "--output", "README.md", *options)
    text = (STAGE / "README.md").read_text(encoding="utf-8").lstrip().replace(" data-fig-alt=", " alt=")
    files = {}
    for number, figure in enumerate(re.findall(r"index_files/[\w./-]+", text), start=1):
        target = README_FIGURES / f"figure-{number}{Path(figure).suffix}"
        files[target] = (STAGE / figure).read_bytes()
        text = text.replace(figure, target.as_posix())
    notice = "<!-- Written from nbs/index.ipynb by `make readme`. -->\n\n"
    return files | {Path("README.md"): (notice + text).encode()}


def build_readme(check: bool) -> None:
    files = render_readme()
    if check:
        if any(
            not (ROOT / path).exists() or (ROOT / path).read_bytes() != new for path, new in files.items()
        ):
            sys.exit("README.md differs from nbs/index.ipynb. Run: make readme")
        return
    shutil.rmtree(ROOT / README_FIGURES, ignore_errors=True)
    for path, content in files.items():
        (ROOT / path).parent.mkdir(exist_ok=True)
        (ROOT / path).write_bytes(content)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    site = commands.add_parser("site")
    site.add_argument("only", nargs="*", type=Path, help="notebooks to render; by default, what changed")
    site.add_argument("--jobs", type=int, default=2)
    commands.add_parser("readme").add_argument(
        "--check", action="store_true", help="compare, and write nothing"
    )
    options = parser.parse_args()
    if options.command == "site":
        build_site(options.only, options.jobs)
    else:
        build_readme(options.check)
