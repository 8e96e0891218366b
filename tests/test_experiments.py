"""A small version of each experiment and benchmark, which asserts its finding."""

import json
from pathlib import Path

import numpy as np
import pytest

from mmlit import GreedyMappingSVC, MonotoneSVC
from mmlit._bench import comparison, pairs, scaling, store, synthetic
from mmlit._bench.clock import cost
from mmlit._bench.data import FIELDS, load_set
from mmlit._bench.protocol import METHODS, TEST, TRAIN, evaluate, pair_tasks
from mmlit.datasets import make_distorted, true_curve

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def public_data(monkeypatch):
    if not SHARED.is_dir():
        pytest.skip("needs the folder of public data sets")
    monkeypatch.setenv("MMLIT_DATA", str(SHARED))


def total(method, tasks):
    return np.mean(evaluate(method, tasks, (1, 100))[0]["errors"])


@pytest.mark.parametrize("distortion", ["exponential", "sqrt"])
@pytest.mark.parametrize(("method", "gain"), [("Greedy", 10), ("Convex", 10), ("MonotoneSVC", 2)])
def test_the_recovered_curve_is_near_the_true_one(method, gain, distortion):
    # MonotoneSVC shrinks its curve toward a power law, and so follows the exponential only roughly.
    outcome = synthetic.measure("narrow", distortion, 11, method)
    x = make_distorted(distortion=distortion, random_state=0)[0].ravel()
    truth = true_curve(distortion)(x)
    learned = np.interp(x, synthetic.GRID, outcome["curve"])
    unexplained, by_a_line = (1 - np.corrcoef(curve, truth)[0, 1] ** 2 for curve in (learned, x))
    assert unexplained < by_a_line / gain  # where the points are, and up to height and offset
    assert outcome["error"] <= 3


def test_no_pair_trains_on_a_row_that_another_pair_tests():
    X, y, _ = load_set("digits")
    X = X.tolil()
    X[:, 0] = 1 + np.arange(len(y))[:, None]  # a row's identity
    tasks = pair_tasks(X.tocsr(), y, repetition=9)
    trained, tested = ({i for t in tasks for i in t.X[t.part == part, 0].data} for part in (TRAIN, TEST))
    assert len(tasks) == 45 and len(tested) == len(y) // 10 and not trained & tested


@pytest.mark.parametrize("method", METHODS)
def test_every_method_tells_similar_digits_apart(method):
    X, y, _ = load_set("digits")
    keep = np.isin(y, [3, 5, 9])
    assert total(method, pair_tasks(X[keep], y[keep], repetition=0)) < 6


@pytest.mark.parametrize(("name", "classes"), [("corel5k_animals7_rgb", 5), ("webkb", 3)])
def test_learned_curves_beat_raw_counts(public_data, name, classes):
    X, y, _ = load_set(name)
    tasks = pair_tasks(X[y < classes], y[y < classes], repetition=0)
    linear = total("Linear", tasks)
    for method in ["Greedy", "Convex", "Convex multitask"]:
        assert total(method, tasks) < linear


def test_one_fit_rivals_the_grid_on_spambase_and_beats_a_linear_svm(monkeypatch):
    monkeypatch.delenv("MMLIT_DATA", raising=False)
    ours, grid = (comparison.measure("spambase", 0, method) for method in ("MonotoneSVC", "grid"))
    assert (ours["error"] + 1) / (grid["error"] + 1) < 1.1
    assert ours["error"] < grid["linear"]["error"] - 1


@pytest.mark.parametrize("model", [GreedyMappingSVC(C=0.01), MonotoneSVC(random_state=0)], ids=repr)
def test_memory_does_not_grow_with_the_number_of_ramps(model):
    X, y = scaling.make_counts(5000, 500, per_row=100, classes=2)
    X.data += np.random.default_rng(0).uniform(size=X.nnz)  # enough distinct values for every knot
    few, many = (
        cost(lambda n=n: model.set_params(mappings__n_ramps=n).fit(X, y), memory=True)["megabytes"]
        for n in (4, 64)
    )
    if few is None:
        pytest.skip("peak memory is measured on Linux only")
    assert many - few < 6 * X.data.nbytes / 1e6  # a copy for each further ramp would make this 60


def test_the_stored_grid_has_the_reference_errors(public_data):
    reference = json.loads((SHARED / "grid_errors.json").read_text())
    assert comparison.means("error")["grid"].to_dict() == pytest.approx(reference, abs=0.006)


def test_the_stored_results_are_complete():
    assert comparison.means("error")[[*comparison.OURS, "grid"]].notna().all(axis=None)
    assert (comparison.results().groupby(["data", "method"]).size().groupby("data").nunique() == 1).all()
    assert f"On {len(FIELDS)} real data sets" in comparison.headline()
    assert store.load("scaling")[["method", *scaling.BASE]].value_counts().size == len(scaling.cases())
    assert "`GreedyMappingSVC` takes" in scaling.headline()
    for name, repetitions in pairs.REPETITIONS.items():
        assert len(pairs.errors(name)) == repetitions * len(METHODS)
