"""The explorers take any data, hand back real models, and survive bad settings. No browser is needed."""

import pickle
import re
from contextlib import contextmanager
from html import unescape
from io import BytesIO

import ipywidgets as widgets
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from PIL import Image
from scipy.stats import binomtest
from sklearn.datasets import load_wine, make_classification
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC

from mmlit import ConvexMappingSVC, MonotoneSVC, MultiTaskSVC, Ramps
from mmlit._explore.data import prepare
from mmlit.datasets import load_spambase, make_distorted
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


def parts(widget, kind):
    found = [widget] if isinstance(widget, kind) else []
    return found + [part for child in getattr(widget, "children", ()) for part in parts(child, kind)]


def pictures(explorer):
    return [image.value for image in parts(explorer.widget, widgets.Image)]


def readout(explorer):
    return parts(explorer.widget, widgets.HTML)[-1].value


def rows_seen(rows, labels, **options):
    """The explorer, and the values of the first column that its model was fitted on."""
    seen = set()

    class Spy(FunctionTransformer):
        def fit(self, X, y=None):
            seen.update(sp.csr_array(X).toarray()[:, 0])
            return super().fit(X, y)

    return MixExplorer(rows, labels, mappings={"a": Spy(), "b": Spy()}, C=1, **options), seen


@contextmanager
def untouched(explorer):
    """No control or picture is written even for a moment, since the browser would see it, and the results stay."""
    changes = []
    for widget in [*explorer.controls.values(), *parts(explorer.widget, widgets.Image)]:
        widget.observe(changes.append)
    state, before = vars(explorer).copy(), readout(explorer)
    yield
    assert changes == [] and all(value is state[name] for name, value in vars(explorer).items())
    assert readout(explorer) == before


@pytest.mark.parametrize("explorer", [ShapeExplorer, MixExplorer, SolverExplorer, CompareExplorer])
@pytest.mark.parametrize("name", DATA)
@pytest.mark.filterwarnings("error::UserWarning")
def test_own_data_give_a_model_that_takes_them(explorer, name):
    rows, labels = DATA[name]
    shown = explorer(rows, labels)
    assert shown.message == ""
    assert all(picture[1:4] == b"PNG" for picture in map(bytes, pictures(shown)))
    assert pickle.loads(pickle.dumps(shown.model)).score(rows, labels) > 0.75


@pytest.mark.parametrize("explorer", [ShapeExplorer, CompareExplorer])
@pytest.mark.filterwarnings("error::UserWarning")
def test_missing_values_are_filled_and_the_note_says_how(explorer):
    frame = pd.DataFrame(X, columns=["u", "v"]).astype("Float64")
    frame.iloc[::10, 0] = pd.NA
    shown = explorer(frame, y, C=100)
    assert "Missing values (6) were filled with their column's median" in unescape(readout(shown))
    assert shown.model.score(shown.fill(frame), y) > 0.75 and frame.isna().sum().sum() == 6


@pytest.mark.parametrize("container", [np.array, sp.csr_matrix])
def test_any_column_is_filled_from_the_training_rows_alone(container):
    rows = np.column_stack([np.linspace(0, 1, 60) ** 2, np.full(60, np.nan), np.arange(60) % 5 == 0])
    explorer, seen = rows_seen(container(rows), y)
    median = np.median([*seen])
    assert median != np.median(rows[:, 0])
    filled = explorer.fill(container(np.full((1, 3), np.nan)))
    assert sp.csr_array(filled).toarray().tolist() == [[median, 0, 0]]
    with pytest.raises(ValueError, match="3 features"):
        explorer.fill(X)


@pytest.mark.parametrize(
    ("rows", "labels"),
    [(X[:4], [0, 0, 1, 1]), (X[:9], [0, 0, 0, 0, 1, 1, 1, 1, 2]), (np.ones((30, 2)), np.arange(30) % 2)],
)
def test_c_is_chosen_even_if_a_fold_lacks_a_class_or_nothing_varies(rows, labels):
    assert 0 < ShapeExplorer(rows, labels).numbers["cross-validated C"] < np.inf


def test_copies_of_a_row_do_not_validate_it():
    explorer, seen = rows_seen(np.tile(X, (2, 1)), np.tile(y, 2))
    assert len(seen) < 50 and f"{2 * len(seen)} to train and {120 - 2 * len(seen)} to validate" in readout(
        explorer
    )


def test_the_same_baseline_has_the_same_error_and_interval_in_every_explorer():
    rows, labels = make_classification(150, 6, n_informative=4, flip_y=0.2, random_state=0)
    rows = 100 + 30 * rows.clip(-1.5, 1.5)  # so that no validation row lies beyond the knots
    compare = CompareExplorer(rows, labels)
    error = compare.numbers["linear error"]
    low, high = binomtest(round(50 * error), 50).proportion_ci(method="wilson")
    for other in (
        ShapeExplorer(rows, labels, C=1).set(preset="identity", tune=True),
        MixExplorer(rows, labels, C=1).set(first="identity", m=0, tune=True),
    ):
        assert other.numbers["validation error"] == error
        assert other.model.decision_function(rows) == pytest.approx(
            compare.models["linear"].decision_function(rows), abs=0.02
        )
        assert all(f"({low:.1%} to {high:.1%})" in readout(shown) for shown in (other, compare))


def test_the_numbers_are_those_of_an_svm_on_the_sliders_curve():
    explorer = ShapeExplorer(n_ramps=3).set(ramps=[0.1, 0.5, 1], C=3)
    train, labels = make_distorted(200, random_state=0)
    valid, valid_labels = make_distorted(1000, random_state=1)
    knots = explorer.model.curve_.knots
    Z, Z_valid = (np.interp(rows, knots, np.array([0, 0.1, 0.6, 1.6]) / 1.6) for rows in (train, valid))
    svc = SVC(kernel="linear", C=3, tol=1e-6).fit(Z, labels)
    hinge = np.maximum(0, 1 - (2 * labels - 1) * svc.decision_function(Z)).sum()
    assert explorer.numbers["objective"] == pytest.approx(np.sum(svc.coef_**2) / 2 + 3 * hinge, rel=1e-3)
    assert explorer.numbers["validation error"] == pytest.approx(
        1 - svc.score(Z_valid, valid_labels), abs=0.005
    )
    assert explorer.controls["preset"].value is None


@pytest.fixture(scope="module")
def shape():
    return ShapeExplorer(X, y, n_ramps=2, C=30)


def test_a_setting_that_cannot_be_fitted_goes_back_and_loses_nothing(shape):
    model, before, ramps = shape.model, pictures(shape), shape.controls["ramps"].value
    with pytest.raises(ValueError, match="Every ramp is at zero"):
        shape.set(ramps=[0, 0], C=5)
    assert shape.controls["C"].value == 30 and shape.controls["preset"].value == "equal ramps"
    shape.controls["ramps"].value = (0, 0)
    assert "Every ramp is at zero" in shape.message and "Every ramp is at zero" in readout(shape)
    assert shape.controls["ramps"].value == ramps and shape.model is model and pictures(shape) == before
    assert shape.set(preset="square").message == ""


def test_a_static_frame_that_cannot_be_fitted_is_dimmed_and_says_why(shape):
    page = shape.to_html(ramps=[[1, 1], [0, 0]]).data
    assert page.count('class="mmlit-stale"') == page.count("Every ramp is at zero") == 1


def test_the_page_reads_the_same_in_any_encoding(shape):
    page = shape.to_html(C=[1]).data
    assert page.startswith('<meta charset="utf-8">') and page.isascii() and "●" in unescape(page)


def test_fill_keeps_the_index():
    frame = pd.DataFrame(X, columns=["u", "v"]).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(ShapeExplorer(frame, y[frame.index], C=1).fill(frame), frame)


def test_close_knots_have_distinct_labels():
    explorer = ShapeExplorer(2001 + np.arange(120).reshape(60, 2) % 20, y, n_ramps=4, C=1)
    text = "".join(label.value for label in parts(explorer.controls["ramps"], widgets.HTML))
    ends = np.array(re.findall(r">([\d.]+)<br>to ([\d.]+)<", text), dtype=float)
    assert ends[:, 1] == pytest.approx(explorer.model.curve_.knots[1:], abs=0.5)


def test_twelve_classes_have_twelve_colours():
    shown = ShapeExplorer(COUNTS, np.arange(90) % 12, C=1)
    assert len(set(re.findall(r'color: (#\w+)">.</span> class', readout(shown)))) == 12


def test_margins_count_classes_absent_from_training_as_wrong():
    labels = np.arange(120) % 12
    rows = np.eye(12)[labels] + np.random.default_rng(0).uniform(0, 0.1, (120, 12))
    explorer = CompareExplorer(rows, labels, C=100).set(n_samples=8)
    margin, share = explorer._panels[0].ax.lines[0].get_data()
    assert share[margin < 0].max() == pytest.approx(explorer.numbers["linear error"])
    assert explorer.numbers["linear error"] >= 1 / 3


@pytest.mark.parametrize("C", [0.0002, 123456])
def test_any_cross_validated_c_can_be_entered(C):
    explorer = ShapeExplorer(X, y, n_ramps=2)
    text_box(explorer, "C").value = str(C)
    assert explorer.model.C == explorer.controls["C"].value == C


@pytest.mark.parametrize("solver", ["gradient", "extragradient"])
def test_the_solver_explorer_says_when_shuffled_labels_give_its_curve(solver):
    counts, labels = long_tailed_counts()
    noise = np.random.default_rng(1).permutation(labels)
    assert "Shuffled labels" in SolverExplorer(counts, noise, solver=solver, C=1, max_rows=90).message


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gamma": 1}, "'preset', 'ramps', 'C'"),
        ({"C": 1, "preset": "cubic"}, "preset must be among"),
        ({"preset": "log", "ramps": [1, 0]}, "preset or ramps, not both"),
        *(({"C": bad}, "C must be") for bad in (0, np.inf, "large", [1, 2])),
        ({"C": 1, "tune": "yes"}, "tune must be among"),
        ({"ramps": [1, 1, 1]}, "2 numbers from 0 to 1"),
        ({"ramps": [1, np.nan]}, "2 numbers from 0 to 1"),
    ],
)
def test_set_refuses_a_bad_value_and_writes_nothing(shape, values, message):
    with untouched(shape), pytest.raises(ValueError, match=message):
        shape.set(**values)


def test_an_iteration_beyond_the_new_solvers_run_is_refused_before_the_solver_changes():
    explorer = SolverExplorer(X, y, C=1)
    with untouched(explorer), pytest.raises(ValueError, match="iteration must be a whole number from 1 to"):
        explorer.set(solver="alternating", iteration=5000)


@pytest.mark.parametrize(
    ("explorer", "stops"),
    [
        (ShapeExplorer, {"ramps": [[1] * 8, [0] * 8]}),
        (MixExplorer, {"C": [1, 3]}),
        (SolverExplorer, {"solver": ["alternating"], "iteration": [1, 2]}),
        (CompareExplorer, {"noise": [0.1]}),
    ],
)
def test_to_html_leaves_the_live_explorer_alone(explorer, stops):
    live = explorer(X, y, C=1)
    if hasattr(live, "solve"):
        live.solve()  # a state that the controls alone do not give back
    with untouched(live):
        live.to_html(**stops)
        with pytest.raises(ValueError, match="C must be"):
            live.to_html(C=[2, 0])


def test_to_html_holds_each_picture_once(shape):
    assert shape.to_html(C=[0.1, 1000]).data.count("<img") == 1 + 2 + 2  # the curve does not depend on C


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ShapeExplorer(X), "both X and y"),
        (lambda: ShapeExplorer(X, y[1:]), "59 labels"),
        (lambda: ShapeExplorer(X + np.inf, y), "infinity"),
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
    explorer, seen = rows_seen(np.arange(5000)[:, None] / 5000, labels)
    assert explorer.model.classes_.tolist() == [0, 1, 2] and len(seen & {4997 / 5000, 4998 / 5000}) == 1
    assert f"600 of your 5,000 rows (raise max_rows for more): {len(seen)} to train" in readout(explorer)


def test_a_failing_mapping_is_a_message_in_safe_html():
    def broken(X):
        raise RuntimeError("<b>no</b>")

    explorer = MixExplorer(X, y, mappings={"root": np.sqrt, "swap": np.fliplr, "broken": broken}, C=100)
    assert explorer.message == ""
    explorer.controls["second"].value = "broken"
    assert "&lt;b&gt;no" in readout(explorer)


def test_playing_visits_the_run_from_its_start_to_its_end():
    explorer = SolverExplorer(X, y).set(solver="extragradient", iteration=3)
    assert explorer.numbers["lower bound"] == explorer.run.history_[2]["lower_bound"]
    (play,) = parts(explorer.widget, widgets.Play)
    for stop, iteration in ((0, 1), (play.max, explorer.run.n_iter_)):
        play.value = stop
        assert explorer.controls["iteration"].value == iteration
    assert explorer.numbers["gap"] <= 0.01


def test_the_global_solver_ends_on_its_best_curve_with_a_proved_gap():
    explorer = SolverExplorer(solver="global", n_ramps=3)
    assert explorer.message == "" and explorer.numbers["gap"] <= 0.02
    assert explorer.model.mixture_ == pytest.approx(explorer.run.mixture_)
    assert explorer.set(iteration=1).numbers["lower bound"] == explorer.run.history_[0]["lower_bound"]


def test_columns_in_mixed_units_get_a_fair_linear_baseline():
    assert CompareExplorer(*load_wine(return_X_y=True)).numbers["scaled linear error"] < 0.1


def long_tailed_counts():
    """Three topics over 300 words, and one word that is used in huge bursts whatever the topic."""
    rng = np.random.default_rng(1)
    labels = np.tile([0, 0, 0, 1, 1, 2], 40)
    counts = rng.poisson(rng.lognormal(-2, 0.8, (3, 300))[labels])
    counts[:, 0] = rng.lognormal(2, 2, 240)
    return sp.csr_array(counts), labels


@pytest.mark.parametrize(
    "rows", [long_tailed_counts(), load_spambase(return_X_y=True)], ids=["words", "spam"]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_baselines_on_counts_are_as_good_as_scikit_learns(rows):
    data = prepare(*rows, 150)  # for the same split
    reference = data.error(data.fit(LinearSVC(random_state=0)))
    shape = ShapeExplorer(*rows, C=1, max_rows=150).set(preset="identity", tune=True)
    assert shape.numbers["validation error"] <= reference + 0.045
    assert shape.model.C == shape.numbers["cross-validated C"]
    assert CompareExplorer(*rows, max_rows=150).numbers["linear error"] <= reference + 0.045
    assert shape.set(C=10).numbers["validation error"] > reference + 0.08  # what one C for all would show


def test_a_chosen_c_is_used_as_it_is():
    assert ShapeExplorer(X, y, C=3).model.C == 3
    explorer = ShapeExplorer(X, y)
    assert explorer.controls["tune"].value
    explorer.to_html(C=[1])
    assert explorer.controls["tune"].value and "cross-validated C" in explorer.numbers
    assert explorer.set(C=7).model.C == 7 and not explorer.controls["tune"].value


def test_a_curve_that_means_nothing_is_called_so():
    counts, labels = long_tailed_counts()
    message = ShapeExplorer(counts, labels, C=1).solve().message
    assert "Shuffled labels" in message and "guessing" not in message
    assert "guessing" in ShapeExplorer(counts, np.random.default_rng(0).permutation(labels), C=1).message


def test_the_held_out_curve_is_that_of_monotonesvc_and_a_worse_solution_is_pointed_out():
    rows = load_spambase(return_X_y=True)
    explorer = ShapeExplorer(*rows, max_rows=300, C=100).set(preset="held-out")
    knots = explorer.model.curve_.knots
    model = MonotoneSVC(Ramps(knots=knots), idf=0, spread=0, row_norm=0, relevance=0, random_state=0)
    expected = prepare(*rows, 300).fit(model).curve_(knots)
    assert explorer.model.curve_(knots) == pytest.approx(expected / expected[-1], abs=1e-6)
    before = explorer.numbers["validation error"]
    after = explorer.solve().numbers
    assert after["held-out curve's error"] == before
    assert ("error rose" in explorer.message) == (after["validation error"] > before)
    explorer.numbers["validation error"] = 0.0
    assert "error rose from 0.0%" in explorer.solve().message


def text_box(explorer, name):
    boxes = parts(explorer.widget, widgets.HBox)
    return next(box.children[1] for box in boxes if box.children[0] is explorer.controls[name])


def test_typed_values_are_read_or_refused_but_never_clipped():
    explorer = CompareExplorer().set(n_samples=20)
    text_box(explorer, "noise").value = "10"
    assert explorer.controls["noise"].value == 0.1
    model = explorer.model
    for name, text, shown, message in [
        ("noise", "40%", "10%", "Noise must be from 0% to 30%, got 40%."),
        ("n_tasks", "2.5", "1", "Tasks must be a whole number from 1 to 8, got 2.5."),
    ]:
        text_box(explorer, name).value = text
        assert explorer.message == message and text_box(explorer, name).value == shown
    for text in ("0", "-1", "nan", ""):
        text_box(explorer, "C").value = text
        assert "C must be" in explorer.message and text_box(explorer, "C").value == "10"
    assert explorer.model is model
    text_box(explorer, "n_tasks").value = "2"
    assert explorer.message == ""


def test_a_solver_that_stops_short_says_so_in_every_frame_and_names_a_control(monkeypatch):
    fit = ConvexMappingSVC.fit
    monkeypatch.setattr(ConvexMappingSVC, "fit", lambda self, X, y: fit(self.set_params(max_iter=3), X, y))
    explorer = SolverExplorer(X, y, solver="extragradient", C=3)
    for message in (explorer.message, explorer.set(iteration=2).message):
        assert "A lower C" in message and "max_iter" not in message


@pytest.mark.parametrize("explorer", [ShapeExplorer, MixExplorer, SolverExplorer])
def test_the_legend_names_the_classes_in_colours_that_no_line_has(explorer):
    shown = explorer(COUNTS, THREE, C=1)
    legend = re.findall(r'color: (#\w+)">.</span> class (\w)', readout(shown))
    assert [label for _, label in legend] == ["a", "b", "c"]
    colours = {colour for colour, _ in legend}
    assert len(colours) == 3 and colours.isdisjoint(re.findall(r'stroke="(#\w+)"', readout(shown)))
    curves = Image.open(BytesIO(pictures(shown)[3 if explorer is MixExplorer else 0]))
    assert colours.isdisjoint("#{:02x}{:02x}{:02x}".format(*rgb) for _, rgb in curves.getcolors(2**24))


def test_tasks_share_a_curve_until_the_rows_run_out():
    explorer = CompareExplorer(X, y, C=1).set(n_samples=20, n_tasks=2)
    assert explorer.message == "" and len(explorer.numbers) == 6
    assert isinstance(explorer.model, MultiTaskSVC) and len(explorer.model.estimators_) == 2
    with pytest.raises(ValueError, match="need 60 training rows, and there are 40"):
        explorer.set(n_tasks=3)
    explorer.controls["n_tasks"].value = 4
    assert "need 80 training rows" in explorer.message
    assert explorer.controls["n_tasks"].value == 2 and text_box(explorer, "n_tasks").value == "2"
