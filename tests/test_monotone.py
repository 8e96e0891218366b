"""MonotoneSVC: the scikit-learn contract, what it learns, its options, and awkward inputs."""

import os
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from mmlit import MonotoneSVC, MonotoneSVR, MultiTaskSVC, Powers, Ramps, load, save
from mmlit._bench.data import load_set
from mmlit._svm import lanes

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

OFF = {"curve": 1, "idf": 0, "spread": 0, "row_norm": 0, "relevance": 0, "temperature": 1}


def counts(n=150, d=30, classes=2, seed=0, effect=0.3):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    rates = rng.lognormal(0, 1, d) * np.exp(rng.normal(0, effect, (classes, d)))
    return rng.poisson(rates[y] * rng.lognormal(0, 0.5, (n, 1))).astype(float), y


def fit(X, y, sample_weight=None, groups=None, **params):
    return MonotoneSVC(**{"random_state": 0} | params).fit(X, y, sample_weight, groups)


@parametrize_with_checks(
    [
        MonotoneSVC(),
        MonotoneSVR(),
        MonotoneSVC(normalize="rank", covariates=[0], monotonic_cst={0: 1}),
        MonotoneSVR(target_curve="learn", monotonic_cst={0: 1}),
    ],
    expected_failed_checks=lambda estimator: (
        {"check_classifiers_classes": "text labels need pos_label"} if estimator.monotonic_cst else {}
    ),
)
def test_meets_the_scikit_learn_contract(estimator, check):
    check(estimator)


# What it learns


def test_recovers_a_saturating_curve():
    rng = np.random.default_rng(0)
    X = rng.negative_binomial(0.7, 0.15, (1200, 20))
    score = np.minimum(X, 3) @ rng.normal(size=20)
    y = score > np.median(score)
    model, linear = (fit(X[:600], y[:600], curve=c, normalize=False, kernel="linear") for c in ("learn", 1))
    assert model.curve_(3) > 0.8 * model.curve_(20) and (np.diff(model.curve_.values) >= 0).all()
    assert 1 - model.score(X[600:], y[600:]) < (1 - linear.score(X[600:], y[600:])) / 2


def test_learns_from_negative_values():
    rng = np.random.default_rng(0)
    X = rng.standard_cauchy((1000, 10))
    y = np.tanh(X) @ rng.normal(size=10) > 0
    assert fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.93


def test_a_curve_per_column_fits_columns_of_different_shape_and_ignores_their_units():
    rng = np.random.default_rng(0)
    hidden = rng.random((1500, 3))
    X, y = hidden ** [0.15, 1, 6], hidden.sum(axis=1) > 1.5
    options, units = {"feature_groups": "columns", "cv": KFold(5)}, np.array([1e-6, 10, 1e5])
    separate = fit(X[:500], y[:500], **options)
    assert len(separate.curves_) == 3 and not hasattr(separate, "curve_")
    assert separate.score(X[500:], y[500:]) > max(
        0.96, fit(X[:500], y[:500], curve=1).score(X[500:], y[500:])
    )
    rescaled = fit(X[:500] * units, y[:500], **options)
    # The units are powers of ten, since the knots are rounded to decimals.
    assert np.abs(rescaled.predict_proba(X * units) - separate.predict_proba(X)).mean() < 0.001


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_calibrated(classes):
    X, y = counts(8000, classes=classes, effect=0.15)
    p = fit(X[:1000], y[:1000]).predict_proba(X[1000:])
    confidence, right = p.max(axis=1), p.argmax(axis=1) == y[1000:]
    for part in np.array_split(np.argsort(confidence), 3):
        assert abs(confidence[part].mean() - right[part].mean()) < 0.06


def test_random_labels_give_no_confidence_although_columns_are_scored_by_the_labels():
    rng = np.random.default_rng(0)
    X, y = rng.lognormal(size=(300, 2000)), np.arange(300) % 2
    model = fit(X[:100], y[:100], relevance=2)
    assert model.optimistic_score_ < 0.7
    assert model.predict_proba(X[100:]).max(axis=1).mean() < 0.7


def test_a_few_patterns_seen_many_times_get_their_frequencies():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(4000, 2))
    p = 1 / (1 + np.exp(1 - X @ [2, -1]))
    assert_allclose(fit(X, rng.random(4000) < p).predict_proba(X)[:, 1], p, atol=0.05)


@pytest.mark.parametrize("how", ["expanded", "groups", "splitter"])
def test_frequencies_survive_counting_and_other_folds(how):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(4000, 2))
    p = 1 / (1 + np.exp(1 - X @ [2, -1]))
    y = rng.random(4000) < p
    table, weight = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    if how == "expanded":
        model = fit(table[:, :2].repeat(weight, axis=0), table[:, 2].repeat(weight))
    else:
        model = fit(X, y, groups=np.arange(4000) // 10) if how == "groups" else fit(X, y, cv=KFold(5))
    assert_allclose(model.predict_proba(X)[:, 1], p, atol=0.05)


def test_large_whole_weights_do_not_put_a_row_on_both_sides_of_a_fold():
    X, y = np.random.default_rng(0).lognormal(size=(80, 500)), np.arange(80) % 2
    assert fit(X, y, 10 + y).optimistic_score_ < 0.7


@pytest.mark.filterwarnings("ignore:.*results may be wrong")
def test_normalised_rows_ignore_depth():
    X, y = counts()
    model, depths = fit(X, y, normalize=True), np.random.default_rng(0).uniform(0.05, 20, (len(X), 1))
    assert_allclose(model.decision_function(X * depths), model.decision_function(X), atol=1e-9)
    raw = fit(X, y, normalize=False)
    assert not np.allclose(raw.decision_function(X * depths), raw.decision_function(X), atol=0.1)


def test_the_hyperplanes_use_rows_outside_the_sample():
    X, y = counts(6000, 200, effect=0.06)
    sampled = fit(X[:4000], y[:4000], max_samples=200).score(X[4000:], y[4000:])
    assert sampled > fit(X[:200], y[:200]).score(X[4000:], y[4000:]) + 0.03
    assert sampled > fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) - 0.02


def test_a_column_outside_the_sample_still_gets_a_weight():
    X, y = counts(3000)
    rare = np.zeros((3000, 40))
    rare[2 * np.arange(40) + 1, np.arange(40)] = 5
    model = fit(np.hstack([X, rare]), y, max_samples=100)
    assert np.isfinite(model.coef_).all() and (model.coef_[0, 30:] > 0).sum() > 20


def test_beats_tf_idf_on_web_pages():
    if not Path(os.environ.get("MMLIT_DATA", ""), "webkb.npz").exists():
        pytest.skip("needs webkb.npz in the folder that MMLIT_DATA names")
    X, y, train = load_set("webkb")
    Z = TfidfTransformer().fit(X[train]).transform(X)
    peer = LinearSVC(random_state=0).fit(Z[train], y[train]).score(Z[~train], y[~train])
    assert fit(X[train], y[train]).score(X[~train], y[~train]) > peer


# Invariances


@pytest.mark.parametrize("params", [{}, {"normalize": True}, {"curve": 0.5}])
@pytest.mark.parametrize("factor", [1e-12, 0.37, 1e12])
def test_the_unit_does_not_matter(factor, params):
    X, y = counts(classes=3)
    X[:, :5] *= -1.7
    expected = fit(X, y, **params).decision_function(X)
    found = fit(X * factor, y, **params).decision_function(X * factor)
    if factor == 0.37 and "curve" not in params:  # the knots are rounded to other decimals
        assert np.std(found - expected) < 0.1 * expected.std()
    else:
        assert_allclose(found, expected, atol=1e-6)


def test_the_seed_alone_decides_the_model():
    X, y = counts(360, classes=18)
    order = np.random.default_rng(0).permutation(len(y))
    model = fit(X, y)
    assert_array_equal(fit(X, y, n_jobs=2).coef_, model.coef_)
    assert_array_equal(fit(X[order], y[order]).coef_, model.coef_)
    assert not np.array_equal(fit(X, y, random_state=1).coef_, model.coef_)


@pytest.mark.parametrize("classes", [2, 9])
def test_threads_that_share_a_product_change_no_bit(monkeypatch, classes):
    X, y = counts(270, 120, classes)
    X[X < 3] = 0  # dense products go to BLAS instead
    monkeypatch.setattr(lanes, "LEAST_PART", 500)  # or only data too large for a test would be shared
    assert_array_equal(fit(X, y, n_jobs=5).coef_, fit(X, y).coef_)


def test_integer_weights_are_repeated_rows_given_the_same_folds():
    X, y = counts(90, classes=3)
    weight, fold = np.random.default_rng(0).integers(8, size=90), np.arange(90) // 3 % 4
    copies = np.repeat(np.arange(90), weight)
    weighted = fit(X, y, weight, fold, cv=LeaveOneGroupOut())
    repeated = fit(X[copies], y[copies], None, fold[copies], cv=LeaveOneGroupOut())
    assert_array_equal(weighted.curve_.knots, repeated.curve_.knots)
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-9)


def test_weightless_rows_are_dropped_and_the_scale_of_the_weights_goes_into_C():
    X, y = counts()
    model = fit(X[:100], y[:100])
    weighted = fit(np.vstack([X[:100], 1e6 * X[100:]]), y, np.repeat([2.0**-20, 0], [100, 50]))
    assert_allclose(weighted.decision_function(X), model.decision_function(X))
    assert_allclose(weighted.C_, model.C_ * 2**20)


def test_class_weight_moves_the_boundary():
    X, y = counts(effect=0.1)
    assert fit(X, y, class_weight={1: 10}).predict(X).mean() > fit(X, y).predict(X).mean() + 0.15


def untidy(X):
    """CSR with 64-bit indices in reverse order, every entry split in two, zeros included."""
    n, d = X.shape
    indices = np.tile(np.repeat(np.arange(d, dtype=np.int64)[::-1], 2), n)
    Z = sp.csr_array((np.repeat(X[:, ::-1].ravel() / 2, 2), indices, np.arange(n + 1) * 2 * d), X.shape)
    for array in (Z.data, Z.indices, Z.indptr):
        array.flags.writeable = False
    return Z


def read_only(X):
    Z = sp.csr_matrix(X)
    for array in (Z.data, Z.indices, Z.indptr):
        array.flags.writeable = False
    return Z


@pytest.mark.parametrize("form", [untidy, read_only, sp.coo_array, np.asfortranarray, np.float32, np.uint16])
def test_every_container_gives_the_same_model(form):
    X, y = counts()
    assert_array_equal(fit(form(X), y).decision_function(form(X)), fit(X, y).decision_function(X))


def test_empty_columns_change_nothing():
    X, y = counts()
    wide = sp.hstack([sp.csr_array(X), sp.csr_array((len(X), 100_000))], format="csr")
    assert_allclose(fit(wide, y).decision_function(wide), fit(X, y).decision_function(X), atol=1e-4)


# Options


@pytest.mark.parametrize("classes", [2, 3])
def test_with_everything_off_it_is_a_linear_svm(classes):
    X, y = counts(classes=classes)
    weight = np.random.default_rng(0).uniform(1, 5, len(y))
    model = fit(X, y, weight, C=0.5, **OFF)
    Z = model.transform(X)
    assert_allclose(Z, X * Z.max() / X.max())
    peer = LinearSVC(C=0.5, dual=False, intercept_scaling=100, tol=1e-10).fit(Z, y, weight)
    assert_allclose(model.decision_function(X), peer.decision_function(Z), atol=0.02)


def test_tf_idf_is_a_special_case():
    X, y = counts()
    X = sp.csr_matrix(np.unique(X, axis=0))
    Z = fit(X, y[: X.shape[0]], **OFF | {"idf": 1, "row_norm": 1}).transform(X)
    expected = TfidfTransformer().fit_transform(X)
    assert isinstance(Z, sp.csr_matrix)
    assert_allclose(Z.toarray() / Z.max(), expected.toarray() / expected.max())


@pytest.mark.parametrize("name", ["C", "idf", "spread", "row_norm", "relevance", "temperature"])
def test_a_fixed_setting_is_kept_while_the_rest_is_learned(name):
    X, y = counts()
    model = fit(X, y, **{name: 0.75})
    assert getattr(model, name + "_") == 0.75
    assert model.history_[-1]["objective"] < model.history_[0]["objective"]


@pytest.mark.parametrize("params", [{}, {"feature_groups": np.arange(30) % 2, "normalize": True}])
def test_a_frozen_model_trains_no_folds(params):
    X, y = counts()
    model = fit(X, y, **params)
    frozen = pickle.loads(pickle.dumps(clone(model.freeze()))).fit(X, y)
    assert_allclose(frozen.transform(X), model.transform(X), atol=1e-5)
    assert_allclose(frozen.coef_, model.coef_, atol=0.03 * np.abs(model.coef_).max())
    assert np.isnan(frozen.optimistic_score_)


def test_a_frozen_curve_keeps_its_depth():
    X, y = counts()
    model = fit(X, y, normalize=True)
    assert_allclose(model.freeze().fit(X * 1e4, y).transform(X), model.transform(X), atol=1e-5)
    chosen = fit(X, y, normalize=100, **OFF | {"curve": np.log1p})
    expected = chosen.curve_(100 * X / X.sum(axis=1, keepdims=True))
    assert np.corrcoef(chosen.transform(X).ravel(), expected.ravel())[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_feature_groups_follow_the_column_names(form, tmp_path):
    X, y = counts(d=4)
    X, kinds = pd.DataFrame(X, columns=list("abcd")), {"d": "x", "a": "y", "c": "y", "b": "x"}
    model = fit(X, y, feature_groups=form(kinds))
    assert_array_equal(model.coef_, fit(X, y, feature_groups=list("yxyx")).coef_)
    save(model, tmp_path / "model.mmlit")
    assert_array_equal(clone(load(tmp_path / "model.mmlit")).fit(X, y).coef_, model.coef_)
    with pytest.raises(ValueError, match=r"no label for 1 column.*'e'"):
        fit(X.rename(columns={"a": "e"}), y, feature_groups=form(kinds))
    with pytest.raises(ValueError, match="same order"):
        MultiTaskSVC(model).fit([X, X[list("dcba")]], [y, y])


@pytest.mark.parametrize("feature_groups", ["columns", list("xxyy")])
def test_frozen_curves_stay_with_their_columns(feature_groups):
    X, y = counts(d=4)
    X = pd.DataFrame(X * [1, 1, 1e3, 1e3], columns=list("abcd"))
    model, turned = fit(X, y, feature_groups=feature_groups), X[list("dcba")]
    assert_allclose(model.freeze().fit(turned, y).transform(turned)[:, ::-1], model.transform(X), atol=1e-3)
    assert_allclose(
        model.freeze().fit(X.to_numpy(), y).transform(X.to_numpy()), model.transform(X), atol=1e-3
    )


def test_a_class_within_one_group_is_still_predicted():
    X, y = counts(1200, classes=3)
    groups = np.where(y[:300] == 2, -1, np.arange(300) // 30)
    with pytest.warns(UserWarning, match=r"class\(es\) \[2\]") as caught:
        model = fit(X[:300], y[:300], groups=groups)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.score(X[300:], y[300:]) > fit(X[:300], y[:300]).score(X[300:], y[300:]) - 0.03


@pytest.mark.parametrize("folds", [2, 3])
def test_folds_that_cannot_be_scored_are_reported(folds):
    X, y = counts(1200, classes=3)
    order = np.argsort(y[:300], kind="stable")
    with pytest.warns(UserWarning, match="No fold can be scored"):
        model = fit(X[order], y[order], cv=KFold(folds))
    assert np.isnan(model.optimistic_score_)
    assert model.score(X[300:], y[300:]) > fit(X[:300], y[:300]).score(X[300:], y[300:]) - 0.05


def test_nan_in_a_list_of_strings_is_a_missing_label():
    X, y = counts()
    with pytest.raises(ValueError, match="missing label at row 1"):
        fit(X, ["a", np.nan, "b"] * 50)
    with pytest.raises(ValueError, match="groups has a missing label at row 1"):
        fit(X, y, groups=["a", np.nan, "b"] * 50)


def test_ramps_set_the_knots():
    X, y = counts()
    assert fit(X, y, mappings=Ramps(knots=[0, 1, 5, 9])).curve_.knots.tolist() == [0, 1, 5, 9]
    search = GridSearchCV(MonotoneSVC(random_state=0), {"mappings__n_ramps": [1, 4]}, cv=2).fit(X, y)
    assert len(search.best_estimator_.curve_.knots) == search.best_params_["mappings__n_ramps"] + 1


def test_groups_keep_replicates_from_flattering_the_score():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 3)
    X, y = rng.normal(size=(40, 200))[subjects] + rng.normal(0, 0.1, (120, 200)), subjects % 2
    assert fit(X, y).optimistic_score_ > 0.9
    assert fit(X, y, groups=[f"subject {s}" for s in subjects]).optimistic_score_ < 0.7


@pytest.mark.parametrize("cv", [2, 500, LeaveOneOut(), ShuffleSplit(3, random_state=0), TimeSeriesSplit(3)])
def test_any_splitter_works(cv):
    X, y = counts(260, classes=3, effect=0.5)
    assert fit(X[:60], y[:60], cv=cv).score(X[60:], y[60:]) > 0.8


@pytest.mark.parametrize("sizes", [(1, 1), (1, 30), (2, 30), (1, 2, 30), (1,) * 20])
def test_classes_may_have_fewer_members_than_folds(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = 5 * np.eye(len(sizes))[y] + np.random.default_rng(0).random((len(y), len(sizes)))
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        assert_array_equal(fit(X, y).predict(X), y)


def test_strongest_features_name_the_planted_columns():
    rng = np.random.default_rng(0)
    y = np.array(["a", "b", "c"])[np.arange(300) % 3]
    X = pd.DataFrame(rng.poisson(2, (300, 10)), columns=[f"noise{d}" for d in range(10)])
    for label in "abc":
        X[f"marks {label}"] = rng.poisson(2 + 4 * (y == label))
    assert fit(X, y).strongest_features(1).feature.tolist() == ["marks a", "marks b", "marks c"]
    two = fit(X[y != "c"].to_numpy(), y[y != "c"]).strongest_features(1, feature_names=X.columns)
    assert two[["class", "feature"]].to_numpy().tolist() == [["a", "marks a"], ["b", "marks b"]]


def test_tasks_share_the_curve_and_keep_their_own_columns_and_classes():
    (X1, y1), (X2, y2) = counts(effect=0.5), counts(120, 50, classes=3, seed=1, effect=0.5)
    joint = MultiTaskSVC(MonotoneSVC(random_state=0)).fit(
        [X1, X2], [y1, y2], groups=[np.arange(150) // 2, None]
    )
    first, second = joint.estimators_
    assert_array_equal(first.curve_.values, second.curve_.values)
    assert second.coef_.shape == (3, 50) and first.C_ != second.C_
    assert joint.score([X1, X2], [y1, y2]) > 0.9
    alone = MultiTaskSVC(MonotoneSVC(random_state=0)).fit([X1], [y1])
    assert_array_equal(alone.estimators_[0].coef_, fit(X1, y1).coef_)


# Awkward and bad inputs


def awkward(kind):
    """A matrix of the given kind, whose first column decides the class."""
    rng = np.random.default_rng(0)
    y, noise = np.arange(120) % 2, rng.random((120, 6))
    signal = np.column_stack([y, noise[:, 1:]])
    return {
        "rare counts": np.column_stack([y, rng.poisson(0.05, (120, 40))]),
        "zeros and ones": signal > 0.5,
        "constant columns": np.column_stack([signal, np.full(120, 7.0), np.zeros(120)]),
        "empty rows": signal * y[:, None],
        "one ulp apart": 1 + np.finfo(float).eps * (signal > 0.5),
        "years": np.round(1950 + 59 * signal),
        "years beside fractions": np.column_stack([1950 + 30 * y + 29 * noise[:, 0], noise[:, 1:]]),
        "tiny": signal * 1e-90,
        "huge": signal * 1e90,
        "all negative": -1 - signal,
        "an outlier": np.where(noise == noise[:, 1:].max(), 1e15, signal),
        "one column": signal[:, :1] + 0.5 * noise[:, :1],
    }[kind], y


@pytest.mark.parametrize(
    "kind",
    ["rare counts", "zeros and ones", "constant columns", "empty rows", "one ulp apart", "years"]
    + ["years beside fractions", "tiny", "huge", "all negative", "an outlier", "one column"],
)
@pytest.mark.parametrize("feature_groups", [None, "columns"])
@pytest.mark.filterwarnings("ignore:.*results may be wrong")
def test_awkward_values_are_learned(kind, feature_groups):
    X, y = awkward(kind)
    model = fit(X[:80], y[:80], feature_groups=feature_groups)
    assert model.score(X[80:], y[80:]) >= 0.95
    assert np.isfinite(model.predict_log_proba(np.vstack([X * 1e6, X * -1e6]))).all()


@pytest.mark.parametrize("value", [0, 3])
@pytest.mark.parametrize("params", [{}, {"normalize": True}, {"curve": 1}])
def test_a_constant_matrix_predicts_the_class_shares(value, params):
    X, y = np.full((100, 4), value), np.arange(100) < 70
    assert_allclose(fit(X, y, **params).predict_proba(X[:1]), [[0.3, 0.7]], atol=0.05)


@pytest.mark.parametrize("C", [1e-30, 1e12, 1e300])
def test_an_extreme_C_gives_a_finite_model(C):
    X, y = counts(60, 100, effect=1)
    model = fit(X, y, C=C)
    assert np.isfinite(model.decision_function(X)).all() and (C < 1 or model.score(X, y) == 1)


def test_max_iter_warns_once_from_the_callers_line():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        model = fit(*counts(), max_iter=1)
    assert [warning.filename for warning in caught] == [__file__] and model.n_iter_ == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"C": 0}, 'C must be "learn" or a finite number above 0'),
        ({"idf": "auto"}, 'idf must be "learn" or a number'),
        ({"spread": np.nan}, "spread must be"),
        ({"curve": "log"}, 'curve must be "learn", a function'),
        ({"curve": np.log}, r"curve\(0\) is -inf"),
        ({"curve": np.sum}, "each value on its own"),
        ({"curve": [1, 1]}, "lists 2 curves"),
        ({"mappings": Powers()}, "must be None or Ramps"),
        ({"mappings": Ramps(knots=[0, 2, 1])}, "strictly increasing"),
        ({"mappings": Ramps(0)}, "n_ramps must be"),
        ({"normalize": "l2"}, "normalize must be .auto., True or False"),
        ({"feature_groups": "each"}, "feature_groups must be"),
        ({"feature_groups": [0, 1]}, "each of the 30 columns"),
        ({"cv": 1}, "cv must be from 2"),
        ({"cv": []}, "no splits"),
        ({"cv": [([0, 1], [999])]}, "Split 0 of cv"),
        ({"max_samples": 0}, "max_samples must be"),
        ({"groups": [1, 2]}, "each of the 150 rows"),
        ({"groups": [None] + [1, 2] * 74 + [1]}, "missing label at row 0"),
        ({"groups": np.zeros(150)}, "at least two groups"),
        ({"class_weight": {1: 0}}, "zero total weight"),
    ],
)
def test_bad_options_name_their_cause(params, message):
    with pytest.raises(ValueError, match=message):
        fit(*counts(), **params)


def test_a_problem_too_large_for_memory_is_refused_at_once():
    X = sp.csr_array((np.ones(600), np.arange(600), np.arange(601)), shape=(600, 5_000_000))
    with pytest.raises(ValueError, match="too large: 300 hyperplane"):
        fit(X, np.arange(600) // 2)


def test_a_failed_fit_keeps_the_earlier_model():
    X, y = counts()
    model = fit(X, y)
    expected = model.decision_function(X)
    with pytest.raises(ValueError, match="at least two groups"):
        model.fit(X[:, :5], y + 1, groups=np.zeros(150))
    assert_array_equal(model.decision_function(X), expected)
