"""Every notebook runs alone, and is stored fit to be read."""

import json
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from notebook_runner import run_notebook

ROOT = Path(__file__).parents[1]
NBS = ROOT / "nbs"
NOTEBOOKS = sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
MACHINE_PATH = re.compile(
    r"(?<![\w.~/])/(?:home|Users|root|work|tmp|private|var/folders|opt|usr)/[\w.-]+|site-packages|[A-Z]:\\Users"
)
HAS_BENCHMARKS = (files("mmlit") / "_bench").is_dir()
RESULTS_PAGES = ("index.ipynb", "benchmarks/*", "experiments/*")
MISSING_EXTRA = re.compile(
    r"No module named '(openpyxl|anndata|h5py|biom|pyarrow|skops|dask|distributed|onnx|onnxruntime|sksurv)'"
)

each_notebook = pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=[path.relative_to(NBS).with_suffix("").as_posix() for path in NOTEBOOKS]
)


def read_cells(path):
    return json.loads(path.read_text(encoding="utf-8"))["cells"]


def faults_in_outputs(cells):
    for output in (output for cell in cells for output in cell.get("outputs", [])):
        texts = [value for kind, value in output.get("data", {}).items() if kind.startswith("text/")]
        text = "\n".join("".join(part) for part in [output.get("text", ""), *texts])
        if output["output_type"] == "error" or "Traceback (most recent call last)" in text:
            yield "a traceback"
        if found := MACHINE_PATH.search(text):
            yield f"the path {found[0]}"


@each_notebook
def test_notebook_runs_alone(path, tmp_path):
    failure = run_notebook(path, tmp_path)
    if failure and (extra := MISSING_EXTRA.search(failure)):
        pytest.skip(f"needs the optional package {extra[1]}")
    if failure and not HAS_BENCHMARKS and any(map(path.match, RESULTS_PAGES)):
        assert "ImportError: This notebook needs a checkout" in failure
        return
    if failure:
        pytest.fail(f"{path.relative_to(ROOT)}: {failure}", pytrace=False)


def test_stored_outputs_hold_no_machine_path_or_traceback():
    faults = [f"{path.name}: {fault}" for path in NOTEBOOKS for fault in faults_in_outputs(read_cells(path))]
    assert faults == []


def test_notebooks_open_with_a_title_and_a_description():
    opening = re.compile(r"# \S.*\n\s*> \S")
    assert [
        path.name for path in NOTEBOOKS if not opening.match("".join(read_cells(path)[0]["source"]))
    ] == []


def test_notebooks_are_named_as_their_modules():
    misnamed = []
    for path in NOTEBOOKS:
        source = "\n".join("".join(cell["source"]) for cell in read_cells(path))
        module = re.search(r"^#\| default_exp (\S+)", source, re.MULTILINE)
        if module and path.stem not in ("package", "main", "checkout"):
            if re.sub(r"^\d+_", "", path.stem) != module[1].split(".")[-1]:
                misnamed.append(f"{path.name} exports {module[1]}")
    assert misnamed == []


def test_notebooks_are_numbered_without_letters_or_holes():
    for folder in {path.parent for path in NOTEBOOKS}:
        numbers = [int(path.stem.split("_")[0]) for path in sorted(folder.glob("[0-9]*.ipynb"))]
        assert set(np.diff(numbers)) <= {1}, folder.name


def test_notebooks_stay_small():
    assert [path.name for path in NOTEBOOKS if path.stat().st_size > 1_500_000] == []


@pytest.mark.parametrize(
    "output",
    [
        {"output_type": "error"},
        {"output_type": "stream", "text": ["/home/me/fit.py:3: ConvergenceWarning\n"]},
        {"output_type": "display_data", "data": {"text/html": ["<td>/tmp/model.npz</td>"]}},
    ],
)
def test_a_faulty_output_is_found(output):
    assert list(faults_in_outputs([{"outputs": [output]}]))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("assert 1 == 2, 'wrong sum'", "wrong sum"),
        ("def broken(:", "SyntaxError"),
        ("import os; os._exit(3)", "code 3"),
    ],
)
def test_a_failing_notebook_is_reported(source, expected, tmp_path):
    path = tmp_path / "failing.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": [source]}]}))
    assert expected in run_notebook(path, tmp_path)
