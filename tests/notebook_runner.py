"""Run a notebook's cells in a new process, without paying for a kernel and its imports every time.

A fork server imports `notebook_preload` once. Each notebook starts from there, in an empty folder.
"""

import contextlib
import gc
import json
import multiprocessing
import os
import re
import sys
import traceback
from pathlib import Path

NOT_RUN = re.compile(r"^#\|\s*eval:\s*false", re.MULTILINE | re.IGNORECASE)


def run_notebook(path, folder, timeout=300):
    """Run the notebook with `folder` as its working directory; return why it failed, or None."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["notebook_preload"])
    else:
        context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_report, args=(path, folder, sender))
    # A new server imports from its working directory, which must not put a checkout ahead of an installed wheel.
    with contextlib.chdir(Path(__file__).parent):
        process.start()
    sender.close()
    try:
        if not receiver.poll(timeout):
            return f"still running after {timeout} s"
        failure = receiver.recv()
        process.join(5)
        return failure
    except EOFError:
        process.join()
        return f"the process ended with code {process.exitcode}"
    finally:
        process.kill()
        process.join()


def _report(path, folder, sender):
    gc.freeze()  # or the first collection would walk, and so copy, all that was imported
    os.chdir(folder)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["IPYTHONDIR"] = str(folder / ".ipython")
    for setting in ("MMLIT_RERUN", "MMLIT_DATA"):
        os.environ.pop(setting, None)
    with open(os.devnull, "w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
    multiprocessing.set_start_method(None, force=True)
    sender.send(_run_cells(json.loads(path.read_text(encoding="utf-8"))["cells"]))
    # A forked process skips the exit handlers that would stop joblib's idle workers.
    for child in multiprocessing.active_children():
        child.terminate()


def _run_cells(cells):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):
        def enable_gui(self, gui=None):
            """Inline figures need no event loop."""

    config = Config(HistoryManager={"enabled": False})
    shell = Shell.instance(config=config)
    shell.system_raise_on_error = True
    shell.enable_matplotlib("inline")
    for number, cell in enumerate(cells, start=1):
        source = "".join(cell["source"])
        if cell["cell_type"] != "code" or NOT_RUN.search(source):
            continue
        result = shell.run_cell(source)
        if error := result.error_before_exec or result.error_in_exec:
            return f"cell {number} failed:\n{source}\n\n{''.join(traceback.format_exception(error))}"
    return None
