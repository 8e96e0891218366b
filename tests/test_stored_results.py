"""The published figures belong to today's code: a few cheap records are measured again and compared."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmlit._bench import comparison, corel, store
from mmlit._bench.baselines import RIVALS
from mmlit._bench.data import FIELDS, available_sets, load_set
from mmlit._bench.protocol import METHODS

STALE = "the stored results are stale: run `make reproduce` and `make benchmark`"


def stored(name, **case):
    records = store.load(name)
    return records[(records[list(case)] == pd.Series(case)).all(axis=1)].squeeze()


def needs(data):
    if not available_sets([data]):
        pytest.skip(f"needs {data}.npz in the folder named by MMLIT_DATA")


@pytest.mark.parametrize(
    ("name", "data", "split", "method"),
    [
        ("comparison", "spambase", 0, "default"),
        ("comparison", "spambase", 0, "linear"),
        ("comparison", "corel_animals4_rgb", 1, "rival"),
        ("comparison", "gevers_crohn", 1, "rival"),
        ("comparison", "cervical_mirna", 1, "rival"),
        ("comparison", "sms_spam", 1, "rival"),
        ("comparison", "atlas_age", 1, "rival"),
        ("comparison", "atlas_age", 0, "default"),
        ("comparison", "pima_diabetes", 0, "kernel"),
        ("comparison", "pima_diabetes", 0, "default, imputed"),
        ("grid", "spambase", 0, "linear SVM"),
        ("grid", "gevers_crohn", 0, "grid"),
        ("grid", "gevers_crohn", 0, "Greedy"),
    ],
)
def test_a_benchmark_record_is_reproduced(name, data, split, method):
    needs(data)
    error = comparison.measure(data, split, method)["error"]
    # Rounding differs between processors, which may move two test rows of Spambase or Pima.
    slack = 0.9 if data == "pima_diabetes" else 0.15
    record = stored(name, data=data, split=split, method=method)
    assert error == pytest.approx(record["error"], abs=slack), STALE


@pytest.mark.parametrize("method", ["RBF", "Convex", "MonotoneSVC"])
def test_an_experiment_record_is_reproduced(method):
    errors = corel.measure("digits", 0, method)["errors"]
    record = stored("pairs", data="digits", repetition=0, method=method)
    assert errors == pytest.approx(record["errors"], abs=1e-3), STALE


def test_one_fit_rivals_the_grid_on_spambase():
    ours = np.mean([comparison.measure("spambase", split, "linear")["error"] for split in range(3)])
    assert ours < 1.05 * stored("grid", data="spambase", method="grid")["error"].mean()


@pytest.mark.parametrize(
    ("name", "method", "file"), [("grid", "grid", "grid_errors.json"), ("comparison", "rival", "sets.json")]
)
def test_no_rival_is_weaker_than_an_independent_version(name, method, file):
    path = Path(os.environ.get("MMLIT_DATA", ""), file)
    if not path.exists():
        pytest.skip(f"needs the reference errors {file} in the folder named by MMLIT_DATA")
    reference = pd.Series(json.loads(path.read_text())).filter(FIELDS)
    ours = stored(name, method=method).groupby("data")["error"].mean()[reference.index]
    theirs = pd.DataFrame([entry["errors"] if method == "rival" else {method: entry} for entry in reference])
    strongest = np.log1p(theirs).groupby(reference.index.map(FIELDS)).mean().min(axis=1)
    assert (np.log1p(ours).groupby(FIELDS).mean() < strongest + 0.003).all()


def test_ratios_use_the_shared_splits_and_the_first_time():
    records = pd.DataFrame(
        [
            (1, "ours", 5, 9),
            (0, "ours", 1, 2),
            (0, "theirs", 6, 8),
            (1, "theirs", 8, 1),
            (2, "theirs", 90, 1),
        ],
        columns=["split", "method", "error", "seconds"],
    ).assign(data="any")
    assert list(comparison.versus(records, "ours", "theirs").loc["any"]) == [0.5, 4]


def test_the_error_of_a_regression_is_100_for_the_mean(tmp_path, monkeypatch):
    X, y, _ = load_set("digits")
    arrays = {"data": X.data, "indices": X.indices, "indptr": X.indptr, "shape": X.shape}
    np.savez(tmp_path / "concrete.npz", **arrays, y=7.0 * y)
    monkeypatch.setenv("MMLIT_DATA", str(tmp_path))
    monkeypatch.setitem(RIVALS, "table regression", ("mean", lambda X, y, groups, X_test: y.mean()))
    assert comparison.measure("concrete", 0, "rival")["error"] == pytest.approx(100, abs=0.5)


def test_every_method_has_met_every_split():
    counts = store.load("comparison").groupby(["data", "method"]).size().unstack().reindex(list(FIELDS))
    assert counts[list(comparison.KERNELS)].eq(counts["rival"], axis=0).all(axis=None), STALE
    for data, repetitions in corel.REPETITIONS.items():
        methods = METHODS if data.startswith("corel") else METHODS[:-2]
        assert len(corel.errors(data)) == repetitions * len(methods), STALE
