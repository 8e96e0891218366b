"""The nbdev processors that turn a notebook into a page of the site."""

import ast
import json
import re
from collections.abc import Callable
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Any

from fastcore.nbio import NbCell, mk_cell, read_nb
from nbdev.processors import FilterDefaults

OPENING = re.compile(r"(?P<title># .*)\n+(?P<description>(?:> .*\n?)+)(?P<rest>(?s:.*))")
# These need a kernel, and make Quarto load scripts from a CDN.
LIVE_OUTPUTS = {"application/vnd.jupyter.widget-view+json", "application/javascript"}
LONG_OPTION = re.compile(r"^(#\| [\w-]+:) >-?\n((?:#\|  .*\n)+)", re.MULTILINE)
LINK_TO_FRAMES = re.compile(r"^\[.*\]\((\S+\.ipynb)#without-a-kernel\)$", re.MULTILINE)


class PageFilter(FilterDefaults):
    """nbdev's processors, less those that pyproject.toml skips, and ours."""

    def __init__(self, page: Path, *, for_site: bool) -> None:
        self.page, self.for_site = page, for_site

    def xtra_procs(self) -> list[Callable[[NbCell], None]]:
        if not self.for_site:
            return [drop_live_outputs, drop_phone_figure]
        # Where a page teaches how to use mmlit, its imports are part of the lesson.
        teaches_use = self.page.parts[0] in ("index.ipynb", "tutorials")
        return [drop_live_outputs, pair_figures, wrap_html, mark_exports] + (
            [] if teaches_use else [fold_imports]
        )

    def __call__(self, nb: Any) -> None:
        home = self.for_site and self.page == Path("index.ipynb")
        if home:
            nb.cells = results_first(nb.cells)
        elif not self.for_site:
            nb.cells = [cell for cell in nb.cells if not LINK_TO_FRAMES.search(cell.source)]
        for cell in nb.cells:
            if cell.cell_type == "code":
                cell.source = LONG_OPTION.sub(on_one_line, cell.source)
            elif self.for_site:
                cell.source = LINK_TO_FRAMES.sub(
                    lambda link: frames(Path(nb.path_).parent / link[1]), cell.source
                )
        # nbdev keeps only the title and one line of description from the first cell, so move the rest out.
        opening = OPENING.match(nb.cells[0].source)
        if opening is None:
            raise ValueError(f"nbs/{self.page} must start with '# Title' and '> description'.")
        description = " ".join(line[2:] for line in opening["description"].splitlines())
        below = source_line(self.page, nb.cells) if self.for_site else description
        # A page that reports stored results leads with them, and keeps its code a click away.
        reports = any("store.provenance(" in cell.source for cell in nb.cells if cell.cell_type == "code")
        settings = "\n\n- code-fold: true" if reports and self.for_site else ""
        if home:
            settings = "\n\n- toc: false\n- body-classes: home"
            nb.cells.append(mk_cell(below, "markdown"))
            below = ""
        nb.cells[:1] = [
            mk_cell(f"{opening['title']}\n\n> {description}{settings}", "markdown"),
            mk_cell(f"{below}\n\n{opening['rest']}", "markdown"),
        ]
        super().__call__(nb)


def results_first(cells: list[NbCell]) -> list[NbCell]:
    """The README opens with the commands. The home page puts the section "Results" before them."""
    starts = [k for k, cell in enumerate(cells) if cell.source.startswith("## ")]
    start, end = next(pair for pair in pairwise(starts) if cells[pair[0]].source.startswith("## Results"))
    return [*cells[: starts[0]], *cells[start:end], *cells[starts[0] : start], *cells[end:]]


def on_one_line(option: re.Match[str]) -> str:
    """A cell option that was folded over several lines, which nbdev would take for several directives."""
    value = " ".join(line.removeprefix("#|").strip() for line in option[2].splitlines())
    return f"{option[1]} {json.dumps(value, ensure_ascii=False)}\n"


def frames(path: Path) -> str:
    """The static explorer stored in a notebook, to show in place of a line that only links to it."""
    outputs = (output for cell in read_nb(path).cells for output in cell.get("outputs", []))
    pieces = ("".join(output.get("data", {}).get("text/html", "")) for output in outputs)
    if found := next((html for html in pieces if 'class="mmlit-static"' in html), None):
        return f"```{{=html}}\n{found}\n```"
    raise ValueError(f"{path.name} stores no static explorer. Run it, and keep its outputs.")


def source_line(page: Path, cells: list[NbCell]) -> str:
    """The line under a page's title: the link to its notebook, and the module that it becomes."""
    # The query keeps Quarto from taking this for a link to the rendered page.
    href = "../" * (len(page.parts) - 1) + f"notebooks/{page.as_posix()}?download"
    parts = [f'<a href="{href}" download><i class="bi bi-download"></i> Download this notebook</a>']
    for cell in cells:
        if module := cell.directives.get("default_exp"):
            parts.append(f"<span>Source of <code>mmlit/{module.replace('.', '/')}.py</code></span>")
    return f'```{{=html}}\n<p class="page-source">{" ".join(parts)}</p>\n```'


def drop_live_outputs(cell: NbCell) -> None:
    if cell.cell_type == "code":
        cell.outputs = [out for out in cell.outputs if LIVE_OUTPUTS.isdisjoint(out.get("data", {}))]


def drop_phone_figure(cell: NbCell) -> None:
    if "phone-figure" in cell.directives:
        cell.outputs.pop()


def pair_figures(cell: NbCell) -> None:
    """Under `#| phone-figure: true`, a cell's second figure takes the place of its first on a narrow screen."""
    if "phone-figure" in cell.directives:
        wide, narrow = (
            f"data:image/png;base64,{''.join(out['data']['image/png']).strip()}" for out in cell.outputs
        )
        source = f'<source media="(max-width: 575px)" srcset="{narrow}">'
        image = f'<img class="img-fluid" src="{wide}" alt="{escape(cell.directives["fig-alt"])}">'
        cell.outputs.pop()
        cell.outputs[0]["data"] = {"text/html": f"<picture>{source}{image}</picture>"}


def wrap_html(cell: NbCell) -> None:
    """Pass HTML outputs as raw Markdown blocks. Given any as HTML, Quarto loads RequireJS from a CDN."""
    for output in cell.get("outputs", []):
        if html := output.get("data", {}).get("text/html"):
            output["data"] = {"text/markdown": f"```{{=html}}\n{''.join(html)}\n```"}


def mark_exports(cell: NbCell) -> None:
    """Set the package's code apart from the checks, and name each definition for assets/site.lua."""
    if cell.cell_type == "code" and "exports" in cell.directives_:
        names = [node.name for node in statements(cell) if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        classes = ", ".join(["exported", *(f"defines-{name}" for name in names)])
        cell.source = f"#| classes: [{classes}]\n{cell.source}"


def fold_imports(cell: NbCell) -> None:
    """Fold away a cell that imports, and at most sets a style."""
    if cell.cell_type != "code" or cell.outputs or "code-fold" in cell.directives_:
        return
    kinds = {type(node) for node in statements(cell)}
    if kinds - {ast.Expr} and kinds <= {ast.Import, ast.ImportFrom, ast.Expr}:
        cell.source = f"#| code-fold: true\n#| code-summary: Imports\n{cell.source}"


def statements(cell: NbCell) -> list[ast.stmt]:
    try:
        return ast.parse(cell.source).body
    except SyntaxError:  # IPython's own syntax
        return []
