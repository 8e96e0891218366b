"""evaluate does not leak, agrees with scikit-learn, and claims only what the data show."""

import json
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostRegressor, StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mmlit
from mmlit import ConvexMappingSVC, GreedyMappingSVC, MonotoneSVC, MonotoneSVR, MultiTaskSVC

pytestmark = pytest.mark.usefixtures("small_forest")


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


def auc_within(table, by):
    """scikit-learn's AUC in each block, weighted by its pairs for each row."""
    blocks = [block for _, block in table.groupby(by) if block.observed.nunique() == 2]
    areas = [metrics.roc_auc_score(block.observed, block.iloc[:, -1]) for block in blocks]
    return np.average(areas, weights=[block.observed.value_counts().prod() / len(block) for block in blocks])


@pytest.fixture(scope="module")
def result():
    return evaluate(MonotoneSVC(), X, y, cv=3, baselines=True)


def test_the_scores_are_those_of_the_predictions(result):
    table, ours = result.predictions, result.scores.loc["MonotoneSVC", "value"]
    assert table.index.equals(X.index) and (table.observed == y).all()
    assert ours["roc_auc"] == pytest.approx(auc_within(table, "fold"))
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(y, table.probability_ill))
    assert ours["accuracy"] == (table.predicted == y).mean()
    methods = ["MonotoneSVC", "linear model on logs", "random forest", "trivial guess"]
    assert result.scores.index.unique("method").tolist() == methods
    assert result.scores.eval("low <= value <= high").all()
    assert result.scores.xs("roc_auc", level="metric").value[:3].min() > 0.8


def test_the_true_features_recur_with_their_signs(result):
    top = result.features[:2].sort_index()
    assert top.index.tolist() == ["g0", "g1"] and (top.frequency == 1).all() and (top["class"] == "ill").all()
    assert top.effect["g0"] > 0 > top.effect["g1"] and top.direction.tolist() == ["rises", "falls"]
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
    assert "leading columns" not in result._repr_html_()


def test_a_better_baseline_is_named():
    ring = np.abs(np.log1p(X.g0) - 2.1) > 0.6
    assert (
        "random forest is ahead"
        in evaluate(MonotoneSVC(kernel="linear", curve=1.0), X, ring, cv=2, baselines=True).verdict
    )


@pytest.mark.parametrize(("cv", "exact"), [(None, True), (None, False), (LeaveOneGroupOut(), False)])
def test_memory_is_not_rewarded(cv, exact):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 5)
    rows = rng.normal(size=(40, 6))[patient] + (not exact) * rng.normal(0, 0.01, (200, 6))
    result = evaluate(KNeighborsClassifier(1), rows, patient % 2, None if exact else patient, cv)
    assert (result.predictions.fold.groupby(patient).nunique() == 1).all() and "no better" in result.verdict
    assert np.ptp(result.scores.iloc[0]) > 0.3  # as for 40 samples, not 200


class Spy(ClassifierMixin, BaseEstimator):
    """Notes the index of its training rows, and the groups that it was given."""

    seen = []

    def fit(self, X, y, groups=None):
        self.classes_ = np.unique(y)
        self.seen.append((X.index.to_numpy(), groups))
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


def folds_of(*data, **options):
    Spy.seen.clear()
    tests = evaluate(Spy(), *data, **options).predictions.groupby("fold").groups.values()
    return [(train, np.array(test), groups) for (train, groups), test in zip(Spy.seen, tests, strict=True)]


@pytest.mark.filterwarnings("ignore:cv is used as given", "ignore:The groups parameter")
@pytest.mark.parametrize("seed", range(12))
def test_own_folds_part_no_unit_and_given_folds_are_unchanged(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(60, 100)
    pattern = np.where(rng.random(n) < 0.1, rng.integers(n, size=n), np.arange(n))
    frame, labels = pd.DataFrame(rng.normal(size=(n, 3))[pattern]), rng.integers(3, size=n)
    groups = rng.integers(n, size=n) if seed % 2 else None
    studies = rng.integers(4, size=n) if seed % 3 else None
    folds = folds_of(frame, labels, groups, [None, 3][seed // 6], studies=studies)
    assert len(folds) == (3 if seed // 6 else 5 if studies is None else 4)
    assert sorted(np.concatenate([test for _, test, _ in folds])) == list(range(n))
    for train, test, given in folds:
        for together in (own for own in (pattern, groups, studies) if own is not None):
            assert not set(together[train]) & set(together[test])
        assert given is None if groups is None else len(set(given)) > 4  # never the studies

    listed = [(rng.permutation(n)[:40], np.arange(0, n, 3))]
    for cv in TimeSeriesSplit(2), ShuffleSplit(2, random_state=seed), listed:
        theirs = cv if cv is listed else cv.split(frame)
        for ours, (train, test) in zip(
            folds_of(frame, labels, groups, cv, studies=studies), theirs, strict=True
        ):
            assert np.array_equal(ours[0], train) and np.array_equal(ours[1], np.sort(test))


@pytest.mark.parametrize("cv", [KFold(3), list(KFold(3).split(X))])
def test_given_splits_that_leak_get_a_warning_that_the_report_repeats(cv):
    with pytest.warns(UserWarning, match="may be too good"):
        result = evaluate(LogisticRegression(), np.log1p(X), y, np.arange(120) % 30, cv)
    assert "may be too good" in result._repr_html_()


def test_replicates_with_other_targets_stay_together():
    rng = np.random.default_rng(0)
    rows, target = (np.repeat(rng.normal(size=shape), 3, axis=0) for shape in ((40, 30), 40))
    assert evaluate(LinearRegression(), rows, target + rng.normal(0, 0.05, 120)).scores.value.iloc[0] < 0


def sites(signal, kit=0.0):
    """Six sites of unequal size with 15% to 85% cases. `kit` shifts the values of those with more."""
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(6), 40 + 10 * np.arange(6))
    labels = 1 * (rng.random(len(site)) < np.linspace(0.15, 0.85, 6)[site])
    return rng.normal(size=(len(site), 3)) + (signal * labels + kit * site)[:, None], labels, site


def test_scores_of_different_models_are_not_ranked_together():
    result = evaluate(LogisticRegression(C=0.001), *sites(signal=0.6), LeaveOneGroupOut())
    table, auc = result.predictions, result.scores.value["LogisticRegression", "roc_auc"]
    assert metrics.roc_auc_score(table.observed, table.probability_1) < 0.5
    assert auc == pytest.approx(auc_within(table, "fold")) and auc > 0.7


def test_leave_one_out_has_no_auc_and_does_not_prove_noise_worse_than_chance():
    result = evaluate(LogisticRegression(C=1e-6), np.log1p(X[:24]), np.arange(24) % 2, cv=LeaveOneOut())
    ours = result.scores.loc["LogisticRegression"]
    assert "roc_auc" not in ours.index and "ROC curves" not in result._repr_html_()
    assert ours.value["accuracy"] == 0 and ours.high["accuracy"] >= 0.5 and "no better" in result.verdict


@pytest.mark.parametrize("cv", [None, 3, KFold(3, shuffle=True, random_state=0)])
def test_a_kit_that_goes_with_the_label_is_no_discovery(cv):
    rows, labels, site = sites(signal=0, kit=1)
    result = evaluate(LogisticRegression(), rows, labels, cv=cv, studies=site)
    assert "no better" in result.verdict and "study alone predicts the label" in result.verdict
    assert result.scores.value.iloc[2] == pytest.approx(auc_within(result.predictions, ["fold", "study"]))
    numbers = site + np.random.default_rng(1).normal(size=len(site))
    result = evaluate(LinearRegression(), rows, numbers, cv=cv, studies=site)
    assert metrics.r2_score(numbers, result.predictions.predicted) > 0.5 and result.scores.value.iloc[0] < 0


def test_each_study_has_its_own_scores_and_their_differences_widen_the_summary():
    rows, labels, site = sites(signal=1)
    names = pd.Series(np.array(list("fedcba"))[site], name="site")
    result = evaluate(LogisticRegression(), rows, labels, studies=names)
    assert result.by_study.index.names == ["study", "method", "metric"]
    for name, own in result.predictions.groupby("study"):
        ours = result.by_study.value[name, "LogisticRegression"]
        assert own.index.equals(names.index[names == name]) and own.fold.nunique() == 1
        assert ours["roc_auc"] == pytest.approx(metrics.roc_auc_score(own.observed, own.probability_1))
        assert ours["accuracy"] == (own.observed == own.predicted).mean()
    assert "by study" in str(result) and "“site”: 6" in result._repr_html_()
    rows[site == 3] *= -1
    assert np.ptp(evaluate(LogisticRegression(), rows, labels, studies=site).scores.iloc[2]) > 0.4
    assert np.ptp(result.scores.iloc[2]) < 0.25


def test_studies_alike_in_their_labels_are_not_said_to_predict_them(result):
    assert (
        "study alone"
        not in evaluate(LogisticRegression(), np.log1p(X), y, studies=np.arange(120) % 5).verdict
    )
    assert result.by_study.empty and "by study" not in result._repr_html_()


@pytest.mark.parametrize("model", [LogisticRegression(), LinearRegression()])
@pytest.mark.parametrize("n_mixed", [0, 1, 3])
def test_studies_with_one_label_are_reported_but_not_compared(model, n_mixed):
    rows, labels, site = sites(signal=1)
    labels = np.where(site < n_mixed, labels, site % 2)
    result = evaluate(model, rows, labels, studies=np.append(site[:-1], 6))  # and a study of one sample
    assert result.by_study.query("metric in ('roc_auc', 'r2')").index.unique("study").size == n_mixed
    assert ("each study have one label" in result.verdict) == (n_mixed == 0)
    assert "nan" not in re.sub('src="[^"]*"', "", result._repr_html_()) + str(result)


def test_rivals_get_the_same_folds_and_a_paired_difference():
    blind = make_pipeline(FunctionTransformer(lambda rows: rows.iloc[:, 2:]), RidgeClassifier())
    others = {"twin": LogisticRegression(), "blind": blind, "plain": Spy()}
    result = evaluate(LogisticRegression(), np.log1p(X), y, others=others)
    assert result.scores.index.unique("method").tolist() == ["LogisticRegression", *others, "trivial guess"]
    pd.testing.assert_frame_equal(result.scores.loc["twin"], result.scores.loc["LogisticRegression"])
    gap = result.scores.value["blind", "roc_auc"] - result.scores.value["twin", "roc_auc"]
    assert f"blind is behind, by {-gap:.3f}" in result.verdict
    assert (
        re.search("plain is behind.* in balanced accuracy", result.verdict)
        and "RidgeClassifier" in result._repr_html_()
    )
    assert not hasattr(others["twin"], "coef_")
    fitted = LogisticRegression().fit(np.log1p(X), y)
    both = evaluate(fitted, np.log1p(X), y, cv="prefit", others={"twin": fitted}, studies=np.arange(120) % 2)
    assert both.by_study.value[1, "twin", "accuracy"] == fitted.score(np.log1p(X)[1::2], y[1::2])
    assert "held-out" not in both._repr_html_()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"others": [Spy()]}, TypeError, "dict from names"),
        ({"others": {"a": LinearRegression()}}, TypeError, "both be classifiers"),
        ({"others": {"trivial guess": Spy()}}, ValueError, "another method"),
        ({"studies": [1, 2]}, ValueError, "studies must hold"),
        ({"studies": [1] * 120}, ValueError, "one study"),
        ({"studies": np.arange(120) // 60, "groups": np.arange(120) % 60}, ValueError, "reuse"),
        ({"cv": GroupKFold(3)}, ValueError, "groups"),
    ],
)
def test_a_bad_design_is_named(options, error, message):
    with pytest.raises(error, match=message):
        evaluate(Spy(), X, y, **options)


def test_a_skewed_target_gets_a_warning_and_a_plain_one_does_not():
    with pytest.warns(UserWarning, match="skewed"):
        assert "skewed" in evaluate(LinearRegression(), np.log1p(X), np.exp(1.5 * z))._repr_html_()
    with warnings.catch_warnings(action="error"):
        evaluate(LinearRegression(), np.log1p(X), z)


@pytest.mark.parametrize(
    "model",
    [
        GreedyMappingSVC(C=1.0, tol=0.1),
        StackingClassifier([("m", MonotoneSVC())], cv=2),
        AdaBoostRegressor(MonotoneSVR(), n_estimators=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_groups_do_not_stop_an_estimator_that_cannot_take_them(model):
    labels = z if isinstance(model, AdaBoostRegressor) else y
    assert evaluate(model, np.log1p(X), labels, np.arange(120) // 2, 2).scores.value.iloc[0] > 0.3


def test_repeating_the_folds_does_not_shrink_the_interval():
    once, often = (
        evaluate(MonotoneSVC(), X, y, cv=RepeatedKFold(n_splits=3, n_repeats=k, random_state=0))
        for k in (1, 4)
    )
    assert len(often.predictions) == 480 and np.ptp(often.scores.iloc[0]) > 0.75 * np.ptp(once.scores.iloc[0])


@pytest.mark.parametrize(
    "wrap", [lambda m: m, make_pipeline, lambda m: GridSearchCV(m, {"idf": [0.0]}, cv=2)]
)
def test_groups_reach_the_inner_folds(wrap):
    seen = []

    class Recording(GroupKFold):
        def split(self, X, y=None, groups=None):
            seen.append(groups)
            return super().split(X, y, groups)

    evaluate(wrap(MonotoneSVC(cv=Recording(2))), X, y, np.arange(120) // 4, cv=2)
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
        (GreedyMappingSVC(C=1.0, tol=0.05), sp.coo_array(X), THREE),
        (ConvexMappingSVC(C=1.0, tol=0.1), X.to_numpy().tolist(), z > 0),
        (MonotoneSVC(normalize=True, feature_groups=list("aabbbbbbb")), X, THREE),
        (MonotoneSVC(), X.mask(X == 3).assign(time=1.7e9 + np.arange(120)), pd.Categorical(y)),
        (MonotoneSVC(kernel="learn"), X, y),
    ],
    ids=["scores only", "lists", "feature groups", "gaps and a timestamp", "kernel"],
)
def test_other_models_and_data_get_a_whole_report(model, data, labels):
    result = evaluate(model, data, labels, cv=3)
    assert result.features.index[0][-1] in "01" and "leading columns" in result._repr_html_()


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


def test_the_page_stands_alone_and_keeps_names_as_text(browser, tmp_path):
    name = "<i>$x$</i>" + "_long" * 20
    labels = np.where(y == "ill", "<b>ill</b>", "$fit_$")
    studies = np.array([name, "<b>", "$x_$", "d", "e"])[np.arange(120) % 5]
    result = evaluate(MonotoneSVC(), X.rename(columns={"g0": name}), labels, studies=studies)
    result.to_html(tmp_path / "report.html")
    page = browser.new_page()
    page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert name in page.inner_text("body") and "<b>ill</b>" in page.inner_text("body")
    assert page.locator("b, i, script, [href], [src]:not([src^='data:'])").count() == 0
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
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
    notebook = json.loads((Path(__file__).parents[1] / "nbs/tutorials/12_anndata.ipynb").read_text("utf-8"))
    names = {}
    exec(
        "\n".join("".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"), names
    )
    known = names["query"].obs.query("cell_type != 'platelet'").astype(str)
    assert (known.predicted == known.cell_type).mean() > 0.9
    assert names["summary"].iloc[-1, -1] > 0  # confident labels for the type that it never saw


def test_one_mistyped_label_is_named_and_leaves_the_auc_alone():
    y = np.where(z > 0, "yes", "no")
    y[0] = "Yes"
    with pytest.warns(UserWarning, match=r"\['Yes'\] have fewer than 5"):
        found = evaluate(LogisticRegression(), np.log1p(X), y, baselines=False)
    rest = found.predictions.query("observed != 'Yes'")
    scores = found.scores.loc["LogisticRegression"]
    recalls = (rest.observed == rest.predicted).groupby(rest.observed).mean()
    assert scores.value["balanced_accuracy"] == pytest.approx(recalls.mean())
    assert scores.value["accuracy"] == pytest.approx(np.sum(rest.observed == rest.predicted) / len(y))
    assert scores.low["roc_auc"] > 0.7


def test_a_class_from_one_study_alone_is_named():
    studies = np.arange(len(z)) % 4
    y = np.where((studies == 0) & (z > 0), "local", np.where(z > -0.5, "yes", "no"))
    with pytest.warns(UserWarning, match=r"\['local'\] are tested in a split"):
        evaluate(LogisticRegression(), np.log1p(X), y, studies=studies, baselines=False)


def test_an_anndata_is_refused_at_once_for_a_step_that_cannot_read_it():
    data = pytest.importorskip("anndata").AnnData(X.astype(float))
    with pytest.raises(TypeError, match="LogisticRegression cannot read an AnnData"):
        evaluate(MonotoneSVC(), data, z > 0, others={"rival": make_pipeline(LogisticRegression())})


def test_replicates_of_one_continuous_column_stay_together():
    values = np.repeat(np.random.default_rng(0).normal(size=30), 10)
    found = evaluate(KNeighborsClassifier(), values[:, None], np.arange(300) // 10 % 2, baselines=False)
    assert (found.predictions.fold.groupby(values).nunique() == 1).all()
