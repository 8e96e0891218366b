"""Shapley values against brute force, and the importances and pictures that come from them."""

from functools import cache
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mmlit
from mmlit import ConvexMappingSVC, GreedyMappingSVC, KernelMixtureSVC, MonotoneSVC, MonotoneSVR
from mmlit._estimators import explanation
from mmlit._inspection import shapley
from mmlit.plot import plot_effects, plot_explanation, plot_features


@pytest.fixture
def ax():
    return Figure().add_subplot()


@cache
def fitted(n_classes, width=6):
    """Rows with zeros, negative values and gaps. Column 0 raises the target, 1 rises and falls, 2 and 3 interact."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (400, width)) * (rng.random((400, width)) < 0.85)
    y = X[:, 0] + np.cos(3 * X[:, 1]) + 3 * X[:, 2] * X[:, 3] + rng.normal(0, 0.1, 400)
    X[rng.random(400) < 0.1, 4] = np.nan
    X[:, 5] = 0
    if n_classes:
        y = pd.qcut(y, n_classes, labels=False)
    model = MonotoneSVC() if n_classes else MonotoneSVR(target_curve="identity")
    model.set_params(kernel="learn", row_norm=0, random_state=0).fit(X, y)
    assert model.kernel_weight_ > 0
    return model, X, y


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(np.shape(X)[0], -1)


def subsets(width):
    return np.array(list(product([False, True], repeat=width)))


def brute_force(worth):
    """Shapley values and the empty set's worth, as outputs × (players + 1), from the worth of all `subsets`."""
    width = len(worth).bit_length() - 1
    known = subsets(width)
    values = [
        [1 / (width * comb(width - 1, size)) for size in known[~has].sum(axis=1)] @ (worth[has] - worth[~has])
        for has in known.T
    ]
    return np.column_stack([*values, worth[0]])


@pytest.mark.parametrize(("n_classes", "width"), [(0, 10), (2, 6), (3, 6)])
def test_against_one_row_the_values_are_those_of_brute_force(n_classes, width):
    model, X, _ = fitted(n_classes, width)
    row, other = X[np.isnan(X[:, 4])][0], X[1]
    expected = brute_force(scores(model, np.where(subsets(width), row, other)))
    assert_allclose(model.explain([row], background=[other]), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_unknown_columns_are_drawn_independently(n_classes, monkeypatch):
    monkeypatch.setattr(shapley, "BLOCK", 500)
    monkeypatch.setattr(explanation, "BATCH", 2)
    model, X, _ = fitted(n_classes)
    row, B = 3 * X[0], np.vstack([X[1:3], X[np.isnan(X[:, 4])][0]])
    worth = [
        scores(model, list(product(*([row[d]] if known[d] else B[:, d] for d in range(6))))).mean(axis=0)
        for known in subsets(6)
    ]
    assert_allclose(model.explain([row], background=B), brute_force(np.array(worth)), rtol=0, atol=1e-5)


@pytest.mark.parametrize("distance", [1, 30, 3000])
def test_nodes_are_added_until_the_values_are_exact(distance):
    rng = np.random.default_rng(0)
    z, *rows = (rng.random((13, 60)) * distance / 20).astype(np.float32).astype(float)
    stored = np.vstack([z + 0.25, *rows[:5]]).astype(np.float32).astype(float)
    B, alpha = np.array(rows[5:]), rng.normal(size=6)
    k, m = np.exp(-abs(z - stored)), np.exp(-abs(B[:, None] - stored)).mean(axis=0)
    expected = np.zeros(60)
    for t, w in zip(*shapley.gauss_legendre(30), strict=True):
        g = m + t * (k - m)
        expected += w * np.array([alpha * (k - m)[:, d] @ np.delete(g, d, 1).prod(1) for d in range(60)])
    mean = shapley.mean_factors(sp.csr_array(B), np.arange(60), distance)
    game = shapley.Game(sp.csr_array(stored), alpha[:, None], np.arange(60), mean)
    assert_allclose(game.values(z)[:, 0], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_rows_add_up_and_an_ignored_column_gets_zero(n_classes):
    model, X, _ = fitted(n_classes)
    new = X[:20].copy()
    new[:, 5] = 0.5
    table = model.explain(new, background=X)
    assert list(table) == [*(f"x{d}" for d in range(6)), "(intercept)"]
    assert_allclose(table.sum(axis=1), scores(model, new).ravel(), rtol=0, atol=1e-10)
    assert not table["x5"].any()
    assert_allclose(model.explain(X[:1], background=X[:1]).iloc[:, :-1], 0, atol=1e-9)


@pytest.mark.parametrize("kind", [GreedyMappingSVC, ConvexMappingSVC, KernelMixtureSVC, MonotoneSVC])
def test_without_a_kernel_the_values_are_the_terms_less_their_means(kind):
    _, X, y = fitted(2)
    X = X[:80, :4] + 1
    model = (kind(kernel="linear") if kind is MonotoneSVC else kind()).fit(X, y[:80])
    expected = model.explain(X[:5]) - model.explain(X[40:]).mean()
    expected["(intercept)"] = model.decision_function(X[40:]).mean()
    assert_allclose(model.explain(X[:5], background=X[40:]), expected, atol=1e-9)


def test_sparse_rows_get_the_same_values_or_a_reason(monkeypatch):
    model, X, _ = fitted(3)
    table = model.explain(sp.csr_array(X[:4]), background=sp.coo_array(X))
    assert_allclose(table, model.explain(X[:4], background=X).drop(columns="x5"))
    monkeypatch.setattr(explanation, "MOST_VALUES", 100)
    with pytest.raises(ValueError, match="would be dense.*at most 6 samples"):
        model.explain(sp.csr_array(X), background=X)


@pytest.mark.parametrize(
    "background", [np.ones((0, 6)), np.ones((3, 5)), np.ones(6), np.full((2, 6), np.inf)]
)
def test_a_bad_background_is_named(background):
    model, X, _ = fitted(2)
    with pytest.raises(ValueError, match="background must"):
        model.explain(X[:2], background=background)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_the_strongest_features_cover_the_kernel(n_classes):
    model, X, _ = fitted(n_classes)
    table = model.strongest_features().set_index("feature")
    assert table["class"][["x0", "x1", "x2", "x3"]].tolist() == [
        getattr(model, "classes_", [0, "higher"])[1],
        *["(mixed)"] * 3,
    ]
    assert "x5" not in table.index
    values = model.explain(X, background=X)[table.index]
    assert_allclose(table.effect, np.sqrt((values**2).mean()), rtol=0.15)
    assert table.effect["x1"] > 4 * table.effect["x4"]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_planted_pair_leads(n_classes):
    pairs = fitted(n_classes)[0].strongest_interactions(2, feature_names=list("abcdef"))
    assert {pairs["first"][0], pairs["second"][0]} == {"c", "d"}
    assert pairs.effect[0] > 1.5 * pairs.effect[1]


def test_a_model_from_a_version_2_file_answers_without_data():
    models = [
        mmlit.load(path) for path in sorted((Path(__file__).parent / "models/version_2").glob("*.mmlit"))
    ]
    with_kernel = [model for model in models if getattr(model, "kernel_weight_", 0)]
    assert with_kernel
    for model in with_kernel:
        assert model.strongest_features().effect.min() > 0
        assert model.strongest_interactions(1).effect[0] > 0


@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_feature_plot_shows_a_column_that_rises_and_falls(n_classes, ax):
    model, X, _ = fitted(n_classes)
    plot_features(model, X, ax=ax)
    (mixed,) = (bars for bars in ax.containers if bars.get_label() == "mixed")
    assert "column 1" in [ax.get_yticklabels()[round(bar.get_center()[1])].get_text() for bar in mixed]


@pytest.mark.parametrize(("n_classes", "label"), [(0, None), (2, None), (2, 0), (3, None), (3, 1)])
def test_a_waterfall_ends_at_the_score(n_classes, label, ax):
    model, X, _ = fitted(n_classes)
    plot_explanation(model, X[:1], background=X, n=3, label=label, ax=ax)
    score = scores(model, X[:1])[0]
    expected = score.max() if label is None else -score[0] if n_classes == 2 else score[label]
    assert ax.patches[-1].get_x() + ax.patches[-1].get_width() == pytest.approx(expected)
    assert ax.get_yticklabels()[-1].get_text() == "3 more"


def test_a_swarm_has_a_dot_for_each_value_behind_a_pipeline(ax):
    _, X, y = fitted(0)
    pipeline = make_pipeline(StandardScaler(), MonotoneSVR(random_state=0)).fit(X, y)
    plot_explanation(pipeline, X[:50], background=X, ax=ax)
    table = pipeline[-1].explain(pipeline[0].transform(X[:50]), background=pipeline[0].transform(X))
    assert_allclose(np.sort(ax.collections[0].get_offsets()[:, 0]), np.sort(table.iloc[:, :-1], axis=None))


def test_the_plot_says_what_it_lacks(ax):
    model, X, _ = fitted(3)
    with pytest.raises(ValueError, match="Pass background"):
        plot_explanation(model, X[:1], ax=ax)
    with pytest.raises(ValueError, match="label must be"):
        plot_explanation(model, X, label="spam", ax=ax)


@cache
def frame(n_levels=3, **options):
    """The slope of x depends on the shop. One shop occurs only once, and some are unknown."""
    rng = np.random.default_rng(0)
    shop = rng.integers(n_levels, size=400)
    X = pd.DataFrame(
        {"shop": [f"s{k}" for k in shop], "x": rng.normal(size=400), "noise": rng.normal(size=400)}
    )
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=400), "D")
    y = np.exp(0.3 * (X.x * (shop % 3 - 1) + shop % 2 + X.day.dt.year - 2020 + rng.normal(0, 0.1, 400)))
    X.loc[1:4, "shop"] = ["rare", None, None, None]
    options = {"kernel": "linear", "target_curve": "identity"} | options
    return MonotoneSVR(row_norm=0, random_state=0, **options).fit(X, y), X, y


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "auto"}, {"kernel": "learn"}, {"kernel": "learn", "n_levels": 24}]
)
@pytest.mark.parametrize("row", [0, 1, 2])
@pytest.mark.parametrize("same_calendar", [True, False])
@pytest.mark.filterwarnings("ignore:Far more values are unseen")
def test_a_category_is_one_player(options, row, same_calendar):
    """In a kernel a date is three players. They act as one if only the day differs from the background."""
    model, X, _ = frame(**options)
    assert bool(model.kernel_weight_) == bool(options)
    B = X.iloc[[1, 2, 5, 6]]
    if same_calendar:
        alike = X.day[X.day.dt.strftime("%a %b") == X.day[row].strftime("%a %b")].unique()
        assert len(alike) > 1
        B = B.assign(day=np.resize(alike, 4))
    worth = []
    for known in subsets(4):
        columns = (X[name][[row]] if has else B[name] for name, has in zip(X, known, strict=True))
        worth.append(scores(model, pd.DataFrame(product(*columns), columns=X.columns)).mean(axis=0))
    table = model.explain(X.iloc[[row]], background=B)
    assert list(table) == [*X, "(intercept)"] and table.attrs["scale"] == "prediction"
    exact = same_calendar or not options
    assert_allclose(table, brute_force(np.array(worth)), rtol=0, atol=1e-5 if exact else 0.01)
    assert_allclose(table.sum(axis=1), model.predict(X.iloc[[row]]))


def test_a_category_is_ranked_whole_with_a_kernel_and_by_level_without():
    model, X, _ = frame(kernel="learn")
    table = model.strongest_features().set_index("feature")
    assert table["class"][["shop", "day"]].tolist() == ["(mixed)", "higher"]
    assert table.effect["shop"] == pytest.approx(model.explain(X, background=X)["shop"].std(), rel=0.15)
    assert set(model.strongest_interactions(1).iloc[0, :2]) == {"shop", "x"}
    assert "shop=s1" in frame()[0].strongest_features(2).query("`class` == 'higher'").feature.tolist()


@pytest.mark.parametrize("options", [{}, {"kernel": "learn"}])
def test_the_plots_read_a_raw_frame(options):
    model, X, _ = frame(**options)
    ax = plot_explanation(model, X[:1], background=X, ax=Figure().add_subplot())
    labels = {label.get_text() for label in ax.get_yticklabels()}
    assert {f"shop = {X.shop[0]}", f"day = {X.day[0].date()}"} <= labels
    assert len(plot_explanation(model, X[:30], ax=Figure().add_subplot()).collections[0].get_offsets()) == 120
    panels = plot_effects(model, X, n=2, ax=Figure().add_subplot())
    assert "noise" not in {panel.get_xlabel() for panel in panels}


def test_with_a_curve_on_the_target_the_values_are_on_its_scale(ax):
    model, X, _ = frame(kernel="learn", target_curve="learn")
    table = model.explain(X[:9], background=X)
    assert (
        table.attrs["scale"]
        == plot_explanation(model, X[:1], background=X, ax=ax).get_xlabel()
        != "prediction"
    )
    assert_allclose(table.sum(axis=1), model.explain(X[:9]).sum(axis=1))


@pytest.mark.parametrize("kernel", ["linear", "learn"])
def test_the_report_covers_the_kernel(kernel):
    _, X, y = frame()
    X = X[["x", "noise"]].assign(hump=np.linspace(-1, 1, 400))
    model = MonotoneSVR(kernel=kernel, random_state=0)
    result = mmlit.evaluate(model, X, y + 2 * np.cos(3 * X.hump), cv=3, baselines=False, random_state=0)
    first = result.features.iloc[0]
    assert first.name == "hump" and first.mixed and first.importance > 0.8
    assert "hump (mixed)" in result._repr_html_()
