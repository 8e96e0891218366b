"""What holds for the package as a whole."""

import subprocess
import sys


def test_import_loads_no_heavy_or_optional_library():
    program = "import sys, mmlit; from mmlit import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    unwanted = {
        "cvxpy",
        "matplotlib",
        "ipywidgets",
        "IPython",
        "dask",
        "anndata",
        "biom",
        "h5py",
        "onnx",
        "openpyxl",
        "nbdev",
        "fastcore",
    }
    assert unwanted.isdisjoint(loaded.stdout.split())
