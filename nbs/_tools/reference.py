"""Write the API reference from the signatures and docstrings of mmlit's public names."""

import importlib
import inspect
import json
import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from fastcore.nbio import mk_cell, read_nb, write_nb
from numpydoc.docscrape import NumpyDocString, Parameter

from mmlit._evaluation.result import Evaluation

TABLES = ("Parameters", "Returns", "Yields", "Attributes", "Raises", "Warns")
SEARCHED = {"Parameters": "Parameter", "Attributes": "Attribute"}
SIGNATURE_WIDTH = 88
# These open their groups; other names follow in the order of their module's `__all__`.
LEADING = (
    "MonotoneSVC",
    "MonotoneSVR",
    "MonotoneSurvival",
    "GreedyMappingSVC",
    "Ramps",
    "evaluate",
    "read_table",
    "align",
    "save",
)
SCIKIT_LEARN_METHODS = {
    "fit_transform": "Fit, and return the transformed rows.",
    "get_metadata_routing": "Return which arguments a meta-estimator passes on.",
    "get_params": "Return the constructor's parameters as a dict.",
    "set_output": 'Choose what `transform` returns: `"default"`, `"pandas"` or `"polars"`.',
    "set_params": "Change the constructor's parameters, and return the object.",
}


class Group(NamedTuple):
    """The public names of `module` that are defined below `origin`, and that no earlier group holds.

    Each class gets a page of its own, and the functions share the page `file`.
    """

    file: str
    title: str
    module: str
    origin: str = "mmlit"
    returned: tuple[type, ...] = ()  # classes that a user gets from a function, and never imports


GROUPS = [
    Group("estimators", "Estimators", "mmlit", "mmlit._estimators"),
    Group("mappings", "Mappings", "mmlit", "mmlit._mappings"),
    Group("evaluation", "Evaluating a model", "mmlit", "mmlit._evaluation", (Evaluation,)),
    Group("export", "Exporting a model", "mmlit", "mmlit._export"),
    Group("files", "Files and saved models", "mmlit"),
    Group("plot", "Plots", "mmlit.plot"),
    Group("explore", "Explorers", "mmlit.explore"),
    Group("datasets", "Data sets", "mmlit.datasets"),
    Group("solvers", "Solvers", "mmlit.solvers"),
]


class Name(NamedTuple):
    """A public name, and its place in the reference."""

    name: str
    value: Any
    group: Group

    def address(self, suffix: str) -> str:
        if inspect.isclass(self.value):
            return f"api/classes/{self.name}{suffix}"
        return f"api/functions/{self.group.file}{suffix}#{self.name}"


def public_names() -> list[Name]:
    names: dict[str, Name] = {}
    for group in GROUPS:
        module = importlib.import_module(group.module)
        for name in [name for name in LEADING if name in module.__all__] + module.__all__:
            value = getattr(module, name)
            if value.__module__.startswith(group.origin):
                names.setdefault(name, Name(name, value, group))
        names |= {cls.__name__: Name(cls.__name__, cls, group) for cls in group.returned}
    return list(names.values())


def write_reference(folder: Path, examples_notebook: Path) -> list[Name]:
    """Write the pages below api/, their overview in api/index.ipynb, and the links for assets/site.lua."""
    names = public_names()
    examples = read_examples(examples_notebook)
    overview = []
    links = {}
    for group, members in groupby(names, lambda item: item.group):
        overview += [f"## {group.title} {{#{group.file}}}", f"In `{group.module}`.", "::: {.api-list}"]
        functions = []
        for item in members:
            name, value, _ = item
            if inspect.isclass(value):
                body = class_page(item, examples.get(name, []))
                write_page(folder / item.address(".qmd"), name, summary(value), names.index(item), body)
            else:
                functions += [f"## {name} {{#{name}}}", *heading(item), *describe(value, name)]
                functions += ["[Example]{.api-section}", *examples[name]] if name in examples else []
            overview.append(f"[`{name}`](/{item.address('.qmd')})\n:   {summary(value)}")
            for mention in (name, f"{group.module}.{name}", f"{group.module.split('.')[-1]}.{name}"):
                links[mention] = "/" + item.address(".qmd")
        overview.append(":::")
        links[group.module] = f"/api/index.ipynb#{group.file}"
        if functions:
            path = folder / f"api/functions/{group.file}.qmd"
            write_page(path, group.title, f"Functions in `{group.module}`.", GROUPS.index(group), functions)
    del links["mmlit"]
    index = read_nb(folder / "api/index.ipynb")
    index.cells.append(mk_cell("\n\n".join(overview), "markdown"))
    write_nb(index, folder / "api/index.ipynb")
    (folder / "api/links.json").write_text(json.dumps(links), encoding="utf-8")
    return names


def write_page(path: Path, title: str, description: str, order: int, blocks: Iterable[str]) -> None:
    settings = {"title": title, "description": description, "order": order, "toc-depth": 3, "toc-expand": 2}
    settings |= {"body-classes": "api", "from": "markdown-smart"}
    header = "\n".join(["---", *(f"{key}: {json.dumps(value)}" for key, value in settings.items()), "---"])
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n\n".join([header, *filter(None, blocks)]) + "\n", encoding="utf-8")


def lead_search(index: Path, names: list[Name]) -> None:
    """Give each public name, and each of its parts, the entry that the search ranks highest: one with it as title."""
    entries = {entry["objectID"]: entry for entry in json.loads(index.read_bytes())}
    for entry in entries.values():
        entry["text"] = re.sub(r"^ *Download this notebook.*\n?", "", entry["text"])
    for item in names:
        href = item.address(".html")
        entries.pop(
            href.partition("#")[0], None
        )  # a page's own entry would go before that of a function on it
        full_name = f"{item.group.module}.{item.name}" if item.value not in item.group.returned else item.name
        entry = {
            "title": item.name,
            "section": full_name,
            "text": summary(item.value),
        }
        entries[href] = {"objectID": href, "href": href, "crumbs": ["API reference"], **entry}
    for (
        item
    ) in names:  # among equal matches the first wins, so a function goes before a parameter of its name
        for name, section, anchor, text in parts(item):
            href = f"{item.address('.html').partition('#')[0]}#{anchor}"
            key = f"{href} {name}"
            entries.pop(key, None)
            entry = {"title": name, "section": section, "text": escape(text.replace("`", ""), quote=False)}
            entries[key] = {"objectID": key, "href": href, "crumbs": [item.name, name], **entry}
    index.write_text(json.dumps(list(entries.values())), encoding="utf-8")


def parts(item: Name) -> Iterator[tuple[str, str, str, str]]:
    """The name, heading, anchor and description of each parameter, attribute, method and property of mmlit's own."""
    owners = [(item.name, item.value)]
    for name, member in own_entries(item.value) if inspect.isclass(item.value) else []:
        if not inherited(member):
            yield name, f"{item.name}.{name}", name, summary(member)
            owners.append((name, member))
    for owner, value in owners:
        for section, kind in SEARCHED.items():
            for row in docstring(value)[section]:
                heading = kind if value is item.value else f"{kind} of {owner}"
                for name in row.name.split(", "):
                    yield name, heading, row_anchor(owner, row), " ".join(row.desc)


def row_anchor(owner: str, row: Parameter) -> str:
    return "-".join([owner, *re.findall(r"\w+", row.name)[:1]])


def read_examples(path: Path) -> dict[str, list[str]]:
    """The cells under each heading `## name` of a notebook as Markdown, with their stored outputs."""
    examples: dict[str, list[str]] = {}
    blocks: list[str] = []
    for cell in read_nb(path).cells[1:]:
        if cell.cell_type == "markdown":
            title, _, prose = cell.source.partition("\n")
            blocks = examples[title.removeprefix("## ")] = [re.sub(r"\]\(\.\./", "](/", prose)]
            continue
        blocks.append(f"```python\n{cell.source}\n```")
        for output in cell.outputs:
            if picture := output.get("data", {}).get("image/png"):
                blocks.append(f"![](data:image/png;base64,{''.join(picture).strip()})")
            else:
                text = "".join(output.get("text") or output["data"]["text/plain"]).rstrip()
                blocks.append(f"::: cell-output\n```\n{text}\n```\n:::")
    return examples


def docstring(value: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(value) or "")


def summary(value: Any) -> str:
    return " ".join(docstring(value)["Summary"])


def heading(item: Name) -> Iterator[str]:
    if not item.value.__doc__:
        raise ValueError(f"{item.group.module}.{item.name} is public, and needs a docstring.")
    if item.value not in item.group.returned:
        yield f"``` {{.python .signature}}\n{signature(f'{item.group.module}.{item.name}', item.value)}\n```"
    yield f"[Notebook and source](/{notebook_of(item.value)}#code-{item.value.__name__}){{.api-source}}"


def class_page(item: Name, example: list[str]) -> Iterator[str]:
    doc = docstring(item.value)
    yield from heading(item)
    yield "\n".join(doc["Extended Summary"])
    yield from ["## Example", *example] if example else []
    yield from sections(doc, "## {}", item.name)
    members = own_entries(item.value)
    for title, kind in [("Methods", FunctionType), ("Properties", property)]:
        entries = [
            block for name, member in members if isinstance(member, kind) for block in entry(name, member)
        ]
        yield from [f"## {title}", *entries] if entries else []


def own_entries(cls: type) -> list[tuple[str, Any]]:
    """The members that get an entry of their own, which those listed as attributes do not."""
    attributes = {name for row in docstring(cls)["Attributes"] for name in row.name.split(", ")}
    return [(name, member) for name, member in members_of(cls) if name not in attributes]


def entry(name: str, member: Any) -> Iterator[str]:
    """A method or a property. scikit-learn's own docstrings are in reStructuredText, so its methods get a line."""
    yield f"### `{name}` {{#{name}}}"
    if not isinstance(member, property):
        yield f"``` {{.python .signature}}\n{signature(name, member)}\n```"
    if not inherited(member):
        yield from describe(member, name)
    elif name.endswith("_request"):
        yield f"Ask a meta-estimator to pass these arguments on to `{name.split('_')[1]}`. From scikit-learn."
    else:
        yield f"{SCIKIT_LEARN_METHODS.get(name) or re.sub(r':ref:`| <.*>`', '', summary(member))} From scikit-learn."


def inherited(member: Any) -> bool:
    return getattr(member, "__module__", "").startswith("sklearn")


def members_of(cls: type) -> list[tuple[str, Any]]:
    """The public methods and properties: `fit`, the others of mmlit, then those inherited from scikit-learn."""
    members = [
        (name, member)
        for name, member in inspect.getmembers(cls)
        if (name == "__call__" or not name.startswith("_")) and isinstance(member, FunctionType | property)
    ]
    return sorted(members, key=lambda pair: (pair[0] != "fit", inherited(pair[1])))


def signature(name: str, value: Any) -> str:
    """The call without annotations, since the docstring gives the types in words."""
    if inspect.isclass(value) and issubclass(value, Exception):
        return f"class {name}({value.__bases__[0].__name__})"
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    call = name + str(inspect.Signature(parameters)).replace("'$UNCHANGED$'", "...")
    lines = [""]
    for part in re.split(r"(?<=,) (?=[\w*]+[=,)])", call):
        if lines[-1] and len(lines[-1]) + len(part) > SIGNATURE_WIDTH:
            lines.append(" " * len(name))
        lines[-1] += f" {part}" if lines[-1] else part
    return "\n".join(lines)


def describe(value: Any, name: str) -> Iterator[str]:
    doc = docstring(value)
    yield "\n".join(doc["Summary"])
    yield "\n".join(doc["Extended Summary"])
    yield from sections(doc, "[{}]{{.api-section}}", name)


def sections(doc: NumpyDocString, title: str, owner: str) -> Iterator[str]:
    """The parts of a docstring below its summary, each under `title` formatted with its name."""
    for section in TABLES:
        if doc[section] and doc[section] != [Parameter("", "self", [])]:
            anchors = [f"#{row_anchor(owner, row)} " * (section in SEARCHED) for row in doc[section]]
            rows = "\n\n".join(map(definition, doc[section], anchors))
            yield f"{title.format(section)}\n\n::: {{.api-list}}\n{rows}\n:::"
    for section in ("Notes", "References"):
        if doc[section]:
            yield f"{title.format(section)}\n\n" + "\n".join(doc[section])
    if doc["See Also"]:
        yield "See also " + ", ".join(f"`{name}`" for names, _ in doc["See Also"] for name, _ in names) + "."
    if doc["Examples"]:
        yield "[Examples]{.api-section}\n\n```python\n" + "\n".join(doc["Examples"]) + "\n```"


def definition(parameter: Parameter, anchor: str) -> str:
    name = f"`{parameter.name}`{{{anchor}.api-name}} " if parameter.name else ""
    kind = re.sub(r"([\\*_\[\]<>\"'$])", r"\\\1", parameter.type)
    text = "\n    ".join(parameter.desc) or "<!-- -->"
    return f"{name}[{kind}]{{.api-type}}\n:   {text}"


def notebook_of(value: Any) -> str:
    """The notebook, below nbs/, that nbdev names at the top of the value's module."""
    header = re.search(r"File to edit: \S*?nbs/(\S+\.ipynb)", inspect.getsource(inspect.getmodule(value)))
    if header is None:
        raise ValueError(f"{value.__module__} was not exported from a notebook.")
    return header[1]
