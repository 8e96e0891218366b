"""The plots draw what the model holds, wherever the model sits, and refuse clearly what they cannot draw."""

import io

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

from mmlit import (
    ConvexMappingSVC,
    GreedyMappingSVC,
    KernelMixtureSVC,
    MonotoneSVC,
    MonotoneSVR,
    MultiTaskSVC,
    Powers,
)
from mmlit.datasets import make_distorted
from mmlit.plot import (
    plot_boundary,
    plot_curve,
    plot_effects,
    plot_explanation,
    plot_features,
    plot_history,
    plot_mixture,
)

X, y = make_distorted(80, noise=0.05, random_state=0)
THREE = np.where(y == 1, "a", np.where(X[:, 0] > X[:, 1], "b", "c"))
MODELS = [
    GreedyMappingSVC(C=10),
    ConvexMappingSVC(C=1.0, tol=0.05),
    KernelMixtureSVC(Powers(), C=1.0, tol=0.05),
    MonotoneSVC(cv=2, tol=0.05, random_state=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def greedy():
    return GreedyMappingSVC(C=10).fit(X, y)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def bars(ax):
    return {
        label.get_text(): bar.get_width() for label, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)
    }


@each_model
def test_the_curve_and_the_history_are_the_models_own(model):
    left, right = Figure().subplots(2)
    x, drawn = plot_curve(model.fit(X, y), sp.coo_array(X), ax=left).lines[0].get_data()
    true = model.curve_(x)
    np.testing.assert_allclose(drawn, (true - true.min()) / np.ptp(true))
    assert plot_history(model, ax=right).lines[0].get_ydata().tolist() == [
        entry["objective"] for entry in model.history_
    ]
    assert len(right.lines) == 1 + hasattr(model, "lower_bound_")


@each_model
@pytest.mark.parametrize("labels", [y, THREE], ids=["two", "three"])
def test_both_boundary_panels_ring_the_errors(model, labels, ax):
    frame = pd.DataFrame(X, columns=["u", "v"])
    wrong = model.fit(frame, labels).predict(frame) != labels
    before, after = plot_boundary(model, frame, labels, ax=ax)
    mapped = model.transform(frame) if hasattr(model, "transform") else model.curve_(X)
    if np.shape(mapped)[1] > 2:  # several classes' own curves do not fit in a plane
        mapped = np.column_stack([curve(column) for curve, column in zip(model.curves_, X.T, strict=True)])
    np.testing.assert_allclose(before.lines[-1].get_xydata(), X[wrong])
    np.testing.assert_allclose(after.lines[-1].get_xydata(), mapped[wrong])
    assert before.get_xlabel() == "u" and before.figure.axes == [before, after]


@pytest.mark.parametrize("exponent", [0.25, 1, 2])
@pytest.mark.parametrize("shift", [0, -0.5])
def test_a_power_law_is_named(exponent, shift, ax):
    model = GreedyMappingSVC(Powers([exponent]), C=1.0).fit(X + shift, y)
    assert legend(plot_curve(model, X + shift, ax=ax))[0] == f"learned: nearest power {exponent:g}"


@pytest.mark.parametrize(
    ("values", "xscale", "expected"),
    [
        (X, "auto", "linear"),
        (X, "log", "asinh"),
        (np.exp(20 * (1 - X)), "auto", "asinh"),
        (np.exp(20 * (1 - X)), "linear", "linear"),
        (np.floor(np.exp(12 * (1 - X)) - 1), "auto", "asinh"),
        (np.sinh(25 * (X - 0.8)) * 1e-30, "auto", "asinh"),
        (1000 + X, "log", "asinh"),
        (0 * X, "auto", "linear"),
        (0 * X + 3, "log", "asinh"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_axis_suits_the_values_and_holds_them_all(values, xscale, expected, ax):
    plot_curve(np.cbrt, values, xscale=xscale, ax=ax)
    low, high = ax.get_xlim()
    assert ax.get_xscale() == expected and len(ax.get_xticks()) >= 2
    assert low - 1e-9 * abs(low) <= values.min() <= values.max() <= high + 1e-9 * abs(high)


def test_a_search_over_a_pipeline_shows_what_the_classifier_sees(ax):
    pipeline = make_pipeline(
        FunctionTransformer(lambda X: 100 * X), "passthrough", GreedyMappingSVC(C=1.0), LogisticRegression()
    )
    search = GridSearchCV(pipeline, {"greedymappingsvc__C": [10]}, cv=2).fit(X, y)
    assert plot_curve(search, X, ax=ax).get_xlim() == pytest.approx((100 * X.min(), 100 * X.max()))


def test_tasks_pool_their_values_under_the_shared_curve(ax):
    tasks = [X, sp.csr_array(np.hstack([X, 2 * X]))]
    model = MultiTaskSVC(GreedyMappingSVC(C=1.0, tol=0.05)).fit(tasks, [y, y])
    assert plot_curve(model, tasks, ax=ax).get_xlim()[1] == pytest.approx(2 * X.max())
    heat_map, _ = plot_mixture(model, ax=Figure().subplots())
    np.testing.assert_array_equal(heat_map.images[0].get_array(), model.mixture_matrix_)
    with pytest.raises(ValueError, match=r"estimators_\[0\]"):
        plot_features(model)


@pytest.mark.parametrize(
    ("groups", "labels"),
    [(["z", "_a$"] * 4, [r" _a\$:", "z:"]), ("columns", ["8 curves"])],
)
def test_feature_groups_get_a_curve_each(groups, labels, ax):
    model = MonotoneSVC(feature_groups=groups, cv=2, tol=0.05, random_state=0).fit(np.tile(X, 4), y)
    assert all(map(str.startswith, legend(plot_curve(model, ax=ax)), labels))
    assert len(ax.lines) == len(model.curves_) + 3


def test_normalised_rows_give_the_same_histogram_at_any_depth():
    model = MonotoneSVC(normalize=True, cv=2, tol=0.05, random_state=0).fit(X, y)
    first, second = (plot_curve(model, depth * X, ax=Figure().subplots()) for depth in (1, 1024))
    assert first.get_xlim() == second.get_xlim() and "scaling" in first.get_xlabel()


def test_curves_in_another_unit_are_pointed_out(greedy, ax):
    scaled = make_pipeline(FunctionTransformer(lambda X: 100 * X), GreedyMappingSVC(C=1.0)).fit(X, y)
    with pytest.warns(UserWarning, match=r"\['scaled'\] take values in another unit"):
        plot_curve({"raw": greedy, "again": greedy, "scaled": scaled}, X, ax=ax)


@pytest.mark.parametrize(("groups", "labels"), [("columns", ["v", "u"]), ({"u": "a", "v": "b"}, ["a", "b"])])
def test_frozen_curves_keep_their_labels(groups, labels, ax):
    frame = pd.DataFrame(X, columns=["v", "u"])
    model = MonotoneSVC(feature_groups=groups, cv=2, tol=0.05, random_state=0).fit(frame, y)
    frozen = model.freeze().fit(frame[["u", "v"]], y)
    assert [text.split(":")[0] for text in legend(plot_curve(frozen, ax=ax))[:2]] == labels


def test_dollars_in_column_names_are_not_mathematics(ax):
    frame = pd.DataFrame(X, columns=["cost_$_per_$", "v"])
    before, _ = plot_boundary(GreedyMappingSVC(C=1.0).fit(frame, y), frame, y, ax=ax)
    before.figure.savefig(io.BytesIO())
    assert before.get_xlabel() == r"cost_\$_per_\$"


def test_a_dask_array_is_refused(greedy):
    with pytest.raises(TypeError, match="Pass a sample"):
        plot_curve(greedy, pytest.importorskip("dask.array").from_array(X))


def test_models_of_one_class_are_told_apart(greedy, ax):
    assert len(set(legend(plot_curve([greedy, greedy], ax=ax))[:2])) == 2


def test_features_are_named_by_the_vectoriser(ax):
    texts, labels = (
        ["win $cash$ the", "win the", "lunch the", "lunch soon the"],
        ["spam", "spam", "ham", "ham"],
    )
    model = make_pipeline(CountVectorizer(token_pattern=r"\S+"), GreedyMappingSVC(C=1.0)).fit(texts, labels)
    shown = bars(plot_features(model, texts, ax=ax))
    assert max(shown, key=shown.get) == "win" and min(shown, key=shown.get) == "lunch" and shown["the"] == 0
    assert legend(ax) == ["for spam", "for ham"]
    ax.figure.savefig(io.BytesIO())


def test_a_convex_models_strength_is_the_spread_of_its_score_along_a_column(ax):
    model = ConvexMappingSVC(C=1.0, tol=0.05).fit(X, y)
    shown = bars(plot_features(model, X, feature_names=["u", "v"], ax=ax))
    assert shown["u"] == pytest.approx(model.decision_function(X * [1, 0]).std())


def test_the_bars_agree_with_strongest_features(ax):
    model = MonotoneSVC(cv=2, tol=0.05, random_state=0).fit(X, THREE)
    widths = [bar.get_width() for bar in plot_features(model, n=3, ax=ax).patches]
    np.testing.assert_allclose(widths, model.strongest_features(1)["effect"], rtol=1e-5)


@pytest.fixture(scope="module")
def levels():
    """A table with values too low to detect and a column in another unit, and a regressor fitted to it."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal([1, 1, 14], 1, (200, 3)), columns=["up", "down", "large"])
    outcome = np.log(table) @ [1, -1, 0.5]
    table = table.mask(table < 1)
    return (
        MonotoneSVR(kernel="linear", target_curve="identity", random_state=0).fit(table, outcome),
        table,
        outcome,
    )


def test_gaps_are_drawn_at_their_height_on_the_common_curve(levels, ax):
    _, table, outcome = levels
    model = MonotoneSVR(covariates=["large"], normalize=False, row_norm=0, random_state=0).fit(table, outcome)
    plot_curve(model, table, ax=ax)
    assert (
        ax.get_xlim()[1] == pytest.approx(table[["up", "down"]].max(axis=None))
        and "1 column" in ax.get_title()
    )
    ends = pd.DataFrame(np.repeat([[np.nan], *np.c_[list(ax.get_xlim())]], 3, axis=1), columns=table.columns)
    gap, low, high = model.features_(sp.csr_array(ends.assign(large=1e6).to_numpy())).toarray()[:, :2]
    assert ax.lines[1].get_ydata()[0] == pytest.approx(np.mean((gap - low) / (high - low)))
    assert legend(ax)[1] == "where missing values are put"


def test_an_effect_is_the_change_in_the_prediction(levels, ax):
    model, table, _ = levels
    for panel, name in zip(plot_effects(model, table, ax=ax), table, strict=True):
        x, drawn = panel.lines[0].get_data()
        change = np.diff([model.predict(table.assign(**{name: x[k]})).mean() for k in (10, 30)])
        assert drawn[30] - drawn[10] == pytest.approx(change[0]) and ("missing" in panel.get_xlabel()) == (
            name != "large"
        )


def test_the_curve_of_a_table_is_its_shared_shape(levels, ax):
    model, table, _ = levels
    x, drawn = plot_curve(model, table, ax=ax).lines[0].get_data()
    np.testing.assert_allclose(
        drawn * np.ptp(model.curve_(x)), model.curve_(x) - model.curve_(x[0]), atol=1e-9
    )
    assert "plot_effects" in ax.get_title() and "where missing values are put" not in legend(ax)


def band_widths(panel):
    corners = pd.DataFrame(panel.collections[0].get_paths()[0].vertices, columns=["x", "y"])
    return corners.groupby("x").y.agg(np.ptp)


def test_a_band_is_two_standard_errors_of_least_squares(ax):
    rng = np.random.default_rng(0)
    table = rng.uniform(size=(1000, 2))
    outcome = 3 * table[:, 0] + rng.normal(size=1000)
    model = MonotoneSVR(kernel="linear", target_curve="identity", random_state=0).fit(table, outcome)
    widths = band_widths(plot_effects(model, table, features=[0], ax=ax)[0])
    at_the_end = 4 * 0.5 / (table[:, 0].std() * 1000**0.5)  # of a straight line
    assert 0.7 * at_the_end < widths.iloc[-1] < 2 * at_the_end and widths.min() < widths.iloc[-1] / 2


def test_a_band_does_not_depend_on_the_depth():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(4, 0.5, (300, 12)))
    model = MonotoneSVR(kernel="linear", normalize=True, random_state=0).fit(
        counts, np.log(counts[:, 0]) + rng.normal(0, 0.3, 300)
    )
    usual, deep = (
        band_widths(plot_effects(model, depth * counts, features=[0], ax=Figure().subplots())[0])
        for depth in (1, 8)
    )
    np.testing.assert_allclose(usual, deep, rtol=1e-5)


def test_the_dotted_lines_part_where_columns_interact(ax):
    table = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    model = MonotoneSVR(random_state=0).fit(table, table[:, 0] * table[:, 1] + table[:, 2])
    first, _, third = (
        np.max(p.lines[2].get_ydata() - p.lines[1].get_ydata()) for p in plot_effects(model, table, ax=ax)
    )
    assert first > 1 > 2 * third


def test_levels_are_named_in_order_and_those_left_out_are_counted(ax):
    rng = np.random.default_rng(0)
    grades = list("zyxwvutsrqponm")
    grade = pd.Categorical.from_codes(rng.integers(14, size=400), grades, ordered=True)
    table = pd.DataFrame(
        {"grade": grade, "shop": rng.choice(list("abcdefghijklmno"), 400), "kind": ["p", "q"] * 200}
    )
    model = MonotoneSVR(monotonic_cst={"grade": 1}, random_state=0).fit(
        table, grade.codes + rng.normal(size=400)
    )
    ordinal, many, few = plot_effects(model, table, ax=ax)
    assert [label.get_text() for label in ordinal.get_xticklabels()] == grades[::2]
    assert (many.get_title(), few.get_title()) == ("the 12 commonest of 15 levels", "")


@pytest.mark.parametrize("how", ["pos_label", "order"])
def test_the_plots_speak_of_the_class_of_interest(how, ax):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(size=(150, 2)), columns=["age", "noise"])
    labels = np.where(table.age + rng.normal(0, 0.2, 150) > 0.5, "disease", "none")
    model = MonotoneSVC(kernel="linear", pos_label="disease" if how == "pos_label" else None, random_state=0)
    model.fit(table, labels if model.pos_label else pd.Categorical(labels, ["none", "disease"], ordered=True))
    age, _ = plot_effects(model, table, ax=ax)
    assert age.lines[0].get_ydata()[-1] > 0 and age.get_ylabel().endswith("for disease")
    features = plot_features(model, ax=Figure().subplots())
    assert bars(features)["age"] > 0 and legend(features)[0] == "for disease"
    waterfall = plot_explanation(model, table[:1], background=table, ax=Figure().subplots())
    end = waterfall.patches[-1].get_x() + waterfall.patches[-1].get_width()
    assert (
        end == pytest.approx(-model.decision_function(table[:1])[0])
        and "for disease" in waterfall.get_xlabel()
    )


def test_a_regressor_has_features_and_contours(levels, ax):
    model, table, outcome = levels
    shown = bars(plot_features(model, table, ax=ax))
    assert list(shown) == ["up", "large", "down"] and legend(ax) == ["raises", "lowers"]
    for pair in table[["up", "down"]], table[["up", "large"]]:
        fitted = MonotoneSVR(random_state=0).fit(pair, outcome)
        _, after = plot_boundary(fitted, pair, outcome, ax=Figure().subplots())
        np.testing.assert_allclose(after.collections[-1].get_offsets(), fitted.transform(pair))


def test_the_plots_show_what_only_the_kernel_has_learned(ax):
    table = np.random.default_rng(0).uniform(size=(200, 4))
    is_middling = np.abs(table[:, 2] - 0.5) < 0.25
    model = MonotoneSVC(kernel="learn", random_state=0).fit(table, is_middling)
    (panel,) = plot_effects(model, table, n=1, ax=ax)
    x, drawn = panel.lines[0].get_data()
    assert panel.get_xlabel() == "column 2" and 0.25 < x[drawn.argmax()] < 0.75
    assert plot_features(model, n=1, ax=Figure().subplots()).get_yticklabels()[0].get_text() == "column 2"
    model.fit(table[:, 1:3], is_middling)
    before, _ = plot_boundary(model, table[:, 1:3], is_middling, ax=Figure().subplots())
    assert len(before.collections[1].allsegs[1]) >= 2  # a boundary on either side


def test_a_lineage_keeps_its_end(greedy, ax):
    names = [
        f"k__Bacteria; p__Firmicutes; c__Clostridia; o__Clostridiales; g__{genus}; s__" for genus in "AB"
    ]
    assert {label[-4:] for label in bars(plot_features(greedy, feature_names=names, ax=ax))} == {
        "g__A",
        "g__B",
    }


def mixing(estimator):
    return estimator([PolynomialFeatures(2)], tol=0.05).fit(X, y)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: plot_curve(GreedyMappingSVC(C=1.0)), NotFittedError, "not fitted"),
        (lambda m: plot_history(MultiTaskSVC(m)), NotFittedError, "not fitted"),
        (lambda m: plot_curve(LogisticRegression().fit(X, y)), TypeError, "LogisticRegression"),
        (lambda m: plot_curve(GridSearchCV(m, {})), TypeError, "refit=True"),
        (lambda m: plot_curve([]), ValueError, "empty"),
        (lambda m: plot_curve(m, xscale="sqrt"), ValueError, "xscale must be"),
        (lambda m: plot_curve(m, X * np.inf), ValueError, "infinity at row 0"),
        (lambda m: plot_curve(m, ax="left"), ValueError, "ax must be"),
        (lambda m: plot_curve(mixing(GreedyMappingSVC)), ValueError, "elementwise"),
        (lambda m: plot_boundary(mixing(GreedyMappingSVC), X, y), ValueError, "plane"),
        (lambda m: plot_features(mixing(KernelMixtureSVC)), ValueError, "mix the columns"),
        (lambda m: plot_boundary(GreedyMappingSVC(C=1.0).fit(X[:, :1], y), X, y), ValueError, "2 columns"),
        (lambda m: plot_boundary(m, X, y[1:]), ValueError, "79 labels"),
        (lambda m: plot_boundary(m, X, y + 1), ValueError, "not among the classes"),
        (lambda m: plot_features(m, feature_names=["u"]), ValueError, "feature_names has 1"),
        (lambda m: plot_features(m, n=0), ValueError, "n must be"),
        (lambda m: plot_mixture(MonotoneSVC(cv=2, tol=0.05).fit(X, y)), ValueError, "no mixture matrix"),
    ],
)
def test_what_cannot_be_drawn_is_explained(call, error, message, greedy):
    with pytest.raises(error, match=message):
        call(greedy)
