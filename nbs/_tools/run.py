"""Run each notebook named on the command line in a kernel of its own, and store its outputs if it succeeds."""

import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbdev.clean import clean_nb

NOT_RUN = re.compile(r"^#\|\s*eval:\s*false", re.MULTILINE | re.IGNORECASE)


def run_and_save(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if NOT_RUN.search(cell.source):
            cell.metadata.tags = ["skip-execution"]
    NotebookClient(
        notebook,
        timeout=None,
        coalesce_streams=True,
        record_timing=False,
        store_widget_state=False,
        extra_arguments=["--log-level=ERROR"],
        resources={"metadata": {"path": path.parent}},
    ).execute()
    clean_nb(notebook)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, flush=True)
        try:
            run_and_save(Path(name))
        except CellExecutionError as error:
            sys.exit(f"{error}\n{name} failed, and was left as it was.")
