"""The notebook that a page offers for download: the same cells, less Quarto's markup, and how to install mmlit."""

import re
from pathlib import Path

import nbformat
from pages import LINK_TO_FRAMES, LONG_OPTION, on_one_line

EQUATION = re.compile(r"\s*\$\$[ \t]*\{#(eq-[\w-]+)\}")
REFERENCE = re.compile(r"@(eq-\w+(?:-\w+)*)|\[-@(eq-[\w-]+)\]")
CALLOUT = re.compile(r"^::: *\{\.callout-(\w+)(.*)\}\n((?s:.*?))\n:::$", re.MULTILINE)
HEADING_ID = re.compile(r"^(#+ .*?) *\{#[\w-]+\}$", re.MULTILINE)
OPTION = re.compile(r"^#\|.*\n?", re.MULTILINE)
INSTALL = re.compile(r"^.+\n+```sh\npip install .+", re.MULTILINE)
CAPTION = re.compile(r'^#\| fig-cap: *"?(.*?)"?$', re.MULTILINE)


def callout(found: re.Match[str]) -> str:
    kind, options, body = found.groups()
    title = named[1] if (named := re.search(r'title="(.*?)"', options)) else kind.capitalize()
    if "collapse" in options:
        return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
    return "> " + f"**{title}.** {body}".replace("\n", "\n> ")


def plain_markdown(text: str, equations: list[str]) -> str:
    def reference(found: re.Match[str]) -> str:
        number = equations.index(found[1] or found[2]) + 1
        return f"Equation {number}" if found[1] else str(number)

    text = EQUATION.sub(lambda found: rf" \tag{{{equations.index(found[1]) + 1}}}$$", text)
    text = REFERENCE.sub(reference, text)
    text = CALLOUT.sub(callout, text)
    return HEADING_ID.sub(r"\1", LINK_TO_FRAMES.sub("", text)).strip()


def install_note(home: Path) -> str:
    """How to get mmlit, in the words of the home page: its `pip install` line and the sentence before it."""
    found = INSTALL.search("\n".join(cell.source for cell in nbformat.read(home, as_version=4).cells))
    if found is None:
        raise ValueError(
            f"{home.name} must have a sentence and then an sh block that starts with pip install."
        )
    return f"**To run this notebook, install mmlit** where Jupyter's kernel will find it. {found[0]}\n```"


def write_download(source: Path, target: Path, install: str) -> None:
    notebook = nbformat.read(source, as_version=4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    equations = EQUATION.findall(prose)
    cells = []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "markdown":
            cell.source = plain_markdown(cell.source, equations)
            continue
        code = LONG_OPTION.sub(on_one_line, cell.source)
        cell.source = OPTION.sub("", code)
        for caption in CAPTION.findall(code):
            text = plain_markdown(caption.replace("\\\\", "\\").replace('\\"', '"'), equations)
            cells.append(nbformat.v4.new_markdown_cell(text, id=f"{cell.id}-caption"))
    notebook.cells = [cell for cell in cells if cell.source]
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell(install, id="install-mmlit"))
    target.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, target)
