"""The cache of compiled loops follows the source, and never stops a fit."""

import ast
import os
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import mmlit
from mmlit._core import jit

CALLEE = """
from .._core.jit import inlined
FACTOR = {}
@inlined
def scaled(x):
    return FACTOR * x
"""
CALLER = """
from .._core.jit import loop
from .callee import scaled
@loop
def run(x):
    return scaled(x)
"""


def install(folder, **modules):
    """Write a build, with the real `jit` and these modules, over whatever `folder` holds, as pip does."""
    core = folder / "mmlit" / "_core"
    core.mkdir(parents=True, exist_ok=True)
    (core.parent / "__init__.py").touch()
    shutil.copy(jit.__file__, core)
    for name, source in modules.items():
        (core / f"{name}.py").write_text(source)


def test_an_upgrade_runs_the_new_callee_and_leaves_no_old_files(tmp_path):
    def answer_and_cache_hits():
        program = "from mmlit._core.caller import run; print(run(10), len(run.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": "cache", "PYTHONPATH": str(tmp_path)}
        printed = subprocess.check_output(
            [sys.executable, "-B", "-c", program], cwd=tmp_path, env=environment
        )
        return tuple(map(int, printed.split()))

    install(tmp_path, callee=CALLEE.format(2), caller=CALLER, plain="")
    assert answer_and_cache_hits() == (20, 0)
    old = set(tmp_path.rglob("*.nb[ic]"))

    install(tmp_path, callee=CALLEE.format(3))
    assert answer_and_cache_hits() == (30, 0)
    new = set(tmp_path.rglob("*.nb[ic]"))
    assert len(new) == len(old) == 2 and new.isdisjoint(old)

    install(tmp_path, plain="NOT_COMPILED = True")
    assert answer_and_cache_hits() == (30, 1)


def test_the_digest_covers_every_module_from_which_a_kernel_takes_a_name():
    root, sources = Path(mmlit.__file__).parents[1], jit.compiled_sources()
    homes = set()
    for path, source in sources.items():
        nodes = list(ast.walk(ast.parse(source)))
        package = ".".join(path.parent.relative_to(root).parts)
        imported = {
            alias.asname or alias.name: resolve_name("." * node.level + (node.module or ""), package)
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for node in nodes:
            if {"jit", "loop", "inlined"} & set(map(ast.unparse, getattr(node, "decorator_list", []))):
                parts = (part for statement in node.body for part in ast.walk(statement))
                homes |= {imported.get(part.id, "") for part in parts if isinstance(part, ast.Name)}
    paths = {Path(import_module(home).__file__) for home in homes if home.startswith("mmlit")}
    assert paths and paths <= set(sources)


def test_a_damaged_or_unwritable_cache_is_done_without(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "from mmlit._core.jit import jit\n@jit\ndef twice(x):\n    return 2 * x\n"
    )
    script = """
import importlib, pathlib, kernel
for damage in (lambda file: file.write_bytes(b""), lambda file: file.unlink() or file.mkdir()):
    for suffix in ("nbc", "nbi"):
        assert kernel.twice(2) == 4
        damage(next(pathlib.Path("cache").rglob("*." + suffix)))
        assert importlib.reload(kernel).twice(3) == 6
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
