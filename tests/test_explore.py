"""The explorers take any data, hand back real models, and survive bad settings. No browser is needed."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_wine
from sklearn.svm import SVC

from mmlit import MultiTaskSVC
from mmlit._explore.compare import own_tasks, with_noise
from mmlit._explore.data import prepare
from mmlit.datasets import make_distorted
from mmlit.explore import CompareExplorer, MixExplorer, ShapeExplorer, SolverExplorer

X, y = make_distorted(60, random_state=0)
rng = np.random.default_rng(0)
THREE = np.array(["a", "b", "c"])[np.arange(90) % 3]
COUNTS = rng.poisson(rng.lognormal(-1, 2, (3, 30))[np.arange(90) % 3])
DATA = {
    "signed frame": (pd.DataFrame(100 * X - 70, columns=["cost_$_per_$", "v"]), pd.Series(y == 1)),
    "sparse, three classes": (sp.csr_matrix(COUNTS), THREE),
    "one column": (X.sum(axis=1, keepdims=True).tolist(), y.tolist()),
}


def pictures(explorer):
    return [panel.widget.value for panel in explorer._panels]


@pytest.mark.parametrize("explorer", [ShapeExplorer, MixExplorer, SolverExplorer, CompareExplorer])
@pytest.mark.parametrize("name", DATA)
@pytest.mark.filterwarnings("error::UserWarning")
def test_own_data_give_a_model_that_takes_them(explorer, name):
    rows, labels = DATA[name]
    shown = explorer(rows, labels)
    assert shown.message == ""
    assert all(picture[1:4] == b"PNG" for picture in map(bytes, pictures(shown)))
    assert pickle.loads(pickle.dumps(shown.model)).score(rows, labels) > 0.75


def test_the_numbers_are_those_of_an_svm_on_the_sliders_curve():
    explorer = ShapeExplorer(n_ramps=3).set(ramps=[0.1, 0.5, 1], C=3)
    data, knots = prepare(None, None, None), explorer.model.curve_.knots
    Z, Z_valid = (
        np.interp(rows, knots, np.array([0, 0.1, 0.6, 1.6]) / 1.6) for rows in (data.X, data.X_valid)
    )
    svc = SVC(kernel="linear", C=3, tol=1e-6).fit(Z, data.y)
    hinge = np.maximum(0, 1 - (2 * data.y - 1) * svc.decision_function(Z)).sum()
    assert explorer.numbers["objective"] == pytest.approx(np.sum(svc.coef_**2) / 2 + 3 * hinge, rel=1e-3)
    assert explorer.numbers["validation error"] == pytest.approx(
        1 - svc.score(Z_valid, data.y_valid), abs=0.005
    )
    assert explorer.controls["preset"].value is None


@pytest.fixture(scope="module")
def shape():
    return ShapeExplorer(X, y, n_ramps=2)


def test_a_bad_setting_is_a_message_and_loses_nothing(shape):
    model, before = shape.model, pictures(shape)
    shape.set(ramps=[0, 0])
    assert "Every ramp is at zero" in shape.message and "Every ramp is at zero" in shape._readout.value
    assert shape.solve().model is model and pictures(shape) == before
    assert shape.set(preset="identity").message == ""


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gamma": 1}, "'preset', 'ramps', 'C'"),
        ({"C": 1, "preset": "cubic"}, "preset must be among"),
        ({"C": 1e9}, "C must be from 0.01 to 10000"),
        ({"C": "large"}, "C must be from"),
        ({"ramps": [1, 1, 1]}, "2 numbers from 0 to 1"),
        ({"ramps": [1, np.nan]}, "2 numbers from 0 to 1"),
    ],
)
def test_set_refuses_a_bad_value_and_moves_nothing(shape, values, message):
    before = [control.value for control in shape.controls.values()]
    with pytest.raises(ValueError, match=message):
        shape.set(**values)
    assert [control.value for control in shape.controls.values()] == before


def test_to_html_holds_each_picture_once_and_puts_the_controls_back(shape):
    numbers, before = shape.numbers, pictures(shape)
    assert shape.to_html(C=[0.1, 1000]).data.count("<img") == 1 + 2 + 2  # the curve does not depend on C
    assert shape.numbers == numbers and pictures(shape) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ShapeExplorer(X), "both X and y"),
        (lambda: ShapeExplorer(X, y[1:]), "59 labels"),
        (lambda: ShapeExplorer(X * np.nan, y), "NaN"),
        (lambda: ShapeExplorer(X, 0 * y), "one class"),
        (lambda: ShapeExplorer(X[:2], [0, 1]), "single row"),
        (lambda: ShapeExplorer(X, y, max_rows=1), "max_rows"),
        (lambda: ShapeExplorer(n_ramps=0), "n_ramps"),
        (lambda: CompareExplorer(C=-1), "C must be"),
        (lambda: MixExplorer(mappings=[np.sqrt, np.square]), "dict of at least two"),
        (lambda: SolverExplorer(solver="newton"), "solver must be"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_subsample_keeps_rare_classes_and_says_what_it_is():
    labels = np.repeat([0, 1, 2], [4997, 2, 1])
    data = prepare(np.arange(5000.0)[:, None], labels, None)
    assert set(data.y) == {0, 1, 2} and set(data.y_valid) == {0, 1}
    assert not set(data.X.ravel()) & set(data.X_valid.ravel())
    assert "600 of your 5,000 rows" in data.note


def test_a_failing_mapping_is_a_message_in_safe_html():
    def broken(X):
        raise RuntimeError("<b>no</b>")

    explorer = MixExplorer(X, y, mappings={"root": np.sqrt, "swap": np.fliplr, "broken": broken})
    assert explorer.message == ""
    explorer.controls["second"].value = "broken"
    assert "&lt;b&gt;no" in explorer._readout.value


def test_playing_visits_the_run_from_its_start_to_its_end():
    explorer = SolverExplorer(X, y).set(solver="extragradient", iteration=3)
    assert explorer.numbers["lower bound"] == explorer.run.history_[2]["lower_bound"]
    for stop, iteration in ((0, 1), (explorer._play.max, explorer.run.n_iter_)):
        explorer._play.value = stop
        assert explorer.controls["iteration"].value == iteration
    assert explorer.numbers["gap"] <= 0.01


def test_columns_in_mixed_units_get_a_fair_linear_baseline():
    explorer = CompareExplorer(*load_wine(return_X_y=True))
    assert explorer.numbers["scaled linear error"] < 0.1 < explorer.numbers["linear error"]


def test_tasks_share_a_curve_until_the_rows_run_out():
    explorer = CompareExplorer(X, y).set(n_samples=20, n_tasks=2)
    assert explorer.message == "" and len(explorer.numbers) == 6
    assert isinstance(explorer.model, MultiTaskSVC) and len(explorer.model.estimators_) == 2
    assert "need 60 training rows, and there are 40" in explorer.set(n_tasks=3).message


def test_tasks_get_separate_rows_and_noise_spares_the_validation_labels():
    base = prepare(np.arange(90.0)[:, None], THREE, None)
    tasks = own_tasks(base, "squared", 20, 3)
    assert sorted(np.concatenate([task.X.ravel() for task in tasks])) == sorted(base.X.ravel() ** 2)
    noisy = with_noise(tasks[0], 0.25, seed=0)
    assert np.sum(noisy.y != tasks[0].y) == 5 and (noisy.y_valid == base.y_valid).all()
