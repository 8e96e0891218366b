"""Build the site or the README: nbdev stages the notebooks in _proc, and Quarto renders them."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

from fastcore.nbio import read_nb, write_nb
from nbdev.quarto_render import render_quarto
from pages import PageFilter
from reference import write_reference

ROOT = Path(__file__).resolve().parents[2]
NBS, STAGE, SITE = ROOT / "nbs", ROOT / "_proc", ROOT / "_docs"
README_FIGURES = Path("nbs/assets/readme")


def notebooks() -> list[Path]:
    """The notebooks' paths below nbs/."""
    found = (path.relative_to(NBS) for path in NBS.rglob("*.ipynb"))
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


def build_site(only: list[Path], jobs: int) -> None:
    stage(notebooks(), for_site=True)
    shutil.copy(ROOT / "_quarto.yml", STAGE)
    write_reference(STAGE)
    if only:
        pages = [page.resolve().relative_to(NBS) for page in only]
        # Quarto adds to the search index that it finds, and will only write inside its project.
        if SITE.exists():
            shutil.copytree(SITE, STAGE / SITE.name)
        quarto("render", *pages, "--no-clean")
        shutil.copytree(STAGE / SITE.name, SITE, dirs_exist_ok=True)
    else:
        render_quarto(STAGE, SITE, n_workers=jobs)
    for pattern in ("katex.min.*", "fonts/*.woff2"):
        for file in (ROOT / ".tools/katex").glob(pattern):
            copy(file, SITE / file.relative_to(ROOT / ".tools"))
    for page in notebooks():
        copy(NBS / page, SITE / "notebooks" / page)
    print("The site is in _docs. To read it, run: python3 -m http.server --bind 127.0.0.1 --directory _docs")


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def render_readme() -> dict[Path, bytes]:
    """The contents of README.md and of its figures, by path in the repository."""
    stage([Path("index.ipynb")], for_site=False)
    options = ["--to", "gfm", "--wrap", "preserve", "--lua-filter", "assets/readme.lua"]
    quarto("render", "index.ipynb", "--quiet", "--output", "README.md", *options)
    text = (STAGE / "README.md").read_text(encoding="utf-8").lstrip()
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
    site.add_argument("only", nargs="*", type=Path, help="notebooks to render; all by default")
    site.add_argument("--jobs", type=int, default=2)
    commands.add_parser("readme").add_argument(
        "--check", action="store_true", help="compare, and write nothing"
    )
    options = parser.parse_args()
    if options.command == "site":
        build_site(options.only, options.jobs)
    else:
        build_readme(options.check)
