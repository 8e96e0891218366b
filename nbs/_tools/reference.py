"""Write the API reference from the signatures and docstrings of mmlit's public names."""

import importlib
import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fastcore.nbio import mk_cell, read_nb, write_nb
from numpydoc.docscrape import NumpyDocString, Parameter

TABLES = ("Parameters", "Returns", "Yields", "Attributes", "Raises", "Warns")
SIGNATURE_WIDTH = 88
# These open their pages; other names follow in the order of their module's `__all__`.
LEADING = ("MonotoneSVC", "GreedyMappingSVC", "Ramps", "read_table", "align", "save", "load")


class Page(NamedTuple):
    """A page holds those public names of `module` that are defined below `origin`."""

    file: str
    title: str
    description: str
    module: str
    origin: str = "mmlit"


PAGES = [
    Page("estimators", "Estimators", "The scikit-learn classifiers.", "mmlit", "mmlit._estimators"),
    Page("mappings", "Mappings", "What an estimator's `mappings` can be.", "mmlit", "mmlit._mappings"),
    Page("files", "Files and saved models", "Read a table, match it to a model, keep the model.", "mmlit"),
    Page("plot", "Plots", "Figures of fitted models.", "mmlit.plot"),
    Page("explore", "Explorers", "Widgets for Jupyter.", "mmlit.explore"),
    Page("datasets", "Data sets", "Bundled, synthetic and image data.", "mmlit.datasets"),
    Page("solvers", "Solvers", "The layer below the estimators, for extending the method.", "mmlit.solvers"),
]


def write_reference(folder: Path) -> None:
    """Write api/*.qmd, their overview in api/index.ipynb, and the table of links for assets/site.lua."""
    overview, links, seen = [], {}, set()
    for page in PAGES:
        members = {name: value for name, value in public(page).items() if (page.module, name) not in seen}
        seen |= {(page.module, name) for name in members}
        body = [f"Import these from `{page.module}`."]
        overview += [f"## [{page.title}]({page.file}.qmd)", f"In `{page.module}`.", "::: {.api-list}"]
        for name, value in members.items():
            body += entry(name, value)
            overview += [f"[`{name}`]({page.file}.qmd#{name})\n:   {' '.join(docstring(value)['Summary'])}"]
            for mention in (name, f"{page.module}.{name}", f"{page.module.split('.')[-1]}.{name}"):
                links.setdefault(mention, f"/api/{page.file}.qmd#{name}")
        overview.append(":::")
        links.setdefault(page.module, f"/api/{page.file}.qmd")
        write_page(folder / f"api/{page.file}.qmd", page.title, page.description, body)
    del links["mmlit"]
    index = read_nb(folder / "api/index.ipynb")
    index.cells.append(mk_cell("\n\n".join(overview), "markdown"))
    write_nb(index, folder / "api/index.ipynb")
    (folder / "api/links.json").write_text(json.dumps(links), encoding="utf-8")


def write_page(path: Path, title: str, description: str, blocks: list[str]) -> None:
    settings = {"title": title, "description": description, "body-classes": "api", "from": "markdown-smart"}
    header = "\n".join(["---", *(f"{key}: {json.dumps(value)}" for key, value in settings.items()), "---"])
    path.write_text("\n\n".join([header, *filter(None, blocks)]) + "\n", encoding="utf-8")


def public(page: Page) -> dict[str, Any]:
    module = importlib.import_module(page.module)
    names = [name for name in LEADING if name in module.__all__] + module.__all__
    members = {name: getattr(module, name) for name in names}
    return {
        name: value
        for name, value in members.items()
        if callable(value) and value.__module__.startswith(page.origin)
    }


def docstring(value: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(value) or "")


def entry(name: str, value: Any) -> Iterator[str]:
    if not value.__doc__:
        raise ValueError(f"{value.__module__}.{name} is public, and needs a docstring.")
    yield f"## {name} {{#{name}}}"
    yield f"``` {{.python .signature}}\n{signature(name, value)}\n```"
    yield from describe(value)
    yield f"[Notebook and source](/{notebook_of(value)}#code-{value.__name__}){{.api-source}}"
    if inspect.isclass(value):
        attributes = {name for row in docstring(value)["Attributes"] for name in row.name.split(", ")}
        for member, function in members_of(value):
            if member in attributes:
                continue
            call = member if isinstance(function, property) else signature(member, function, width=None)
            yield f"::: {{.api-method #{name}.{member}}}\n[`{name}.{call}`]{{.api-call}}"
            yield from describe(function)
            yield ":::"


def members_of(cls: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that mmlit defines; scikit-learn documents the inherited ones."""
    ours = (base for base in cls.__mro__ if base.__module__.startswith("mmlit"))
    names = {name for base in ours for name in vars(base) if name == "__call__" or not name.startswith("_")}
    for name in sorted(names, key=lambda name: (name != "fit", name)):
        member = getattr(cls, name)
        if (inspect.isroutine(member) or isinstance(member, property)) and not name.endswith("_request"):
            yield name, member


def signature(name: str, value: Any, width: int | None = SIGNATURE_WIDTH) -> str:
    """The call without annotations, since the docstring gives the types in words."""
    if inspect.isclass(value) and issubclass(value, Exception):
        return f"class {name}({value.__bases__[0].__name__})"
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    call = name + str(inspect.Signature(parameters))
    if width is None:
        return call
    lines = [""]
    for part in re.split(r"(?<=,) (?=[\w*]+[=,)])", call):
        if lines[-1] and len(lines[-1]) + len(part) > width:
            lines.append(" " * len(name))
        lines[-1] += f" {part}" if lines[-1] else part
    return "\n".join(lines)


def describe(value: Any) -> Iterator[str]:
    doc = docstring(value)
    yield "\n".join(doc["Summary"])
    yield "\n".join(doc["Extended Summary"])
    for section in TABLES:
        if doc[section] and doc[section] != [Parameter("", "self", [])]:
            rows = "\n\n".join(map(definition, doc[section]))
            yield f"[{section}]{{.api-section}}\n\n::: {{.api-list}}\n{rows}\n:::"
    for section in ("Notes", "References"):
        if doc[section]:
            yield f"[{section}]{{.api-section}}\n\n" + "\n".join(doc[section])
    if doc["See Also"]:
        yield "See also " + ", ".join(f"`{name}`" for names, _ in doc["See Also"] for name, _ in names) + "."
    if doc["Examples"]:
        yield "[Examples]{.api-section}\n\n```python\n" + "\n".join(doc["Examples"]) + "\n```"


def definition(parameter: Parameter) -> str:
    name = f"`{parameter.name}`{{.api-name}} " if parameter.name else ""
    kind = re.sub(r"([\\*_\[\]<>\"'$])", r"\\\1", parameter.type)
    text = "\n    ".join(parameter.desc) or "<!-- -->"
    return f"{name}[{kind}]{{.api-type}}\n:   {text}"


def notebook_of(value: Any) -> str:
    """The notebook, below nbs/, that nbdev names at the top of the value's module."""
    header = re.search(r"File to edit: \S*?nbs/(\S+\.ipynb)", inspect.getsource(inspect.getmodule(value)))
    if header is None:
        raise ValueError(f"{value.__module__} was not exported from a notebook.")
    return header[1]
