"""Imports follow the layers on the contributing page, and never run in a circle."""

import ast
import json
import re
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import mmlit

# From the bottom up. A package may import from itself and from earlier lines, but not from its neighbours in a line.
LAYERS = [
    ["_core"],
    ["_svm", "_mappings"],
    ["_folds"],
    ["_features", "_outcomes"],
    ["_solvers", "_search"],
    ["_kernel"],
    ["_inspection"],
    ["_dask"],
    ["_io", "_estimators"],
    ["_saving"],
    ["_plots", "_export"],
    ["_evaluation"],
    ["__init__", "datasets", "plot", "solvers"],
    ["_explore"],
    ["explore"],
    ["_cli", "_bench"],
    ["__main__"],
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}


def imported_names(path, package):
    """What a module imports anywhere, in functions too. A name may be a module or something in one."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def import_graph(root):
    """The modules of the package in `root` that each of its modules imports."""
    paths = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts): path for path in root.rglob("*.py")
    }
    paths.pop("mmlit._modidx", None)  # nbdev's index

    def module_of(name):
        parent = name.rpartition(".")[0]
        candidates = (name, f"{name}.__init__", parent, f"{parent}.__init__")
        return next((candidate for candidate in candidates if candidate in paths), None)

    return {
        module: set(map(module_of, imported_names(path, module.rpartition(".")[0]))) - {None}
        for module, path in paths.items()
    }


def faults(root):
    graph = import_graph(root)
    package = {module: module.split(".")[1] for module in graph}
    if unplaced := set(package.values()) - set(HEIGHT):
        return [f"{name} is in no layer" for name in sorted(unplaced)]
    found = [
        f"{module} imports {other}, which is not below it"
        for module in sorted(graph)
        for other in sorted(graph[module])
        if package[other] != package[module] and HEIGHT[package[other]] >= HEIGHT[package[module]]
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        found.append("a circle: " + ", ".join(error.args[1]))
    return found


def test_imports_follow_the_layers():
    root = Path(mmlit.__file__).parent
    assert "mmlit._search.tuning" in import_graph(root)["mmlit._estimators.heldout"]
    assert faults(root) == []


def test_the_contributing_page_lists_the_layers():
    page = Path(__file__).parents[1] / "nbs" / "contributing.ipynb"
    text = "".join("".join(cell["source"]) for cell in json.loads(page.read_text("utf-8"))["cells"])
    rows = text.partition("| Package | Holds |")[2].partition("\n\n")[0].splitlines()[2:]
    listed = [set(re.findall(r"`(\w+)`", row.split("|")[1].replace("mmlit", "__init__"))) for row in rows]
    assert listed[::-1] == [set(layer) for layer in LAYERS]


@pytest.mark.parametrize(
    ("module", "source", "expected"),
    [
        ("_core/a", "import mmlit._svm.c", "_core.a imports mmlit._svm.c"),
        ("_core/a", "def f():\n    from .._svm.c import g", "_core.a imports mmlit._svm.c"),
        ("_core/a", "from mmlit import MonotoneSVC", "_core.a imports mmlit.__init__"),
        ("_mappings/d", "from mmlit._svm import c", "_mappings.d imports mmlit._svm.c"),
        ("_core/a", "def f():\n    from . import b", "a circle"),
        ("_new/e", "", "_new is in no layer"),
    ],
)
def test_a_wrong_import_is_found(module, source, expected, tmp_path):
    def write(name, text):
        path = tmp_path / "mmlit" / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    sound = {"__init__": "", "_core/a": "", "_core/b": "from .a import f", "_svm/c": "import numpy"}
    for name, text in sound.items():
        write(name, text)
    assert faults(tmp_path / "mmlit") == []
    write(module, source)
    (fault,) = faults(tmp_path / "mmlit")
    assert expected in fault
