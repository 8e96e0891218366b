"""evaluate does not leak, agrees with scikit-learn, and claims only what the data show."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneGroupOut, RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import mmlit
from mmlit import ConvexMappingSVC, GreedyMappingSVC, MonotoneSVC, MonotoneSVR, MultiTaskSVC


def evaluate(*data, **options):
    return mmlit.evaluate(*data, **{"baselines": False, "random_state": 0, "verbose": False} | options)


def counts(n=120, seed=0):
    """Counts whose first column raises the outcome, and whose second lowers it."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(size=(n, 9))
    X = pd.DataFrame(rng.poisson(np.exp(2 + logs)), [f"s{i}" for i in range(n)]).add_prefix("g")
    z = logs[:, 0] - logs[:, 1] + rng.normal(0, 0.5, n)
    return X, np.where(z > 0, "ill", "fit"), z


X, y, z = counts()
THREE = np.array(["low", "middle", "high"])[np.digitize(z, [-0.6, 0.6])]


@pytest.fixture(scope="module")
def result():
    return evaluate(MonotoneSVC(), X, y, cv=3, baselines=True)


def test_the_scores_are_those_of_the_predictions(result):
    table, ours = result.predictions, result.scores.loc["MonotoneSVC", "value"]
    assert table.index.equals(X.index) and (table.observed == y).all()
    assert ours["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, table.probability_ill))
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(y, table.probability_ill))
    assert ours["accuracy"] == (table.predicted == y).mean()
    methods = ["MonotoneSVC", "linear model on logs", "random forest", "trivial guess"]
    assert result.scores.index.unique("method").tolist() == methods
    assert result.scores.eval("low <= value <= high").all()
    assert result.scores.xs("roc_auc", level="metric").value[:3].min() > 0.8


def test_the_true_features_recur_with_their_signs(result):
    top = result.features[:2].sort_index()
    assert top.index.tolist() == ["g0", "g1"] and (top.frequency == 1).all() and (top["class"] == "ill").all()
    assert top.effect["g0"] > 0 > top.effect["g1"]
    assert result.curve.eval("0 <= low <= value <= high <= 1").all()


def test_a_regression_has_its_own_scores_and_follows_the_unit():
    first, second = (evaluate(MonotoneSVR(), X, unit * z) for unit in (1, 1000))
    r2 = metrics.r2_score(z, first.predictions.predicted)
    assert first.scores.value["MonotoneSVR", "r2"] == pytest.approx(r2)
    np.testing.assert_allclose(
        second.scores.iloc[:3], first.scores.values[:3] * [[1], [1e3], [1e3]], rtol=1e-2
    )
    assert "Observed against predicted" in first._repr_html_()


def test_shuffled_labels_give_no_finding():
    for seed in range(4):
        result = evaluate(MonotoneSVC(), X, np.random.default_rng(seed).permutation(y))
        assert "no better than the trivial guess" in result.verdict
    assert "nearest power" not in result._repr_html_() and ">g0<" not in result._repr_html_()


def test_a_better_baseline_is_named():
    ring = np.abs(np.log1p(X.g0) - 2.1) > 0.6
    assert "random forest is ahead" in evaluate(MonotoneSVC(), X, ring, cv=2, baselines=True).verdict


@pytest.mark.parametrize("cv", [None, KFold(4, shuffle=True, random_state=0), LeaveOneGroupOut()])
@pytest.mark.parametrize("exact", [True, False], ids=["copies", "groups"])
def test_memory_is_not_rewarded(cv, exact):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 5)
    rows = rng.normal(size=(40, 6))[patient] + (not exact) * rng.normal(0, 0.01, (200, 6))
    result = evaluate(KNeighborsClassifier(1), rows, patient % 2, None if exact else patient, cv)
    assert (result.predictions.fold.groupby(patient).nunique() == 1).all() and "no better" in result.verdict
    assert np.ptp(result.scores.iloc[0]) > 0.3  # as for 40 samples, not 200


def test_given_splits_that_leak_get_a_warning():
    with pytest.warns(UserWarning, match="may be too good"):
        evaluate(LogisticRegression(), np.log1p(X), y, np.arange(120) % 30, list(KFold(3).split(X)))


def test_repeating_the_folds_does_not_shrink_the_interval():
    once, often = (
        evaluate(MonotoneSVC(), X, y, cv=RepeatedKFold(n_splits=3, n_repeats=k, random_state=0))
        for k in (1, 4)
    )
    assert len(often.predictions) == 480 and np.ptp(often.scores.iloc[0]) > 0.75 * np.ptp(once.scores.iloc[0])


@pytest.mark.parametrize(
    "wrap", [lambda m: m, make_pipeline, lambda m: GridSearchCV(m, {"idf": [0.0]}, cv=2)]
)
def test_groups_reach_the_inner_folds(wrap, monkeypatch):
    seen, prepare = [], MonotoneSVC._prepare
    monkeypatch.setattr(MonotoneSVC, "_prepare", lambda *given: seen.append(given[4]) or prepare(*given))
    evaluate(wrap(MonotoneSVC()), X, y, np.arange(120) // 4, cv=2)
    assert seen and all(set(np.unique(groups, return_counts=True)[1]) == {4} for groups in seen)


def test_the_stated_seed_repeats_the_run_and_the_estimator_is_left_alone():
    model = MonotoneSVC()
    first = evaluate(model, X, y, cv=2, random_state=None)
    second = evaluate(model, X, y, cv=2, random_state=int(re.search(r"seed (\d+)", first.methods)[1]))
    pd.testing.assert_frame_equal(first.predictions, pickle.loads(pickle.dumps(second)).predictions)
    assert vars(model) == vars(MonotoneSVC())


def test_a_second_cohort_is_scored_without_a_fit():
    model = MonotoneSVC(random_state=0).fit(X, y)
    X_new, y_new, _ = counts(seed=1)
    result = evaluate(model, X_new, y_new, cv="prefit")
    assert result.scores.value.iloc[0] == model.score(X_new, y_new) and "beforehand" in result._repr_html_()
    with pytest.warns(UserWarning, match="'new'.*40 samples count as errors"):
        result = evaluate(model, X_new, np.where(np.arange(120) < 40, "new", y_new), cv="prefit")
    assert result.scores.value.iloc[0] <= 2 / 3
    assert "one label" in evaluate(model, X_new, ["ill"] * 120, cv="prefit")._repr_html_()


@pytest.mark.parametrize(
    ("model", "data", "labels"),
    [
        (GreedyMappingSVC(tol=0.05), sp.coo_array(X), THREE),
        (ConvexMappingSVC(tol=0.1), X.to_numpy().tolist(), z > 0),
        (MonotoneSVC(normalize=True, feature_groups=list("aabbbbbbb")), X, THREE),
        (MonotoneSVC(), X.mask(X == 3).assign(time=1.7e9 + np.arange(120)), pd.Categorical(y)),
        (MonotoneSVC(kernel="learn"), X, y),
    ],
    ids=["scores only", "lists", "feature groups", "gaps and a timestamp", "kernel"],
)
def test_other_models_and_data_get_a_whole_report(model, data, labels):
    result = evaluate(model, data, labels, cv=3)
    assert result.features.index[0][-1] in "01" and "nearest power" in result._repr_html_()


@pytest.mark.filterwarnings("ignore:.*class")
def test_a_class_that_a_fold_never_saw_is_an_error():
    result = evaluate(MonotoneSVC(), X, np.append("alone", y[1:]), cv=3)
    assert result.predictions.probability_alone["s0"] == 0 and len(result.features) == 9


def test_words_are_matched_across_the_folds_vocabularies():
    texts = [
        f"{'fever' if label == 'ill' else 'jog'} the word{i % 50} day{i % 7}" for i, label in enumerate(y)
    ]
    result = evaluate(make_pipeline(CountVectorizer(), MonotoneSVC()), texts, y, cv=3)
    assert set(result.features.index[:2]) == {"fever", "jog"}


def test_anndata_keeps_its_names():
    adata = pytest.importorskip("anndata").AnnData(X.astype(float))
    result = evaluate(MonotoneSVC(), adata, y, cv=2)
    assert result.predictions.index.equals(X.index) and set(result.features.index[:2]) == {"g0", "g1"}


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_stands_alone_and_keeps_names_as_text(browser, tmp_path, width):
    name = "<i>$x$</i>" + "_long" * 20
    labels = np.where(y == "ill", "<b>ill</b>", "$fit_$")
    evaluate(MonotoneSVC(), X.rename(columns={"g0": name}), labels, cv=3).to_html(tmp_path / "report.html")
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert name in page.inner_text("body") and "<b>ill</b>" in page.inner_text("body")
    assert page.locator("b, i, script, [href], [src]:not([src^='data:'])").count() == 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((MonotoneSVC(), X, y[1:]), ValueError, "119 labels"),
        ((MonotoneSVC(), X, z), ValueError, "MonotoneSVR"),
        ((MonotoneSVR(), X, 0 * z), ValueError, "same in every row"),
        ((MonotoneSVC(), X, y, [1, 2]), ValueError, "groups must hold"),
        ((MonotoneSVC(), X, y, [1] * 120), ValueError, "at least two groups"),
        ((MonotoneSVC(), X, y, y), ValueError, "single label"),
        ((MonotoneSVC(), X, y, None, 1), ValueError, "cv must be"),
        ((MonotoneSVC(), X, y, None, []), ValueError, "no splits"),
        ((MonotoneSVC(), X, y, None, "prefit"), NotFittedError, "not fitted"),
        ((MultiTaskSVC(MonotoneSVC()), [X, X], [y, y]), TypeError, "one task"),
        ((CountVectorizer(), X, y), TypeError, "classifier or a regressor"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        evaluate(*arguments)


def test_the_anndata_tutorial_labels_the_known_types():
    pytest.importorskip("anndata")
    notebook = json.loads((Path(__file__).parents[1] / "nbs/tutorials/10_anndata.ipynb").read_text("utf-8"))
    names = {}
    exec(
        "\n".join("".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"), names
    )
    known = names["query"].obs.query("cell_type != 'platelet'").astype(str)
    assert (known.predicted == known.cell_type).mean() > 0.9
    assert names["summary"].iloc[-1, -1] > 0  # confident labels for the type that it never saw
