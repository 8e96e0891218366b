"""The cells that a tutorial does not run, because they need a package that mmlit does not."""

import json
from pathlib import Path

import numpy as np
import pytest

from mmlit import MonotoneSVC

TUTORIALS = Path(__file__).parents[1] / "nbs" / "tutorials"


def test_the_skops_recipe_keeps_a_pipeline_with_bigrams(tmp_path):
    pytest.importorskip("skops")
    cells = json.loads((TUTORIALS / "14_saving.ipynb").read_text(encoding="utf-8"))["cells"]
    sources = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    names = {"np": np, "MonotoneSVC": MonotoneSVC, "path": tmp_path / "model.mmlit"}
    exec("\n".join(source for source in sources if "eval: false" in source), names)

    restored = names["restored"]
    assert restored is not names["pipeline"]
    assert "free prize" in restored[0].vocabulary_
    assert restored.predict(names["new"]).tolist() == ["spam", "ham"]


def test_the_onnx_recipe_gives_the_models_probabilities():
    pytest.importorskip("onnxruntime")
    cells = json.loads((TUTORIALS / "21_exporting.ipynb").read_text(encoding="utf-8"))["cells"]
    names = {}
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), names)
    assert names["label"].tolist() == names["model"].predict(names["new"]).tolist()
